"""Put a tree of nodes on the page, and run the actions that come back."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import streamlit as st

from tictacformer.ui.components.nodes import Action, Child, box

# Streamlit sends a component's code with each of its elements. So ours goes once, with
# `load_scenes`, and every other element only hands itself over to that.
_HAND_OVER = """export default (element) => {
  const { promise } = (window.tictacformer ??= Promise.withResolvers());
  const mounted = promise.then((mount) => mount(element));
  return () => mounted.then((unmount) => unmount?.());
};"""


def load_scenes() -> None:
    """Once on each page, before its scenes."""
    mount = st.components.v2.component("tictacformer_scenes", js=_source(".js"))
    mount(key="scenes", data={"styles": _source(".css")})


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
def _source(suffix: str) -> str:
    """A component is one module and one stylesheet, so the files are joined, without imports."""
    ui = Path(__file__).parents[1]
    files = [file for part in ("components", "views") for file in (ui / part).rglob(f"*{suffix}")]
    in_order = sorted(files, key=lambda file: (len(file.parts), file))
    text = "\n".join(file.read_text("utf-8") for file in in_order)
    return re.sub(r'^import [^;]*"[^"]+\.js";$', "", text, flags=re.MULTILINE)
