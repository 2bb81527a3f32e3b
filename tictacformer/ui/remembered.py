"""A cache of slow measurements of checkpoints, shared by all visitors, with two work queues."""

from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.runs.catalogue import Entry
from tictacformer.ui.visit import current_visit

Result = TypeVar("Result")

POLL_SECONDS = 0.25


class Measurements:
    """A cache and a first-come, first-served queue. A visitor has one job in it at a time."""

    def __init__(self, workers: int, kept: int) -> None:
        self._pool, self._kept = ThreadPoolExecutor(workers, "measurement"), kept
        self._answers: OrderedDict[str, Future[Any]] = OrderedDict()
        self._pending: dict[str, Future[Any]] = {}  # by visitor
        self._lock = Lock()

    def ask(
        self, visitor: str, question: str, measure: Callable[[], Result], seconds: float = 0
    ) -> Future[Result] | None:
        """The finished measurement, if there is one within `seconds`. If not, ask again."""
        with self._lock:
            self._pending = {who: job for who, job in self._pending.items() if not job.done()}
            if question not in self._answers and visitor not in self._pending:
                self._pending[visitor] = self._answers[question] = self._pool.submit(measure)
                finished = [known for known, job in self._answers.items() if job.done()]
                for least_used in finished[: -self._kept]:
                    del self._answers[least_used]
            if answer := self._answers.get(question):
                self._answers.move_to_end(question)
            awaited = answer or self._pending[visitor]
        wait([awaited], seconds)
        if not answer or not answer.done():
            return None
        if not isinstance(answer.exception(), InputError | None):  # Do not cache a crash.
            with self._lock:
                self._answers.pop(question, None)
        return answer


# Two queues, so that a page's own figures never wait for a long job from the Lab.
_REQUESTED = Measurements(workers=2, kept=64)
_AUTOMATIC = Measurements(workers=2, kept=64)


def remembered(measure: Callable[..., Result], entry: Entry, *arguments: object) -> Result:
    """`measure(model, *arguments)`, with a spinner if it is slow."""
    question = repr((measure.__qualname__, entry, arguments))
    return _wait_for(question, lambda: measure(entry.load(), *arguments))


def remembered_of_file(measure: Callable[[Path], Result], entry: Entry) -> Result:
    return _wait_for(repr((measure.__qualname__, entry)), lambda: measure(entry.path))


def when_ready(measure: Callable[..., Result], entry: Entry) -> Result | None:
    """`measure(model)`, or None while it is being made. The page goes on, and asks again."""
    question = repr((measure.__qualname__, entry))
    answer = _AUTOMATIC.ask(current_visit().id, question, lambda: measure(entry.load()))
    current_visit().is_waiting |= answer is None
    return answer.result() if answer else None


def _wait_for(question: str, measure: Callable[[], Result]) -> Result:
    if answer := _REQUESTED.ask(current_visit().id, question, measure, POLL_SECONDS):
        return answer.result()
    with st.spinner("Measuring…", show_time=True):
        # Reading the visit also lets Streamlit end this run, if the visitor has moved on.
        while not (answer := _REQUESTED.ask(current_visit().id, question, measure, POLL_SECONDS)):
            pass
    return answer.result()
