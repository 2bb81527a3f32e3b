"""The rules, as pure functions over many positions at once.

A position is ten small integers, and is always seen by the player about to move:

    states[:, :9]   a pattern for each board: base 3, one digit a cell (EMPTY, MINE or THEIRS)
    states[:, 9]    the board that the mover was sent to, or ANYWHERE

A board has only 3**9 patterns, so every question about one is answered ahead of time, in a table.
The big board is a pattern too, whose cells are the small boards.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tictacformer.games.base import LINES

States = NDArray[np.int16]  # [games, 10]
Moves = NDArray[np.int64]  # [games], each 9 * board + cell
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Policy = Callable[[States], Moves]

MOVE_COUNT = 81
ANYWHERE = 9
# What a cell holds. A board is EMPTY while it is open, and may also end up DRAWN.
EMPTY, MINE, THEIRS, DRAWN = range(4)

PLACE_VALUES = 3 ** np.arange(9, dtype=np.int16)
CELLS = np.arange(3**9, dtype=np.int16)[:, None] // PLACE_VALUES % 3  # [pattern, cell]
SWAPPED = (-CELLS % 3) @ PLACE_VALUES  # the pattern as the other player sees it
STATUS = np.select(
    [
        (CELLS[:, LINES] == MINE).all(2).any(1),
        (CELLS[:, LINES] == THEIRS).all(2).any(1),
        (CELLS != EMPTY).all(1),
    ],
    [MINE, THEIRS, DRAWN],
    EMPTY,
).astype(np.int16)
FREE_CELLS = (CELLS == EMPTY) & (STATUS == EMPTY)[:, None]  # a closed board has none
_REACHABLE = np.vstack([np.eye(9, dtype=bool), np.ones(9, dtype=bool)])  # [sent to, board]


class Step(NamedTuple):
    """What a move led to. `states` are seen by the other player, who moves next."""

    states: States
    won: Flags  # nobody loses by their own move, so this and `over` say it all
    over: Flags


def empty_states(games: int) -> States:
    states = np.zeros((games, 10), dtype=np.int16)
    states[:, 9] = ANYWHERE
    return states


def big_patterns(status: NDArray[np.int16]) -> NDArray[np.int16]:
    """The big board, from the status of the small ones. A drawn board counts for nobody."""
    return (status % DRAWN) @ PLACE_VALUES


def allowed_boards(states: States) -> Flags:
    """[games, 9]: the open boards in which the mover may play."""
    is_open = STATUS.take(states[:, :9]) == EMPTY
    allowed: Flags = is_open & _REACHABLE.take(states[:, 9], axis=0)
    return allowed


def legal_masks(states: States) -> Flags:
    """[games, 81]: the legal moves of unfinished games."""
    free: Flags = FREE_CELLS.take(states[:, :9], axis=0)
    free &= allowed_boards(states)[:, :, None]
    return free.reshape(-1, MOVE_COUNT)


def play(states: States, moves: Moves) -> Step:
    """Make one move in every game. The moves must be legal: `UltimateGame` is the checked way."""
    games = np.arange(len(states))
    board, cell = np.divmod(moves, 9)
    boards = states[:, :9].copy()
    boards[games, board] += MINE * PLACE_VALUES[cell]

    status = STATUS.take(boards)
    won = STATUS.take(big_patterns(status)) == MINE
    over = won | (status != EMPTY).all(1)

    after = np.empty_like(states)
    after[:, :9] = SWAPPED.take(boards)
    after[:, 9] = np.where(status[games, cell] == EMPTY, cell, ANYWHERE)
    return Step(after, won, over)


def random_moves(legal: Flags, rng: np.random.Generator) -> Moves:
    """For each row of `legal`, one of its moves, all equally likely."""
    counts = legal.sum(1)
    picks = counts.cumsum() - counts + rng.integers(counts)
    moves: Moves = np.flatnonzero(legal)[picks] % MOVE_COUNT
    return moves
