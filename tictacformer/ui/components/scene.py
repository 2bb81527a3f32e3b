"""Put a tree of nodes on the page, and run the actions that come back."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib import resources
from uuid import uuid4

import streamlit as st

from tictacformer.ui.components.nodes import Action, Child, Node, box


def scene(key: str, *children: Child, ahead: Callable[[], dict[str, Node]] | None = None) -> None:
    """Draw `children`. `key` must be unique on the page.

    `ahead` gives, by an action's name, what the scene will be after that action. It is worked out
    while the visitor thinks, so that the browser can answer the click without waiting for us.
    """
    actions: dict[str, Action] = {}
    answered = f"{key} answered"

    def on_click() -> None:
        click = st.session_state[key].get("click")
        if not click:
            return
        # The browser waits for this even when the click is dropped, or it would wait for ever.
        st.session_state[answered] = click["id"]
        if action := actions.get(click["name"]):
            action.run(*click["values"])

    tree = _as_json(children, actions)
    version = uuid4().hex if ahead else None
    # Registering again is cheap, and holds for whichever Streamlit runtime is in charge.
    mount = st.components.v2.component("tictacformer_scene", js=_source(".js"), css=_source(".css"))
    data = {"tree": tree, "version": version, "answered": st.session_state.get(answered)}
    mount(key=key, data=data, on_click_change=on_click)
    if ahead:  # A second, invisible element, so that the first is not kept waiting.
        time.sleep(0.02)  # Let the server's own thread send it.
        trees = {name: _as_json([node], {}) for name, node in ahead().items()}
        mount(key=f"{key} ahead", data={"ahead": trees, "version": version})


def _as_json(children: Sequence[Child], actions: dict[str, Action]) -> str:
    """The tree with each action replaced by its name, under which `actions` then holds it."""

    def name_of(action: Action) -> str:
        actions[action.name] = action
        return action.name

    return json.dumps(box("stack", *children), default=name_of, separators=(",", ":"))


@cache
def _source(suffix: str) -> str:
    """A component is one module and one stylesheet, so this folder's files are joined."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    return "\n".join(file.read_text("utf-8") for file in files if file.name.endswith(suffix))
