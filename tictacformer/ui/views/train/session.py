"""A visitor's own demo model. It lives in their visit, and in no file."""

import threading
from dataclasses import dataclass

import numpy as np

from tictacformer.evaluation.predictions import predict
from tictacformer.games.fading import FadingGame
from tictacformer.training.demo import MAX_STEPS, Demo, Point, SingleStep
from tictacformer.ui.table import Table
from tictacformer.ui.visit import Visit

NAME = "your model"
LEARNING_RATES = (0.003, 0.03, 0.3, 1.0, 3.0)
ATTEMPTS_KEPT = 3
MOST_STEPS_A_FRAME = 40
LONGEST_WAIT = 4  # seconds

# A class that trains all at once takes turns, and leaves time for those who are playing.
_turn_to_train = threading.Lock()


@dataclass(frozen=True)
class Attempt:
    """The curve of a model that the visitor has started again from."""

    rates: tuple[float, ...]
    curve: list[Point]


class Session:
    """The demo model, how far it is to train, and a game against it.

    Only `train_a_frame` changes its weights, so drawing a page or opening a link never does.
    """

    def __init__(self) -> None:
        self.demo = Demo()
        self.goal = 0  # it trains, a few steps for each frame, until it has taken this many
        self.rates: list[float] = []  # those that it has been trained with
        self.attempts: list[Attempt] = []
        self.table = Table(FadingGame(), self._move, lambda side: NAME)
        self._examined: SingleStep | None = None
        self._rng = np.random.default_rng()

    @classmethod
    def of(cls, visit: Visit) -> "Session":
        session: Session = visit.get("demo session", None) or cls()
        visit.setter("demo session")(session)
        return session

    @property
    def training(self) -> bool:
        return self.demo.step < self.goal

    def single_step(self, game: FadingGame) -> SingleStep:
        if self._examined is None or self._examined.game != game:
            self._examined = self.demo.examine(game)
        return self._examined

    def train_for(self, steps: int) -> None:
        self.goal = min(max(self.goal, self.demo.step) + steps, MAX_STEPS)

    def train_a_frame(self, rate: float) -> None:
        """Train until the page should be redrawn: after a few steps at first, then after more."""
        done = self.demo.step
        steps = min(max(done, 3), MOST_STEPS_A_FRAME, max(self.goal - done, 0))
        if not _turn_to_train.acquire(timeout=LONGEST_WAIT):
            return  # The browser asks again, once it has sent any click that was waiting.
        try:
            self.demo.train(steps, rate)
        finally:
            _turn_to_train.release()
        self._examined = None
        if self.demo.step > done and rate not in self.rates:
            self.rates.append(rate)
        if self.demo.blown_up:
            self.pause()

    def pause(self) -> None:
        self.goal = 0

    def start_again(self) -> None:
        """From the very same weights, so that two learning rates are compared fairly."""
        if self.rates:
            self.attempts.append(Attempt(tuple(self.rates), self.demo.curve))
        self.attempts = self.attempts[-ATTEMPTS_KEPT:]
        self.demo, self.goal, self.rates, self._examined = Demo(), 0, [], None

    def _move(self, game: FadingGame) -> int:
        return predict(self.demo.model, game).sample(self._rng)
