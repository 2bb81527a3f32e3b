"""The solver as a player. It needs no torch."""

from collections.abc import Sequence

import numpy as np

from tictacformer.games.board import BoardGame
from tictacformer.solvers.perfect import solve


class PerfectPlayer:
    """Any one of the solver's best moves, in either game."""

    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def choose_moves(self, games: Sequence[BoardGame]) -> list[int]:
        options = (solve(game).best for game in games)
        return [best[self._rng.integers(len(best))] for best in options]
