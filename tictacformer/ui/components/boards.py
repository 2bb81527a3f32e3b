"""The board to play on, and small boards that show a number on each square."""

from collections.abc import Callable, Mapping
from functools import partial

from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import Prediction
from tictacformer.formatting import signed, whole_percent
from tictacformer.games.base import SQUARES, Side, side_of
from tictacformer.games.board import BoardGame
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import format_game
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.solvers.outcome import Verdict
from tictacformer.ui.components.nodes import Action, Node, box, element, figure, span, svg, svg_text

# In a square of 100 by 100.
MARK_SHAPES = {"X": "M31 31L69 69M69 31L31 69", "O": "M50 27a23 23 0 1 0 .01 0"}
_RESULT_SIGNS = {"win": "▲", "draw": "=", "loss": "▼"}


def board(
    game: BoardGame,
    play: Callable[[int], object] | None,
    *,
    chances: Mapping[int, float] | None = None,
    verdict: Verdict | None = None,
    hints: Mapping[int, str] | None = None,
    animate_latest: bool = False,
) -> Node:
    """Nine real buttons. `play` is None while the visitor may not move."""
    squares = []
    for square in SQUARES:
        state, owner = _state(game, square), game.board[square]
        said = [f"Square {square}", owner or "empty"]
        parts = [span("number", str(square), key="number"), *_marks(game, square, animate_latest)]
        if state:
            said.append("latest move" if state == "latest" else "about to fade")
            parts.append(span("tag", "latest" if state == "latest" else "fading", key="tag"))
        if chances and square in chances:
            chance = chances[square]
            said.append(f"model {whole_percent(chance)}")
            parts.append(span("level", key="level", style=f"scale:1 {chance:.3f}"))
            parts.append(
                span(f"chance {'slight' * (chance < 0.05)}", whole_percent(chance), key="chance")
            )
        if verdict and (outcome := verdict.moves.get(square)):
            quality = "best" if square in verdict.best else "wrong" * (square not in verdict.safe)
            said.append(str(outcome))
            parts.append(
                span(f"tag {quality}", f"{_RESULT_SIGNS[outcome.result]} {outcome}", key="tag")
            )
        if hints and square in hints:
            said.append(hints[square])
            parts.append(span("hint", hints[square], key="hint"))
        action = None
        if play and square in game.legal_moves:
            action = Action(f"move {len(game.moves)} to {square}", partial(play, square))
        squares.append(
            element(
                "button",
                f"square {state}",
                *parts,
                aria_label=", ".join(said),
                aria_disabled=None if action else "true",
                data_action=action,
                data_digit=square,
            )
        )
    strike = _winning_line(game)
    return box(
        "board",
        *squares,
        element("svg", "strike", strike, viewBox="0 0 300 300", aria_hidden="true")
        if strike
        else None,
        role="group",
        aria_label="Board",
        key="board",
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
    """Shares shade the squares violet; with a `limit`, signed amounts shade them blue or orange.

    Each amount is written on its square unless `texts` says what to write instead.
    """
    amounts = amounts or {}
    if texts is None:
        texts = {s: signed(a, 1) if limit else whole_percent(a) for s, a in amounts.items()}
    cells, wordy = [], any(len(text) > 4 for text in texts.values())
    for square in SQUARES:
        amount, owner, text = amounts.get(square, 0.0), game.board[square], texts.get(square)
        strength = min(abs(amount) / (limit or 1), 1)
        colour = "belief" if not limit else "up" if amount > 0 else "down"
        ink = "inverse" if strength > 0.55 else "wrong" if wrong and wrong.get(square) else ""
        area = {"x": 3, "y": 3, "width": 94, "height": 94, "rx": 12}
        lines = (text or "").split("\n")
        first_y = 82 if owner else 50 - 14 * (len(lines) - 1)
        size = "small" if owner or wordy else ""
        mark = _mark(owner, f"{_state(game, square)} {ink}") if owner else None
        cells.append(
            element(
                "g",
                "",
                element("rect", "fill-well", **area),
                element("rect", f"fill-{colour}", fill_opacity=round(strength, 3), **area)
                if strength > 0.004
                else None,
                element("rect", "outline", style="stroke-width:6", **area)
                if square == ringed
                else None,
                element("g", "", mark, transform="translate(10 -2) scale(.8)")
                if mark and text
                else mark,
                *(
                    svg_text(f"amount middle {size} {ink}", line, 50, first_y + 28 * index)
                    for index, line in enumerate(lines)
                    if line
                ),
                transform=f"translate({square % 3 * 100} {square // 3 * 100})",
                data_tip=f"square {square}: {amount:.4g}" if square in amounts else None,
            )
        )
    said = ", ".join(f"square {square} {' '.join(text.split())}" for square, text in texts.items())
    description = f"Board after {format_game(game)[-48:] or 'no moves'}. {said}"
    if footnote:
        cells.append(svg_text("amount middle small", footnote, 150, 318))
    height = 334 if footnote else 300
    return svg(300, height, f"{description} {footnote}", *cells, _winning_line(game), css="mini")


def prediction_figure(title: str, prediction: Prediction, *, about: str = "") -> Node:
    """A model's probabilities on a small board, with its top token beside perfect play."""
    game, token = prediction.game, prediction.top_token
    caption = "The game is over." if game.is_over else describe_choice(game, token)
    return figure(title, small_board(game, prediction.move_probabilities), caption, about=about)


def attention_board(game: BoardGame, present: dict[int, float], faded: dict[int, float]) -> Node:
    """Attention on the marks that are there, and in brackets on moves that have faded.

    What is left went to START, which has no square, so it is written under the board.
    """
    totals = {square: present.get(square, 0) + faded.get(square, 0) for square in present | faded}
    texts = {square: whole_percent(share) for square, share in present.items()}
    for square, share in faded.items():
        texts[square] = f"{texts.get(square, '').rstrip('%')} ({whole_percent(share)})".strip()
    on_start = min(max(1 - sum(totals.values()), 0), 1)
    footnote = f"START {whole_percent(on_start)}" if len(game.moves) < CONTEXT_LENGTH else ""
    return small_board(game, totals, texts=texts, footnote=footnote)


def verdict_board(game: BoardGame, verdict: Verdict) -> Node:
    texts = {
        square: str(outcome).replace(" ", "\n", 1) for square, outcome in verdict.moves.items()
    }
    return small_board(game, texts=texts, wrong={s: s not in verdict.safe for s in verdict.moves})


def _state(game: BoardGame, square: int) -> str:
    if game.moves[-1:] == (square,):
        return "latest"
    return "fading" if isinstance(game, FadingGame) and square in game.fading_squares else ""


def _marks(game: BoardGame, square: int, animate_latest: bool) -> list[Node]:
    """The square's mark; one that has just left, to be seen fading; and the one a click would add.

    Each is keyed by its ply, so the browser keeps it as one element through all those changes.
    """
    now, oldest = len(game.moves), len(game.moves) - game.MARKS_KEPT
    styles = {}
    for ply in range(max(oldest - 2, 0), now):
        if game.moves[ply] == square:
            style = "fading gone" if ply < oldest else _state(game, square)
            styles[ply] = style + " leaves-next" * (ply == oldest) + " arrives" * animate_latest
    if square in game.legal_moves:
        styles[now] = "ghost"
    return [
        element(
            "svg",
            f"mark {style}",
            element("path", d=MARK_SHAPES[side_of(ply)]),
            viewBox="0 0 100 100",
            aria_hidden="true",
            key=f"ply {ply}",
        )
        for ply, style in styles.items()
    ]


def _mark(side: Side, css: str) -> Node:
    return element("path", f"mark {css}", d=MARK_SHAPES[side])


def _winning_line(game: BoardGame) -> Node | None:
    if not game.winning_line:
        return None
    (x1, y1), _, (x2, y2) = ((s % 3 * 100 + 50, s // 3 * 100 + 50) for s in game.winning_line)
    dx, dy = (x2 - x1) * 0.14, (y2 - y1) * 0.14
    return element("line", "winning-line", x1=x1 - dx, y1=y1 - dy, x2=x2 + dx, y2=y2 + dy)
