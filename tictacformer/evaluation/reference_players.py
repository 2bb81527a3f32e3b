"""An Elo rating for one model alone, from games against the solver at five levels of care."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from torch import nn

from tictacformer.evaluation.elo import Rating, elo_ratings
from tictacformer.evaluation.matches import (
    Player,
    RandomPlayer,
    Score,
    play_match,
    round_robin,
)
from tictacformer.evaluation.players import PerfectPlayer, RefereedGame, TopTokenPlayer
from tictacformer.evaluation.predictions import predictor
from tictacformer.games.fading import FadingGame

RANDOM_SHARES = (1.0, 0.5, 0.25, 0.1, 0.0)  # of each rival's moves; the first rival is rated 0
ROUNDS = 5  # from each opening and side; the rivals' dice make them differ


def rate(model: nn.Module, seed: int = 0) -> Rating:
    """The model's Elo, with random play at 0. An illegal top token loses the game.

    Every model meets the same rivals, so a rating does not depend on what it is listed beside.
    """
    player = TopTokenPlayer(predictor(model))
    scores = {
        ("model", name): play_match(player, rival, _openings())
        for name, rival in _rivals(seed).items()
    }
    return elo_ratings(scores | _among_rivals(), anchor=str(RANDOM_SHARES[0]), seed=seed)["model"]


class _CarelessSolver:
    def __init__(self, random_share: float, rng: np.random.Generator) -> None:
        seeds = rng.integers(2**32, size=2).tolist()
        self._careful, self._careless = PerfectPlayer(seeds[0]), RandomPlayer(seeds[1])
        self._random_share, self._rng = random_share, rng

    def choose_moves(self, games: Sequence[FadingGame]) -> list[int]:
        slips = self._rng.random(len(games)) < self._random_share
        moves = (player.choose_moves(games) for player in (self._careless, self._careful))
        return list(np.where(slips, *moves).tolist())


def _rivals(seed: int) -> dict[str, Player[RefereedGame]]:
    rng = np.random.default_rng(seed)
    return {str(share): _CarelessSolver(share, rng) for share in RANDOM_SHARES}


@cache
def _among_rivals() -> dict[tuple[str, str], Score]:
    return round_robin(_rivals(0), _openings())


def _openings() -> list[RefereedGame]:
    """All 72 ways to play the first two moves, once for each round."""
    start = RefereedGame()
    return ROUNDS * [
        one.play(move) for one in map(start.play, start.legal_moves) for move in one.legal_moves
    ]
