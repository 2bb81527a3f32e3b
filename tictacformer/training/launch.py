"""Start training: one run here, or several at once with a process for each core."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tictacformer.errors import InputError
from tictacformer.runs.devices import choose_device
from tictacformer.runs.folder import Run
from tictacformer.runs.keeper import run_learner
from tictacformer.training.config import TrainConfig
from tictacformer.training.learner import TransformerLearner

Job = tuple[TrainConfig, Path]  # what to train, and into which folder

_bar_line = 0  # each worker draws its progress bar on a line of its own


def train(
    config: TrainConfig,
    out: str | os.PathLike[str] = "runs",
    *,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Train one model into `out/VARIANT.safetensors`, and return that path."""
    run = Run(Path(out), config.variant)
    learner = TransformerLearner(config, choose_device(device))
    bar_line = _bar_line if progress else None
    run_learner(learner, run, resume=resume, overwrite=overwrite, bar_line=bar_line)
    return run.checkpoint


def train_many(
    jobs: Sequence[Job], *, device: str = "auto", resume: bool = False, overwrite: bool = False
) -> list[Path]:
    """Train every job. The weights are the same as if each had been trained alone."""
    runs = [Run(folder, config.variant) for config, folder in jobs]
    if not resume and not overwrite:  # Find out now, rather than after the first runs.
        for run in runs:
            run.refuse_overwrite()
    options: dict[str, Any] = {"device": device, "resume": resume, "overwrite": overwrite}
    workers = min(len(jobs), _cores()) if choose_device(device).type == "cpu" else 1
    if workers == 1:
        return [train(*job, **options) for job in jobs]

    context = multiprocessing.get_context("spawn")
    lines = context.Value("i", 0)
    with ProcessPoolExecutor(workers, context, _start_worker, (lines,)) as pool:
        try:
            futures = [pool.submit(train, *job, **options) for job in jobs]
            for future in tqdm(as_completed(futures), "runs", len(jobs), leave=False, unit="run"):
                future.result()
        except BaseException as error:
            for worker in multiprocessing.active_children():
                worker.terminate()
            if isinstance(error, BrokenProcessPool):
                raise InputError("A training process was killed. Add --resume to go on.") from None
            raise
    return [run.checkpoint for run in runs]


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker(lines: Any) -> None:
    global _bar_line
    with lines.get_lock():
        lines.value += 1
        _bar_line = lines.value
    tqdm.set_lock(threading.RLock())  # The default would leak a semaphore when we are stopped.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker that outlived a killed parent would keep its run locked against the resume."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
