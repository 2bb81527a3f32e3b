"""A training run on the game: its settings, its measures, and its checkpoint and snapshots."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.checkpoint import Checkpoint, fill
from tictacformer.model.config import ModelConfig
from tictacformer.model.fingerprint import class_name
from tictacformer.model.modules import count_parameters
from tictacformer.model.snapshots import keep_snapshot
from tictacformer.model.transformer import Transformer
from tictacformer.runs.folder import Metrics
from tictacformer.solvers.positions import all_positions
from tictacformer.training import edition_1
from tictacformer.training.batches import Batch, GameBatches
from tictacformer.training.config import shape_settings
from tictacformer.training.run import FIRST_INTERVAL, TrainingRun
from tictacformer.training.source import GameSource

SNAPSHOT_GROWTH = 1.35  # a snapshot's step is at least this many times the last one's
MEASURED = 4_000  # the examples behind the history's figures; fewer for a larger model


class GameRun(TrainingRun):
    @property
    def model_config(self) -> ModelConfig:
        return self.config.model_config()

    def data_for(self, model: nn.Module) -> GameBatches:
        source = GameSource(self.config, progress=self.bar_line is not None)
        self._untrained = Checkpoint.of(model)
        self.model, self.data = model, GameBatches(self.config, source, model)
        self.batch_size = self.data.batch_size
        size = min(MEASURED, max(60_000_000 // max(count_parameters(model), 1), 200))
        rng = np.random.default_rng(0)
        self._measured = rng.choice(all_positions().unfinished, size, replace=False)
        return self.data

    def save(self, batches: Sequence[Batch], losses: Tensor) -> None:
        if self.config.recipe == "solver":
            boards = torch.cat([batch.targets for batch in batches])
            self.data.replay.update(boards.cpu().numpy(), losses.cpu().numpy())
        super().save(batches, losses)

    def measure(self) -> Metrics:
        return asdict(measure_rates(predictor(self.model), positions=self._measured))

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
            "batch": self.batch_size,
            "forward": config.forward,
            "data": self.data.source.description,
            "holdout": config.holdout,
            "edition": config.edition,
        }
        if self.own_model is not None:
            settings["module"] = class_name(self.model)
        return edition_1.settings(settings, config) if config.edition == 1 else settings

    def state(self) -> dict[str, Tensor]:
        state = super().state()
        if self.config.recipe == "solver":
            state["recipe.miss"] = torch.from_numpy(self.data.replay.error)
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        super().restore(state)
        if self.config.recipe == "solver":
            torch.from_numpy(self.data.replay.error).copy_(state["recipe.miss"])

    def save_checkpoint(self, path: Path) -> None:
        training = {**self.settings(), "steps": self.step, "planned_steps": self.total_steps}
        now = Checkpoint.of(self.model)
        if self.step <= FIRST_INTERVAL:
            keep_snapshot(self._untrained, path, {**training, "steps": 0})
        if self.step in self._snapshot_steps():
            keep_snapshot(now, path, training)
        now.write(path, training)

    def load_finished(self, path: Path) -> None:
        if problem := fill(self.model, path):
            raise InputError(f"{problem} Use --overwrite to train it again.")

    def _snapshot_steps(self) -> list[int]:
        step, chosen = 0, [0]
        while step < self.total_steps:
            step = self.interval_end(step)
            if step >= chosen[-1] * SNAPSHOT_GROWTH or step == self.total_steps:
                chosen.append(step)
        return chosen
