"""`solve`, `predict` and `explain`: the solver's and a model's answer for one position."""

import argparse
from dataclasses import asdict

from tictacformer.cli.common import (
    MODEL_HELP,
    Commands,
    add_command,
    add_json_option,
    print_json,
    print_table,
)
from tictacformer.errors import InputError
from tictacformer.games import parse_game
from tictacformer.games.notation import RULES
from tictacformer.model.config import DEFAULT_TEMPERATURE, DEFAULT_VARIANT


def add_parser(commands: Commands) -> None:
    solve = add_command(
        commands,
        "solve",
        run_solve,
        "give perfect play's verdict on a position",
        'solve "X5 O6 X4"',
        'solve "4 1" --game classic --json',
    )
    solve.add_argument("--game", choices=RULES, default="fading")
    predict = add_command(
        commands,
        "predict",
        run_predict,
        "give a model's probabilities for the next move",
        'predict "X5 O6 X4"',
        'predict "X5 O6" --model no-MLP --temperature 1',
    )
    add_model_options(predict)
    explain = add_command(
        commands,
        "explain",
        run_explain,
        "say which marks made a model choose its move",
        'explain "X0 O4 X1"',
        'explain "X0 O4 X1" --model by-hand --json',
    )
    explain.add_argument("--model", metavar="MODEL", help=MODEL_HELP)
    explain.add_argument(
        "--move", type=int, metavar="SQUARE", help="the move to explain (its top legal move)"
    )
    for parser in (solve, predict, explain):
        parser.add_argument(
            "moves", nargs="*", metavar="MOVES", help='such as "X5 O6"; none for the empty board'
        )
        add_json_option(parser)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "--temperature",
        type=float,
        default=DEFAULT_TEMPERATURE,
        metavar="T",
        help="from 0 to 2 (%(default)s)",
    )


def run_solve(options: argparse.Namespace) -> None:
    from tictacformer.solvers.perfect import solve

    game = parse_game(" ".join(options.moves), options.game)
    verdict = solve(game)
    if options.json:
        print_json(
            {
                "to_move": game.to_move,
                **asdict(verdict.outcome),
                "best": verdict.best,
                "safe": verdict.safe,
                "moves": {square: asdict(outcome) for square, outcome in verdict.moves.items()},
            }
        )
        return
    print(game.draw(), end="\n\n")
    if game.is_over:
        print(f"{game.winner} has won." if game.winner else "The game is drawn.")
        return
    print(f"{game.to_move} is to move, and with perfect play {verdict.outcome}.\n")
    rows = [
        (f"{game.to_move}{square}", outcome, "best" * (square in verdict.best))
        for square, outcome in verdict.moves.items()
    ]
    print_table(("move", "outcome", ""), rows)


def run_predict(options: argparse.Namespace) -> None:
    game = parse_game(" ".join(options.moves))
    if game.is_over:
        raise InputError(f"The game is over: {game.winner} has won. Leave out the last move.")

    from tictacformer.data.tokenizer import TOKEN_NAMES
    from tictacformer.evaluation.predictions import predict
    from tictacformer.solvers.perfect import solve
    from tictacformer.storage.checkpoint import load

    name = options.model or DEFAULT_VARIANT
    prediction, verdict = predict(load(name), game, options.temperature), solve(game)
    probabilities = prediction.move_probabilities
    if options.json:
        print_json(
            {
                "model": name,
                "to_move": game.to_move,
                "temperature": options.temperature,
                "move": prediction.top_move,
                "probabilities": probabilities,
                "top_token": TOKEN_NAMES[prediction.top_token],
                "illegal_probability": prediction.illegal_probability,
                "logits": prediction.logits.tolist(),
                "best": verdict.best,
            }
        )
        return
    print(game.draw(), end="\n\n")
    rows = [
        (f"{game.to_move}{square}", f"{probabilities[square]:.1%}", verdict.moves[square])
        for square in sorted(probabilities, key=lambda square: -probabilities[square])
    ]
    print_table(("move", "probability", "perfect play"), rows)
    print(f"\n{name} had put {prediction.illegal_probability:.2%} on illegal tokens.")


def run_explain(options: argparse.Namespace) -> None:
    game = parse_game(" ".join(options.moves))

    from tictacformer.interpret.explanation import explain
    from tictacformer.solvers.perfect import solve

    name = options.model or DEFAULT_VARIANT
    explanation = explain(name, game, options.move)
    if options.json:
        print_json({"model": name, **asdict(explanation)})
        return
    move = explanation.move
    print(game.play(move).draw(), end="\n\n")
    print(explanation.sentence)
    print(f"With perfect play, {game.to_move}{move} {solve(game).moves[move]}.")
