"""Slow measurements of a checkpoint, made once and shared by all visitors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from tictacformer.catalogue import Entry

Result = TypeVar("Result")


def remembered(measure: Callable[..., Result], entry: Entry, *arguments: object) -> Result:
    """`measure(model, *arguments)`, with a spinner the first time if it is slow."""
    question = repr((measure.__qualname__, entry, arguments))
    result: Result = _answer(question, lambda: measure(entry.load(), *arguments))
    return result


def remembered_of_file(measure: Callable[[Path], Result], entry: Entry) -> Result:
    result: Result = _answer(repr((measure.__qualname__, entry)), lambda: measure(entry.path))
    return result


@st.cache_resource(max_entries=64, show_spinner="Measuring…", show_time=True)
def _answer(question: str, _measure: Callable[[], Any]) -> Any:
    return _measure()
