"""`solve`, `predict` and `explain`: the solver's and a model's answer for one position."""

import argparse
from dataclasses import asdict

import tictacformer  # Its names are imported on first use, so `solve` never loads torch.
from tictacformer.cli import common
from tictacformer.cli.common import print_json, print_table
from tictacformer.errors import InputError
from tictacformer.games.notation import RULES, parse_game
from tictacformer.model.config import DEFAULT_TEMPERATURE, DEFAULT_VARIANT


def add_parser(commands: common.Commands) -> None:
    summary = "give perfect play's verdict on a position"
    examples = 'solve "X5 O6 X4"', 'solve "4 1" --game classic --json'
    solve = common.add_command(commands, "solve", run_solve, summary, *examples)
    solve.add_argument("--game", choices=RULES, default="fading")

    summary = "give a model's probabilities for the next move"
    examples = 'predict "X5 O6 X4"', 'predict "X5 O6" --model no-MLP --temperature 1'
    predict = common.add_command(commands, "predict", run_predict, summary, *examples)
    add_model_options(predict)

    summary = "say which marks made a model choose its move"
    examples = 'explain "X0 O4 X1"', 'explain "X0 O4 X1" --model by-hand --json'
    explain = common.add_command(commands, "explain", run_explain, summary, *examples)
    explain.add_argument("--model", default=DEFAULT_VARIANT, help=common.MODEL_HELP)
    explain.add_argument("--move", type=int, metavar="SQUARE", help="by default, its top legal one")

    for parser in (solve, predict, explain):
        parser.add_argument(
            "moves", nargs="*", metavar="MOVES", help='such as "X5 O6"; none for the empty board'
        )
        common.add_json_option(parser)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help=common.MODEL_HELP)
    parser.add_argument(
        "--temperature",
        type=float,
        default=DEFAULT_TEMPERATURE,
        metavar="T",
        help="from 0 to 2 (%(default)s)",
    )


def run_solve(options: argparse.Namespace) -> None:
    game = parse_game(" ".join(options.moves), options.game)
    verdict = tictacformer.solve(game)
    if options.json:
        moves = {square: asdict(outcome) for square, outcome in verdict.moves.items()}
        squares = {"best": verdict.best, "safe": verdict.safe, "moves": moves}
        print_json({"to_move": game.to_move, **asdict(verdict.outcome), **squares})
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
    game, name = parse_game(" ".join(options.moves)), options.model or DEFAULT_VARIANT
    if game.is_over:
        raise InputError(f"The game is over: {game.winner} has won. Leave out the last move.")
    prediction = tictacformer.predict(name, game, options.temperature)
    probabilities, verdict = prediction.move_probabilities, tictacformer.solve(game)
    tied = prediction.top_moves if len(prediction.top_moves) > 1 else ()
    if options.json:
        answer = {
            "model": name,
            "to_move": game.to_move,
            "temperature": options.temperature,
            "move": prediction.top_move,
            "tied": tied,
            "probabilities": probabilities,
            "top_token": tictacformer.TOKEN_NAMES[prediction.top_token],
            "illegal_probability": prediction.illegal_probability,
            "logits": prediction.logits.tolist(),
            "best": verdict.best,
        }
        print_json(answer)
        return
    print(game.draw(), end="\n\n")
    rows = [
        (f"{game.to_move}{square}", f"{probabilities[square]:.1%}", verdict.moves[square])
        for square in sorted(probabilities, key=lambda square: -probabilities[square])
    ]
    print_table(("move", f"at temperature {options.temperature:g}", "perfect play"), rows)
    print(f"\n{name} had put {prediction.illegal_probability:.2%} on illegal tokens.")
    if tied:
        print(f"Squares {', '.join(map(str, tied))} tie for the top.")


def run_explain(options: argparse.Namespace) -> None:
    from tictacformer.interpret.explanation import explain

    game = parse_game(" ".join(options.moves))
    explanation = explain(options.model, game, options.move)
    if options.json:
        print_json({"model": options.model, **asdict(explanation)})
        return
    print((game if explanation.tied else game.play(explanation.move)).draw(), end="\n\n")
    print(explanation.sentence)
    outcomes = tictacformer.solve(game).moves
    for move in explanation.tied or [explanation.move]:
        print(f"With perfect play, {game.to_move}{move} {outcomes[move]}.")
