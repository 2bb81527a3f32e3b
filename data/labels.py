"""The solver's labels, as tokens."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tictacformer.data.tokenizer import Tokens, square_of
from tictacformer.errors import check_number
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import PAD, START, VOCAB_SIZE
from tictacformer.solvers.positions import Flags, Ints, all_positions
from tictacformer.solvers.retrograde import solution

UNKNOWN = -1  # in place of a position's number


@dataclass(frozen=True)
class TokenLabels:
    """Each is [positions, 20]. START, PAD and the other side's moves are never among them."""

    legal: Flags
    safe: Flags
    best: Flags


@cache
def token_labels() -> TokenLabels:
    solved = solution()
    o_to_move = solved.positions.o_to_move[:, None]

    def as_tokens(squares: Flags) -> Flags:
        tokens = np.zeros((len(squares), VOCAB_SIZE), bool)
        tokens[:, :18] = np.hstack([squares & ~o_to_move, squares & o_to_move])
        return tokens

    return TokenLabels(*map(as_tokens, (solved.positions.legal, solved.safe, solved.best)))


def positions_in(contexts: Tokens) -> Ints:
    """[n, 16] the number of the board after each token of each context.

    It is `UNKNOWN` at PAD, and at the first five tokens of a context that has lost its START, since
    those do not show the whole board.
    """
    before = FadingGame.MARKS_KEPT - 1
    squares = np.where(contexts < START, square_of(contexts), -1).astype(np.int8)
    padded = np.pad(squares, ((0, 0), (before, 0)), constant_values=-1)
    marks = sliding_window_view(padded, FadingGame.MARKS_KEPT, axis=1)
    x_has_moved = contexts < 9
    whole_board = (contexts[:, :1] == START) | (np.arange(contexts.shape[1]) >= before)
    known = whole_board & (contexts != PAD)
    return np.where(known, all_positions().numbers_of(marks, x_has_moved), UNKNOWN)


def held_out(fraction: float, seed: int, *, swap_sides: bool = True) -> Flags:
    """[positions] a random `fraction` of the positions, each with all its symmetries.

    Those are its rotations and reflections, and the same with X and O swapped. Runs begun by 1.0
    did not count that last kind.
    """
    fraction, table = check_number("holdout", fraction, 0, 1), all_positions()
    if fraction == 0:
        return np.zeros(len(table), bool)
    classes = table.symmetry_class
    if swap_sides:
        swapped = table.numbers_of(table.marks, ~table.o_to_move)
        classes = np.where(swapped >= 0, np.minimum(classes, classes[swapped]), classes)
    chosen = np.random.default_rng(seed).random(len(table)) < fraction
    return chosen[classes]
