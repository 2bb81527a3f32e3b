"""Things to point out to a learner: threats, forks, openings, and why cycles matter."""

from dataclasses import dataclass

import numpy as np

from tictacformer.games.base import LINES, Side
from tictacformer.games.board import BoardGame
from tictacformer.games.classic import ClassicGame
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.outcome import Outcome
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.retrograde import DRAW, solution

OPENINGS = {"centre": 4, "corner": 0, "edge": 1}


def tactics(game: ClassicGame) -> dict[int, str]:
    """The squares on which the side to move can win, must block, or would make two threats."""
    me: Side = game.to_move
    opponent: Side = "O" if me == "X" else "X"
    found = {}
    for square in game.legal_moves:
        if square in _completing(game, me):
            found[square] = "win"
        elif square in _completing(game, opponent):
            found[square] = "block"
        elif len(_completing(game.play(square), me)) > 1:
            found[square] = "fork"
    return found


@dataclass(frozen=True)
class Opening:
    name: str
    square: int
    lines: int  # how many run through the square
    outcome: Outcome  # for X
    holding_replies: list[int]  # those with which O does not lose


def opening_table(rules: type[BoardGame]) -> list[Opening]:
    table = []
    for name, square in OPENINGS.items():
        replies = solve(rules().play(square)).moves
        holding = [reply for reply, outcome in replies.items() if outcome.result != "loss"]
        lines = sum(square in line for line in LINES)
        table.append(Opening(name, square, lines, solve(rules()).moves[square], holding))
    return table


def find_cycle() -> tuple[FadingGame, int]:
    """Perfect play after a drawn opening, and how many moves ago its position was the same."""
    game, seen = FadingGame().play(OPENINGS["centre"]), dict[int, int]()
    while (position := solution().positions.number_of(game)) not in seen:
        seen[position] = len(game.moves)
        game = game.play(solve(game).best[0])
    return game, len(game.moves) - seen[position]


def solved_by_round() -> dict[str, int]:
    """How many positions the fading solver settles at each distance from the end."""
    solved = solution()
    counts = np.bincount(solved.plies[solved.value != DRAW]).tolist()
    names = ["finished", *(f"{'won' if n % 2 else 'lost'} in {n}" for n in range(1, len(counts)))]
    return {**dict(zip(names, counts, strict=True)), "drawn": int((solved.value == DRAW).sum())}


def _completing(game: ClassicGame, side: Side) -> set[int]:
    """The free squares that would give `side` three in a row."""
    board = game.board
    return {
        square
        for line in LINES
        for square in line
        if board[square] is None and sum(board[other] == side for other in line) == 2
    }
