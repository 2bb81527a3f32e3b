"""What a run measures and keeps, for the game and for a text."""

import copy
import hashlib
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tictacformer.data.batches import VALIDATION_EVERY, Batch, ImitationData, SolverData
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.runs.folder import Metrics
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.checkpoint import FORMAT, TEXT_FORMAT, Checkpoint, read_info
from tictacformer.storage.snapshots import keep_snapshot
from tictacformer.torch_helpers import count_parameters, device_of, evaluating
from tictacformer.training.config import TrainConfig
from tictacformer.training.text import TextData

MEASURED = 4_000  # the positions behind the history's rates; fewer for a larger model
SNAPSHOT_GROWTH = 1.35  # a snapshot's step is at least this many times the last one's


class GameRecords:
    """The rates after each interval, the latest weights, and snapshots of some earlier ones."""

    file_format = FORMAT

    def __init__(
        self,
        config: TrainConfig,
        data: SolverData | ImitationData,
        model: nn.Module,
        saves: list[int],
    ) -> None:
        self.data, self.model, self.first_save = data, model, saves[0]
        self.untrained = Checkpoint.of(model)
        self.snapshot_steps = [0]
        for step in saves:
            if step >= self.snapshot_steps[-1] * SNAPSHOT_GROWTH or step == saves[-1]:
                self.snapshot_steps.append(step)

        size = min(MEASURED, max(60_000_000 // max(count_parameters(model), 1), 200))
        rng = np.random.default_rng(0)
        self.positions = rng.choice(all_positions().unfinished, size, replace=False)
        self.validation, games = None, data.games
        if isinstance(data, ImitationData) and (games is None or len(games) >= VALIDATION_EVERY):
            unused = np.random.default_rng([0, 0, 1])  # a stream that no interval draws from
            self.validation = data.draw(size // 8, unused, validation=True)

        initial = TrainConfig.of(read_info(config.init).config) if config.init else config
        self.settings: dict[str, Any] = {
            "variant": config.variant or initial.variant or DEFAULT_VARIANT,
            "data": None,
            "holdout": config.holdout,
        }
        if config.holdout:
            self.settings["holdout_swaps_sides"] = config.holdout_swaps_sides
        if games is not None:
            digest = hashlib.sha256(games.tokens.tobytes()).hexdigest()
            self.settings["data"] = f"{len(games):,} games, sha256 {digest[:12]}"

    def measure(self, step: int) -> Metrics:
        metrics = asdict(measure_rates(predictor(self.model), positions=self.positions))
        if self.validation is not None and self.validation.mask.any():
            metrics["validation_loss"] = validation_loss(self.model, self.validation, 256)
        return metrics

    def state(self) -> dict[str, Tensor]:
        """What a resume file needs, beside the weights and the optimiser."""
        if isinstance(self.data, SolverData):
            return {"recipe.miss": torch.from_numpy(self.data.error)}
        return {}

    def restore(self, state: Mapping[str, Tensor], step: int) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])

    def write(self, path: Path, training: dict[str, Any]) -> None:
        now = Checkpoint.of(self.model)
        if training["steps"] <= self.first_save:
            keep_snapshot(self.untrained, path, {**training, "steps": 0})
        if training["steps"] in self.snapshot_steps:
            keep_snapshot(now, path, training)
        now.write(path, training)


class TextRecords:
    """The validation loss after each interval, and the weights that had the lowest.

    A model soon learns a short text by heart, and from then on gets worse at any other.
    """

    file_format = TEXT_FORMAT

    def __init__(self, data: TextData, model: nn.Module) -> None:
        self.data, self.model, self.best = data, model, copy.deepcopy(model)
        self.best_step, self.best_loss = 0, math.inf
        self.settings: dict[str, Any] = {
            "text": data.description,
            "context_length": data.context_length,
        }

    def measure(self, step: int) -> Metrics:
        loss = validation_loss(self.model, self.data.validation, 1024 // self.data.context_length)
        if loss < self.best_loss:
            self.best.load_state_dict(self.model.state_dict())
            self.best_step, self.best_loss = step, loss
        return {"validation_loss": loss, "bigram_loss": self.data.bigram_loss}

    def state(self) -> dict[str, Tensor]:
        best = {f"best.{name}": tensor.clone() for name, tensor in self.best.state_dict().items()}
        return best | {"best": torch.tensor([self.best_step, self.best_loss], dtype=torch.float64)}

    def restore(self, state: Mapping[str, Tensor], step: int) -> None:
        if "best" not in state:  # A resume file of version 2 has only the latest weights.
            self.measure(step)
            return
        self.best.load_state_dict({name: state[f"best.{name}"] for name in self.best.state_dict()})
        self.best_step, self.best_loss = int(state["best"][0]), float(state["best"][1])

    def write(self, path: Path, training: dict[str, Any]) -> None:
        best = Checkpoint.of(self.best, self.data.alphabet)
        best.write(path, {**training, "steps": self.best_step})


def validation_loss(model: nn.Module, batch: Batch, contexts_at_once: int) -> float:
    """The mean cross-entropy of the next token."""
    with evaluating(model):
        total = sum(
            cross_entropy(model(part.contexts)[part.mask], part.targets[part.mask], reduction="sum")
            for part in batch.to(device_of(model)).split(contexts_at_once)
        )
    return float(total) / int(batch.mask.sum())
