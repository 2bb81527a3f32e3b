"""Small plots that are redrawn in place, so that a curve can grow without blinking."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.ui.components.nodes import Node, element, svg, svg_text
from tictacformer.ui.views.train.labels import Box, Spot, place_labels

# Narrow enough that a phone need not shrink the labels.
WIDTH, HEIGHT = 340, 215
LEFT, RIGHT, TOP, BOTTOM = 44, 324, 28, 178
LABEL_AREA = Box(LEFT, TOP - 13, WIDTH, BOTTOM)  # clear of the axes' ticks and titles


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False

    @classmethod
    def between(cls, title: str, low: float, high: float) -> "Axis":
        """With ticks at round numbers."""
        high = max(high, low + 1e-3)
        power = 10.0 ** math.floor(math.log10((high - low) / 5))
        gap = next(power * n for n in (1, 2, 5, 10) if (high - low) / (power * n) <= 5)
        values = (gap * n for n in range(math.ceil(low / gap), math.floor(high / gap) + 1))
        return cls(title, low, high, {value: f"{value:,.6g}" for value in values})

    @classmethod
    def of_shares(cls, title: str) -> "Axis":
        return cls(title, 0, 1, {n / 4: f"{n / 4:.0%}" for n in range(5)})

    @classmethod
    def by_tens(cls, title: str, high: float) -> "Axis":
        """A log scale that starts at 0: it is linear in log(1 + value)."""
        powers = range(1, int(math.log10(high)) + 1)
        ticks = {
            10**n: f"{10**n:,}" if n < 5 else f"1e{n}" for n in powers[:: len(powers) // 6 + 1]
        }
        return cls(f"{title} (log scale)", 0, high, {0: "0", **ticks}, log=True)

    def share(self, value: float) -> float:
        """How far along the axis. What lies beyond an end is held there."""
        value = min(max(value, self.low), self.high)
        if self.log:
            return math.log1p(value) / math.log1p(self.high)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Line:
    xs: Sequence[float]
    ys: Sequence[float]  # NaN where there is no value
    css: str = ""


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    label: str
    css: str = ""


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis

    def at(self, x: float, y: float) -> Spot:
        across = LEFT + (RIGHT - LEFT) * self.x.share(x)
        return round(across, 1), round(BOTTOM - (BOTTOM - TOP) * self.y.share(y), 1)

    def draw(self, description: str, lines: Sequence[Line], dots: Sequence[Dot]) -> Node:
        paths = [self._path(line) for line in lines]
        marks = [
            element("polyline", f"curve {line.css}", points=" ".join(f"{x},{y}" for x, y in path))
            for line, path in zip(lines, paths, strict=True)
        ]
        spots = [self.at(dot.x, dot.y) for dot in dots]
        centres = place_labels([dot.label for dot in dots], spots, paths, LABEL_AREA)
        for dot, (x, y), centre in zip(dots, spots, centres, strict=True):
            label = svg_text("dot-label middle", dot.label, *centre)
            marks.append(element("g", f"dot {dot.css}", element("circle", cx=x, cy=y, r=4), label))
        return svg(WIDTH, HEIGHT, description, self._frame(), *marks, css="plot")

    def _path(self, line: Line) -> list[Spot]:
        return [self.at(x, y) for x, y in zip(line.xs, line.ys, strict=True) if math.isfinite(y)]

    def _frame(self) -> Node:
        frame = [
            svg_text("axis-title", self.y.title, 0, 7),
            svg_text("axis-title middle", self.x.title, (LEFT + RIGHT) / 2, HEIGHT - 7),
        ]
        for value, text in self.y.ticks.items():
            _, down = self.at(self.x.low, value)
            frame.append(element("line", "rule", x1=LEFT, x2=RIGHT, y1=down, y2=down))
            frame.append(svg_text("axis-tick end", text, LEFT - 7, down))
        for value, text in self.x.ticks.items():
            across, _ = self.at(value, self.y.low)
            frame.append(element("line", "rule", x1=across, x2=across, y1=BOTTOM, y2=BOTTOM + 4))
            frame.append(svg_text("axis-tick middle", text, across, BOTTOM + 13))
        return element("g", "", *frame)


@dataclass(frozen=True)
class TokenRow:
    title: str
    values: NDArray[np.floating[Any]]  # [20]
    shares: bool = False  # or else signed numbers


def token_rows(rows: Sequence[TokenRow], marked: Sequence[int] = (), height: int = 170) -> Node:
    """One column for each of the 20 tokens, through one or more rows of bars."""
    step, tall = WIDTH / len(TOKEN_NAMES), height / len(rows)
    parts: list[Node] = []
    for index, row in enumerate(rows):
        values, top = row.values.tolist(), tall * index + 32
        low, high = min(0.0, *values), max(1e-6, *values)
        scale = (tall - 38) / (high - low)
        zero = top + high * scale
        spelling = ".0%" if row.shares else "+.2f"
        parts.append(svg_text("axis-title", row.title, 0, top - 25))
        parts.append(element("line", "rule", x1=0, x2=WIDTH, y1=zero, y2=zero))
        for token, value in enumerate(values):
            colour = "belief" if row.shares else "up" if value > 0 else "down"
            bar = element(
                "rect",
                f"fill-{colour}",
                x=step * token + 2,
                y=round(zero - max(value, 0) * scale, 2),
                width=step - 4,
                height=round(abs(value) * scale, 2),
                data_tip=f"{TOKEN_NAMES[token]}: {value:.4g}",
            )
            parts.append(bar)
        for token in marked[:1] or [int(row.values.argmax())]:
            x = min(max(step * (token + 0.5), 16), WIDTH - 16)
            y = zero - values[token] * scale - 8
            x += 26 * (values[token] < 0)  # beside a bar that hangs down
            parts.append(svg_text("dot-label middle", format(values[token], spelling), x, y))
    for token, name in enumerate(TOKEN_NAMES):
        css = f"token-name middle {'in-use' * (token in marked)}"
        parts.append(svg_text(css, name[:2], step * (token + 0.5), height + 8))
        if token in marked:
            area = {"x": step * token, "y": height - 1, "width": step, "height": 18, "rx": 4}
            parts.append(element("rect", "outline thin", **area))
    said = "; ".join(
        f"{row.title}: highest {TOKEN_NAMES[row.values.argmax()]}, {row.values.max():.2f}"
        for row in rows
    )
    return svg(WIDTH, height + 20, said, *parts, css="plot")
