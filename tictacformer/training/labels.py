"""The solver's labels as tensors, for the loss in train.py."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from tictacformer.data.labels import token_labels

# The logits that training asks for at temperature 1, by the kind of move.
BEST, SAFE, UNSAFE, ILLEGAL = 0.0, -1.5, -3.3, -16.0


class Labels(NamedTuple):
    """Each is [examples, 20]."""

    best: Tensor  # whether a token is a best move
    legal: Tensor  # whether it is a legal one
    ranking: Tensor  # probabilities: the softmax of the logits above


def solver_labels(boards: Tensor) -> Labels:
    """The labels of boards that are given by their numbers in the solver's table."""
    return Labels(*(table.index_select(0, boards) for table in _tables(boards.device)))


@cache
def _tables(device: torch.device) -> Labels:
    labels = token_labels()
    best, safe, legal = map(torch.from_numpy, (labels.best, labels.safe, labels.legal))
    logits = torch.full_like(best, ILLEGAL, dtype=torch.float32)
    for tokens, logit in ((legal, UNSAFE), (safe, SAFE), (best, BEST)):
        logits.masked_fill_(tokens, logit)
    return Labels(best.to(device), legal.to(device), logits.softmax(-1).to(device))
