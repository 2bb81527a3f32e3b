"""The solver and the model as players, and the referee of the model's matches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from tictacformer.data.tokenizer import encode_batch, token_of
from tictacformer.games.base import Side, side_of
from tictacformer.games.board import BoardGame
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.perfect import solve

if TYPE_CHECKING:  # Playing the solver should not load torch.
    from tictacformer.evaluation.predictions import Predictor


class PerfectPlayer:
    """Any one of the solver's best moves, in either game."""

    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def choose_moves(self, games: Sequence[BoardGame]) -> list[int]:
        options = (solve(game).best for game in games)
        return [best[self._rng.integers(len(best))] for best in options]


class TopTokenPlayer:
    """The model's top token of all 20, legal or not. It needs a `RefereedGame`."""

    def __init__(self, predict: "Predictor") -> None:
        self._predict = predict

    def choose_moves(self, games: Sequence[FadingGame]) -> list[int]:
        tokens = self._predict(encode_batch(games)).argmax(1).tolist()
        return [token - token_of(g.to_move, 0) for token, g in zip(tokens, games, strict=True)]


@dataclass(frozen=True)
class RefereedGame(FadingGame):
    """A fading game in which an illegal move loses at once, so that no mask helps a model."""

    forfeited: bool = False  # by the side to move

    @property
    def winner(self) -> Side | None:
        return side_of(len(self.moves) + 1) if self.forfeited else super().winner

    @property
    def is_over(self) -> bool:
        return self.forfeited or super().is_over

    def play(self, square: int | None = None, *, move: int | None = None) -> Self:
        if (move if square is None else square) in self.legal_moves:
            return super().play(square, move=move)
        return type(self)(self.moves, forfeited=True)
