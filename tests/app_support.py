"""Run the app without a browser, and read what its components would draw."""

import base64
import json
from functools import cache

import numpy as np
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash
from support import ROOT


@cache
def _components():
    """Each `AppTest` would otherwise search every installed package for them."""
    manager = BidiComponentManager()
    manager.discover_and_register_components(start_file_watching=False)
    return manager


def open_app(page="play", **query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(query)
    app._page_hash = calc_hash(page)  # `switch_page` knows only pages that are files.
    app._bidi_component_manager = _components()
    return rerun(app)


def rerun(app):
    app.run()
    assert not app.exception, [app.exception[0].message, *app.exception[0].stack_trace]
    return app


def widget(app, kind, label):
    """Such as `widget(app, "slider", "Temperature")`. Many keys change, and labels do not."""
    (found,) = (each for each in app.get(kind) if each.label == label)
    return found


def click(app, label):
    widget(app, "button", label).click()
    return rerun(app)


def choose(app, kind, label, value):
    widget(app, kind, label).set_value(value)
    return rerun(app)


def play(app, *squares, table="table"):
    """Press squares of the visit's `table` or `classic`, or of a `Table` that is given."""
    table = getattr(app.session_state.visit, table) if isinstance(table, str) else table
    presses = [{"id": table.answered + n, "square": s} for n, s in enumerate(squares, 1)]
    app.session_state[table.key] = {"presses": presses}
    return rerun(app)


def address(app):
    """The query that the browser would show."""
    return {name: v[-1] if isinstance(v, list) else v for name, v in app.query_params.items()}


def problems(app):
    """The causes that stand under the page's error messages."""
    return " ".join(text.value for text in app.text) if app.error else ""


def components(app, name):
    """The data of each component of this name, such as "board" or "picture"."""
    shown = (element.proto for element in app.get("bidi_component"))
    return [json.loads(c.json) for c in shown if c.component_name == f"tictacformer.{name}"]


def figures_of(app):
    return {f["title"]: f for data in components(app, "figures") for f in data["figures"]}


def heatmaps(app):
    """Each heatmap's matrix, by its title."""
    specs = {title: f["heatmap"] for title, f in figures_of(app).items() if "heatmap" in f}
    return {
        title: np.frombuffer(base64.b64decode(spec["values"]), "<f4").reshape(len(spec["rows"]), -1)
        for title, spec in specs.items()
    }


def board_of(app):
    """What the board shows: the fields that web/board.js draws. Squares as keys are strings."""
    (fields,) = components(app, "board")
    return fields


def picture_of(app):
    return components(app, "picture")[0]["spec"]
