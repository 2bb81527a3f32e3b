"""How a model learns, with nothing in the way: plain gradient descent, in memory.

    lesson = Lesson()
    step = lesson.examine("X0 O3 X1 O4")  # guess, loss and gradients; nothing moves yet
    lesson.take(step, 0.3)
    lesson.train(1_000, 0.3)
    lesson.curve[-1]

The Train page shows this. A full run, in training/, has a better optimiser and a run folder.
"""

import copy
import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from tictacformer.data.batches import LabelledBatch, labelled_batch
from tictacformer.data.tokenizer import encode, token_of
from tictacformer.errors import MAX_SEED, InputError, check_number, check_whole
from tictacformer.evaluation.predictions import Floats, Prediction, predict
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import Moves, as_game
from tictacformer.interpret.tracing import gradients
from tictacformer.model.checkpoint import MAX_WEIGHT
from tictacformer.model.config import (
    CONTEXT_LENGTH,
    DEFAULT_VARIANT,
    VARIANTS,
    VOCAB_SIZE,
    ModelConfig,
)
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.solvers.perfect import solve

BATCH = 48  # games in one step
CHECKED = 160  # games in the fixed sample that the curve is measured on
MAX_STEPS = 10_000
MAX_LEARNING_RATE = 1_000


def label_loss(logits: Tensor, label: Tensor) -> Tensor:
    """The loss of each example: -log of the probability that it puts on the label.

    Both are [..., 20]. The label marks the best moves, of which there may be several. Unlike a
    full run's loss, this one has no ceiling, so a model that blows up is seen to.
    """
    return -logits.log_softmax(-1).masked_fill(~label, -math.inf).logsumexp(-1)


def label_of(game: FadingGame) -> Tensor:
    """[20] True for each of the solver's best moves."""
    if game.is_over:
        raise InputError("The game is over, so there is no move to learn. Take a move back.")
    label = torch.zeros(VOCAB_SIZE, dtype=torch.bool)
    label[[token_of(game.to_move, square) for square in solve(game).best]] = True
    return label


@dataclass(frozen=True)
class Guess:
    """What a model makes of one example."""

    prediction: Prediction  # at temperature 1, as in training
    label: list[int]  # tokens
    loss: float

    @classmethod
    def of(cls, model: Transformer, game: FadingGame) -> "Guess":
        return cls.from_logits(game, predict(model, game).logits)

    @classmethod
    def from_logits(cls, game: FadingGame, logits: Floats) -> "Guess":
        label = label_of(game)
        loss = float(label_loss(torch.from_numpy(logits), label))
        return cls(Prediction(game, logits, 1.0), label.nonzero()[:, 0].tolist(), loss)

    @property
    def on_label(self) -> float:
        return math.exp(-self.loss)


@dataclass(frozen=True)
class Weight:
    """One number in one of the model's tables."""

    table: str
    row: int
    column: int
    value: float
    gradient: float

    def moved(self, learning_rate: float) -> float:
        return self.value - learning_rate * self.gradient


class SlowStep:
    """A step on one example, halted after the backward pass so that all of it can be looked at."""

    def __init__(self, model: Transformer, game: FadingGame, steps_before: int = 0) -> None:
        self.model, self.game, self.steps_before = copy.deepcopy(model), game, steps_before
        self.guess = Guess.of(self.model, game)
        self._tokens, self._label = torch.tensor([encode(game)]), label_of(game)
        self.model.zero_grad()
        torch.autograd.backward(self._loss(self.model(self._tokens)[0]))

    @cached_property
    def flow(self) -> dict[str, Floats]:
        """The gradient of every named tensor of the forward pass."""
        return gradients(self.model, self.game, self._loss)

    def table_gradient(self, table: str) -> Floats:
        weights = self.model.get_parameter(table)
        return (torch.zeros_like(weights) if weights.grad is None else weights.grad).numpy()

    def weight(self, table: str, cell: tuple[int, int] | None = None) -> Weight:
        """By default, the one in that table which the loss depends on most."""
        slopes = self.table_gradient(table)
        row, column = cell or map(int, np.unravel_index(np.abs(slopes).argmax(), slopes.shape))
        value = self.model.get_parameter(table)[row, column].item()
        return Weight(table, row, column, value, float(slopes[row, column]))

    @torch.no_grad()
    def loss_if(self, weight: Weight, value: float) -> float:
        """The loss with this one weight changed. Its slope is the weight's gradient."""
        table = self.model.get_parameter(weight.table).clone()
        table[weight.row, weight.column] = value
        return float(
            self._loss(functional_call(self.model, {weight.table: table}, self._tokens)[0])
        )

    def _loss(self, logits: Tensor) -> Tensor:
        return label_loss(logits[-1], self._label)


@dataclass(frozen=True)
class Point:
    """How the model does on a fixed sample of positions."""

    step: int
    loss: float
    legal: float  # the share in which its top token is a legal move
    best: float


class Lesson:
    """A model that starts from random weights, and the curve of its learning."""

    def __init__(self, config: ModelConfig | None = None, seed: int = 0) -> None:
        self.seed = check_whole("seed", seed, 0, MAX_SEED)
        self.model = untrained(config or VARIANTS[DEFAULT_VARIANT], self.seed)
        self.step = 0
        self.blown_up = False  # whether the last step was refused, as too wild to compute with
        self.curve: list[Point] = []
        self._measure()

    def examine(self, game: Moves) -> SlowStep:
        return SlowStep(self.model, as_game(game), self.step)

    def take(self, step: SlowStep, learning_rate: float) -> None:
        """Move the weights. Taking the same step again replaces it, so rates can be compared."""
        _check_rate(learning_rate)
        self.model, self.step = copy.deepcopy(step.model), step.steps_before
        self.curve = [point for point in self.curve if point.step <= self.step]
        for weights, source in zip(self.model.parameters(), step.model.parameters(), strict=True):
            weights.grad = source.grad
        self._descend(learning_rate)
        self._measure()

    def train(self, steps: int, learning_rate: float) -> None:
        """Each step has a fresh batch of games, with a label at every place."""
        _check_rate(learning_rate)
        for _ in range(check_whole("steps", steps, 0, MAX_STEPS)):
            batch = labelled_batch(BATCH, np.random.default_rng([self.seed, self.step]))
            loss = _losses(self.model(batch.tokens), batch).mean()
            self.model.zero_grad()
            torch.autograd.backward(loss)
            self._descend(learning_rate)
            if self.blown_up:
                break
            if self.step >= 1.15 * self.curve[-1].step:
                self._measure()
        self._measure()

    @torch.no_grad()
    def _descend(self, learning_rate: float) -> None:
        moved = {
            weights: weights - learning_rate * weights.grad
            for weights in self.model.parameters()
            if weights.grad is not None
        }
        # Infinity is a few steps beyond this. Stop short, with a model that can still be played.
        self.blown_up = not all(values.abs().max() <= MAX_WEIGHT for values in moved.values())
        if not self.blown_up:
            self.step += 1
            for weights, values in moved.items():
                weights.copy_(values)

    @torch.no_grad()
    def _measure(self) -> None:
        if self.curve and self.curve[-1].step == self.step:
            return
        sample = _fixed_sample()
        logits = self.model(sample.tokens)
        top = logits.argmax(-1, keepdim=True)
        legal, best = (
            float(marks.gather(-1, top)[sample.labelled].float().mean())
            for marks in (sample.legal, sample.best)
        )
        self.curve.append(Point(self.step, float(_losses(logits, sample).mean()), legal, best))


@torch.no_grad()
def examples_in(model: Transformer, game: FadingGame) -> list[Guess]:
    """One forward pass over a whole game: the guess at each place that has a move to find."""
    if len(game.moves) >= CONTEXT_LENGTH:
        raise InputError(
            f"Give a game of at most {CONTEXT_LENGTH - 1} moves, so that it fits the window."
        )
    logits = model(torch.tensor([encode(game)]))[0].numpy()
    moments = (game.after(place) for place in range(len(logits)))
    return [Guess.from_logits(m, logits[len(m.moves)]) for m in moments if not m.is_over]


def _losses(logits: Tensor, batch: LabelledBatch) -> Tensor:
    return label_loss(logits[batch.labelled], batch.best[batch.labelled])


def _check_rate(learning_rate: float) -> None:
    check_number("learning rate", learning_rate, 0, MAX_LEARNING_RATE)


@cache
def _fixed_sample() -> LabelledBatch:
    return labelled_batch(CHECKED, MAX_SEED)
