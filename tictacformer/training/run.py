"""What train.py leaves to `run`: intervals, seeding, measuring, saving and resuming."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.errors import InputError, is_out_of_memory, quote
from tictacformer.model.config import ModelConfig, added_fields
from tictacformer.model.transformer import Transformer
from tictacformer.runs.checkpointing import checkpointing
from tictacformer.runs.devices import repeatable, seed_torch, seeded
from tictacformer.runs.folder import Metrics, Run
from tictacformer.storage.checkpoint import within_bounds
from tictacformer.storage.model_files import KEPT_SUFFIX, import_model_file, model_file_of
from tictacformer.torch_helpers import device_of, unwrap
from tictacformer.training import edition_1
from tictacformer.training.batches import Batch
from tictacformer.training.config import TrainConfig, shape_settings

FIRST_INTERVAL, LONGEST_INTERVAL = 5, 80  # steps between two saves
INTERVAL_CONTEXTS = 500_000  # the most that an interval holds in memory


class Data(Protocol):
    use_shortcut: bool

    def batches(self, steps: range, rng: np.random.Generator) -> list[Batch]: ...


@dataclass(kw_only=True)
class TrainingRun(ABC):
    """One run of train.py's loop. `GameRun` and `TextRun` add their data, measures and files."""

    config: TrainConfig
    files: Run
    device: torch.device
    own_model: nn.Module | None = None
    resume: bool = False
    overwrite: bool = False
    bar_line: int | None = None  # the terminal line of the progress bar, or None for no bar

    model: nn.Module = field(init=False)  # `data_for` sets this and the next
    batch_size: int = field(init=False)

    def __post_init__(self) -> None:
        self.step, self.total_steps = 0, self.config.total_steps
        self._cleanup = ExitStack()
        path = self.config.model_file
        if path is not None and self.own_model is not None:
            raise InputError("Give model or model_file, not both: each says which code to train.")
        self.model_file = None if path is None else import_model_file(path)

    @property
    @abstractmethod
    def model_config(self) -> ModelConfig: ...

    @abstractmethod
    def data_for(self, model: nn.Module) -> Data: ...

    @abstractmethod
    def measure(self) -> Metrics:
        """The history's figures after an interval, other than the training loss."""

    @abstractmethod
    def save_checkpoint(self, path: Path) -> None: ...

    @abstractmethod
    def load_finished(self, path: Path) -> None:
        """Put a finished run's weights into the model, or refuse a checkpoint that is not whole."""

    @contextmanager
    def in_progress(self) -> Iterator[None]:
        """Wraps the loop. Afterwards the caller's model and PyTorch's settings are as they were."""
        try:
            with (
                torch.enable_grad(),
                repeatable(self.device),
                seeded(self.device, self.config.seed),
                self._cleanup,
            ):
                if self.own_model is not None:
                    self._cleanup.callback(self.own_model.to, device_of(self.own_model))
                yield
                self.model.eval()
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise InputError(
                f"Training ran out of memory on {self.device}. Use a smaller --batch, or a smaller "
                "model."
            ) from None

    def settings(self) -> dict[str, Any]:
        """Everything that decides the result, as JSON. A resume must match it."""
        config, model = self.config, unwrap(self.model)
        file = model_file_of(model)
        return {
            "name": config.run_name,
            "recipe": config.recipe,
            "seed": config.seed,
            "steps": self.total_steps,
            **(shape_settings(model.config) if isinstance(model, Transformer) else {}),
            **({"model_file": file.setting} if file else {}),
            "optimiser": config.optimiser,
            "learning_rate": self.peak_rate,
            "batch": self.batch_size,
            "edition": config.edition,
        }

    def training_notes(self) -> dict[str, Any]:
        """What a checkpoint records of how it was trained."""
        return {**self.settings(), "steps": self.step, "planned_steps": self.total_steps}

    @property
    def peak_rate(self) -> float:
        """Unless a rate was given, a small batch gets a lower one, since its gradient is noisy."""
        scale = 1 if self.config.learning_rate else min(1, (self.batch_size / 512) ** 0.5)
        return float(f"{self.config.peak_rate * scale:.6g}")

    def begin(self, optimiser: torch.optim.Optimizer) -> int:
        """Claim the run's files, restore a stopped run, and return the steps that are done."""
        self.optimiser = optimiser
        if self.resume and (begun := self.files.settings()):
            self._check_same_model(begun)
        self._checkpointer = self._cleanup.enter_context(
            checkpointing(
                self,
                self.files,
                resume=self.resume,
                overwrite=self.overwrite,
                bar_line=self.bar_line,
            )
        )
        # A run that had finished before has only been read about. See that it is what it claims.
        if self.step < self._checkpointer.history.step:
            self.load_finished(self.files.checkpoint)
        return self.step

    def _check_same_model(self, begun: Mapping[str, Any]) -> None:
        """A run stores these settings only if it uses them, so a missing one counts too."""
        now, checkpoint = self.settings(), self.files.checkpoint
        if begun.get("model_file") != now.get("model_file"):
            started = (
                f"with a model file, whose source is kept in {checkpoint.with_suffix(KEPT_SUFFIX)}"
                if begun.get("model_file")
                else "without a model file"
            )
            raise InputError(f"{checkpoint} was started {started}. Resume it with that code.")
        for name, default in added_fields().items():
            if (value := begun.get(name, default)) != now.get(name, default):
                raise InputError(
                    f"{checkpoint} was started with {name} {quote(value)}. Resume it with that."
                )

    def intervals(self) -> Iterator[tuple[range, np.random.Generator]]:
        """The steps up to each save, with their random numbers."""
        while not self._checkpointer.is_over:
            # Seeded by the step, an interval is the same whether or not the run was ever stopped.
            rng = np.random.default_rng([self.config.seed, self.step])
            seed_torch(self.device, int(rng.integers(2**63)))
            yield range(self.step, self.interval_end(self.step)), rng

    def interval_end(self, step: int) -> int:
        """Intervals start short, because a model changes fastest in its first steps."""
        longest = min(LONGEST_INTERVAL, INTERVAL_CONTEXTS // self.batch_size)
        return min(step + min(max(step, FIRST_INTERVAL), longest), self.total_steps)

    def save(self, batches: Sequence[Batch], losses: Tensor) -> None:
        """End an interval, given its batches and the loss of each of their examples."""
        self.step += len(batches)
        loss = float(losses.cpu().numpy().mean())
        if not (np.isfinite(loss) and within_bounds(self.model)):
            raise InputError(
                f"Training blew up by step {self.step:,}: the weights are huge, or no longer "
                f"numbers. Try a --learning-rate below {self.peak_rate:g}."
            )
        self._checkpointer.save({"loss": loss, **self.measure()})

    def state(self) -> dict[str, Tensor]:
        state = {f"model.{name}": t.clone() for name, t in self.model.state_dict().items()}
        for index, held in self.optimiser.state_dict()["state"].items():
            for name, value in held.items():
                state[f"optimiser_state.{index}.{name}"] = torch.as_tensor(value)
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.model.state_dict().items():
            tensor.copy_(state[f"model.{name}"])
        optimiser = edition_1.optimiser_state(state, self.optimiser, self.step)
        for key, tensor in state.items():
            if key.startswith("optimiser_state."):
                _, index, name = key.split(".")
                optimiser.setdefault(int(index), {})[name] = tensor
        if not optimiser:
            raise KeyError("optimiser_state")
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": optimiser})
