"""Slow work, such as measuring a model. It is done once for all visitors, two at a time."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.runs.catalogue import Entry
from tictacformer.ui.visit import current_visit

Result = TypeVar("Result")

POLL_SECONDS = 0.02

_WORKERS = ThreadPoolExecutor(2, "measurement")


def measured(measure: Callable[..., Result], entry: Entry, *arguments: object) -> Result:
    """`measure(model, *arguments)`, cached by the function's name and the arguments' `repr`."""
    question = repr((measure.__module__, measure.__qualname__, entry, arguments))
    return computed_once(question, lambda: measure(entry.load(), *arguments), "Measuring…")


def computed_once(question: str, work: Callable[[], Result], spinner: str) -> Result:
    """The result of `work`, cached under `question`.

    It runs in another thread, because Streamlit can end a run only between its own calls, and a
    click should not have to wait for it.
    """
    while not (job := _job(question, work)).done():
        with st.spinner(spinner, show_time=True):
            try:
                while not job.done():
                    wait([job], POLL_SECONDS)
                    current_visit()  # Here Streamlit ends the run, if the visitor has moved on.
            finally:
                job.cancel()  # This drops it only if it is still in the queue.
        if not job.cancelled():  # Another visitor who waited for it may have dropped it.
            break
    return job.result()


def _is_worth_keeping(job: Future[Any]) -> bool:
    """A refusal is an answer too. A crash is tried again."""
    return not job.done() or (
        not job.cancelled() and isinstance(job.exception(), InputError | None)
    )


@st.cache_resource(max_entries=128, validate=_is_worth_keeping, show_spinner=False)
def _job(question: str, _work: Callable[[], Result]) -> Future[Result]:
    return _WORKERS.submit(_work)
