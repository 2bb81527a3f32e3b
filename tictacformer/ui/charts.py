"""Plotly charts, for curves and intervals. They blink when redrawn, so none is live."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib import import_module
from typing import Any

import streamlit as st

# Okabe and Ito's colours, which stay apart with any kind of colour blindness, and a dash for each.
COLOURS = ("#0072b2", "#8a63e8", "#e69f00", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#888888")
DASHES = ("solid", "solid", "dash", "dot", "dashdot", "longdash", "solid", "dot")

Curve = Mapping[str, Sequence[float]]  # "step" and "mean", and for a band "low" and "high"


def line_chart(
    title: str,
    curves: Mapping[str, Curve],
    *,
    x_title: str = "step",
    percent: bool = False,
    log_x: bool = False,
    log_y: bool = False,
) -> None:
    traces: list[dict[str, Any]] = []
    for index, (name, curve) in enumerate(curves.items()):
        colour, steps = COLOURS[index % len(COLOURS)], list(curve["step"])
        label = _as_text(name)
        shared = {"type": "scatter", "mode": "lines", "legendgroup": label}
        if "low" in curve:
            outline = {"x": steps + steps[::-1], "y": [*curve["high"], *curve["low"][::-1]]}
            look = {"fill": "toself", "fillcolor": colour, "opacity": 0.2, "line": {"width": 0}}
            traces.append({**shared, **outline, **look, "showlegend": False, "hoverinfo": "skip"})
        line = {"color": colour, "width": 2, "dash": DASHES[index % len(DASHES)]}
        traces.append({**shared, "x": steps, "y": list(curve["mean"]), "name": label, "line": line})
    log_axis = {"type": "log", "dtick": 1}
    _show(
        title,
        traces,
        xaxis={"title": {"text": x_title}, **(log_axis if log_x else {})},
        yaxis={**(log_axis if log_y else {}), **({"tickformat": ".0%"} if percent else {})},
        showlegend=True,  # even for one curve
        legend={"orientation": "h", "y": -0.25},
        height=370,
    )


def elo_chart(title: str, ratings: Mapping[str, Mapping[str, float]]) -> None:
    """Each rating has "elo", "low" and "high"."""
    names = sorted(ratings, key=lambda name: ratings[name]["elo"])
    elo, low, high = ([ratings[name][key] for name in names] for key in ("elo", "low", "high"))
    bars = {
        "array": [top - middle for top, middle in zip(high, elo, strict=True)],
        "arrayminus": [middle - bottom for bottom, middle in zip(low, elo, strict=True)],
        "color": COLOURS[1],
    }
    labels = [_as_text(name) for name in names]
    points = {"type": "scatter", "mode": "markers", "x": elo, "y": labels, "error_x": bars}
    _show(
        title,
        [{**points, "marker": {"color": COLOURS[1], "size": 8}}],
        xaxis={"title": {"text": "Elo, with random play at 0"}, "showgrid": True},
        yaxis={"type": "category"},  # even if the names look like numbers or dates
        height=130 + 28 * len(names),
    )


def _as_text(label: str) -> str:
    """Plotly reads tags and entities in every label, and a run's name may hold some."""
    return escape(label, quote=False)


def _show(title: str, traces: list[dict[str, Any]], **layout: Any) -> None:
    frame = {
        "title": {"text": _as_text(title), "font": {"size": 15}},
        "margin": {"t": 40, "b": 10},
        "hoverlabel": {"namelength": -1},  # whole names, which often differ only at the end
    }
    tools = {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "resetScale2d"]],
        "toImageButtonOptions": {"format": "svg", "filename": title},
    }
    # Plotly uses pandas if it is in sys.modules, even while the warm-up is still importing it.
    import_module("pandas")
    st.plotly_chart({"data": traces, "layout": {**frame, **layout}}, key=title, config=tools)
