"""The board to play on, and small boards that show a number on each square.

These functions say what a board shows. web/board.js draws it, for the offline page too.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import partial

from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import Prediction
from tictacformer.formatting import signed, whole_percent
from tictacformer.games.board import BoardGame
from tictacformer.games.notation import format_game
from tictacformer.interpret.tracing import Trace
from tictacformer.model.config import START
from tictacformer.solvers.outcome import Verdict
from tictacformer.ui.components.nodes import Action, Node, element, figure, svg, svg_text

# For other drawings with marks in them. They fit a square of 100 by 100.
MARK_SHAPES = {"X": "M31 31L69 69M69 31L31 69", "O": "M50 27a23 23 0 1 0 .01 0"}


def board(
    game: BoardGame,
    play: Callable[[int], object] | None,
    *,
    probabilities: Mapping[int, float] | None = None,
    verdict: Verdict | None = None,
    hints: Mapping[int, str] | None = None,
    reason: Iterable[int] = (),
    animate_latest: bool = False,
) -> Node:
    """Nine real buttons. `play` is None while the visitor may not move.

    `reason` are the squares whose marks made the model choose its move.
    """
    actions = {
        square: Action(f"move {len(game.moves)} to {square}", partial(play, square))
        for square in game.legal_moves
        if play
    }
    solved = verdict and {**asdict(verdict), "safe": verdict.safe, "best": verdict.best}
    return element(
        "board",
        moves=game.moves,
        kept=game.MARKS_KEPT,
        actions=actions,
        probabilities=_finite(probabilities or {}),
        verdict=solved,
        hints=hints,
        reason=list(reason),
        animate=animate_latest,
    )


def small_board(
    game: BoardGame,
    amounts: Mapping[int, float] | None = None,
    *,
    texts: Mapping[int, str] | None = None,
    wrong: Mapping[int, bool] | None = None,
    limit: float | None = None,
    ringed: int | None = None,
    footnote: str = "",
) -> Node:
    """Amounts from 0 to 1 shade the squares violet; with a `limit`, blue or orange by sign.

    Each amount is written on its square unless `texts` says what to write instead.
    """
    amounts = amounts or {}
    if texts is None:
        texts = {s: signed(a, 1) if limit else whole_percent(a) for s, a in amounts.items()}
    cells = element(
        "small-board",
        moves=game.moves,
        kept=game.MARKS_KEPT,
        amounts=_finite(amounts),
        texts={int(square): text for square, text in texts.items()},
        wrong=[int(square) for square, is_wrong in (wrong or {}).items() if is_wrong],
        limit=float(limit) if limit and math.isfinite(limit) else None,
        ringed=None if ringed is None else int(ringed),
    )
    said = ", ".join(f"square {square} {' '.join(text.split())}" for square, text in texts.items())
    description = f"Board after {format_game(game)[-48:] or 'no moves'}. {said}"
    under = svg_text("amount middle small", footnote, 150, 318) if footnote else None
    height = 334 if footnote else 300
    return svg(300, height, f"{description} {footnote}", cells, under, css="mini")


def prediction_figure(title: str, prediction: Prediction, *, about: str = "") -> Node:
    """A model's probabilities on a small board, with its top token beside perfect play."""
    game, token = prediction.game, prediction.top_token
    caption = "The game is over." if game.is_over else describe_choice(game, token)
    return figure(title, small_board(game, prediction.move_probabilities), caption, about=about)


def attention_board(seen: Trace, head: int | None = None, block: int = 0) -> Node:
    """The last token's attention on the marks, and in brackets on moves that have faded.

    START has no square, so its weight is written under the board.
    """
    weights = seen.attention(head, block)
    present, faded = seen.by_square(weights)
    totals = {square: present.get(square, 0) + faded.get(square, 0) for square in present | faded}
    texts = {square: whole_percent(weight) for square, weight in present.items()}
    for square, weight in faded.items():
        texts[square] = f"{texts.get(square, '').rstrip('%')} ({whole_percent(weight)})".strip()
    footnote = f"START {whole_percent(float(weights[0]))}" if seen.tokens[0] == START else ""
    return small_board(seen.game, totals, texts=texts, footnote=footnote)


def verdict_board(game: BoardGame, verdict: Verdict) -> Node:
    texts = {
        square: str(outcome).replace(" ", "\n", 1) for square, outcome in verdict.moves.items()
    }
    return small_board(game, texts=texts, wrong={s: s not in verdict.safe for s in verdict.moves})


def _finite(by_square: Mapping[int, float]) -> dict[int, float]:
    """JSON has no NaN, which a model gives once its training has diverged."""
    return {int(square): float(n) for square, n in by_square.items() if math.isfinite(n)}
