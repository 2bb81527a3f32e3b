"""Keeps scripts working that call 1.1's `Lesson`. New code uses `training.demo.Demo`."""

from tictacformer.games.notation import Moves, as_game
from tictacformer.training.demo import Demo, Example, Point, SingleStep, examples_in, measure

__all__ = ["Lesson", "Point", "SlowStep", "examples_in"]


class SlowStep(SingleStep):
    steps_before = 0

    @property
    def guess(self) -> Example:
        return self.example


class Lesson(Demo):
    def examine(self, game: Moves) -> SlowStep:
        step = SlowStep(self.model, as_game(game))
        step.steps_before = self.step
        return step

    def take(self, step: SlowStep, learning_rate: float) -> None:
        """Move the weights. Taking the same step again replaces it."""
        after = step.taken(learning_rate)
        self.blown_up = after is None
        if after is not None:
            self.model, self.step = after.model, step.steps_before + 1
            earlier = [point for point in self.curve if point.step < self.step]
            self.curve = [*earlier, measure(self.model, self.step)]
