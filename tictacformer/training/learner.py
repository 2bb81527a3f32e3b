"""What stands round the loop in loop.py: its examples, its measures and what a resume needs."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.checkpoint import Checkpoint, within_bounds
from tictacformer.model.fingerprint import class_name
from tictacformer.model.modules import count_parameters
from tictacformer.model.snapshots import keep_snapshot
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.runs.devices import fast_arithmetic, seeded
from tictacformer.runs.folder import Metrics
from tictacformer.solvers.positions import all_positions
from tictacformer.training import edition_1, forward
from tictacformer.training.config import TrainConfig, shape_settings
from tictacformer.training.loop import Forward, learning_rate, take_steps
from tictacformer.training.optimiser import make_optimiser
from tictacformer.training.recipes import Imitation, Lessons, Recipe, SolverLabels, at_every_place
from tictacformer.training.source import GameSource

FIRST_INTERVAL, LONGEST_INTERVAL = 5, 80  # steps between two saves
INTERVAL_WINDOWS = 500_000  # the most that an interval holds in memory
SNAPSHOT_GROWTH = 1.35  # a snapshot's step is at least this many times the last one's
WATCHED_POSITIONS = 4_000  # the sample behind the history's rates; fewer for a larger model


class TransformerLearner:
    """A `Learner`: `run_learner` drives it, and keeps it on disk."""

    def __init__(
        self,
        config: TrainConfig,
        device: torch.device,
        model: nn.Module | None = None,
        *,
        progress: bool = False,
    ) -> None:
        self.config, self.device = config, device
        self.step, self.total_steps = 0, config.total_steps
        self.source = GameSource(config, progress=progress)
        self.recipe: Recipe = (
            SolverLabels(self.source, device, graded=config.edition > 1)
            if config.recipe == "solver"
            else Imitation(self.source)
        )
        self._is_own = model is not None
        self.model = untrained(config.model_config(), config.seed) if model is None else model
        self._start = Checkpoint.of(self.model)
        self._has_shortcut = not config.forward
        self._check_shortcut()
        self._first_batch = self.batch
        # A small batch gives a noisy gradient, which calls for smaller steps.
        calm = 1 if config.learning_rate else min(1, (self.batch / 512) ** 0.5)
        self.peak_rate = float(f"{config.peak_rate * calm:.6g}")

        self.model.to(device)
        if not (weights := [weight for weight in self.model.parameters() if weight.requires_grad]):
            raise InputError("This model has no parameter that training could change.")
        self.optimiser = make_optimiser(config.optimiser, weights, self.peak_rate)
        watched = min(WATCHED_POSITIONS, max(60_000_000 // count_parameters(self.model), 200))
        self._watched = np.random.default_rng(0).choice(
            all_positions().unfinished, watched, replace=False
        )

    @property
    def batch(self) -> int:
        if self.config.batch:
            return self.config.batch
        if self.config.edition == 1:
            return edition_1.batch(self.config)
        return forward.SHORTCUT_BATCH if self._has_shortcut else forward.forward_batch(self.model)

    def advance(self) -> Metrics:
        # Seeded by the step, an interval is the same whether or not the run was ever stopped.
        rng = np.random.default_rng([self.config.seed, self.step])
        with seeded(self.device, int(rng.integers(2**63))):
            self._check_shortcut()
            lessons = self.lessons(self._interval_end(self.step) - self.step, rng)
            surprise = self.learn(lessons).cpu().numpy()
        if not (np.isfinite(surprise).all() and within_bounds(self.model)):
            raise InputError(
                f"Training blew up by step {self.step:,}: the weights are huge, or no longer "
                f"numbers. Try a --learning-rate below {self.peak_rate:g}."
            )
        self.recipe.review(lessons, surprise)
        rates = measure_rates(predictor(self.model), positions=self._watched)
        return {"loss": float(surprise.mean()), **asdict(rates)}

    def lessons(self, steps: int, rng: np.random.Generator) -> Lessons:
        ask = forward.shortcut_predictor if self._forward is forward.shortcut else predictor
        lessons = self.recipe.lessons(ask(self.model), steps, self.batch, rng)
        if self._has_shortcut or self.config.edition == 1:
            return lessons
        return at_every_place(self.recipe, lessons)

    def learn(self, lessons: Lessons) -> Tensor:
        """One step for each batch. The lessons cross to the device once, up front."""
        arrays = (lessons.windows, lessons.places, lessons.targets)
        batches = zip(*(torch.from_numpy(array).to(self.device) for array in arrays), strict=True)
        steps = range(self.step + 1, self.step + 1 + len(lessons.windows))
        rates = [learning_rate(step, self.total_steps, self.peak_rate) for step in steps]
        self.step = steps[-1]
        with fast_arithmetic():
            return take_steps(
                self.model, self._forward, self.recipe, self.optimiser, batches, rates
            )

    def settings(self) -> dict[str, Any]:
        config = self.config
        settings = {
            "variant": config.variant,
            "name": config.run_name,
            "recipe": config.recipe,
            "seed": config.seed,
            "steps": self.total_steps,
            **(shape_settings(self.model.config) if isinstance(self.model, Transformer) else {}),
            "optimiser": config.optimiser,
            "learning_rate": self.peak_rate,
            "batch": self._first_batch,
            "forward": config.forward,
            "data": self.source.description,
            "holdout": config.holdout,
            "edition": config.edition,
        }
        if self._is_own:
            settings["module"] = class_name(self.model)
        return edition_1.settings(settings, config) if config.edition == 1 else settings

    def state(self) -> dict[str, Tensor]:
        optimiser = {
            f"{index}.{name}": torch.as_tensor(value)
            for index, held in self.optimiser.state_dict()["state"].items()
            for name, value in held.items()
        }
        parts = {
            "model": {name: tensor.clone() for name, tensor in self.model.state_dict().items()},
            "optimiser_state": optimiser,
            "recipe": self.recipe.state(),
        }
        return {f"{part}.{name}": t for part, held in parts.items() for name, t in held.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for part, held in (("model", self.model.state_dict()), ("recipe", self.recipe.state())):
            for name, tensor in held.items():
                tensor.copy_(state[f"{part}.{name}"])
        optimiser = edition_1.optimiser_state(state, self.optimiser, self.step)
        for key, tensor in state.items():
            if key.startswith("optimiser_state."):
                _, index, name = key.split(".")
                optimiser.setdefault(int(index), {})[name] = tensor
        if not optimiser:
            raise KeyError("optimiser_state")
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": optimiser})

    def save_checkpoint(self, path: Path) -> None:
        training = {**self.settings(), "steps": self.step, "planned_steps": self.total_steps}
        now = Checkpoint.of(self.model)
        if self.step <= FIRST_INTERVAL:
            keep_snapshot(self._start, path, {**training, "steps": 0})
        if self.step in self._snapshot_steps():
            keep_snapshot(now, path, training)
        now.write(path, training)

    @property
    def _forward(self) -> Forward:
        """The shortcut's scatters suit a CPU. A GPU gets the same numbers from `forward`."""
        on_cpu = self._has_shortcut and self.device.type == "cpu"
        return forward.shortcut if on_cpu else forward.own_forward

    def _check_shortcut(self) -> None:
        if self.config.forward:
            return
        # The trial has random numbers of its own, so that the examples do not depend on it.
        with seeded(self.device, 0):
            reason = forward.why_no_shortcut(self.model, np.random.default_rng(self.step))
        had_shortcut, self._has_shortcut = self._has_shortcut, reason is None
        if reason and had_shortcut:
            tqdm.write(
                f"{self.config.run_name} trains through its own forward, on {self.batch:,} windows "
                f"a step: {reason}.",
                sys.stderr,
            )

    def _interval_end(self, step: int) -> int:
        """Intervals start short, because a model changes fastest in its first steps."""
        longest = min(LONGEST_INTERVAL, INTERVAL_WINDOWS // self._first_batch)
        return min(step + min(max(step, FIRST_INTERVAL), longest), self.total_steps)

    def _snapshot_steps(self) -> list[int]:
        step, chosen = 0, [0]
        while step < self.total_steps:
            step = self._interval_end(step)
            if step >= chosen[-1] * SNAPSHOT_GROWTH or step == self.total_steps:
                chosen.append(step)
        return chosen
