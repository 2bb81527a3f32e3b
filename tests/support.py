"""Games and helpers that several test files use."""

import sys
from pathlib import Path

from tictacformer import FadingGame, parse_game, solve

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-m", "tictacformer"]

PERFECT = parse_game("X5 O6 X4 O3 X0 O8 X2 O1 X6 O4 X7")
MID_GAME = PERFECT.after(6)
FINISHED = parse_game("X0 O3 X1 O4 X2")


def drawn_game(moves):
    game = FadingGame().play(4)
    while len(game.moves) < moves:
        game = game.play(solve(game).best[-1])
    return game


LONG_GAME = drawn_game(40)
