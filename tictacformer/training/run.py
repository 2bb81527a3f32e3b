"""What train.py leaves to `run`: the device, seeding, the progress bar, saving and resuming."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tictacformer.data.batches import ImitationData, SolverData
from tictacformer.errors import InputError, check_flag, check_path, is_out_of_memory, quote
from tictacformer.model.config import added_fields
from tictacformer.model.transformer import Transformer
from tictacformer.runs.checkpointing import checkpointing
from tictacformer.runs.devices import choose_device, repeatable, seed_torch, seeded
from tictacformer.runs.fairness import METHOD, method_of
from tictacformer.runs.folder import History, Run
from tictacformer.runs.workers import worker_number
from tictacformer.storage.checkpoint import load_into, locate
from tictacformer.storage.model_files import KEPT_SUFFIX, model_file_of
from tictacformer.storage.snapshots import files_beside
from tictacformer.storage.tensors import digest
from tictacformer.storage.weights import class_name, weights_of, within_bounds
from tictacformer.torch_helpers import count_parameters, device_of, unwrap
from tictacformer.training.config import TrainConfig, shape_settings
from tictacformer.training.migration import optimiser_state_of_1_0, upgrade_settings
from tictacformer.training.records import GameRecords, TextRecords
from tictacformer.training.text import TextData

FIRST_INTERVAL, LONGEST_INTERVAL = 5, 160  # steps between two saves
INTERVAL_CONTEXTS = 50_000  # the most that an interval holds in memory


class TrainingRun:
    """A context manager. Afterwards the model's device and PyTorch's settings are as they were."""

    def __init__(
        self,
        config: TrainConfig,
        data: TextData | ImitationData | SolverData,
        model: nn.Module,
        out: str | PathLike[str],
        device: str | torch.device,
        resume: bool,
        overwrite: bool,
        progress: bool,
        is_own: bool,
    ) -> None:
        assert config.steps and config.batch
        self.config, self.model = config, model
        self.step, self.total_steps = 0, config.steps
        self.files = Run(check_path("out", out), config.run_name)
        self.device = choose_device(device)
        self.resume, self.overwrite = resume, check_flag("overwrite", overwrite)
        self.bar_line = worker_number() if check_flag("progress", progress) else None
        self.saves = _save_steps(config.steps, config.batch)
        self.records = (
            TextRecords(data, model)
            if isinstance(data, TextData)
            else GameRecords(config, data, model, self.saves)
        )
        self._settings = _settings(config, unwrap(model)) | self.records.settings
        if is_own:  # Only its owner can build this model again.
            self._settings["module"] = class_name(unwrap(model))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(torch.enable_grad())
            stack.enter_context(repeatable(self.device))
            stack.enter_context(seeded(self.device, self.config.seed))
            stack.callback(self.model.to, device_of(self.model))
            self.model.to(self.device)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._cleanup.close()
        self.model.eval()
        if error and is_out_of_memory(error):
            raise InputError(
                f"Training ran out of memory on {self.device}. Use a smaller --batch, or a smaller "
                "model."
            ) from None

    def intervals(
        self, optimiser: torch.optim.Optimizer
    ) -> Iterator[tuple[range, np.random.Generator]]:
        """The steps up to each save, with their random numbers. A resumed run starts later."""
        self.optimiser = optimiser
        self._begin()
        while not self.checkpointer.is_over:
            # Seeded by the step, an interval is the same whether or not the run was ever stopped.
            rng = np.random.default_rng([self.config.seed, self.step])
            seed_torch(self.device, int(rng.integers(2**63)))
            yield range(self.step, next(step for step in self.saves if step > self.step)), rng

    def save(self, steps: range, losses: Tensor) -> None:
        """End an interval: measure the model, add a row to the history, and write the files."""
        self.step, loss = steps.stop, float(losses.sum()) / max(len(losses), 1)
        if not (math.isfinite(loss) and within_bounds(self.model)):
            self.checkpointer.record_blow_up()
            raise InputError(
                f"Training blew up by step {self.step:,}: the weights are huge, or no longer "
                f"numbers. Try again with --overwrite, and a --learning-rate below "
                f"{self.config.learning_rate:g}."
            )
        self.checkpointer.save({"loss": loss, **self.records.measure(self.step)})

    # The next four make this a `Resumable` of runs/checkpointing.py.

    def settings(self) -> dict[str, Any]:
        return self._settings

    def save_checkpoint(self, path: Path) -> None:
        progress = {"steps": self.step, "planned_steps": self.total_steps}
        self.records.write(path, self._settings | progress)

    def state(self) -> dict[str, Tensor]:
        state = {f"model.{name}": t.clone() for name, t in self.model.state_dict().items()}
        for index, held in self.optimiser.state_dict()["state"].items():
            for name, value in held.items():
                state[f"optimiser_state.{index}.{name}"] = torch.as_tensor(value)
        return state | self.records.state()

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.model.state_dict().items():
            tensor.copy_(state[f"model.{name}"])
        optimiser = optimiser_state_of_1_0(state, self.optimiser, self.step)
        for key, tensor in state.items():
            if key.startswith("optimiser_state."):
                _, index, name = key.split(".")
                optimiser.setdefault(int(index), {})[name] = tensor
        if not optimiser:
            raise KeyError("optimiser_state")
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": optimiser})
        self.records.restore(state, self.step)

    def _begin(self) -> None:
        """Claim the run's files, and restore a stopped run."""
        files, begun = self.files, self.files.settings() if self.resume else None
        if self.config.init and locate(self.config.init).resolve() == files.checkpoint.resolve():
            raise InputError(f"This run would replace {files.checkpoint}. Give it another --name.")
        if begun:
            _check_same_model(begun, self._settings, files.checkpoint)
            self._settings["method"] = begun.get("method") or f"{method_of(begun)}, then {METHOD}"
        elif not self.overwrite:
            code = model_file_of(unwrap(self.model))
            files.refuse_overwrite(*files_beside(files.checkpoint, code))
        if begun and not (files.resume_file.exists() or files.checkpoint.exists()):
            self._settings["method"] = METHOD  # Only its history is left, so it starts again.
        self.checkpointer = self._cleanup.enter_context(
            checkpointing(
                self,
                files,
                resume=self.resume,
                overwrite=self.overwrite,
                bar_line=self.bar_line,
                upgrade=self._upgrade,
            )
        )
        if self.step < self.checkpointer.history.step:  # It had finished. See that it is whole.
            if problem := load_into(self.model, files.checkpoint, self.records.file_format):
                raise InputError(f"{problem} Use --overwrite to train it again.")
        elif self.step and begun and "method" not in begun:
            tqdm.write(
                f"{files.checkpoint} was begun by an earlier release. It goes on from step "
                f"{self.step:,} of {self.total_steps:,} by today's method, with a batch of "
                f"{self.config.batch:,} and a peak learning rate of {self.config.learning_rate:g}.",
                sys.stderr,
            )

    def _upgrade(self, history: History) -> History:
        """Today's settings, but for any that the run was begun with. Those a resume must match."""
        begun = history.settings
        if "method" not in begun:
            defaults = {name: self._settings[name] for name in ("name", "batch", "learning_rate")}
            begun = defaults | upgrade_settings(begun, count_parameters(self.model))
        return replace(history, settings=begun | {"method": self._settings["method"]})


def _save_steps(total_steps: int, batch_size: int) -> list[int]:
    """Intervals start short, because a model changes fastest in its first steps."""
    longest, step, steps = min(LONGEST_INTERVAL, INTERVAL_CONTEXTS // batch_size), 0, []
    while step < total_steps:
        step = min(step + min(max(step, FIRST_INTERVAL), longest), total_steps)
        steps.append(step)
    return steps


def _settings(config: TrainConfig, model: nn.Module) -> dict[str, Any]:
    """With those of the data, everything that decides the result, as JSON."""
    settings = {
        name: getattr(config, name)
        for name in ("recipe", "seed", "steps", "optimiser", "learning_rate", "batch")
    }
    if isinstance(model, Transformer):
        settings |= shape_settings(model.config)
    if file := model_file_of(model):
        settings["model_file"] = file.setting
    if config.init:
        weights = {name: tensor.cpu() for name, tensor in weights_of(model).items()}
        settings["init"] = f"{Path(config.init).stem}, sha256 {digest(weights, None)[:12]}"
    return {"name": config.run_name, **settings, "method": METHOD}


def _check_same_model(begun: Mapping[str, Any], now: Mapping[str, Any], checkpoint: Path) -> None:
    """A run stores these settings only if it uses them, so a missing one counts too."""
    if begun.get("model_file") != now.get("model_file"):
        started = (
            f"with a model file, whose source is kept in {checkpoint.with_suffix(KEPT_SUFFIX)}"
            if begun.get("model_file")
            else "without a model file"
        )
        raise InputError(f"{checkpoint} was started {started}. Resume it with that code.")
    for name, default in {"init": None, "module": None, **added_fields()}.items():
        if (value := begun.get(name, default)) != now.get(name, default):
            raise InputError(
                f"{checkpoint} was started with {name} {quote(value)}. Resume it with that."
            )
