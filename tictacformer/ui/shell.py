"""What runs round every page: the menu, the moves from the boards, and the address bar."""

from collections.abc import Callable
from functools import cache
from importlib import import_module, resources

import streamlit as st
import torch
from streamlit.navigation.page import Page
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tictacformer.errors import InputError
from tictacformer.ui.components.board import play_presses
from tictacformer.ui.visit import Visit, current_visit
from tictacformer.ui.widgets import show_problem

# Our tensors are too small to gain from threads, and visitors run side by side anyway.
torch.set_num_threads(1)


def view(module: str) -> Callable[[], None]:
    """A page's `show`, which is imported when someone first opens the page."""
    return lambda: import_module(f"tictacformer.ui.views.{module}").show()


def run(pages: list[Page]) -> None:
    if "visit" not in st.session_state:
        st.session_state.visit = Visit()
    visit = current_visit()
    visit.pages = {page.url_path or "play": page for page in pages}
    visit.refresh_catalogue()

    page = _navigate(visit, pages)
    st.set_page_config(f"{page.title} · tictacformer", _asset("icon.svg"), layout="wide")
    st.logo(_asset("logo.svg"))
    st.html(f"<style>{_asset('page.css')}</style>")

    # This is there even when empty. If it came and went, the boards below would be mounted anew.
    problems = st.container()
    try:
        for table in visit.tables:
            play_presses(table)
        _write_address(visit)
        if wrong := visit.link_problems():
            with problems:
                show_problem("Part of this link cannot be used.", "\n".join(wrong))
        page.run()
    except InputError as error:  # such as a checkpoint that was damaged while we looked at it
        with problems:
            show_problem("This cannot be shown.", error)


def _navigate(visit: Visit, pages: list[Page]) -> Page:
    """Draw the menu, and read the address on arrival at a page and after Back or Forward.

    On any other run the address may be out of date: a quick second click carries the old one.
    """
    context = get_script_run_ctx()
    went_back = context is not None and context.is_history_navigation
    if visit.page and not went_back and not st.query_params and visit.query():
        st.query_params.from_dict(visit.query())  # The menu's links have no query.
    page = st.navigation(pages, position="top")
    if went_back or page.title != visit.page:
        visit.open(st.query_params.to_dict())
        visit.page = page.title
    return page


def _write_address(visit: Visit) -> None:
    """Each change is a step for the browser's Back, so the moves of a running game make none."""
    changed = {name for name, _ in st.query_params.to_dict().items() ^ visit.query().items()}
    running = {name for table in visit.tables if table.running for name in table.parameters[:2]}
    if changed - running:
        st.query_params.from_dict(visit.query())


@cache
def _asset(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")
