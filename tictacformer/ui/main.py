"""What runs for every page: the navigation, and the visitor's state in and out of the URL."""

from collections.abc import Callable
from functools import cache
from importlib import import_module, resources

import streamlit as st
import torch

from tictacformer.errors import InputError
from tictacformer.ui.components.nodes import notice
from tictacformer.ui.components.scene import scene
from tictacformer.ui.visit import begin_visit

PAGES = ("play", "inside", "compare", "train", "lab", "minimax", "ultimate")

# Our tensors are too small to gain from threads, and visitors run side by side anyway.
torch.set_num_threads(1)


def main() -> None:
    st.set_page_config(page_icon=_asset("icon.svg"), layout="wide")
    st.logo(_asset("logo.svg"))
    st.html(f"<style>{_asset('page.css')}</style>")
    pages = {
        name: st.Page(_view(name), title=name.title(), url_path=name, default=name == "play")
        for name in PAGES
    }
    page = st.navigation(list(pages.values()), position="top")
    st.set_page_config(page_title=f"{page.title} · tictacformer")
    visit = begin_visit()
    if destination := visit.go_to:
        visit.go_to = None
        st.switch_page(pages[destination], query_params=visit.query())
    try:
        page.run()
    except InputError as error:  # such as a checkpoint that was damaged while we looked at it
        scene("problem", notice(str(error), problem=True))


def _view(name: str) -> Callable[[], None]:
    """A page's code is imported when someone first opens it."""
    return lambda: import_module(f"tictacformer.ui.views.{name}").show()


@cache
def _asset(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")
