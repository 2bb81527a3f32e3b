"""Put a tree of nodes on the page, and run the actions that come back."""

import json
from functools import cache
from importlib import resources

import streamlit as st

from tictacformer.ui.components.nodes import Action, Child, box


def scene(key: str, *children: Child) -> None:
    """Draw `children`. `key` must be unique on the page."""
    actions: dict[str, Action] = {}
    answered = f"{key} answered"

    def name_of(action: Action) -> str:
        actions[action.name] = action
        return action.name

    def on_click() -> None:
        click = st.session_state[key].get("click")
        if not click:
            return
        # The browser waits for this even when the click is dropped, or it would wait for ever.
        st.session_state[answered] = click["id"]
        if action := actions.get(click["name"]):
            action.run(*click["values"])

    tree = json.dumps(box("stack", *children), default=name_of, separators=(",", ":"))
    # Registering again is cheap, and holds for whichever Streamlit runtime is in charge.
    mount = st.components.v2.component("tictacformer_scene", js=_source(".js"), css=_source(".css"))
    data = {"tree": tree, "answered": st.session_state.get(answered)}
    mount(key=key, data=data, on_click_change=on_click)


@cache
def _source(suffix: str) -> str:
    """A component is one module and one stylesheet, so this folder's files are joined."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    return "\n".join(file.read_text("utf-8") for file in files if file.name.endswith(suffix))
