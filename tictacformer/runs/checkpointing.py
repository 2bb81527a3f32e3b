"""What stands round any learner: saving after each interval, resuming, and the progress bar."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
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
from tictacformer.storage.files import patiently, write_json
from tictacformer.storage.tensors import damaged, read_tensors, write_tensors


class Learner(Protocol):
    """Something that learns in intervals, and can be put away between any two of them."""

    device: torch.device
    step: int
    total_steps: int

    def settings(self) -> dict[str, Any]:
        """Everything that decides the result, as JSON. A resume must match it."""

    def advance(self) -> Metrics:
        """Train for one interval, raising `step`. The first two metrics show beside the bar."""

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs for the run to go on as if it had never stopped."""

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Take up a saved state. `step` is set already."""

    def save_checkpoint(self, path: Path) -> None: ...


def run_learner(
    learner: Learner,
    run: Run,
    *,
    resume: bool = False,
    overwrite: bool = False,
    bar_line: int | None = 0,
    should_stop: Callable[[], bool] = lambda: False,
) -> History:
    """Train to the end, saving after every interval.

    `resume` goes on from the last saved interval, or starts if there is none. `bar_line` is the
    terminal line of the progress bar, or None for no bar.
    """
    if resume and overwrite:
        raise InputError("--resume and --overwrite contradict each other. Give one of them.")
    with run.locked(), repeatable(learner.device):
        history = History(learner.settings(), learner.total_steps, [], str(learner.device))
        if resume:
            history = replace(_take_up(learner, run, history), device=history.device)
        elif not overwrite:
            run.refuse_overwrite()
        spent = history.rows[-1]["cpu_seconds"] if history.rows else 0.0
        started = time.process_time() - spent
        with tqdm(
            desc=run.name,
            total=history.total_steps,
            initial=history.step,
            unit="step",
            position=bar_line,
            leave=False,
            disable=bar_line is None,
        ) as bar:
            while not (history.finished or should_stop() or run.stop_file.exists()):
                metrics = learner.advance()
                seconds = round(time.process_time() - started, 2)
                rounded = {name: float(f"{value:.7g}") for name, value in metrics.items()}
                history.rows.append({"step": learner.step, "cpu_seconds": seconds, **rounded})
                # The resume file goes first and is complete in itself, so a kill between the
                # writes loses nothing.
                write_tensors(run.resume_file, RESUME_FORMAT, learner.state(), asdict(history))
                _publish(learner, run, history)
                bar.set_postfix(dict(list(metrics.items())[:2]), refresh=False)
                bar.update(learner.step - bar.n)
    return history


def _publish(learner: Learner, run: Run, history: History) -> None:
    learner.save_checkpoint(run.checkpoint)
    write_json(run.history_file, HISTORY_FORMAT, asdict(history))
    if history.finished:
        patiently(run.resume_file.unlink)


def _take_up(learner: Learner, run: Run, fresh: History) -> History:
    """Bring `learner` to where the run stopped, and return the history up to there."""
    if run.resume_file.exists():
        saved = run.history_to_resume()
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
        return fresh
    if not run.history_file.exists() or not (saved := run.history()).finished:
        raise InputError(
            f"{run.checkpoint} cannot be resumed without {run.resume_file.name}. "
            "Use --overwrite to train it again, or choose another --out folder."
        )
    _check_same_settings(saved, fresh, run)
    read_tensors(run.checkpoint)  # A finished run is no use if its file is damaged.
    return saved


def _check_same_settings(saved: History, fresh: History, run: Run) -> None:
    for name, value in fresh.settings.items():
        if saved.settings.get(name) != value:
            raise InputError(
                f"{run.checkpoint} was started with {name} {quote(saved.settings.get(name))}, "
                f"not {quote(value)}. Resume it with the options that started it."
            )
