"""The board to play on, and how its presses reach the game.

The browser keeps each press, with a rising id, in the component's state until it is answered. So a
press survives a run that another click cuts short, and one that arrives twice is played once.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import streamlit as st

from tictacformer.solvers.outcome import Verdict
from tictacformer.ui.components import mount
from tictacformer.ui.table import VISITOR, Table


def board(
    table: Table[Any],
    *,
    probabilities: Mapping[int, float] | None = None,
    verdict: Verdict | None = None,
    hints: Mapping[int, str] | None = None,
    reason: Iterable[int] = (),
) -> None:
    """Nine buttons. `reason` are the squares whose marks made the model choose its move."""
    last = table.last_move
    shown = {
        "kept": table.game.MARKS_KEPT,
        "probabilities": finite(probabilities or {}),
        "verdict": verdict and {**asdict(verdict), "safe": verdict.safe, "best": verdict.best},
        "hints": hints,
        "reason": list(reason),
        "animate": last is not None and last.player != VISITOR,
    }
    mount_board("board", table, shown)


def mount_board(name: str, table: Table[Any], shown: Mapping[str, Any]) -> None:
    """Show a component that reports its presses with web/app/presses.js."""
    playable = table.game.legal_moves if table.can_move and not table.running else ()
    game = {"moves": table.game.moves, "playable": playable, "answered": table.answered}
    mount(name, table.key, {**game, **shown}, on_presses_change=lambda: None)


def play_presses(table: Table[Any]) -> None:
    """Play, in order, the clicks and keys that have not been answered yet."""
    for press in st.session_state.get(table.key, {}).get("presses") or []:
        if press["id"] > table.answered:
            table.answered = press["id"]
            square = press.get("square")
            if square is None:
                square = table.square_of_digit(table.game, press["digit"])
            if square is not None:
                table.play(square)


def finite(by_square: Mapping[int, float]) -> dict[int, float]:
    """JSON has no NaN, which a model gives once its training has diverged."""
    return {int(square): float(n) for square, n in by_square.items() if math.isfinite(n)}
