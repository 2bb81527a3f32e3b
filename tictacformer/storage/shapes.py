"""Check parsed JSON against the shape that its format declares.

A shape is written like the JSON that it describes:

    int, float, str, bool    a value of that type; a number is never NaN or infinite
    range(1, 10)             a whole number in that range
    None                     null
    [shape]                  a list of one or more of those; [] is an empty list
    {"key": shape}           an object with that key; "key?" may be left out
    {str: shape}             an object with one or more keys of any name, beside any named ones
    (shape, shape)           either of them
    dict, list               any object or list, with no NaN or infinity in it
    object                   anything at all
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from tictacformer.errors import quote

Shape = Any

MAX_NUMBER = 1e30  # so that arithmetic on a file's numbers cannot overflow
COUNT = range(10**18)
# Shapes that several formats share.
SCORE = {"wins": COUNT, "draws": COUNT, "losses": COUNT}
RATING = {"elo": float, "low": float, "high": float}

_NAMES = {
    int: "a whole number",
    float: "a number",
    str: "text",
    bool: "true or false",
    dict: "an object",
    list: "a list",
    type(None): "null",
}


def mismatches(value: Any, shape: Shape, where: str = "") -> Iterator[str]:
    """Each way in which `value` differs from `shape`, such as "rows[3].safe is missing"."""
    if shape is object:
        return
    if isinstance(shape, tuple):
        if all(any(mismatches(value, choice)) for choice in shape):
            yield from mismatches(value, shape[0], where)
    elif not _is_a(value, kind := _kind(shape)):
        yield f"{where} is {_shown(value)}, not {_NAMES[kind]}"
    elif isinstance(shape, range) and value not in shape:
        yield f"{where} is {value}, which is out of range"
    elif isinstance(shape, list):
        if bool(value) != bool(shape):
            yield f"{where} is {'not ' if value else ''}empty"
        elif shape:
            for index, item in enumerate(value):
                yield from mismatches(item, shape[0], f"{where}[{index}]")
    elif isinstance(shape, dict):
        yield from _key_mismatches(value, shape, where)
    elif shape in (dict, list):
        for key, item in value.items() if shape is dict else enumerate(value):
            yield from mismatches(item, type(item), f"{where}[{quote(key)}]")


def _key_mismatches(value: dict[str, Any], shape: Mapping[Any, Shape], where: str) -> Iterator[str]:
    prefix = f"{where}." if where else ""
    if str in shape and not value:
        yield f"{where} is empty"
    for key in shape:
        if key is not str and not key.endswith("?") and key not in value:
            yield f"{prefix}{key} is missing"
    for key, item in value.items():
        name = prefix + quote(key).strip("'")
        if declared := [shape[k] for k in (key, f"{key}?", str) if k in shape]:
            yield from mismatches(item, declared[0], name)
        else:
            yield f"{name} does not belong there"


def _kind(shape: Shape) -> type:
    if isinstance(shape, range):
        return int
    return shape if isinstance(shape, type) else type(shape)


def _is_a(value: Any, kind: type) -> bool:
    if kind in (int, float):  # JSON may write 1.0 as 1, and Python counts True as an int.
        return type(value) in (int, kind) and abs(value) < MAX_NUMBER
    return type(value) is kind


def _shown(value: object) -> str:
    return _NAMES[type(value)] if isinstance(value, dict | list) else json.dumps(value)[:40]
