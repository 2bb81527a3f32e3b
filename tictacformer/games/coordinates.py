"""Moves written as a row and a column, as many programs log them: `1-1 0-2` or `(2, 2) (1, 3)`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

ADVICE = (
    "If these are rows and columns, write each square as its number instead:\n0 1 2\n3 4 5\n6 7 8"
)
UNCLEAR = f"it is unclear whether 1 is the first row and column or the middle one. {ADVICE}"

_MOVE_NUMBER = re.compile(r"(?<![\d.,-])\d{1,4}\.(?=\s*[XO(\[]|\s+\d)", re.IGNORECASE)
_ONLY_PAIRS = re.compile(r"""[0-3XORC\s,;:|/"'\[\]()–—-]+""", re.IGNORECASE)
_LOOSELY = re.compile(r"(?:[XO]?(?:R?[0-3]C?[0-3]|[ABC][1-3]))+", re.IGNORECASE)


class Pair(NamedTuple):
    side: str  # empty if none was written
    row: int
    column: int


def pairs_in(text: str) -> list[Pair]:
    """The pairs, if `text` is nothing else, and parts two pairs otherwise than a pair's halves.

    Two pairs or more cannot be meant as squares: four moves on three squares are never legal.
    """
    text = _MOVE_NUMBER.sub(" ", text)
    if not _ONLY_PAIRS.fullmatch(text):
        return []
    pieces = re.split(r"(\d)", text.upper())
    digits = [int(digit) for digit in pieces[1::2]]
    gaps = [gap.replace(" ", "") or gap[:1] for gap in pieces[::2]]
    within, between = set(gaps[1:-1:2]), set(gaps[2:-1:2])
    if len(digits) % 2 or {0, 3} <= set(digits) or len(within) != 1 or within & between:
        return []
    sides = ["".join(re.findall("[XO]", gap)) for gap in gaps]
    if any(sides[1::2]) or sides[-1] or "R" in gaps[1]:
        return []
    return list(map(Pair, sides[::2], digits[::2], digits[1::2]))


def origin_of(pairs: Iterable[Pair]) -> int | None:
    """Whether rows and columns are counted from 0 or from 1, if a 0 or a 3 gives it away."""
    seen = {number for pair in pairs for number in (pair.row, pair.column)}
    return None if (0 in seen) == (3 in seen) else int(3 in seen)


def as_squares(pairs: Iterable[Pair], origin: int) -> str:
    return " ".join(f"{side}{3 * (row - origin) + col - origin}" for side, row, col in pairs)


def advice_for(text: str) -> str:
    """What to add to an error, if `text` may have been meant as rows and columns."""
    bare = re.sub(r"[\W_]", "", _MOVE_NUMBER.sub("", text))
    return f" {ADVICE}" if _LOOSELY.fullmatch(bare) else ""
