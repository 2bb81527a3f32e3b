"""The solver's answers, spelled as tokens."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tictacformer.errors import check_number
from tictacformer.model.config import VOCAB_SIZE
from tictacformer.solvers.positions import Flags, all_positions
from tictacformer.solvers.retrograde import solution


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


def held_out(share: float, seed: int) -> Flags:
    """[positions] a random `share` of the positions, each with its turned and mirrored twins."""
    check_number("holdout", share, 0, 1)
    table = all_positions()
    if share == 0:
        return np.zeros(len(table), bool)
    chosen = np.random.default_rng(seed).random(len(table)) < share
    return chosen[table.symmetry_class]
