"""The offline page, for the tests that write it and those that open it."""

import base64
from contextlib import contextmanager
from functools import cache

import numpy as np

from tictacformer.offline import open_models, page_html


@cache
def default_page():
    return page_html(open_models())


def differences(old, new, tolerance, path=()):
    """The paths at which two JSON values differ by more than another processor's rounding.

    A number may be off by `tolerance`, and one in an array by that much of the array's largest.
    """
    if path[-1:] == ("values",):  # a packed tensor
        old, new = (np.frombuffer(base64.b64decode(text), "<f4").tolist() for text in (old, new))
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from differences(old[key], new[key], tolerance, (*path, key))
    elif _is_numeric(old) and _is_numeric(new) and np.shape(old) == np.shape(new):
        if np.abs(np.subtract(old, new)).max() > tolerance * max(np.abs(new).max(), 1):
            yield path
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, tolerance, (*path, index))
    elif old != new:
        yield path


def _is_numeric(value):
    """Whether it is a float, or lists of those."""
    if isinstance(value, list):
        return bool(value) and all(map(_is_numeric, value))
    return isinstance(value, float)


@contextmanager
def watched(browser, file, **options):
    """A browser page for `file`. A script error, a console message or a request fails the test."""
    page, problems = browser.new_page(reduced_motion="reduce", **options), []
    own = (file.as_uri(), "data:", "blob:")
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    yield page
    page.close()
    assert not problems
