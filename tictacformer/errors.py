"""The error that users are meant to see, and the range checks that raise it."""

from collections.abc import Collection

MAX_SEED = 2**32 - 1


class InputError(ValueError):
    """Something a user supplied cannot be used. The message names the cause and the remedy."""


class OtherFormatError(InputError):
    """A sound file of ours, but of another kind than was asked for."""


def check_whole(name: str, value: object, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if not isinstance(value, int) or isinstance(value, bool) or not low <= value <= high:
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {quote(value)}."
        )


def check_number(name: str, value: object, low: float, high: float) -> None:
    """Refuse anything but a number from `low` to `high`. NaN is in no range."""
    if not isinstance(value, int | float) or isinstance(value, bool) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {quote(value)}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {quote(value)}. Choose from {', '.join(choices)}.")


def quote(value: object, limit: int = 40) -> str:
    """Show a user's value in a message: short, and with control characters spelled out."""
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "…"
