"""The two ways to teach a model: which examples it is shown, and what counts as right."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import Tokens, last_places
from tictacformer.evaluation.certificate import failing_contexts
from tictacformer.evaluation.predictions import Floats, predictor
from tictacformer.evaluation.walk import walk
from tictacformer.games.base import SIDES
from tictacformer.model.config import WINDOW
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Ints
from tictacformer.training.source import GameSource


@dataclass(frozen=True)
class Lessons:
    """The examples of one interval: one batch for each step."""

    windows: Tokens  # [steps, batch, 16]
    places: Ints  # [steps, batch] where the prediction is read
    targets: Ints  # [steps, batch] what the recipe's loss needs to know


class Recipe(Protocol):
    def lessons(self, model: Transformer, steps: int, rng: np.random.Generator) -> Lessons: ...

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """What to minimise, and for each example -log of its probability on a right answer."""

    def review(self, lessons: Lessons, surprise: Floats) -> None:
        """Take note of how the interval went."""

    def state(self) -> dict[str, Tensor]:
        """What the recipe remembers between intervals. A resume writes into these tensors."""


class Imitation:
    """How language models learn: predict the move that came next, good or bad."""

    def __init__(self, source: GameSource, batch: int) -> None:
        self.source, self.batch = source, batch

    def lessons(self, model: Transformer, steps: int, rng: np.random.Generator) -> Lessons:
        seen = self.source.examples(steps * self.batch, rng)
        return _in_batches(steps, (seen.windows, seen.places, seen.next_tokens.astype(np.int64)))

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        surprise = -logits.log_softmax(1).gather(1, targets[:, None])[:, 0]
        return surprise.mean(), surprise

    def review(self, lessons: Lessons, surprise: Floats) -> None:
        """Imitation meets every example once, and remembers nothing."""

    def state(self) -> dict[str, Tensor]:
        return {}


class SolverLabels:
    """The solver's best moves as labels, and more practice at whatever goes wrong.

    A batch has three parts: moments from played games; positions drawn by how often the model
    has missed them, each with a fresh history; and the weakest contexts of the certificate's walk.
    """

    EVEN_SHARE = 0.3  # of the replay goes to all positions alike, so that none is forgotten
    SPREAD = 0.02  # the weight of the loss that shares probability evenly among the best moves
    WALK_LIMIT = 20_000  # contexts on each side

    def __init__(self, source: GameSource, batch: int, device: torch.device) -> None:
        self.source = source
        self.from_games, self.from_walk = batch // 10, batch // 30
        self.replayed = batch - self.from_games - self.from_walk
        self.best = torch.from_numpy(token_labels().best).to(device)
        # For each position, the probability that the model has lately put on other moves.
        self.miss = np.ones(len(self.best), np.float32)

    def lessons(self, model: Transformer, steps: int, rng: np.random.Generator) -> Lessons:
        seen = self.source.examples(steps * self.from_games, rng)
        return _in_batches(
            steps,
            (seen.windows, seen.places, seen.positions),
            self._replay(steps * self.replayed, rng),
            self._weak_contexts(model, steps * self.from_walk, rng),
        )

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        best = self.best.index_select(0, targets).T.contiguous().float()  # [20, n]: 1 if best
        log_probabilities = logits.T.log_softmax(0)
        # Any best move will do. Alone, this term would settle on just one opening.
        surprise = -((log_probabilities.exp() * best).sum(0) + 1e-20).log()
        unevenness = -(log_probabilities * best).sum(0) / best.sum(0)
        return (surprise + self.SPREAD * unevenness).mean(), surprise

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
        # Making a history costs a good part of learning from it, so each one is used twice.
        positions = np.repeat(allowed, rng.multinomial((count + 1) // 2, share))
        # About a third of the histories are shortest games, and a third fill the window.
        min_moves = rng.integers(0, 24, len(positions)).clip(max=WINDOW)
        games = games_reaching(positions, min_moves, rng)
        order = np.resize(rng.permutation(len(positions)), count)
        places = games.lengths.clip(max=WINDOW - 1)
        return games.last_windows().take(order, axis=0), places[order], positions[order]

    def _weak_contexts(
        self, model: Transformer, count: int, rng: np.random.Generator
    ) -> tuple[Tokens, Ints, Ints]:
        parts = []
        for side in SIDES:
            reached = walk(predictor(model), side, self.WALK_LIMIT)
            probabilities = torch.from_numpy(reached.logits).softmax(1).numpy()
            missed = (probabilities * ~token_labels().best[reached.positions]).sum(1)
            usable = np.flatnonzero(self.source.allowed[reached.positions])
            weakness = (missed + failing_contexts(reached)) ** 2
            parts.append((reached.windows(usable), reached.positions[usable], weakness[usable]))
        windows, positions, weakness = map(np.concatenate, zip(*parts, strict=True))
        if not len(positions):
            return self._replay(count, rng)
        picks = rng.choice(len(positions), count, p=_shares(weakness))
        return windows[picks], last_places(windows[picks]), positions[picks]


def _shares(miss: Floats) -> NDArray[np.float64]:
    """The square root keeps a few hopeless cases from taking all the practice."""
    weights = np.sqrt(miss.astype(np.float64)) + 1e-9
    return np.asarray(weights / weights.sum())


def _in_batches(steps: int, *parts: tuple[Tokens, Ints, Ints]) -> Lessons:
    """Deal each part out evenly over the steps."""
    return Lessons(
        *(
            np.concatenate([array.reshape(steps, -1, *array.shape[1:]) for array in column], axis=1)
            for column in zip(*parts, strict=True)
        )
    )
