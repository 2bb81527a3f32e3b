"""Figures as the terminal and the app both print them."""

from collections.abc import Callable


def percent(fraction: float, decimals: int = 2) -> str:
    """Never rounded up to 100%: that would claim there is no mistake where there is one."""
    if fraction == 1:
        return "100%"
    return f"{min(fraction, 1 - 10 ** -(decimals + 2)):.{decimals}%}"


def small_percent(fraction: float, decimals: int = 2) -> str:
    """As `percent`, and never rounded down to 0% either. It reads well after "in" or "is"."""
    least = 10 ** -(decimals + 2)
    if fraction == 0:
        return "0%"
    return f"under {percent(least, decimals)}" if fraction < least else percent(fraction, decimals)


def whole_percent(fraction: float) -> str:
    """Short enough for a square of the board."""
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def signed(number: float, decimals: int = 2) -> str:
    """With its sign, unless it rounds to zero."""
    return f"{number:+.{decimals}f}" if round(number, decimals) else f"{0:.{decimals}f}"


def count(number: int, noun: str) -> str:
    """Such as "1 node" and "18,297 nodes"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def with_range(mean: float, low: float, high: float, show: Callable[[float], str]) -> str:
    """Such as `99.10% (99.03 to 99.21%)`, or the one figure if the seeds agree."""
    if low == high:
        return show(low)
    return f"{show(mean)} ({show(low).removesuffix('%')} to {show(high)})"
