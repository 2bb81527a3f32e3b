"""Small helpers for Streamlit's own widgets: keeping them in the address, links and messages."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from tictacformer.games import FadingGame, format_game
from tictacformer.ui.visit import current_visit


def synced(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The `key` and `on_change` of a widget that shows `value`, which is kept elsewhere.

        st.slider("Speed", 1, 9, **synced("speed", car.speed, car.set_speed))

    If something else has changed the value, the widget gets a new key. Under the old one, a quick
    click would bring the old value back from the browser, as if it had just been chosen.
    """
    keys = st.session_state.setdefault("synced keys", {})
    if name not in keys or st.session_state.get(keys[name]) != value:
        keys[name] = f"{name}-{secrets.token_hex(4)}"
        st.session_state[keys[name]] = value
    key = keys[name]
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def linked(name: str, options: Sequence[object], default: object = None) -> dict[str, Any]:
    """The same for a widget whose choice is the address's parameter `name`, on every page.

        st.tabs(TABS, **linked("tab", TABS))

    The default is the first option, unless one is given. Streamlit's `bind="query-params"` would
    lose the choice on a change of page, and leave steps in the browser's history as it did.
    """
    default = options[0] if default is None else default
    asked = current_visit().choices.get(name)
    value = next((option for option in options if _spell(option) == asked), default)
    return synced(name, value, partial(_keep, name, default))


def linked_text(name: str, default: str = "") -> dict[str, Any]:
    """As `linked`, for a box to type in."""
    return synced(name, current_visit().choices.get(name, default), partial(_keep, name, default))


def link(label: str, page: str, **changes: object) -> None:
    """A link to another page, such as "play". The address keeps what `changes` does not name."""
    visit = current_visit()
    # An empty query would be taken for a click in the menu, so the model is always named.
    query = visit.query() | {"model": visit.model_name}
    if "moves" in changes:
        query.pop("later", None)
    query |= {name: _spell(value) for name, value in changes.items()}
    st.page_link(visit.pages[page], label=f":primary[{label} →]", query_params=query)


def failure_link(label: str, model: str, game: FadingGame) -> None:
    """A link to Play, where `model` is about to play its top move in `game`."""
    seat = "O" if game.to_move == "X" else "X"
    view = {"model": model, "temperature": 0, "seat": seat, "opponent": ""}
    link(label, "play", moves=format_game(game), probabilities=True, verdicts=True, **view)


def every(seconds: float, action: Callable[[], object]) -> None:
    """Call `action` after a pause, and draw the page again. That repeats while this is called."""
    is_drawn = False

    @st.fragment(run_every=seconds)
    def timer() -> None:
        if is_drawn:
            action()
            st.rerun()

    timer()
    is_drawn = True


def show_problem(title: str, cause: object) -> None:
    """`cause` may quote a visitor, so it is shown as plain text. `st.error` reads Markdown."""
    st.error(title)
    st.text(str(cause))


def as_code(name: str) -> str:
    """A user's name for something, safe to put in Markdown."""
    return "`" + " ".join(name.replace("`", "'").split()) + "`"


def _keep(name: str, default: object, value: object) -> None:
    choices = current_visit().choices
    if value == default:
        choices.pop(name, None)
    else:
        choices[name] = _spell(value)


def _spell(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value)
