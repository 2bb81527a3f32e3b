"""The circuit's own drawings: the thumbnails of its map, and the ribbons of attention."""

from collections.abc import Collection, Mapping

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.formatting import percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SQUARES
from tictacformer.ui.components.boards import MARK_SHAPES
from tictacformer.ui.components.nodes import Node, element, svg, svg_text


def thumbnail(
    game: FadingGame, ages: Collection[int], shades: Mapping[int, float], *, signed: bool = True
) -> Node:
    """The board, with the marks of these ages picked out. `shades` run from −1 to 1."""
    age_of = {square: age for age, square in enumerate(game.marks[::-1])}
    area, cells = {"x": 3, "y": 3, "width": 94, "height": 94, "rx": 12}, []
    for square in SQUARES:
        owner, shade = game.board[square], shades.get(square, 0.0)
        read = "lab-read" if age_of.get(square) in ages else "lab-unread"
        cells.append(
            element(
                "g",
                "",
                element("rect", "fill-well", **area),
                _shaded(shade, signed=signed, **area),
                element("path", f"mark {read}", d=MARK_SHAPES[owner]) if owner else None,
                transform=f"translate({square % 3 * 100} {square // 3 * 100})",
            )
        )
    return element("svg", "drawing", *cells, viewBox="0 0 300 300", aria_hidden="true")


def column_sum(vectors: Floats, total: Floats) -> Node:
    """Each mark's vector as a strip, and under a rule their sum. Only the first numbers fit."""
    shown = min(len(total), 12)
    width, limit = 300 / shown, float(np.abs(vectors[:, :shown]).max(initial=1e-9))
    strips = [(34 * age, vector / limit) for age, vector in enumerate(vectors)]
    strips.append((244, total / max(float(np.abs(total[:shown]).max()), 1e-9)))
    cells = [
        _shaded(shade, x=round(width * i, 1), y=y, width=width - 2, height=28 + 26 * (y == 244))
        for y, strip in strips
        for i, shade in enumerate(strip[:shown].tolist())
    ]
    rule = element("line", "outline", x1=0, x2=300, y1=222, y2=222)
    return element("svg", "drawing", *cells, rule, viewBox="0 0 300 300", aria_hidden="true")


def ribbons(labels: list[str], attention: Floats) -> Node:
    """From each live mark, by age, to each head: as thick as the attention [head, age]."""
    step, parts = 58, []
    mark_x = [360 - 35 - step * age for age in range(len(labels))]  # the oldest is on the left
    for head, weights in enumerate(attention.tolist()):
        centre, y = 360 * (head + 0.5) / len(attention), 150
        room = min(70, 300 / len(attention))
        edge = centre + room * sum(weights) / 2
        for x, label, weight in zip(mark_x, labels, weights, strict=True):
            end, edge = edge - room * weight / 2, edge - room * weight
            parts.append(
                element(
                    "path",
                    f"lab-ribbon lab-head-{head % 2}",
                    d=f"M{x} 46C{x} 104 {end:.1f} 92 {end:.1f} {y}",
                    stroke_width=round(room * weight, 2),
                    data_tip=f"head {head} on {label}: {percent(weight, 1)}",
                )
            )
        box = {"x": centre - room / 2 - 2, "y": y, "width": room + 4, "height": 26, "rx": 7}
        name = f"head {head}" if len(attention) <= 6 else str(head)
        parts += [
            element("rect", "lab-node", **box),
            svg_text("label middle", name, centre, y + 13),
        ]
    for age, (x, label) in enumerate(zip(mark_x, labels, strict=True)):
        parts += [
            svg_text("label middle lab-quiet", f"age {age}", x, 8),
            element("rect", "lab-node", x=x - 24, y=20, width=48, height=26, rx=7),
            svg_text("label middle in-use", label, x, 33),
        ]
    said = "; ".join(
        f"head {head}: " + ", ".join(f"{n} {s:.0%}" for n, s in zip(labels, row, strict=True))
        for head, row in enumerate(attention.tolist())
    )
    return svg(360, 178, f"Attention on the live marks. {said}", *parts, css="bars")


def _shaded(shade: float, *, signed: bool = True, **area: float) -> Node:
    colour = "belief" if not signed else "up" if shade > 0 else "down"
    return element("rect", f"fill-{colour}", fill_opacity=round(min(abs(shade), 1), 3), **area)
