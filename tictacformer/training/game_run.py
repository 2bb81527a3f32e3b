"""A training run on the game: its settings, its measures, and its checkpoint and snapshots."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tictacformer.data.games import Examples
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import ModelConfig
from tictacformer.runs.folder import Metrics
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.checkpoint import Checkpoint, load_into
from tictacformer.storage.fingerprint import class_name
from tictacformer.storage.snapshots import keep_snapshot
from tictacformer.torch_helpers import count_parameters, device_of, evaluating, unwrap
from tictacformer.training import edition_1
from tictacformer.training.batches import Batch, GameBatches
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
        unused = np.random.default_rng([0, 0, 1])  # a stream that no interval draws its games from
        is_imitation = self.config.recipe == "imitation"
        self._validation = source.validation_examples(size // 2, unused) if is_imitation else None
        return self.data

    def save(self, batches: Sequence[Batch], losses: Tensor) -> None:
        self.data.update_replay(batches, losses)
        super().save(batches, losses)

    def measure(self) -> Metrics:
        metrics = asdict(measure_rates(predictor(self.model), positions=self._measured))
        if self._validation is not None:
            metrics["validation_loss"] = next_token_loss(self.model, self._validation)
        return metrics

    def settings(self) -> dict[str, Any]:
        config = self.config
        settings = {
            "variant": config.variant,
            **super().settings(),
            "forward": config.forward,
            "data": self.data.source.description,
            "holdout": config.holdout,
        }
        if self.own_model is not None:
            settings["module"] = class_name(unwrap(self.model))
        return edition_1.settings(settings, config) if config.edition == 1 else settings

    def state(self) -> dict[str, Tensor]:
        return super().state() | self.data.state()

    def restore(self, state: Mapping[str, Tensor]) -> None:
        super().restore(state)
        for name, tensor in self.data.state().items():
            tensor.copy_(state[name])

    def save_checkpoint(self, path: Path) -> None:
        training = {**self.training_notes(), "shortcut": self.data.shortcut_is_equal}
        now = Checkpoint.of(self.model)
        if self.step <= FIRST_INTERVAL:
            keep_snapshot(self._untrained, path, {**training, "steps": 0})
        if self.step in self._snapshot_steps():
            keep_snapshot(now, path, training)
        now.write(path, training)

    def load_finished(self, path: Path) -> None:
        if problem := load_into(self.model, path):
            raise InputError(f"{problem} Use --overwrite to train it again.")

    def _snapshot_steps(self) -> list[int]:
        step, chosen = 0, [0]
        while step < self.total_steps:
            step = self.interval_end(step)
            if step >= chosen[-1] * SNAPSHOT_GROWTH or step == self.total_steps:
                chosen.append(step)
        return chosen


def next_token_loss(model: nn.Module, examples: Examples) -> float:
    """The loss that imitation trains on, as a mean over `examples`."""
    arrays = (examples.contexts, examples.pos, examples.next_tokens)
    contexts, pos, targets = (torch.from_numpy(a).to(device_of(model)).long() for a in arrays)
    with evaluating(model):
        logits = torch.cat([model(part) for part in torch.split(contexts, 256)])
        return float(cross_entropy(logits[range(len(pos)), pos], targets))
