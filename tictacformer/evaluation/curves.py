"""Training curves, as a Plotly figure."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle

import numpy as np
from plotly.colors import qualitative
from plotly.graph_objects import Figure

Curve = Mapping[float, float]  # step -> value


def curve_of(rows: Iterable[Mapping[str, float]], metric: str) -> Curve:
    """One metric from the rows of a run's history."""
    return {row["step"]: row[metric] for row in rows if metric in row}


def training_curves(
    curves: Mapping[str, Sequence[Curve]], title: str, *, percent: bool = False, log_x: bool = False
) -> Figure:
    """For each name, the mean over its seeds, inside a band from the lowest to the highest.

    Only the steps that all of a name's seeds recorded are drawn.
    """
    figure = Figure()
    for (name, seeds), colour in zip(curves.items(), cycle(qualitative.D3), strict=False):
        if not seeds:
            continue
        steps = [step for step in seeds[0] if all(step in seed for seed in seeds)]
        values = np.array([[seed[step] for step in steps] for seed in seeds])
        label = escape(name, quote=False)  # Plotly reads HTML tags in every label.
        shared = {"name": label, "legendgroup": label, "line_color": colour}
        if len(seeds) > 1:
            outline = [*values.max(0).tolist(), *values.min(0).tolist()[::-1]]
            band = {"fill": "toself", "opacity": 0.2, "line_width": 0, "hoverinfo": "skip"}
            figure.add_scatter(
                x=steps + steps[::-1], y=outline, mode="lines", showlegend=False, **band, **shared
            )
        mode = "lines" if len(steps) > 1 else "markers"
        figure.add_scatter(x=steps, y=values.mean(0).tolist(), mode=mode, showlegend=True, **shared)
    figure.update_xaxes(title_text="step", **{"type": "log", "dtick": 1} if log_x else {})
    figure.update_yaxes(tickformat=".2~%" if percent else None)
    return figure.update_layout(title_text=escape(title, quote=False))
