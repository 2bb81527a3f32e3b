"""The error that users are meant to see, and the checks that raise it."""

import os
from collections.abc import Collection
from pathlib import Path

MAX_SEED = 2**32 - 1


class InputError(ValueError):
    """Something a user supplied cannot be used. The message names the cause and the remedy."""


class OtherFormatError(InputError):
    """A sound file of ours, but of another kind than was asked for."""


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch raises a `RuntimeError` for this, on the CPU and on a GPU."""
    signs = ("DefaultCPUAllocator", "out of memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def plain(value: object) -> object:
    """The Python value inside a NumPy scalar, or a 0-d array or tensor. Anything else as it is."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return value.item()
    return value


def check_whole(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int. Refuse anything but a whole number from `low` to `high`."""
    value = plain(value)
    if not isinstance(value, int) or isinstance(value, bool) or not low <= value <= high:
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {quote(value)}."
        )
    return value


def check_number(name: str, value: object, low: float, high: float) -> float:
    """`value` as a Python number. Refuse anything outside `low` to `high`. NaN is in no range."""
    value = plain(value)
    if not isinstance(value, int | float) or isinstance(value, bool) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {quote(value)}.")
    return value


def check_flag(name: str, value: object) -> bool:
    """`value` as a bool. Refuse anything else: the text "False" would count as true."""
    value = plain(value)
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {quote(value)}.")
    return value


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """`value` as a str. Refuse anything but one of `choices`."""
    value = plain(value)
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {quote(value)}. Choose from {', '.join(choices)}.")
    return value


def check_path(name: str, value: object) -> Path:
    """`value` as a Path. Refuse anything but a path or its text."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name} must be the path of a file or folder, not {quote(value)}.")
    return Path(value)


def quote(value: object, limit: int = 40) -> str:
    """Show a user's value in a message: short, and with control characters spelled out."""
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "…"
