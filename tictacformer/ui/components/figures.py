"""Drawings of numbers: heatmaps and bar charts."""

import base64
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.evaluation.predictions import Prediction
from tictacformer.formatting import percent, signed, whole_percent
from tictacformer.model.config import PAD, START
from tictacformer.ui.components.nodes import Action, Node, element, figure, svg, svg_text

ROW_HEIGHT = 13
SPELLINGS: dict[str, Callable[[float], str]] = {
    "signed": signed,
    "shares": lambda share: percent(share, 1),
    "counts": "{:,.0f}".format,
}


def heatmap(
    title: str,
    values: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str] | None = None,
    *,
    caption: str | None = None,
    signed: bool = True,
    limit: float | None = None,
    height: int | None = None,
    slots: int = 0,
    marked: Collection[int] = (),
    picked: tuple[int, int] | None = None,
    on_pick: Action | None = None,
    percents: bool = False,
    about: str = "",
) -> Node:
    """A matrix. A signed one is centred on zero, and -inf is drawn as a hidden cell.

    `slots` keeps room for that many rows, so that a growing game does not move the page. `marked`
    rows are outlined. `on_pick` is called with the row and the column of a clicked cell.
    """
    matrix = np.asarray(values, "<f4")
    largest = float(np.abs(matrix[np.isfinite(matrix)]).max(initial=0))
    spec = {
        "description": f"{title}, {len(matrix)} rows by {matrix.shape[1]} columns",
        "values": base64.b64encode(matrix.tobytes()).decode(),
        "rows": list(rows),
        "columns": list(columns or map(str, range(matrix.shape[1]))),
        "numbered": columns is None,
        "square": columns is not None and list(columns) == list(rows),
        "signed": signed,
        "limit": limit or largest,
        "height": height or max(len(rows), slots) * (ROW_HEIGHT if len(rows) > 8 else 17),
        "slots": slots,
        "marked": list(marked),
        "picked": picked,
        "action": on_pick,
        "percents": percents,
    }
    return figure(title, ["heat-map", spec], caption, "×".join(map(str, matrix.shape)), about=about)


def bars(
    title: str,
    amounts: Mapping[str, float],
    caption: str | None = None,
    *,
    kind: Literal["signed", "shares", "counts"] = "signed",
    dimmed: Collection[str] = (),
    about: str = "",
) -> Node:
    """Labelled bars. Signed amounts go to either side of zero, and shares from 0 to 100%."""
    amounts = {name: float(amount) for name, amount in amounts.items()}
    spell = SPELLINGS[kind]
    left = 10 + 6.2 * max(map(len, amounts))
    room, step = 305 - left, 19
    low = min(0.0, *amounts.values())
    high = 1.0 if kind == "shares" else max(1e-9, *amounts.values())
    zero = left - room * low / (high - low)
    parts = [element("line", "rule", x1=zero, x2=zero, y1=0, y2=step * len(amounts))]
    for index, (name, amount) in enumerate(amounts.items()):
        y, length = step * (index + 0.5), room * amount / (high - low)
        colour = "belief" if kind != "signed" else "up" if amount > 0 else "down"
        bar = element(
            "rect",
            f"fill-{'fading' if name in dimmed else colour}",
            x=round(min(zero, zero + length), 1),
            y=y - 6,
            width=round(abs(length), 1),
            height=12,
            rx=2,
        )
        shown = spell(amount)
        texts = svg_text("label end", name, left - 6, y), svg_text("label end", shown, 356, y)
        parts.append(element("g", "", bar, *texts, data_tip=f"{name}: {amount:.6g}"))
    described = ", ".join(f"{name} {spell(amount)}" for name, amount in amounts.items())
    drawing = svg(360, step * len(amounts), f"{title}: {described}", *parts, css="bars")
    return figure(title, drawing, caption, about=about)


def token_bars(
    title: str, prediction: Prediction, caption: str | None = None, *, about: str = ""
) -> Node:
    """The probability of each of the 20 tokens. Illegal ones are red, under a grey name."""
    step, line, tallest = 33, 84, 42
    legal, probabilities = prediction.legal_tokens, prediction.token_probabilities.tolist()
    parts = []
    for side, tokens in enumerate(([*range(9), START], [*range(9, 18), PAD])):
        floor = line * side + tallest + 14
        parts.append(element("line", "rule", x1=0, x2=step * len(tokens), y1=floor, y2=floor))
        for column, token in enumerate(tokens):
            name, probability, x = TOKEN_NAMES[token], probabilities[token], step * (column + 0.5)
            top = round(floor - tallest * probability, 1)
            colour = "fill-belief" if token in legal else "fill-mistake"
            reach = {"x": x - step / 2, "y": line * side, "width": step, "height": line}
            parts.append(
                element(
                    "g",
                    "",
                    element("rect", "fill-none", **reach),
                    element(
                        "rect", colour, x=x - 12, y=top, width=24, height=round(floor - top, 1)
                    ),
                    svg_text(f"tick middle {'in-use' * (token in legal)}", name, x, floor + 9),
                    svg_text("tick middle strong", whole_percent(probability), x, top - 7)
                    if probability >= 0.02
                    else None,
                    data_tip=f"{name}{' (not legal)' * (token not in legal)}: {probability:.4g}",
                )
            )
    described = ", ".join(
        f"{n} {whole_percent(c)}"
        for n, c in zip(TOKEN_NAMES, probabilities, strict=True)
        if c > 0.01
    )
    drawing = svg(step * 10, 2 * line, f"{title}: {described}", *parts, css="tokens")
    return figure(title, drawing, caption, about=about)
