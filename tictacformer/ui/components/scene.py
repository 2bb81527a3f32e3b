"""Put a tree of nodes on the page, and run the actions that come back."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import streamlit as st
from streamlit.components.v1 import declare_component

from tictacformer import web
from tictacformer.ui.components.nodes import Action, Child, box

# Streamlit sends a component's code with each of its elements. So one element imports our modules,
# and every other one only hands itself over to those.
_LOAD = """export default (element) => {
  const openedAt = performance.getEntriesByType("navigation")[0].name; // keeps any path prefix
  import(new URL(element.data.entry, openedAt)).then((scene) => scene.default(element));
};"""
_HAND_OVER = """export default (element) => {
  const { promise } = (window.tictacformer ??= Promise.withResolvers());
  const mounted = promise.then((mount) => mount(element));
  return () => mounted.then((unmount) => unmount?.());
};"""


def load_scenes() -> None:
    """Once on each page, before its scenes."""
    # Declaring a folder as a component makes Streamlit serve its files.
    served = declare_component("web", path=web.FOLDER).name
    mount = st.components.v2.component("tictacformer_scenes", js=_LOAD)
    mount(key="scenes", data={"entry": f"component/{served}/app/scene.js", "styles": _styles()})


def scene(key: str, *children: Child) -> None:
    """Draw `children`. `key` must be unique on the page."""
    actions: dict[str, Action] = {}
    answered = f"{key} answered"

    def name_of(action: Action) -> str:
        actions[action.name] = action
        return action.name

    def on_click() -> None:
        click = st.session_state.get(key, {}).get("click")
        if not click:  # Streamlit forgets one that arrives together with a change of page.
            return
        # The browser waits for this even when the click is dropped, or it would wait for ever.
        st.session_state[answered] = click["id"]
        if action := actions.get(click["name"]):
            action.run(*click["values"])

    tree = json.dumps(box("stack", *children), default=name_of, separators=(",", ":"))
    st.session_state[f"{key} actions"] = actions  # for tests, which cannot click
    _mount(
        key, {"tree": tree, "answered": st.session_state.get(answered)}, on_click_change=on_click
    )


def write_address(visit: str, page: str, query: Mapping[str, str]) -> None:
    """`st.query_params` would add to the browser's history on every change, so we do this."""
    data = {"visit": visit, "page": page, "query": urlencode(query)}
    data["answered"] = st.session_state.get("address answered", "")
    _mount("address", data, on_opened_change=lambda: None)


def newly_opened() -> dict[str, str] | None:
    """The query that Back or Forward has led to, if they were pressed since the last run."""
    opened = st.session_state.get("address", {}).get("opened")
    if not opened or opened["id"] == st.session_state.get("address answered"):
        return None
    st.session_state["address answered"] = opened["id"]
    return dict(parse_qsl(opened["query"], keep_blank_values=True))


def _mount(key: str, data: Mapping[str, Any], **callbacks: Any) -> None:
    # Registering again is cheap, and holds for whichever Streamlit runtime is in charge.
    mount = st.components.v2.component("tictacformer_scene", js=_HAND_OVER)
    mount(key=key, data=data, **callbacks)


@cache
def _styles() -> str:
    """One stylesheet for all scenes. A view's own styles lie beside it."""
    views = Path(__file__).parents[1] / "views"
    return web.stylesheet(web.FOLDER / "app", views, *sorted(views.glob("*/")))
