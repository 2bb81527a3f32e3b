"""A page's own choices. Reading one declares it, and puts it in the address."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from tictacformer.errors import InputError, check_choice, check_number, check_whole, quote

Value = TypeVar("Value")
Number = TypeVar("Number", int, float)

MAX_TEXT = 20_000
SEPARATOR = ";"  # between several choices
FLAGS = {"on": True, "off": False}
_NOT_READ_YET = object()
_IN_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.\s]\d{3})+")


@dataclass
class _Held:
    value: Any
    is_view: bool = False
    scope: object = _NOT_READ_YET


class Settings:
    """`choice`, `several`, `number`, `index`, `flag` and `text` each read one setting of a view.

    A setting goes back to its default when its `scope` changes, or when it is no longer on offer.
    """

    def __init__(self) -> None:
        self.on_show: dict[str, str] = {}  # what this run has read, unless at its default
        self.link_problems: list[str] = []
        self._held: dict[str, _Held] = {}
        self._linked: dict[str, str] = {}  # text from a link, until a page reads and checks it

    def setter(self, name: str) -> Callable[[Any], None]:
        def set_to(value: object) -> None:
            self._linked.pop(name, None)
            self._held[name] = _Held(value, is_view=name in self._held and self._held[name].is_view)

        return set_to

    def get(self, name: str, default: Value) -> Value:
        """Something that is no part of a view. It may be any object, and no link can set it."""
        held = self._held.get(name)
        value: Value = default if held is None else held.value
        return value

    def choice(
        self,
        name: str,
        options: Iterable[Value],
        default: Value | None = None,
        *,
        scope: object = None,
    ) -> Value:
        """One of `options`: by default, the first."""
        by_text = {spell(option): option for option in options}
        default = next(iter(by_text.values())) if default is None else default
        return self._read(name, default, scope, lambda text: _pick(name, text, by_text))

    def several(
        self, name: str, options: Iterable[Value], *, scope: object = None
    ) -> tuple[Value, ...]:
        by_text = {spell([option]): option for option in options}

        def parse(text: str) -> tuple[Value, ...]:
            parts = dict.fromkeys(filter(None, text.split(SEPARATOR)))
            return tuple(_pick(name, part, by_text) for part in parts)

        return self._read(name, (), scope, parse)

    def number(
        self, name: str, default: Number, low: Number, high: Number, *, scope: object = None
    ) -> Number:
        """A whole number if `default` is one."""
        return self._read(name, default, scope, lambda text: parse_number(text, default, low, high))

    def index(self, name: str, count: int, *, scope: object = None) -> int:
        return self.number(name, 0, 0, count - 1, scope=scope)

    def flag(self, name: str, default: bool = False, *, scope: object = None) -> bool:
        return self._read(name, default, scope, lambda text: _pick(name, text, FLAGS))

    def text(self, name: str, default: str = "", *, scope: object = None) -> str:
        return self._read(name, default, scope, lambda text: text[:MAX_TEXT])

    def report(self, name: str, error: InputError) -> None:
        self.link_problems.append(f"The link's {name} could not be used. {error}")

    def _take_from_link(self, name: str, text: str) -> None:
        self._linked[name] = text

    def _forget_view(self) -> None:
        self._linked = {}
        self._held = {name: held for name, held in self._held.items() if not held.is_view}

    def _read(
        self, name: str, default: Value, scope: object, parse: Callable[[str], Value]
    ) -> Value:
        """A value from a click is spelled and parsed too, so a link to it gives the same view."""
        held, linked = self._held.pop(name, None), self._linked.pop(name, None)
        held = held if linked is None else _Held(linked)
        if held is None or (held.scope is not _NOT_READ_YET and held.scope != scope):
            return default
        try:
            value = parse(spell(held.value))
        except InputError as error:
            if linked is not None:
                self.report(name, error)
            return default
        self._held[name] = _Held(value, is_view=True, scope=scope)
        if value != default:
            self.on_show[name] = spell(value)
        return value


def spell(value: object) -> str:
    """A value as the address holds it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return SEPARATOR.join(spell(item).replace(SEPARATOR, "%3B") for item in value)
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def parse_number(text: str, like: Number, low: Number, high: Number) -> Number:
    """A whole number may have its thousands set off, and any other may have a decimal comma."""
    if isinstance(like, float):
        plain = text.replace(",", ".")
    else:
        plain = re.sub(r"[,.\s]", "", text) if _IN_THOUSANDS.fullmatch(text.strip()) else text
    try:
        number = float(plain)
    except ValueError:
        kind = "number" if isinstance(like, float) else "whole number"
        raise InputError(f"{quote(text)} is not a {kind} from {low:g} to {high:g}.") from None
    if isinstance(like, float):
        checked = check_number("It", number, low, high)
    else:
        checked = check_whole("It", int(number) if number.is_integer() else number, low, high)
    return type(like)(checked)


def _pick(name: str, text: str, by_text: dict[str, Value]) -> Value:
    """In any letter case."""
    if text not in by_text:
        text = next((known for known in by_text if known.lower() == text.lower()), text)
    if text not in by_text and len(by_text) > 12:
        raise InputError(f"There is no {quote(text)} to choose here.")
    check_choice(name, text, by_text)
    return by_text[text]
