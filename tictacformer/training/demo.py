"""Plain gradient descent on a model in memory, with every number open to inspection.

    demo = Demo()
    step = demo.examine("X0 O3 X1 O4")  # the forward and backward pass for one example
    step.taken(0.03).example.loss       # its loss after that step, tried on a copy
    demo.train(1_000, 0.3)
    demo.curve[-1]

The Train page shows this. train.py is the same loop, with a better optimiser and a run folder.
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
from tictacformer.model.config import (
    CONTEXT_LENGTH,
    DEFAULT_VARIANT,
    VARIANTS,
    VOCAB_SIZE,
    ModelConfig,
)
from tictacformer.model.losses import nll
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.solvers.perfect import solve
from tictacformer.storage.checkpoint import MAX_WEIGHT

BATCH = 48  # games in one step
SAMPLE = 160  # games in the fixed sample that the curve is measured on
MAX_STEPS = 10_000
MAX_LEARNING_RATE = 1_000
# An untrained model's loss is about 3. `nll` levels off at 46, and then gives no gradient.
BLOWN_UP_LOSS = 20


def label_of(game: FadingGame) -> Tensor:
    """[20] True for each of the solver's best moves."""
    if game.is_over:
        raise InputError("The game is over, so there is no move to learn. Take a move back.")
    label = torch.zeros(VOCAB_SIZE, dtype=torch.bool)
    label[[token_of(game.to_move, square) for square in solve(game).best]] = True
    return label


@dataclass(frozen=True)
class Example:
    """One training example, with a model's prediction for it and the loss."""

    prediction: Prediction  # at temperature 1
    label: list[int]  # tokens
    loss: float

    @classmethod
    def of(cls, model: Transformer, game: FadingGame) -> "Example":
        return cls.from_logits(game, predict(model, game).logits)

    @classmethod
    def from_logits(cls, game: FadingGame, logits: Floats) -> "Example":
        label = label_of(game)
        loss = float(nll(torch.from_numpy(logits)[None], label[None]))
        return cls(Prediction(game, logits, 1.0), label.nonzero()[:, 0].tolist(), loss)

    @property
    def on_label(self) -> float:
        """The probability that the model gives the label."""
        return math.exp(-self.loss)


@dataclass(frozen=True)
class Weight:
    """One number in one of the model's weight matrices."""

    matrix: str
    row: int
    column: int
    value: float
    gradient: float

    def moved(self, learning_rate: float) -> float:
        return self.value - learning_rate * self.gradient


class SingleStep:
    """A step on one example, paused after the backward pass. It works on a copy of the model."""

    def __init__(self, model: Transformer, game: FadingGame) -> None:
        self.model, self.game = copy.deepcopy(model), game
        self.example = Example.of(self.model, game)
        self._tokens, self._label = torch.tensor([encode(game)]), label_of(game)
        self.model.zero_grad()
        torch.autograd.backward(self._loss(self.model(self._tokens)[0]))

    @cached_property
    def activation_gradients(self) -> dict[str, Floats]:
        """The gradient of every named tensor of the forward pass."""
        return gradients(self.model, self.game, self._loss)

    @cached_property
    def sample_loss(self) -> float:
        """The loss on a fixed sample of other positions."""
        return measure(self.model, 0).loss

    def gradient(self, matrix: str) -> Floats:
        weights = self.model.get_parameter(matrix)
        return (torch.zeros_like(weights) if weights.grad is None else weights.grad).numpy()

    def weight(self, matrix: str, cell: tuple[int, int] | None = None) -> Weight:
        """By default, the one in that matrix with the largest gradient."""
        slopes = self.gradient(matrix)
        row, column = cell or map(int, np.unravel_index(np.abs(slopes).argmax(), slopes.shape))
        value = self.model.get_parameter(matrix)[row, column].item()
        return Weight(matrix, row, column, value, float(slopes[row, column]))

    @torch.no_grad()
    def loss_if(self, weight: Weight, value: float) -> float:
        """The loss with this one weight changed. Its slope is the weight's gradient."""
        matrix = self.model.get_parameter(weight.matrix).clone()
        matrix[weight.row, weight.column] = value
        logits = functional_call(self.model, {weight.matrix: matrix}, self._tokens)
        return float(self._loss(logits[0]))

    def taken(self, learning_rate: float) -> "SingleStep | None":
        """The same example after this step, or None if the weights would leave their range."""
        _check_rate(learning_rate)
        model = copy.deepcopy(self.model)
        for weights, source in zip(model.parameters(), self.model.parameters(), strict=True):
            weights.grad = source.grad
        return SingleStep(model, self.game) if _descend(model, learning_rate) else None

    def _loss(self, logits: Tensor) -> Tensor:
        return nll(logits[-1:], self._label[None])[0]


@dataclass(frozen=True)
class Point:
    """How the model does on a fixed sample of positions."""

    step: int
    loss: float
    legal: float  # the fraction in which its top token is a legal move
    best: float  # and a best move


class Demo:
    """A model that starts from random weights, and its learning curve."""

    def __init__(self, config: ModelConfig | None = None, seed: int = 0) -> None:
        self.seed = check_whole("seed", seed, 0, MAX_SEED)
        self.model = untrained(config or VARIANTS[DEFAULT_VARIANT], self.seed)
        self.step = 0
        self.blown_up = False  # whether training diverged, so that the last step was refused
        self.curve = [measure(self.model, 0)]

    def examine(self, game: Moves) -> SingleStep:
        return SingleStep(self.model, as_game(game))

    def train(self, steps: int, learning_rate: float) -> None:
        """Each step has a fresh batch of games, with a label at every token position."""
        _check_rate(learning_rate)
        for _ in range(check_whole("steps", steps, 0, MAX_STEPS)):
            batch = labelled_batch(BATCH, np.random.default_rng([self.seed, self.step]))
            logits = self.model(batch.tokens)
            loss = _mean_loss(logits, batch)
            self.model.zero_grad()
            torch.autograd.backward(loss)
            self.blown_up = loss.item() > BLOWN_UP_LOSS or not _descend(self.model, learning_rate)
            if self.blown_up:
                break
            self.step += 1
            if self.step >= 1.15 * self.curve[-1].step:  # evenly spaced on a log scale
                self.curve.append(measure(self.model, self.step))
        if self.curve[-1].step < self.step:
            self.curve.append(measure(self.model, self.step))


@torch.no_grad()
def examples_in(model: Transformer, game: FadingGame) -> list[Example]:
    """One forward pass over a whole game: an example for each token that has a move after it."""
    if len(game.moves) >= CONTEXT_LENGTH:
        raise InputError(
            f"Give a game of at most {CONTEXT_LENGTH - 1} moves, so that it fits the context."
        )
    logits = model(torch.tensor([encode(game)]))[0].numpy()
    prefixes = (game.after(pos) for pos in range(len(logits)))
    return [Example.from_logits(g, logits[len(g.moves)]) for g in prefixes if not g.is_over]


@torch.no_grad()
def _descend(model: Transformer, learning_rate: float) -> bool:
    """One step of gradient descent. One that would leave the model unplayable is refused."""
    moved = {
        weights: weights - learning_rate * weights.grad
        for weights in model.parameters()
        if weights.grad is not None
    }
    if not all(values.abs().max() <= MAX_WEIGHT for values in moved.values()):
        return False
    for weights, values in moved.items():
        weights.copy_(values)
    return True


@torch.no_grad()
def measure(model: Transformer, step: int) -> Point:
    sample = _fixed_sample()
    logits = model(sample.tokens)
    top = logits.argmax(-1, keepdim=True)
    legal, best = (
        float(tokens.gather(-1, top)[sample.labelled].float().mean())
        for tokens in (sample.legal, sample.best)
    )
    return Point(step, float(_mean_loss(logits, sample)), legal, best)


def _mean_loss(logits: Tensor, batch: LabelledBatch) -> Tensor:
    return nll(logits[batch.labelled], batch.best[batch.labelled]).mean()


def _check_rate(learning_rate: float) -> None:
    check_number("learning rate", learning_rate, 0, MAX_LEARNING_RATE)


@cache
def _fixed_sample() -> LabelledBatch:
    return labelled_batch(SAMPLE, MAX_SEED)
