"""How often a model's top token is legal, safe and best, over every position."""

from dataclasses import dataclass

import numpy as np

from tictacformer.data.histories import HISTORY_MOVES, HistoryKind, games_reaching
from tictacformer.data.labels import token_labels
from tictacformer.errors import check_choice
from tictacformer.evaluation.predictions import Floats, Predictor
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.solvers.retrograde import solution


@dataclass(frozen=True)
class Rates:
    """Fractions from 0 to 1. The top token is taken from all 20, with no legality mask."""

    safe: float  # of the critical positions, where some legal move is not safe
    best: float  # of all unfinished positions
    legal: float  # of all unfinished positions

    @classmethod
    def of(cls, positions: Ints, top_tokens: Ints) -> "Rates":
        labels, critical = token_labels(), solution().critical[positions]
        return cls(
            safe=float(labels.safe[positions, top_tokens][critical].sum() / max(critical.sum(), 1)),
            best=float(labels.best[positions, top_tokens].mean()),
            legal=float(labels.legal[positions, top_tokens].mean()),
        )


def measure_rates(
    predict: Predictor,
    history: HistoryKind = "short",
    seed: int | np.random.Generator = 0,
    positions: Ints | None = None,
) -> Rates:
    """Ask once about each position (by default, every unfinished one), by a random history."""
    if positions is None:
        positions = all_positions().unfinished
    return Rates.of(positions, position_logits(predict, history, seed, positions).argmax(1))


def position_logits(
    predict: Predictor,
    history: HistoryKind,
    seed: int | np.random.Generator,
    positions: Ints | None = None,
) -> Floats:
    """[positions, 20] the logits behind `measure_rates`."""
    moves = HISTORY_MOVES[check_choice("history", history, HISTORY_MOVES)]
    asked = all_positions().unfinished if positions is None else positions
    return predict(games_reaching(asked, moves, seed).last_contexts())
