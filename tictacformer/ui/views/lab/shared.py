"""What several of the Lab's tools have in common."""

from collections.abc import Sequence
from typing import get_args

import streamlit as st

from tictacformer.data.histories import HistoryKind
from tictacformer.games import FadingGame
from tictacformer.ui.components.figures import Figure, figures
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import linked


def choose_history() -> HistoryKind:
    kinds: tuple[HistoryKind, ...] = get_args(HistoryKind)
    meaning = "Each position is reached by one game: a shortest one, or one that fills the context."
    chosen = st.segmented_control(
        "Games", kinds, required=True, help=meaning, **linked("history", kinds)
    )
    return chosen or "short"


def examples(key: str, visit: Visit, boards: Sequence[tuple[Figure, FadingGame]]) -> None:
    """Small boards, each with a button that makes its game the page's position."""

    def load(game: FadingGame) -> None:
        visit.table.load(game)
        visit.choices["moment"] = "next"

    grid = st.grid(min_column_width=140)
    for number, (figure, game) in enumerate(boards):
        with grid.cell():
            figures(f"{key} {number}", figure, about=visit.model_name, min_width=100)
            st.button("Put on the board", f"load {key} {number}", on_click=load, args=[game])
