"""Run the app without a browser, and read what its scenes would draw."""

import base64
import json
import time
from urllib.parse import parse_qsl

import numpy as np
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.runtime.state.common import user_key_from_element_id
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash
from support import ROOT


def open_app(page="play", **query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(query)
    app._page_hash = calc_hash(page)  # `switch_page` knows only pages that are files.
    # Without one, each `AppTest` searches every installed package for components.
    app._bidi_component_manager = BidiComponentManager()
    return rerun(app)


def rerun(app):
    app.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def measured(app):
    """Ask again, as the browser does, until the page has all its measurements."""
    while app.session_state["visit"].is_waiting:
        time.sleep(0.2)
        rerun(app)
    return app


def set_view(app, name, value):
    """Change one of a page's settings."""
    app.session_state["visit"].setter(name)(value)
    return rerun(app)


def act(app, name, *values):
    """Run the action of this name, as a click or an edit in a scene would."""
    offered = {}
    for element in app.get("bidi_component"):
        if (key := f"{user_key_from_element_id(element.proto.id)} actions") in app.session_state:
            offered |= app.session_state[key]
    assert name in offered, f"{name!r} is not among {list(offered)}"
    offered[name].run(*values)
    if page := app.session_state["visit"].go_to:
        app._page_hash = calc_hash(page)
    return rerun(app)


def address(app):
    """The query that the browser would show."""
    (query,) = (data["query"] for data in _data(app) if "query" in data)
    return dict(parse_qsl(query, keep_blank_values=True))


def _data(app):
    return (json.loads(element.proto.json) for element in app.get("bidi_component"))


def nodes(app):
    def walk(node):
        if isinstance(node, list):
            yield node
            for child in node[2:]:
                yield from walk(child)

    for data in _data(app):
        yield from walk(json.loads(data.get("tree", "null")))


def text_of(app):
    return " ".join(child for node in nodes(app) for child in node[2:] if isinstance(child, str))


def heatmaps(app):
    specs = (node[1] for node in nodes(app) if node[0] == "heat-map")
    return {
        spec["description"].rpartition(", ")[0]: np.frombuffer(
            base64.b64decode(spec["values"]), "<f4"
        ).reshape(len(spec["rows"]), len(spec["columns"]))
        for spec in specs
    }


def board_of(app):
    """What the board shows: the fields that web/board.js draws. Squares as keys are strings."""
    (fields,) = (node[1] for node in nodes(app) if node[0] == "board")
    return fields


def picture_of(app):
    """The fields of the page's first picture of the transformer."""
    return next(node[1] for node in nodes(app) if node[0] == "transformer-picture")


def squares(app):
    """The names of the squares in Ultimate."""
    labels = (node[1].get("aria-label", "") for node in nodes(app) if node[0] == "button")
    return [label for label in labels if label.startswith("Square ")]
