"""Checkpointing, resuming and the progress bar."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor
from tqdm import tqdm

from tictacformer.errors import InputError, quote
from tictacformer.runs.devices import repeatable
from tictacformer.runs.folder import (
    HISTORY_FORMAT,
    RESUME_FORMAT,
    History,
    Metrics,
    Run,
)
from tictacformer.storage.files import retry_while_locked, write_json
from tictacformer.storage.tensors import damaged, read_tensors, write_tensors


class Resumable(Protocol):
    """Training that can be saved between two intervals, and taken up again."""

    device: torch.device
    step: int
    total_steps: int

    def settings(self) -> dict[str, Any]:
        """Everything that decides the result, as JSON. A resume must match it."""

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs for the run to go on as if it had never stopped."""

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Load a saved state. `step` is set already."""

    def save_checkpoint(self, path: Path) -> None: ...


class Learner(Resumable, Protocol):
    def advance(self) -> Metrics:
        """Train for one interval, raising `step`."""


@dataclass
class Checkpointer:
    learner: Resumable
    run: Run
    history: History
    bar: "tqdm[Any]"
    started: float  # on the process's CPU clock, less what the run had spent before

    @property
    def is_over(self) -> bool:
        """Whether the run is finished, or has been asked to stop."""
        return self.history.finished or self.run.stop_file.exists()

    def record_blow_up(self) -> None:
        """Note it in the history. The other files stay as they were at the last save."""
        history = replace(self.history, blew_up_at=self.learner.step)
        write_json(self.run.history_file, HISTORY_FORMAT, asdict(history))

    def save(self, metrics: Metrics) -> None:
        """Add an interval to the history, and write every file. Two metrics show beside the bar."""
        seconds = round(time.process_time() - self.started, 2)
        rounded = {name: float(f"{value:.7g}") for name, value in metrics.items()}
        self.history.rows.append({"step": self.learner.step, "cpu_seconds": seconds, **rounded})
        # The resume file goes first and is complete in itself, so a kill between the writes loses
        # nothing.
        state = self.learner.state()
        write_tensors(self.run.resume_file, RESUME_FORMAT, state, asdict(self.history))
        _publish(self.learner, self.run, self.history)
        self.bar.set_postfix(dict(list(metrics.items())[:2]), refresh=False)
        self.bar.update(self.learner.step - self.bar.n)


@contextmanager
def checkpointing(
    learner: Resumable,
    run: Run,
    *,
    resume: bool,
    overwrite: bool,
    bar_line: int | None,
    upgrade: Callable[[History], History] = lambda history: history,
) -> Iterator[Checkpointer]:
    """Lock the run's files, and with `resume`, bring `learner` to the last saved interval.

    `bar_line` is the terminal line of the progress bar, or None for no bar. `upgrade` restates
    the history of a run that an earlier release began.
    """
    if resume and overwrite:
        raise InputError("--resume and --overwrite contradict each other. Give one of them.")
    with run.locked():
        history = History(learner.settings(), learner.total_steps, [], str(learner.device))
        if resume:
            history = replace(_resume(learner, run, history, upgrade), device=history.device)
        elif not overwrite:
            run.refuse_overwrite()
        spent = history.rows[-1]["cpu_seconds"] if history.rows else 0.0
        with tqdm(
            desc=run.name,
            total=history.total_steps,
            initial=history.step,
            unit="step",
            position=bar_line,
            leave=False,
            disable=bar_line is None,
        ) as bar:
            yield Checkpointer(learner, run, history, bar, time.process_time() - spent)


def run_learner(
    learner: Learner,
    run: Run,
    *,
    resume: bool = False,
    overwrite: bool = False,
    bar_line: int | None = 0,
    should_stop: Callable[[], bool] = lambda: False,
) -> History:
    """Train to the end, saving after every interval. Ultimate's agents train this way."""
    with (
        repeatable(learner.device),
        checkpointing(learner, run, resume=resume, overwrite=overwrite, bar_line=bar_line) as saver,
    ):
        while not (saver.is_over or should_stop()):
            saver.save(learner.advance())
    return saver.history


def _publish(learner: Resumable, run: Run, history: History) -> None:
    learner.save_checkpoint(run.checkpoint)
    write_json(run.history_file, HISTORY_FORMAT, asdict(history))
    if history.finished:
        retry_while_locked(run.resume_file.unlink)


def _resume(
    learner: Resumable, run: Run, fresh: History, upgrade: Callable[[History], History]
) -> History:
    """Bring `learner` to where the run stopped, and return the history up to there."""
    if run.resume_file.exists():
        saved = upgrade(run.history_to_resume())
        _check_same_settings(saved, fresh, run)
        learner.step = saved.step
        state = read_tensors(run.resume_file)
        try:
            learner.restore(state)
        except (KeyError, RuntimeError, ValueError) as error:
            raise damaged(run.resume_file, "it does not hold this run's state") from error
        _publish(learner, run, saved)
        return saved
    if not run.checkpoint.exists():
        if run.history_file.exists():
            _check_same_settings(upgrade(run.history()), fresh, run)
        return fresh
    if not run.history_file.exists() or not (saved := run.history()).finished:
        raise InputError(
            f"{run.checkpoint} cannot be resumed without {run.resume_file.name}. "
            "Use --overwrite to train it again, or choose another --out folder."
        )
    _check_same_settings(upgrade(saved), fresh, run)
    read_tensors(run.checkpoint)  # A finished run is no use if its file is damaged.
    return saved


def _check_same_settings(saved: History, fresh: History, run: Run) -> None:
    for name, value in fresh.settings.items():
        if saved.settings.get(name) != value:
            raise InputError(
                f"{run.checkpoint} was started with {name} {quote(saved.settings.get(name))}, "
                f"not {quote(value)}. Resume it with the options that started it."
            )
