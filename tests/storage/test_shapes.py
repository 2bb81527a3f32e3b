"""The one JSON reader refuses what a format's shape does not describe."""

import json
import re
from pathlib import Path

import pytest

from tictacformer import InputError
from tictacformer.storage.files import Format, read_json
from tictacformer.storage.shapes import COUNT

PATH = Path("file.json")
ROW = {"step": COUNT, "note?": (str, None), str: float}
FORMAT = Format(
    "test",
    2,
    {"rows": [ROW], "done": {"all": bool, "more?": dict}},
    {1: {"rows": ([ROW], [])}},
    "Make it anew.",
)


def read(version=2, **changes):
    fields = {"rows": [{"step": 1, "loss": 2}], "done": {"all": True}, **changes}
    PATH.write_text(json.dumps({**FORMAT.stamp(), "format_version": version, **fields}))
    return read_json(PATH, FORMAT)


def test_what_the_shape_allows_is_read_as_it_is():
    rows = [{"step": 0}, {"step": 1, "note": None, "loss": 0.5}, {"step": 2, "note": "hello"}]
    assert read(rows=rows, comment="a user's own")["rows"] == rows
    assert read(version=1, rows=[], done=None)["rows"] == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": [{"step": 1, "loss": float("nan")}]}, "rows[0].loss is NaN, not a number"),
        ({"rows": [{"step": 1, "loss": 10**400}]}, "rows[0].loss is 1000"),
        ({"rows": [{"step": 1, "loss": None}]}, "rows[0].loss is null, not a number"),
        ({"rows": [{"step": 1}, {"loss": 1}]}, "rows[1].step is missing"),
        ({"rows": [{"step": True}]}, "rows[0].step is true, not a whole number"),
        ({"rows": [{"step": 1.5}]}, "rows[0].step is 1.5, not a whole number"),
        ({"rows": [{"step": -1}]}, "rows[0].step is -1, which is out of range"),
        ({"rows": [{"step": 1, "note": 7}]}, "rows[0].note is 7, not text"),
        ({"rows": []}, "rows is empty"),
        ({"rows": [{}]}, "rows[0] is empty"),
        ({"rows": {"step": 1}}, "rows is an object, not a list"),
        ({"done": {"all": True, "more": {"a": [1, float("inf")]}}}, "done.more['a'][1] is Inf"),
        ({"done": {"all": "yes"}}, 'done.all is "yes", not true or false'),
        ({"done": {"all": True, "some": True}}, "done.some does not belong there"),
    ],
)
def test_a_mismatch_is_named_with_its_place_and_the_remedy(changes, message):
    with pytest.raises(InputError, match=f"file.json is damaged: {re.escape(message)}.*anew"):
        read(**changes)
