"""Run independent tasks in parallel, with a process for each core."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import loky
import torch
from tqdm import tqdm

from tictacformer.errors import InputError

Result = TypeVar("Result")

_number = 0


def on_all_cores(
    tasks: Sequence[Callable[[], Result]], label: str, workers: int | None = None
) -> list[Result]:
    """The result of each task, in order. A task must pickle, as a `partial` of a function does."""
    workers = min(len(tasks), workers or cores())
    if workers <= 1:
        return [task() for task in tqdm(tasks, label, leave=False, disable=None)]

    context = multiprocessing.get_context("spawn")
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, context, _start, (context.Value("i", 0),)) as pool:
        try:
            futures = [pool.submit(task) for task in tasks]
            for future in tqdm(as_completed(futures), label, len(tasks), leave=False, disable=None):
                future.result()
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenProcessPool):
                raise InputError(
                    f"A process was killed while {label}. What had been saved is kept: run the "
                    "command again, with --resume if it takes that. If memory ran out, use a "
                    "smaller --batch, or fewer runs at once."
                ) from None
            raise
    return [future.result() for future in futures]


def cores() -> int:
    """Those that this process may use, which in a container can be fewer than the machine has."""
    return int(loky.cpu_count())


def worker_number() -> int:
    """From 1 in a worker, so that each can draw its bar on a line of its own. Elsewhere 0."""
    return _number


def _start(count: Any) -> None:
    global _number
    with count.get_lock():
        count.value += 1
        _number = count.value
    torch.set_num_threads(1)  # The other cores have workers of their own.
    tqdm.set_lock(threading.RLock())  # The default would leak a semaphore when we are stopped.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker that outlived a killed parent would keep its run locked against the resume."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
