"""The minimax-backed generator: two ways to play the games that a model learns from.

`generate_games` plays well, for a model to imitate. `steered_games` plays any legal moves, so as to
visit chosen boards, which the solver then labels.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tictacformer.data.games import Games
from tictacformer.errors import MAX_SEED, check_number, check_whole
from tictacformer.games.notation import MAX_MOVES
from tictacformer.model.config import PAD, START
from tictacformer.solvers.positions import EMPTY_BOARD, Flags, all_positions
from tictacformer.solvers.retrograde import solution

RANDOM_MOVES = 0.3
GAME_CAP = 40
OPENING_PLIES = 4
MAX_GAMES = 10_000_000


def generate_games(
    count: int,
    seed: int | np.random.Generator = 0,
    *,
    random_moves: float = RANDOM_MOVES,
    max_moves: int = GAME_CAP,
) -> Games:
    """Play `count` games side by side. A game that nobody wins stops at `max_moves`.

    A move is one of the solver's best, or with some probability any legal one. Each game draws its
    own probability, averaging `random_moves`, so games range from perfect to sloppy. In the opening
    that coin is tossed twice for each move, or most games would start alike.
    """
    count = check_whole("games", count, 1, MAX_GAMES)
    random_moves = check_number("random moves", random_moves, 0, 1)
    max_moves = check_whole("max moves", max_moves, 1, MAX_MOVES)
    if not isinstance(seed, np.random.Generator):
        seed = check_whole("seed", seed, 0, MAX_SEED)
    rng = np.random.default_rng(seed)
    children = solution().positions.children
    options, option_counts = _move_options()
    spread = min(random_moves, 1 - random_moves)
    sloppiness = rng.uniform(random_moves - spread, random_moves + spread, count)

    rows = np.full((count, 1 + max_moves), PAD, np.uint8)
    rows[:, 0] = START
    running, position = np.arange(count), np.full(count, EMPTY_BOARD)
    for ply in range(max_moves):
        careful = (1 - sloppiness[running]) ** (2 if ply < OPENING_PLIES else 1)
        kind = (rng.random(len(running)) >= careful).astype(np.int64)
        pick = (rng.random(len(running)) * option_counts[kind, position]).astype(np.int64)
        square = options[kind, position, pick]
        rows[running, 1 + ply] = 9 * (ply % 2) + square
        position = children[position, square]
        unfinished = option_counts[0, position] > 0
        running, position = running[unfinished], position[unfinished]
    return Games.from_rows(rows)


def steered_games(
    count: int, length: int, weights: NDArray[np.floating], rng: np.random.Generator
) -> Games:
    """Random games of `length` moves, each as likely as the product of its boards' `weights`.

    No game is won, since a finished board has no move to learn.
    """
    table = all_positions()
    board, square = np.nonzero(table.legal)
    after = table.children[board, square]
    # From the last move to the first: for each board, the total weight of the ways to go on.
    ahead = [weights * table.legal.any(1)]
    for _ in range(length - 1):
        total = weights * np.bincount(board, ahead[-1].take(after), len(table))
        ahead.append(total / total.max())

    rows = np.full((count, 1 + length), START, np.uint8)
    position = np.full(count, EMPTY_BOARD)
    for ply in range(length):
        children = table.children.take(position, axis=0)
        odds = (ahead.pop().take(children) * (children >= 0)).cumsum(1)
        square = (odds > rng.random((count, 1)) * odds[:, -1:]).argmax(1)
        rows[:, 1 + ply] = 9 * (ply % 2) + square
        position = table.children[position, square]
    return Games(rows.ravel())


@cache
def met_by_a_perfect_player() -> Flags:
    """[positions] the boards that a player of best moves can face, whatever its opponent does."""
    table = all_positions()
    met = np.zeros(len(table), bool)
    for its_turn in (table.o_to_move, ~table.o_to_move):
        moves = np.where(its_turn[:, None], solution().best, table.legal)
        reached = np.arange(len(table)) == EMPTY_BOARD
        while not reached[after := table.children[reached][moves[reached]]].all():
            reached[after] = True
        met |= reached & its_turn
    return met & table.legal.any(1)


@cache
def _move_options() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """For best moves [0] and legal moves [1]: each position's squares, and how many there are."""
    allowed = np.stack([solution().best, solution().positions.legal])
    squares = np.argsort(~allowed, axis=2, kind="stable")
    return squares.astype(np.uint8), allowed.sum(2, dtype=np.uint8)
