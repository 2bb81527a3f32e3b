"""The two ways to teach a model: which examples it is shown, and what counts as right."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tictacformer.data.histories import mixed_histories
from tictacformer.data.labels import UNKNOWN, positions_in, token_labels
from tictacformer.data.tokenizer import Tokens, last_pos
from tictacformer.evaluation.certificate import failing_contexts
from tictacformer.evaluation.predictions import Floats, Predictor
from tictacformer.evaluation.walk import walk
from tictacformer.games.base import SIDES
from tictacformer.model import losses
from tictacformer.model.config import CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.training.source import GameSource


@dataclass(frozen=True)
class Lessons:
    """The examples of one interval: one batch for each step."""

    windows: Tokens  # [steps, batch, 16]
    places: Ints  # [steps, batch] where the prediction is read; or [steps, batch, 16] for many
    targets: Ints  # as `places`: what the recipe's loss needs to know


class Recipe(Protocol):
    def lessons(
        self, predict: Predictor, steps: int, batch: int, rng: np.random.Generator
    ) -> Lessons: ...

    def targets_in(self, windows: Tokens) -> tuple[Ints, Flags]:
        """Both [n, 16]: a target for each place of each window, and which of them may be used."""

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """What to minimise, and for each example -log of its probability on a right answer."""

    def review(self, lessons: Lessons, surprise: Floats) -> None:
        """Take note of how the interval went."""

    def state(self) -> dict[str, Tensor]:
        """What the recipe remembers between intervals. A resume writes into these tensors."""


def at_every_place(recipe: Recipe, lessons: Lessons) -> Lessons:
    """A whole forward pass predicts at all 16 places, so it may as well learn from them all.

    A place that has no target repeats the window's own example.
    """
    targets, usable = (
        array.reshape(lessons.windows.shape)
        for array in recipe.targets_in(lessons.windows.reshape(-1, CONTEXT_LENGTH))
    )
    return Lessons(
        lessons.windows,
        np.where(usable, np.arange(CONTEXT_LENGTH), lessons.places[..., None]),
        np.where(usable, targets, lessons.targets[..., None]),
    )


class Imitation:
    """How language models learn: predict the move that came next, good or bad."""

    def __init__(self, source: GameSource) -> None:
        self.source = source

    def lessons(
        self, predict: Predictor, steps: int, batch: int, rng: np.random.Generator
    ) -> Lessons:
        seen = self.source.examples(steps * batch, rng)
        return _in_batches(steps, (seen.windows, seen.places, seen.next_tokens.astype(np.int64)))

    def targets_in(self, windows: Tokens) -> tuple[Ints, Flags]:
        following = np.pad(windows[:, 1:], ((0, 0), (0, 1)), constant_values=PAD).astype(np.int64)
        return following, _may_label(self.source, positions_in(windows)) & (following != PAD)

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        played = torch.arange(VOCAB_SIZE, device=targets.device)[:, None] == targets
        surprise = losses.cross_entropy(logits, played.T)
        return surprise.mean(), surprise

    def review(self, lessons: Lessons, surprise: Floats) -> None:
        """Imitation meets every example once, and remembers nothing."""

    def state(self) -> dict[str, Tensor]:
        return {}


class SolverLabels:
    """The solver's ranking of the moves as labels, and more practice at whatever goes wrong.

    A batch has three parts: moments from played games; positions drawn by how often the model
    has missed them, each with a fresh history; and the weakest contexts of the certificate's walk.
    """

    EVEN_SHARE = 0.3  # of the replay goes to all positions alike, so that none is forgotten
    WALK_LIMIT = 20_000  # contexts on each side

    def __init__(self, source: GameSource, device: torch.device, *, graded: bool = True) -> None:
        self.source, labels = source, token_labels()
        best, safe, legal = map(torch.from_numpy, (labels.best, labels.safe, labels.legal))
        self.best, self.legal = best.to(device), legal.to(device)
        self.grades = losses.graded_target(best, safe, legal).to(device) if graded else None
        # For each position, the probability that the model has lately put on other moves.
        self.miss = np.ones(len(self.best), np.float32)

    def lessons(
        self, predict: Predictor, steps: int, batch: int, rng: np.random.Generator
    ) -> Lessons:
        from_games, from_walk = steps * (batch // 10), steps * (batch // 30)
        seen = self.source.examples(from_games, rng)
        parts = [
            (seen.windows, seen.places, seen.positions),
            self._replay(steps * batch - from_games - from_walk, rng),
        ]
        if from_walk:
            parts.append(self._weak_contexts(predict, from_walk, rng))
        return _in_batches(steps, *parts)

    def targets_in(self, windows: Tokens) -> tuple[Ints, Flags]:
        positions = positions_in(windows)
        return positions, _may_label(self.source, positions)

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        best = self.best.index_select(0, targets)
        if self.grades is None:
            return losses.best_move_loss(logits, best)
        legal, grades = (table.index_select(0, targets) for table in (self.legal, self.grades))
        return losses.graded_loss(logits, best, legal, grades)

    def review(self, lessons: Lessons, surprise: Floats) -> None:
        positions, missed = lessons.targets.ravel(), (1 - np.exp(-surprise.ravel())).clip(0)
        visits = np.bincount(positions, minlength=len(self.miss))
        met = visits > 0
        lately = np.bincount(positions, missed, len(self.miss))[met] / visits[met]
        self.miss[met] = (self.miss[met] + lately) / 2

    def state(self) -> dict[str, Tensor]:
        return {"miss": torch.from_numpy(self.miss)}

    def _replay(self, count: int, rng: np.random.Generator) -> tuple[Tokens, Ints, Ints]:
        allowed = np.flatnonzero(self.source.allowed)
        share = (1 - self.EVEN_SHARE) * _shares(self.miss[allowed]) + self.EVEN_SHARE / len(allowed)
        positions = rng.permutation(np.repeat(allowed, rng.multinomial(count, share)))
        games = mixed_histories(positions, rng)
        return games.last_contexts(), games.lengths.clip(max=CONTEXT_LENGTH - 1), positions

    def _weak_contexts(
        self, predict: Predictor, count: int, rng: np.random.Generator
    ) -> tuple[Tokens, Ints, Ints]:
        parts = []
        for side in SIDES:
            # Ten contexts for each that we keep, so that looking costs less than learning.
            reached = walk(predict, side, min(self.WALK_LIMIT, 10 * count))
            sharpness = 1 if self.grades is None else 1 / losses.LOSS_TEMPERATURE
            probabilities = torch.from_numpy(reached.logits * sharpness).softmax(1).numpy()
            missed = (probabilities * ~token_labels().best[reached.positions]).sum(1)
            usable = np.flatnonzero(self.source.allowed[reached.positions])
            weakness = (missed + failing_contexts(reached)) ** 2
            parts.append((reached.windows(usable), reached.positions[usable], weakness[usable]))
        windows, positions, weakness = map(np.concatenate, zip(*parts, strict=True))
        if not len(positions):
            return self._replay(count, rng)
        picks = rng.choice(len(positions), count, p=_shares(weakness))
        return windows[picks], last_pos(windows[picks]), positions[picks]


def _may_label(source: GameSource, positions: Ints) -> Flags:
    return np.asarray((positions != UNKNOWN) & source.allowed[positions])


def _shares(miss: Floats) -> NDArray[np.float64]:
    """The square root keeps a few hopeless cases from taking all the practice."""
    weights = np.sqrt(miss.astype(np.float64)) + 1e-9
    return np.asarray(weights / weights.sum())


def _in_batches(steps: int, *parts: tuple[Tokens, Ints, Ints]) -> Lessons:
    """Deal each part out evenly over the steps."""
    return Lessons(
        *(
            np.concatenate(
                [array.reshape(steps, len(array) // steps, *array.shape[1:]) for array in column], 1
            )
            for column in zip(*parts, strict=True)
        )
    )
