"""Plotly charts. They blink when redrawn, so what changes with each move is a component instead."""

from collections.abc import Callable, Mapping
from html import escape
from importlib import import_module

import plotly.graph_objects as go
import streamlit as st

VIOLET, BLUE, ORANGE = "#8a63e8", "#3987d9", "#e08a2e"  # readable in the light and the dark theme


def show_chart(figure: go.Figure, key: str, height: int = 340) -> None:
    """Any Plotly figure, with a button that saves it as `key`.svg."""
    tools = {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "resetScale2d"]],
        "toImageButtonOptions": {"format": "svg", "filename": key},
    }
    figure.update_layout(margin={"t": 40, "b": 10, "l": 20}, title_font_size=15)
    # Plotly uses pandas if it is in sys.modules, even while the warm-up is still importing it.
    import_module("pandas")
    st.plotly_chart(figure, key=key, height=height, config=tools)


def bar_chart(title: str, amounts: Mapping[str, float], spell: Callable[[float], str]) -> None:
    """One labelled bar under another. Signed amounts are blue below 0 and orange above."""
    numbers = [float(amount) for amount in amounts.values()]
    is_signed = min(numbers, default=0) < 0
    bars = go.Bar(
        x=numbers,
        y=[as_text(name) for name in amounts],
        orientation="h",
        marker_color=[BLUE if n < 0 else ORANGE for n in numbers] if is_signed else VIOLET,
        text=[spell(amount) for amount in amounts.values()],
        hovertemplate="%{y}: %{x}<extra></extra>",
    )
    figure = go.Figure(bars, {"title": as_text(title)})
    figure.update_xaxes(visible=False)
    figure.update_yaxes(type="category", autorange="reversed")
    show_chart(figure, title, 90 + 24 * len(numbers))


def as_text(label: str) -> str:
    """Plotly reads tags and entities in every label, and a run's name may hold some."""
    return escape(label, quote=False)
