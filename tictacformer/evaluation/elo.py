"""Elo ratings, with intervals, from the scores of a round robin."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tictacformer.evaluation.matches import Score

ELO_PER_LOGIT = 400 / np.log(10)
RESAMPLES = 500


@dataclass(frozen=True)
class Rating:
    """A rating and its 95% interval."""

    elo: float
    low: float
    high: float


def elo_ratings(
    scores: Mapping[tuple[str, str], Score], anchor: str, seed: int = 0
) -> dict[str, Rating]:
    """The ratings that best explain the scores, with `anchor` at 0.

    The interval comes from drawing each pair's games again, with replacement. Every pair gets one
    extra drawn game, without which a player who never loses would be rated infinitely high.
    """
    names = list(dict.fromkeys(name for pair in scores for name in pair))
    rng = np.random.default_rng(seed)
    # points[0] holds the real results, and the rest the resampled ones.
    points = np.zeros((1 + RESAMPLES, len(names), len(names)))
    for (first, second), score in scores.items():
        counts = np.array([score.wins, score.draws, score.losses])
        samples = np.vstack([counts, rng.multinomial(score.games, counts / score.games, RESAMPLES)])
        i, j = names.index(first), names.index(second)
        points[:, i, j] += samples @ [1, 0.5, 0] + 0.5
        points[:, j, i] += samples @ [0, 0.5, 1] + 0.5
    strength = _fit(points)
    elo = ELO_PER_LOGIT * (strength - strength[:, [names.index(anchor)]])
    low, high = np.percentile(elo[1:], [2.5, 97.5], axis=0)
    return {
        name: Rating(float(elo[0, i]), float(low[i]), float(high[i]))
        for i, name in enumerate(names)
    }


def _fit(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Strengths s such that i takes sigmoid(s[i] - s[j]) of the points from j (Newton's method)."""
    games = points + points.transpose(0, 2, 1)
    strength = np.zeros(points.shape[:2])
    for _ in range(40):
        expected = 1 / (1 + np.exp(strength[:, None, :] - strength[:, :, None]))
        residual = (points - games * expected).sum(2)
        weight = games * expected * (1 - expected)
        # Only differences matter, so adding 1 everywhere pins the mean and nothing else.
        hessian = np.eye(points.shape[1]) * weight.sum(2, keepdims=True) - weight + 1
        strength += np.linalg.solve(hessian, residual[..., None])[..., 0].clip(-1, 1)
    return strength
