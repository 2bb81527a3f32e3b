"""An imitation model beside its teacher, the game generator, on the same positions."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from tictacformer.data.generator import OPENING_PLIES, RANDOM_MOVES
from tictacformer.data.labels import token_labels
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import Rates, position_logits
from tictacformer.formatting import percent
from tictacformer.solvers.retrograde import solution
from tictacformer.storage.checkpoint import ModelName

IMITATOR = "imitation/2-head"


@dataclass(frozen=True)
class TeacherComparison:
    """Safe rates over all critical positions, each reached by a short history."""

    generator: float  # expected, since its moves are random
    greedy: float  # the model's top token: temperature 0
    sampled: float  # expected, when the model samples from all 20 tokens at temperature 1

    def __str__(self) -> str:
        return (
            f"Safe rate: {percent(self.generator)} for the generator; for the model, "
            f"{percent(self.greedy)} at temperature 0 and {percent(self.sampled)} at 1."
        )


def beside_teacher(model: nn.Module | ModelName = IMITATOR) -> TeacherComparison:
    """Compare a model with the generator, at the generator's default fraction of random moves."""
    positions = solution().positions.unfinished
    critical = solution().critical[positions]
    logits = position_logits(predictor(model), "short", 0, positions)
    on_safe = (torch.from_numpy(logits).softmax(1).numpy() * token_labels().safe[positions]).sum(1)
    return TeacherComparison(
        generator=float(generator_on_safe()[positions][critical].mean()),
        greedy=Rates.of(positions, logits.argmax(1)).safe,
        sampled=float(on_safe[critical].mean()),
    )


def generator_on_safe(random_moves: float = RANDOM_MOVES) -> NDArray[np.float64]:
    """[positions] The probability that `generate_games` plays a safe move, after a short history.

    Each game draws its rate p of random moves uniformly, with a mean of `random_moves`. A move is
    one of the solver's best with probability 1 − p, or (1 − p)² in the opening, and otherwise any
    legal move. This is the mean over p.
    """
    table = solution().positions
    variance = min(random_moves, 1 - random_moves) ** 2 / 3
    later, in_opening = 1 - random_moves, (1 - random_moves) ** 2 + variance
    by_solver = np.where(table.depth < OPENING_PLIES, in_opening, later)
    by_luck = solution().safe.sum(1) / np.maximum(table.legal.sum(1), 1)
    return np.asarray(by_solver + (1 - by_solver) * by_luck)
