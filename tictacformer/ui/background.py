"""Training started from the app: the `train` command, in a process of its own."""

import atexit
import os
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from typing import IO

from tictacformer.catalogue import RUNS
from tictacformer.errors import InputError
from tictacformer.runs.devices import choose_device
from tictacformer.runs.folder import Run
from tictacformer.training.config import TrainConfig

# One core stays free for play.
MAX_RUNNING = min(max((os.cpu_count() or 1) - 1, 1), 3)


@dataclass(frozen=True)
class Job:
    run: Run
    process: "subprocess.Popen[bytes]"
    messages: IO[bytes]

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def error(self) -> str | None:
        """What it said last, if it failed. Being stopped is no failure."""
        if self.running or self.process.returncode <= 0:
            return None
        self.messages.seek(0)
        lines = self.messages.read().decode(errors="replace").strip().splitlines()
        return lines[-1].strip() if lines else None

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


_jobs: dict[Run, Job] = {}
_lock = threading.Lock()


def jobs() -> dict[Run, Job]:
    """Those of every visitor, oldest first: they belong to the server, and outlive a page."""
    with _lock:
        return dict(_jobs)


def named_run(name: str, variant: str) -> Run:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise InputError("Give the run a name of up to 40 letters, digits, - or _.")
    return Run(RUNS / name, variant)


def start(run: Run, config: TrainConfig, device: str, *, resume: bool = False) -> None:
    choose_device(device)
    shape = config.model_config()
    options = {
        "variant": config.variant,
        "recipe": config.recipe,
        "steps": config.total_steps,
        "seed": config.seed,
        "depth": shape.depth,
        "width": shape.width,
        "heads": shape.heads,
        "holdout": config.holdout,
        "device": device,
        "out": run.folder,
    }
    command = [sys.executable, "-m", "tictacformer", "train", *["--resume"] * resume]
    command += [f"--{name}={value}" for name, value in options.items()]
    with _lock:
        running = [job.run for job in _jobs.values() if job.running]
        if run in running:
            raise InputError("That run is training already.")
        if len(running) >= MAX_RUNNING:
            raise InputError(
                f"This machine trains at most {MAX_RUNNING} at once. Wait, or stop a run."
            )
        if not resume and run.exists:
            raise InputError(f"{run.checkpoint} exists. Give the new run another name.")
        messages = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the job)
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=messages
        )
        _jobs.pop(run, None)
        _jobs[run] = Job(run, process, messages)


def config_to_resume(run: Run) -> TrainConfig:
    settings = run.history().settings
    if settings.get("data"):
        raise InputError("This run trains on a game file. Resume it with `train --resume`.")
    names = ("recipe", "seed", "steps", "depth", "width", "heads", "holdout")
    return TrainConfig(variant=run.name, **{n: settings[n] for n in names if n in settings})


@atexit.register
def stop_all() -> None:
    for job in jobs().values():
        job.stop()
