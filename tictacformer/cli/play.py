"""`play`: a game in the terminal."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from tictacformer.cli.common import Commands, add_command
from tictacformer.cli.position import add_model_options
from tictacformer.errors import MAX_SEED, InputError, check_whole
from tictacformer.games import FadingGame, format_game
from tictacformer.games.board import BoardGame
from tictacformer.games.notation import RULES, play_line

OPPONENTS = ("minimax", "model", "human")
HOW_TO_MOVE = "Type a square (0 to 8), or a row and a column (1 to 3 each), or q to stop."


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "play",
        run,
        "play in the terminal, against minimax, a model or another person",
        "play --game classic",
        "play --model no-MLP --side O",
        "play --opponent human",
    )
    add = parser.add_argument
    add("--game", choices=RULES, default="fading")
    add("--opponent", choices=OPPONENTS, help="by default minimax, or with --model, that model")
    add("--side", type=str.upper, choices=("X", "O"), default="X", help="yours; X starts")
    add("--seed", type=int, metavar="N", help="makes the opponent's choices repeatable")
    add_model_options(parser)


def run(options: argparse.Namespace) -> None:
    game, opponent = RULES[options.game](), _opponent(options)
    if isinstance(game, FadingGame):
        print("Only the last six moves stay. Marks in lower case are about to fade.")
    print(HOW_TO_MOVE)
    try:
        while not game.is_over:
            if opponent and game.to_move != options.side:
                square = opponent(game)
                print(f"\n{game.to_move} plays {square}.")
                game = game.play(square)
            else:
                print(f"\n{game.draw()}\n")
                game = _ask(game)
    except (EOFError, KeyboardInterrupt):
        print(f"\nStopped after: {format_game(game) or 'no moves'}")
        return
    print(f"\n{game.draw()}\n\n{f'{game.winner} wins' if game.winner else 'A draw'}.")
    print(format_game(game))


def _opponent(options: argparse.Namespace) -> Callable[[Any], int] | None:
    kind = options.opponent or ("model" if options.model else "minimax")
    if options.model and kind != "model":
        raise InputError(f"--model and --opponent {kind} contradict each other. Give one of them.")
    if options.seed is not None:
        check_whole("--seed", options.seed, 0, MAX_SEED)
    if kind == "human":
        return None
    if kind == "minimax":
        from tictacformer.evaluation.players import PerfectPlayer

        player = PerfectPlayer(options.seed)
        return lambda game: player.choose_moves([game])[0]
    if options.game != "fading":
        raise InputError("The models play only the fading game. Leave out --game, or the model.")

    import numpy as np

    from tictacformer.evaluation.predictions import predict
    from tictacformer.model.config import DEFAULT_VARIANT
    from tictacformer.storage.checkpoint import load

    model, rng = load(options.model or DEFAULT_VARIANT), np.random.default_rng(options.seed)
    predict(model, FadingGame(), options.temperature)  # A bad temperature fails before the game.
    return lambda game: predict(model, game, options.temperature).sample(rng)


def _ask(game: BoardGame) -> BoardGame:
    while True:
        entry = input(f"{game.to_move} to move: ").strip()
        if entry.lower() in ("q", "quit", "exit"):
            raise EOFError
        if cell := re.fullmatch(r"\(?([1-3])[\s,;]+([1-3])\)?", entry):
            entry = str(3 * (int(cell[1]) - 1) + int(cell[2]) - 1)
        if len(re.findall(r"\d+", entry)) != 1:
            print(HOW_TO_MOVE)
            continue
        try:
            return play_line(game, entry, None)
        except InputError as error:
            print(f"{error} Try again.")
