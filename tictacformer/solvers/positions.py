"""Every position of the fading game, numbered, with the moves that lead from one to another.

A position is the marks on the board in the order they were played, plus the side to move. Its
code spells that in decimal: one digit for each mark (square + 1, newest last), plus a million if
O is to move.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from tictacformer.errors import InputError
from tictacformer.games.base import LINES, SQUARES
from tictacformer.games.board import BoardGame
from tictacformer.games.fading import FadingGame

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

MARKS_SOLVED = 6  # The codes, the test for a win and all that builds on them assume this many.
EMPTY_BOARD = 0  # the number of the starting position
NO_MOVE = -1

_O_TO_MOVE = 10**MARKS_SOLVED
_POWERS_OF_TEN = 10 ** np.arange(MARKS_SOLVED)[::-1]
_GRID = np.arange(9).reshape(3, 3)
# Row s says where each square goes under symmetry s: four turns, each with its mirror image.
SYMMETRIES = np.array(
    [np.rot90(grid, turns).ravel() for grid in (_GRID, _GRID.T) for turns in range(4)]
)


@dataclass(frozen=True)
class Positions:
    """Each array has one row for each position."""

    marks: Ints  # [n, 6] squares, oldest first, with -1 in front while there are fewer
    o_to_move: Flags  # [n]
    depth: Ints  # [n] moves in the shortest game that gets here
    children: Ints  # [n, 9] the position after each square, or NO_MOVE
    _numbers: NDArray[np.int32]  # code -> position

    def __len__(self) -> int:
        return len(self.depth)

    @cached_property
    def legal(self) -> Flags:
        """[n, 9]"""
        return self.children >= 0

    @cached_property
    def unfinished(self) -> Ints:
        """The numbers of the positions that have a move."""
        return np.flatnonzero(self.legal.any(1))

    @cached_property
    def symmetry_class(self) -> Ints:
        """[n] the lowest number among each position's turned and mirrored images."""
        lowest: Ints = np.min([self.images(symmetry) for symmetry in SYMMETRIES], axis=0)
        return lowest

    def images(self, symmetry: Ints) -> Ints:
        """[n] what each position becomes when the board is turned or mirrored."""
        return self.numbers_of(np.append(symmetry, -1)[self.marks], self.o_to_move)

    def numbers_of(self, marks: NDArray[np.signedinteger], o_to_move: Flags) -> Ints:
        """The position with each row of `marks` [..., 6], or -1 if no game reaches it."""
        codes = (marks + 1) @ _POWERS_OF_TEN + o_to_move * _O_TO_MOVE
        return np.asarray(self._numbers[codes], np.int64)

    def number_of(self, game: FadingGame) -> int:
        check_marks_kept(type(game), MARKS_SOLVED)
        code = 0
        for square in game.marks:
            code = code * 10 + square + 1
        return int(self._numbers[code + (game.to_move == "O") * _O_TO_MOVE])


def check_marks_kept(rules: type[BoardGame], solved: int) -> None:
    """Under other rules, a solver would give wrong values, and training would learn them."""
    if solved != rules.MARKS_KEPT:
        raise InputError(
            f"{rules.__name__}.MARKS_KEPT is {rules.MARKS_KEPT}, and the solver is only for "
            f"{solved}. Set it back: training and every measure rest on the solver."
        )


def all_positions() -> Positions:
    check_marks_kept(FadingGame, MARKS_SOLVED)
    return _enumerate_positions()


@cache
def _enumerate_positions() -> Positions:
    """Breadth-first search from the empty board."""
    numbers = np.full(2 * _O_TO_MOVE, NO_MOVE, np.int32)
    layers, child_codes = [], []
    layer, count = np.array([0]), 0
    while len(layer):
        numbers[layer] = count + np.arange(len(layer))
        count += len(layer)
        layers.append(layer)
        child_codes.append(_child_codes(layer))
        reached = np.zeros(len(numbers), bool)
        reached[child_codes[-1][child_codes[-1] >= 0]] = True
        layer = np.flatnonzero(reached & (numbers < 0))
    codes, children = np.concatenate(layers), np.concatenate(child_codes)
    return Positions(
        marks=_marks(codes),
        o_to_move=codes >= _O_TO_MOVE,
        depth=np.repeat(np.arange(len(layers)), [len(layer) for layer in layers]),
        children=np.where(children >= 0, numbers[children], NO_MOVE).astype(np.int64),
        _numbers=numbers,
    )


def _marks(codes: Ints) -> Ints:
    return codes[:, None] // _POWERS_OF_TEN % 10 - 1


def _child_codes(codes: Ints) -> Ints:
    """[n, 9] the rules of the game, for many positions at once."""
    bits = (1 << (_marks(codes) + 1)) >> 1  # one bit for each mark's square
    last_mover = bits[:, 1::2].sum(1)
    won = np.isin(last_mover, [sum(1 << square for square in line) for line in LINES])
    squares = np.array(SQUARES)
    taken = (bits.sum(1)[:, None] >> squares) & 1 == 1
    # Shifting the digits left drops the oldest mark off the front: that is the fading.
    shifted = codes * 10 % _O_TO_MOVE + (codes < _O_TO_MOVE) * _O_TO_MOVE
    return np.where(taken | won[:, None], NO_MOVE, shifted[:, None] + squares + 1)
