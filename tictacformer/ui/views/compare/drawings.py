"""Small charts of a pair of models. The first has the part, and the second lacks it."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from tictacformer.ui.components.nodes import Node, element, figure, svg, svg_text

Series = Mapping[str, Sequence[float]]  # by model
FILLS = ("fill-belief", "fill-up")
WIDTH = 360


def paired_bars(title: str, groups: Mapping[str, Series], show: Callable[[float], str]) -> Node:
    """A bar for each model's mean, and a tick for each of its values if there are several."""
    left = 12 + 6.4 * max(len(name) for pair in groups.values() for name in pair)
    highest = max(max(values) for pair in groups.values() for values in pair.values())
    scale = (WIDTH - 52 - left) / (highest or 1)
    parts, said, y = [], [], 0.0
    for label, pair in groups.items():
        parts.append(svg_text("label heading", label, 0, y + 9))
        y += 20
        for fill, (name, values) in zip(FILLS, pair.items(), strict=True):
            mean, ends = fmean(values), [round(left + scale * value, 1) for value in values]
            length = round(max(scale * mean, 1), 1)
            parts.append(
                element(
                    "g",
                    "",
                    svg_text("label end", name, left - 8, y + 9),
                    element("rect", fill, x=left, y=y + 1, width=length, height=16, rx=2),
                    *(
                        element("line", "seed", x1=x, x2=x, y1=y + 4, y2=y + 14)
                        for x in ends
                        if len(ends) > 1
                    ),
                    svg_text("label amount", show(mean), max(ends) + 6, y + 9),
                    data_tip=f"{name}: {', '.join(map(show, values))}",
                )
            )
            said.append(f"{label}, {name} {show(mean)}")
            y += 21
        y += 6
    drawing = svg(WIDTH, y - 6, f"{title}: {'; '.join(said)}", *parts, css="paired")
    return figure(title, drawing)


def paired_columns(
    title: str, labels: Sequence[str], pair: Series, show: Callable[[float], str]
) -> Node:
    """For each label, a column for each model."""
    top, floor, room = 36, 116, WIDTH / len(labels)
    scale = (floor - top) / (max(map(max, pair.values())) or 1)
    parts = [element("line", "rule", x1=0, x2=WIDTH, y1=floor, y2=floor)]
    parts += [
        svg_text("label middle", label, room * (index + 0.5), floor + 12)
        for index, label in enumerate(labels)
    ]
    for side, (name, values) in enumerate(pair.items()):
        swatch = element("rect", FILLS[side], x=110 * side, y=3, width=10, height=10, rx=2)
        parts += [swatch, svg_text("label", name, 110 * side + 15, 8)]
        for index, value in enumerate(values):
            x, height = round(room * (index + 0.5) + 32 * side - 16, 1), round(scale * value, 1)
            parts.append(
                element(
                    "g",
                    "",
                    element(
                        "rect", FILLS[side], x=x - 13, y=floor - height, width=26, height=height
                    ),
                    svg_text("label middle small", show(value), x, floor - height - 8),
                    data_tip=f"{name}, {labels[index]}: {value:.4g}",
                )
            )
    said = "; ".join(f"{name} {', '.join(map(show, values))}" for name, values in pair.items())
    description = f"{title}, for {', '.join(labels)}: {said}"
    return figure(title, svg(WIDTH, floor + 22, description, *parts, css="paired"))
