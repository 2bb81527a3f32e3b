"""Contexts with the solver's labels at every token, for a training loop of your own."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import UNKNOWN, positions_in, token_labels
from tictacformer.errors import MAX_SEED, InputError, check_whole
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.solvers.positions import Ints, all_positions

MAX_CONTEXTS = 200_000


@dataclass(frozen=True)
class LabelledBatch:
    """`model(batch.tokens)` has the shape of `best`, so one can be scored against the other."""

    tokens: Tensor  # [n, 16] int64, padded on the right
    labelled: Tensor  # [n, 16] bool: the tokens that show a whole board, and so have labels
    positions: Tensor  # [n, 16] int64: the number of the board after each token, or -1
    best: Tensor  # [n, 16, 20] bool, as are the next two: all false where there is no label
    safe: Tensor
    legal: Tensor

    def __repr__(self) -> str:
        return f"LabelledBatch({len(self.tokens):,} contexts, {int(self.labelled.sum()):,} labels)"


def labelled_batch(
    size: int, seed: int | np.random.Generator = 0, *, among: Tensor | Ints | None = None
) -> LabelledBatch:
    """`size` random games, short and long, each ending in a random unfinished position.

    To train on chosen positions, give their numbers from an earlier batch's `positions` as `among`.
    """
    size = check_whole("size", size, 1, MAX_CONTEXTS)
    if not isinstance(seed, np.random.Generator):
        seed = check_whole("seed", seed, 0, MAX_SEED)
    rng, labels = np.random.default_rng(seed), token_labels()
    pool = all_positions().unfinished if among is None else _checked(among)
    boards = rng.choice(pool, size)
    # About a third are shortest games, and a third fill the context.
    moves = rng.integers(0, 24, size).clip(max=CONTEXT_LENGTH)
    contexts = games_reaching(boards, moves, rng).last_contexts()
    positions = positions_in(contexts)
    labelled = positions != UNKNOWN
    best, safe, legal = (
        moves[positions] & labelled[..., None] for moves in (labels.best, labels.safe, labels.legal)
    )
    arrays = (contexts.astype(np.int64), labelled, positions, best, safe, legal)
    return LabelledBatch(*map(torch.from_numpy, arrays))


def _checked(among: Tensor | Ints) -> Ints:
    pool, table = np.asarray(among).ravel(), all_positions()
    in_range = len(pool) and pool.dtype.kind in "iu" and 0 <= pool.min() <= pool.max() < len(table)
    if not in_range or not table.legal[pool].any(1).all():
        raise InputError(
            "`among` takes one or more positions from a batch, such as "
            "batch.positions[batch.labelled]."
        )
    return pool
