"""Slow measurements of a checkpoint: made once, shared by all visitors, and a few at a time."""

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

GLANCE_SECONDS = 0.25


class Measurements:
    """First come, first served, but a visitor has only one measurement in hand at a time."""

    def __init__(self, workers: int, kept: int) -> None:
        self._pool, self._kept = ThreadPoolExecutor(workers, "measurement"), kept
        self._answers: OrderedDict[str, Future[Any]] = OrderedDict()
        self._in_hand: dict[str, Future[Any]] = {}  # by visitor
        self._lock = Lock()

    def ask(
        self, visitor: str, question: str, measure: Callable[[], Result], seconds: float = 0
    ) -> Future[Result] | None:
        """The finished measurement, if there is one within `seconds`. If not, ask again."""
        with self._lock:
            self._in_hand = {who: job for who, job in self._in_hand.items() if not job.done()}
            if question not in self._answers and visitor not in self._in_hand:
                self._in_hand[visitor] = self._answers[question] = self._pool.submit(measure)
                finished = [known for known, job in self._answers.items() if job.done()]
                for least_used in finished[: -self._kept]:
                    del self._answers[least_used]
            if answer := self._answers.get(question):
                self._answers.move_to_end(question)
            awaited = answer or self._in_hand[visitor]
        wait([awaited], seconds)
        if not answer or not answer.done():
            return None
        if not isinstance(answer.exception(), InputError | None):  # That may not happen again.
            with self._lock:
                self._answers.pop(question, None)
        return answer


# Two queues, so that what a page shows unasked never waits for what someone ordered in the Lab.
_ORDERED = Measurements(workers=2, kept=64)
_UNASKED = Measurements(workers=2, kept=64)


def remembered(measure: Callable[..., Result], entry: Entry, *arguments: object) -> Result:
    """`measure(model, *arguments)`, with a spinner if it is slow."""
    question = repr((measure.__qualname__, entry, arguments))
    return _wait_for(question, lambda: measure(entry.load(), *arguments))


def remembered_of_file(measure: Callable[[Path], Result], entry: Entry) -> Result:
    return _wait_for(repr((measure.__qualname__, entry)), lambda: measure(entry.path))


def when_ready(measure: Callable[..., Result], entry: Entry) -> Result | None:
    """`measure(model)`, or None while it is being made. The page goes on, and asks again."""
    question = repr((measure.__qualname__, entry))
    answer = _UNASKED.ask(current_visit().id, question, lambda: measure(entry.load()))
    current_visit().is_waiting |= answer is None
    return answer.result() if answer else None


def _wait_for(question: str, measure: Callable[[], Result]) -> Result:
    if answer := _ORDERED.ask(current_visit().id, question, measure, GLANCE_SECONDS):
        return answer.result()
    with st.spinner("Measuring…", show_time=True):
        # Reading the visit also lets Streamlit end this run, if the visitor has moved on.
        while not (answer := _ORDERED.ask(current_visit().id, question, measure, GLANCE_SECONDS)):
            pass
    return answer.result()
