"""What runs for every page: the menu, the visitor's view in and out of the address, the foot."""

from collections.abc import Callable
from functools import cache
from importlib import import_module, resources

import streamlit as st
import torch

from tictacformer.errors import InputError
from tictacformer.ui.components.nodes import Action, after, notice
from tictacformer.ui.components.scene import load_scenes, newly_opened, scene, write_address
from tictacformer.ui.links import FURTHER_READING, PAGES, PATH, STORY, next_step
from tictacformer.ui.visit import Visit, current_visit

LOOK_AGAIN_MS = 500

# Our tensors are too small to gain from threads, and visitors run side by side anyway.
torch.set_num_threads(1)


def main() -> None:
    st.logo(_asset("logo.svg"))
    st.html(f"<style>{_asset('page.css')}</style>")
    pages = {
        name: st.Page(_view(name), title=page.title, url_path=name, default=name == "play")
        for name, page in PAGES.items()
    }
    menu = {"": STORY | PATH, "Further reading": FURTHER_READING}
    page = st.navigation(
        {group: [pages[name] for name in names] for group, names in menu.items()}, position="top"
    )
    st.set_page_config(f"{page.title} · tictacformer", _asset("icon.svg"), layout="wide")
    visit = _begin_run(page.url_path or "play")
    destination, visit.go_to = visit.go_to, None
    if destination not in (None, visit.page):
        # Any other query would add an entry for the old page to the browser's history.
        st.switch_page(pages[destination], query_params=visit.address)

    load_scenes()
    top, body = st.container(key="top"), st.container(key="page")
    problems = []
    with body:
        try:
            page.run()
        except InputError as error:  # such as a checkpoint that was damaged while we looked at it
            problems.append(str(error))
    # Only now is it known which settings the page has read, and what was wrong with them.
    problems = visit.end_run() + problems
    with top:
        write_address(visit.id, visit.page, visit.address)
        if problems:
            scene("problems", notice(" ".join(problems), problem=True))
    look_again = after(LOOK_AGAIN_MS, Action("look again", lambda: None))
    scene("next_step", next_step(visit), look_again if visit.is_waiting else None)


def _begin_run(page: str) -> Visit:
    """The address is read when a visit begins, and again after Back or Forward."""
    if "visit" not in st.session_state:
        st.session_state["visit"] = Visit()
        current_visit().open(st.query_params.to_dict())
    visit = current_visit()
    visit.refresh_catalogue()
    if (query := newly_opened()) is not None:
        visit.open(query)
    visit.begin_run(page)
    return visit


def _view(name: str) -> Callable[[], None]:
    """A page's code is imported when someone first opens it."""
    module = f"tictacformer.ui.views.{name.replace('-', '_')}"
    return lambda: import_module(module).show()


@cache
def _asset(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")
