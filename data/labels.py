"""The solver's labels, as tokens, and the positions that a run keeps out of training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tictacformer.data.tokenizer import Tokens, square_of
from tictacformer.errors import MAX_SEED, check_number, check_whole
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import PAD, START, VOCAB_SIZE
from tictacformer.solvers.positions import Flags, Ints, all_positions
from tictacformer.solvers.retrograde import solution

UNKNOWN = -1  # in place of a position's number
ILLEGAL, UNSAFE, SAFE, BEST = range(4)  # the ranks of a token


@dataclass(frozen=True)
class TokenLabels:
    """Each is [positions, 20]. START, PAD and the other side's moves are never among them."""

    legal: Flags
    safe: Flags
    best: Flags

    @cached_property
    def ranks(self) -> NDArray[np.uint8]:
        """A best move is safe, and a safe move is legal, so the three flags add up to the rank."""
        return self.legal.astype(np.uint8) + self.safe + self.best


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

    Those are its rotations and reflections, and with `swap_sides` the same with X and O swapped.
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


def kept_out_of(training: Mapping[str, Any]) -> Flags | None:
    """[positions] those that a run never labelled, from what its checkpoint says of it."""
    if not training.get("holdout"):
        return None
    seed = check_whole("the checkpoint's seed", training.get("seed", 0), 0, MAX_SEED)
    return held_out(training["holdout"], seed, swap_sides=swaps_sides(training))


def swaps_sides(training: Mapping[str, Any]) -> bool:
    """Whether a run's holdout does. Older runs do not say: those that record an edition did."""
    return bool(training.get("holdout_swaps_sides", "edition" in training))
