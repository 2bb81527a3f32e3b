"""A visitor's own model. It lives in their visit, and in no file."""

import threading
from dataclasses import dataclass

import numpy as np

from tictacformer.evaluation.predictions import predict
from tictacformer.games.fading import FadingGame
from tictacformer.training.demo import MAX_STEPS, Lesson, Point, SlowStep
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
    rates: tuple[float, ...]
    curve: list[Point]


class Pupil:
    def __init__(self) -> None:
        self.lesson = Lesson()
        self.goal = 0  # it trains, a few steps for each frame, until it has taken this many
        self.rates: list[float] = []  # those that it has been trained with
        self.attempts: list[Attempt] = []  # before "Start again"
        self.table = Table(FadingGame(), self._move, lambda side: NAME)
        self._slow: SlowStep | None = None
        self._slow_rate: float | None = None  # once the slow step has been taken
        self._rng = np.random.default_rng()

    @classmethod
    def of(cls, visit: Visit) -> "Pupil":
        pupil: Pupil = visit.get("pupil", None) or cls()
        visit.setter("pupil")(pupil)
        return pupil

    @property
    def training(self) -> bool:
        return self.lesson.step < self.goal

    def slow_step(self, game: FadingGame) -> SlowStep:
        if self._slow is None or self._slow.game != game:
            self._slow, self._slow_rate = self.lesson.examine(game), None
        return self._slow

    def take_slow_step(self, step: SlowStep, rate: float) -> None:
        if self._slow_rate != rate:
            self.lesson.take(step, rate)
            self._slow_rate = rate
            self.pause()

    def end_slow_step(self) -> None:
        """The next one starts from the weights as they are now."""
        self._slow = None

    def train_for(self, steps: int) -> None:
        self.goal = min(max(self.goal, self.lesson.step) + steps, MAX_STEPS)

    def train_a_frame(self, rate: float) -> None:
        """Few steps at first, when each one shows."""
        done = self.lesson.step
        steps = min(max(done, 3), MOST_STEPS_A_FRAME, max(self.goal - done, 0))
        if not _turn_to_train.acquire(timeout=LONGEST_WAIT):
            return  # The browser asks again, once it has sent any click that was waiting.
        try:
            self.lesson.train(steps, rate)
        finally:
            _turn_to_train.release()
        self.end_slow_step()
        if rate not in self.rates:
            self.rates.append(rate)
        if self.lesson.blown_up:
            self.pause()

    def pause(self) -> None:
        self.goal = 0

    def start_again(self) -> None:
        """From the very same weights, so that two learning rates are compared fairly."""
        if self.rates:
            self.attempts.append(Attempt(tuple(self.rates), self.lesson.curve))
        self.attempts = self.attempts[-ATTEMPTS_KEPT:]
        self.lesson, self.goal, self.rates, self._slow = Lesson(), 0, [], None

    def _move(self, game: FadingGame) -> int:
        return predict(self.lesson.model, game).sample(self._rng)
