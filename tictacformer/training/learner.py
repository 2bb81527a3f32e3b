"""The training loop of the transformer."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.checkpoint import save
from tictacformer.model.shortcut import logits_at
from tictacformer.model.snapshots import keep_snapshot
from tictacformer.model.transformer import untrained
from tictacformer.runs.devices import fast_arithmetic
from tictacformer.runs.folder import Metrics
from tictacformer.solvers.positions import all_positions
from tictacformer.training.config import TrainConfig
from tictacformer.training.optimiser import Soap
from tictacformer.training.recipes import Imitation, Lessons, Recipe, SolverLabels
from tictacformer.training.source import GameSource

LEARNING_RATE = 0.02  # at a width of 32; wider models take smaller steps
WARM_UP = 30  # steps
COOL_DOWN = 0.7  # the share of the run over which the rate falls to zero
FIRST_INTERVAL, LONGEST_INTERVAL = 5, 80  # steps between two saves
SNAPSHOT_GROWTH = 1.35  # a snapshot's step is at least this many times the last one's
WATCHED_POSITIONS = 8_000  # the sample behind the history's rates


class TransformerLearner:
    """A `Learner`: `run_learner` drives it, and keeps it on disk."""

    def __init__(self, config: TrainConfig, device: torch.device) -> None:
        self.config, self.device = config, device
        self.step, self.total_steps = 0, config.total_steps
        self.source = GameSource(config)
        self.recipe: Recipe = (
            SolverLabels(self.source, config.batch, device)
            if config.recipe == "solver"
            else Imitation(self.source, config.batch)
        )
        self.model = untrained(config.model_config(), config.seed).to(device)
        self.optimiser = Soap(self.model)
        self._watched = np.random.default_rng(0).choice(
            all_positions().unfinished, WATCHED_POSITIONS, replace=False
        )

    def advance(self) -> Metrics:
        # Seeded by the step, an interval is the same whether or not the run was ever stopped.
        rng = np.random.default_rng([self.config.seed, self.step])
        lessons = self.recipe.lessons(self.model, self._interval_end(self.step) - self.step, rng)
        surprise = self.take_steps(lessons).cpu().numpy()
        self.recipe.review(lessons, surprise)
        rates = measure_rates(predictor(self.model), positions=self._watched)
        return {"loss": float(surprise.mean()), **asdict(rates)}

    def take_steps(self, lessons: Lessons) -> Tensor:
        """One gradient step for each batch. The lessons cross to the device once, up front."""
        arrays = (lessons.windows, lessons.places, lessons.targets)
        batches = zip(*(torch.from_numpy(array).to(self.device) for array in arrays), strict=True)
        surprises = []
        for windows, places, targets in batches:
            self.step += 1
            with fast_arithmetic():
                logits = logits_at(self.model, windows, places)
                loss, surprise = self.recipe.loss(logits, targets)
                torch.autograd.backward(loss)
            self.optimiser.step(self.step, self._learning_rate())
            surprises.append(surprise.detach())
        return torch.stack(surprises)

    def settings(self) -> dict[str, Any]:
        config, shape = self.config, self.model.config
        return {
            "variant": config.variant,
            "recipe": config.recipe,
            "seed": config.seed,
            "steps": self.total_steps,
            "batch": config.batch,
            "depth": shape.depth,
            "width": shape.width,
            "heads": shape.heads,
            "data": self.source.description,
            "holdout": config.holdout,
        }

    def state(self) -> dict[str, Tensor]:
        parts = {
            "model": self.model.state_dict(),
            "optimiser": self.optimiser.state(),
            "recipe": self.recipe.state(),
        }
        return {f"{part}.{name}": t for part, held in parts.items() for name, t in held.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])

    def save_checkpoint(self, path: Path) -> None:
        training = {**self.settings(), "steps": self.step, "planned_steps": self.total_steps}
        if self.step <= FIRST_INTERVAL:
            start = untrained(self.model.config, self.config.seed)
            keep_snapshot(start, path, {**training, "steps": 0})
        if self.step in self._snapshot_steps():
            keep_snapshot(self.model, path, training)
        save(self.model, path, training)

    def _learning_rate(self) -> float:
        left = 1 - (self.step - 1) / self.total_steps
        peak = LEARNING_RATE * min(1.0, 32 / self.model.config.width)
        return peak * min(self.step / WARM_UP, 1, left / COOL_DOWN)

    def _interval_end(self, step: int) -> int:
        """Intervals start short, because a model changes fastest in its first steps."""
        return min(step + min(max(step, FIRST_INTERVAL), LONGEST_INTERVAL), self.total_steps)

    def _snapshot_steps(self) -> list[int]:
        step, chosen = 0, [0]
        while step < self.total_steps:
            step = self._interval_end(step)
            if step >= chosen[-1] * SNAPSHOT_GROWTH or step == self.total_steps:
                chosen.append(step)
        return chosen
