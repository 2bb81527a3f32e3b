"""Training started from the app: the `train` command, in a process of its own.

A run's state is read from its files, so the app can follow and stop one that it did not start.
"""

import atexit
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, replace
from typing import IO

import torch

from tictacformer.errors import InputError, quote
from tictacformer.runs.catalogue import RUNS, stored_runs
from tictacformer.runs.folder import Run
from tictacformer.runs.workers import cores
from tictacformer.training.config import TrainConfig
from tictacformer.training.setup import config_to_resume
from tictacformer.ui.hosting import check_writable

# One core stays free for play.
MAX_RUNNING = min(max(cores() - 1, 1), 3)
COMMAND = (sys.executable, "-m", "tictacformer", "train")


@dataclass
class TrainingProcess:
    config: TrainConfig
    device: str
    process: "subprocess.Popen[bytes]"
    messages: IO[bytes]
    stopped: bool = False  # The exit status cannot tell: on Windows it is 1, as for a failure.

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def error(self) -> str | None:
        """What it said last, if it failed."""
        if self.running or self.stopped or self.process.returncode == 0:
            return None
        self.messages.seek(0)
        lines = self.messages.read().decode(errors="replace").strip().splitlines()
        if self.process.returncode < 0 or not lines:
            return "Its process was ended from outside the app."
        return lines[-1].strip().removeprefix("error: ")

    def stop(self) -> None:
        if self.running:
            self.stopped = True
            self.process.terminate()
            self.process.wait()


_processes: dict[Run, TrainingProcess] = {}
_lock = threading.RLock()


def processes() -> dict[Run, TrainingProcess]:
    """Those of every visitor, oldest first: they belong to the server, and outlive a page."""
    with _lock:
        return dict(_processes)


def known_runs() -> list[Run]:
    """Those on disk, and those that have not saved anything yet."""
    return list(dict.fromkeys([*stored_runs(), *processes()]))


def is_training(run: Run) -> bool:
    """A process of ours counts from its start, though it takes some seconds to claim the run."""
    with _lock:  # To ask is to hold the run's lock for an instant, which another visitor would see.
        return (run in _processes and _processes[run].running) or run.is_training


def named_run(name: str, variant: str) -> Run:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise InputError("Give the run a name of up to 40 letters, digits, - or _.")
    return Run(RUNS / name, variant)


def free_name() -> str:
    taken, number = {run.folder for run in processes()}, 1
    while (folder := RUNS / f"run-{number}").exists() or folder in taken:
        number += 1
    return folder.name


def devices() -> list[str]:
    """Those to choose from. The app only counts the GPUs: it is for the trainer to use them."""
    gpus = torch.cuda.device_count()
    return ["auto", "cpu", *(["cuda"] if gpus == 1 else (f"cuda:{n}" for n in range(gpus)))]


def has_device(device: str) -> bool:
    """`cuda` and `cuda:0` both name the first GPU."""
    return device.removesuffix(":0") in (known.removesuffix(":0") for known in devices())


def start(run: Run, config: TrainConfig, device: str, *, resume: bool = False) -> TrainingProcess:
    check_writable()
    if not has_device(device):
        raise InputError(f"This machine has no device {quote(device)}. Choose the CPU.")
    options = [*replace(config, name=run.name).arguments(), f"--device={device}"]
    with _lock:
        if is_training(run):
            raise InputError("That run is training already.")
        if run.exists and not resume:
            raise InputError(f"{run.checkpoint} exists. Give the new run another name.")
        if sum(map(is_training, known_runs())) >= MAX_RUNNING:
            raise InputError(
                f"This machine trains at most {MAX_RUNNING} at once. Wait, or stop one."
            )
        messages = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        process = subprocess.Popen(
            [*COMMAND, *options, f"--out={run.folder}", *["--resume"] * resume],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=messages,
        )
        if earlier := _processes.pop(run, None):
            earlier.messages.close()
        _processes[run] = TrainingProcess(config, device, process, messages)
        return _processes[run]


def how_to_resume(run: Run) -> tuple[TrainConfig, str]:
    """The config and the device that the run had, even if it was stopped before its first save."""
    if not run.exists and (earlier := processes().get(run)):
        return earlier.config, earlier.device
    history = run.history()
    return config_to_resume(history.settings), history.device


def stop(run: Run) -> None:
    """Our own process stops at once. Any other is asked to, and saves first."""
    check_writable()
    started = processes().get(run)
    if started and started.running:
        started.stop()
    else:
        run.ask_to_stop()


@atexit.register
def stop_all() -> None:
    for started in processes().values():
        started.stop()
