"""Heatmaps and small boards that follow the game. Each can be saved as SVG or PNG.

figures("embedding", heatmap("Embedding", seen["embed"], seen.labels), about="2-head")
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tictacformer.evaluation.predictions import Prediction
from tictacformer.formatting import signed, whole_percent
from tictacformer.games.board import BoardGame
from tictacformer.games.notation import format_game
from tictacformer.interpret.tracing import Trace
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components import mount
from tictacformer.ui.components.board import finite
from tictacformer.web.picture_data import pack_floats

Figure = dict[str, Any]


def figures(key: str, *shown: Figure, about: str = "", min_width: int = 0) -> None:
    """Figures side by side, wrapped into rows. `about` says whose they are in a saved file."""
    min_width = min_width or (280 if any("heatmap" in figure for figure in shown) else 140)
    mount("figures", key, {"figures": shown, "about": about, "minWidth": min_width})


def heatmap(
    title: str,
    values: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str] | None = None,
    *,
    caption: str = "",
    signed: bool = True,
    limit: float | None = None,
    height: int | None = None,
    slots: int = 0,
    marked: Collection[int] = (),
    percents: bool = False,
) -> Figure:
    """A matrix, which can also be saved as CSV. A signed one is centred on zero.

    `slots` keeps room for that many rows, so that a growing game does not move the page. `marked`
    rows are outlined. With `percents`, each cell has its value written in it.
    """
    matrix = np.asarray(values, np.float32)
    largest = float(np.abs(matrix[np.isfinite(matrix)]).max(initial=0))
    spec = {
        "description": f"{title}, {len(matrix)} rows by {matrix.shape[1]} columns",
        "values": pack_floats(matrix),
        "rows": list(rows),
        "columns": list(columns or map(str, range(matrix.shape[1]))),
        "numbered": columns is None,
        "square": columns is not None and list(columns) == list(rows),
        "signed": signed,
        "limit": limit or largest,
        "height": height or max(len(rows), slots) * (14 if max(len(rows), slots) > 8 else 18),
        "slots": slots,
        "marked": list(marked),
        "percents": percents,
    }
    shape = "×".join(map(str, matrix.shape))
    return {"title": title, "shape": shape, "caption": caption, "heatmap": spec}


def attention_maps(seen: Trace, block: int = 0, height: int = 300) -> list[Figure]:
    """One map for each head. An edited model's weights need not lie between 0 and 1."""
    pattern = seen[f"blocks.{block}.pattern"]
    slots = min(max(len(seen.labels), 8), CONTEXT_LENGTH)
    return [
        heatmap(
            f"Attention map, {f'block {block}, ' * (seen.model.config.depth > 1)}head {head}",
            weights,
            seen.labels,
            seen.labels,
            signed=bool((pattern < 0).any()),
            limit=float(np.abs(pattern[np.isfinite(pattern)]).max(initial=1)),
            height=height,
            slots=slots,
            percents=True,
        )
        for head, weights in enumerate(pattern)
    ]


def small_board(
    title: str,
    game: BoardGame,
    amounts: Mapping[int, float] | None = None,
    *,
    caption: str = "",
    texts: Mapping[int, str] | None = None,
    wrong: Collection[int] = (),
    limit: float | None = None,
    ringed: int | None = None,
) -> Figure:
    """Amounts from 0 to 1 shade the squares violet; with a `limit`, blue or orange by sign.

    Each amount is written on its square unless `texts` says what to write, in red if `wrong`.
    """
    amounts = finite(amounts or {})
    if texts is None:
        texts = {s: signed(a, 1) if limit else whole_percent(a) for s, a in amounts.items()}
    said = ", ".join(f"square {square} {' '.join(text.split())}" for square, text in texts.items())
    spec = {
        "label": f"{title}: board after {format_game(game)[-47:] or 'no moves'}. {said}",
        "moves": game.moves,
        "kept": game.MARKS_KEPT,
        "amounts": amounts,
        "texts": {int(square): text for square, text in texts.items()},
        "wrong": [int(square) for square in wrong],
        "limit": float(limit) if limit and math.isfinite(limit) else None,
        "ringed": None if ringed is None else int(ringed),
    }
    return {"title": title, "caption": caption, "board": spec}


def prediction_board(title: str, prediction: Prediction) -> Figure:
    """A model's probability for each square, with its top moves beside perfect play."""
    game, top = prediction.game, prediction.top_moves
    safe = solve(game).safe
    unsafe = [square for square in game.legal_moves if square not in safe]
    if not top:
        caption = "The game is over."
    elif len(top) > 1:
        caption = f"Squares {', '.join(map(str, top))} tie for the top."
    else:
        caption = f"Its top move, {top[0]}, is {'safe' if top[0] in safe else 'a mistake'}."
    return small_board(title, game, prediction.move_probabilities, caption=caption, wrong=unsafe)
