"""The board with its buttons and move list, and the fields that choose who plays."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predict
from tictacformer.evaluation.temperature import temperature_profile
from tictacformer.games.notation import MAX_GAME_CHARACTERS, MAX_MOVES, move_name, parse_game
from tictacformer.model.config import MAX_TEMPERATURE
from tictacformer.solvers.perfect import ReviewedMove, review, solve
from tictacformer.ui.components.boards import board
from tictacformer.ui.components.fields import field, select, slider, text_field
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    after,
    box,
    button,
    choices,
    element,
    notice,
    span,
    toggle,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.remembered import when_ready
from tictacformer.ui.table import SEATS, VISITOR, Table
from tictacformer.ui.visit import SOLVER, THIS_MODEL, Visit

AUTOPLAY_MS = 700
MOVES_LISTED = 120


def model_picker(visit: Visit) -> Node:
    choose = partial(setattr, visit, "model_name")
    return select("Model", visit.catalogue.grouped(visit.model_name), visit.model_name, choose)


def temperature_slider(visit: Visit) -> Node:
    choose, remark = partial(setattr, visit, "temperature"), _blunder_rate(visit)
    return slider("Temperature", visit.temperature, 0.0, MAX_TEMPERATURE, 0.01, choose, remark)


def _blunder_rate(visit: Visit) -> str:
    """How often the opponent gives away a win or a draw, in the positions where it could."""
    if not (entry := visit.rival):
        return "The solver never blunders, at any temperature."
    if not (profile := when_ready(temperature_profile, entry)):
        return "Counting its blunders…"
    who = "Blunders" if entry.name == visit.model_name else f"{entry.name} blunders"
    return f"{who} {how_often(profile.error_rate(visit.temperature))}, when it can."


def how_often(rate: float) -> str:
    """Such as "about 1 move in 140"."""
    if rate < 1e-5:
        return "under 1 move in 100,000"
    if rate > 0.3:
        return f"about {round(10 * rate)} moves in 10"
    return f"about 1 move in {float(f'{1 / rate:.2g}'):,.0f}"


def seat_picker(table: Table[Any]) -> Node:
    return field("You play", choices("You play", SEATS, table.seat, table.take_seat))


def opponent_picker(visit: Visit) -> Node | None:
    if visit.table.seat == "Both":
        return None
    return select(
        "Against" if visit.table.seat != "Watch" else "The model is X. O is",
        {"": dict.fromkeys([THIS_MODEL, SOLVER], ""), **visit.catalogue.grouped(visit.opponent)},
        visit.opponent,
        partial(setattr, visit, "opponent"),
    )


def game_box(
    table: Table[Any], *, parse: Callable[[str], Any] | None = None, placeholder: str = "X5 O6 X4"
) -> Node:
    def load(text: str) -> None:
        if not text.strip():
            table.seek(table.cursor)
            return
        try:
            table.load(parse(text) if parse else parse_game(text, type(table.line)))
        except InputError as error:
            table.say(str(error), problem=True)
            table.refused_text = text[:MAX_GAME_CHARACTERS]

    return text_field(
        "Type or paste a game", table.refused_text, load, placeholder=placeholder, needs_enter=True
    )


def players(visit: Visit) -> Node:
    """Every field that sets up the fading game."""
    fields = model_picker(visit), temperature_slider(visit), seat_picker(visit.table)
    return box(
        "fields players", *fields, opponent_picker(visit), game_box(visit.table), key="players"
    )


def beside_board(visit: Visit) -> DeltaGenerator:
    """Put the playable board in a narrow column, and return the wide one beside it."""
    narrow, wide = st.columns([1, 2.9], gap="medium")
    with narrow:
        side_board(visit)
    return wide


def side_board(visit: Visit) -> None:
    scene("side_board", box("stack", *fading_panel(visit), players(visit), data_anchor="board"))


def pick_one(visit: Visit, name: str, options: tuple[str, ...]) -> str:
    """A switch between a page's parts. Only the chosen one is computed."""
    chosen = visit.choice(name.lower(), options)
    scene(f"pick_{name}", box("tabs", choices(name, options, chosen, visit.setter(name.lower()))))
    return chosen


def block_choices(visit: Visit) -> Node | None:
    depth = visit.model.config.depth
    chosen, choose = visit.index("block", depth), visit.setter("block")
    return choices("Block", range(depth), chosen, choose, "Block {}".format) if depth > 1 else None


def fading_panel(
    visit: Visit, *, reason: Iterable[int] = (), looks_back: bool = False, is_lean: bool = False
) -> list[Child]:
    """A page that `looks_back` at the last move shows the next one's probabilities only if asked.

    A lean panel folds all but New game and Undo.
    """
    show_model, show_verdicts = visit.flag("probabilities", not looks_back), visit.flag("verdicts")
    probabilities = predict(visit.model, visit.game, visit.temperature).move_probabilities
    legend = f"Percentages: how likely {visit.model_name} would be to play there next."
    return game_panel(
        visit.table,
        toggle("Probabilities", show_model, visit.setter("probabilities")),
        toggle("Perfect play", show_verdicts, visit.setter("verdicts")),
        probabilities=probabilities if show_model else None,
        show_verdicts=show_verdicts,
        reason=reason,
        legend=legend if show_model and probabilities else "",
        fold=partial(_more, visit) if is_lean else None,
    )


def _more(visit: Visit, *parts: Node) -> Node:
    """The folded controls. An unusual opponent is named on the outside."""
    table = visit.table
    is_unusual = visit.opponent != THIS_MODEL and table.seat != "Both"
    summary = element("summary", "", f"More · against {visit.opponent}" if is_unusual else "More")
    fields = box("fields", seat_picker(table), opponent_picker(visit), game_box(table), key="setup")
    return element("details", "more", summary, box("stack", *parts, fields), key="more")


def game_panel(
    table: Table[Any],
    *toggles: Node,
    show_verdicts: bool,
    probabilities: Mapping[int, float] | None = None,
    hints: Mapping[int, str] | None = None,
    reason: Iterable[int] = (),
    legend: str = "",
    fold: Callable[..., Node] | None = None,
) -> list[Child]:
    """The board and its controls. `fold` is given those that a first game does not need."""
    game = table.game
    moves = move_list(table, partial(_describe, review(table.line) if show_verdicts else []))
    if fold:
        switches = box("toolbar", *toggles, *_step_buttons(table), key="toggles")
        below = [box("toolbar", *_main_buttons(table), key="toolbar"), fold(switches, moves)]
    else:
        below = [game_toolbar(table), box("toolbar", *toggles, key="toggles"), moves]
    return [
        box("status", game_status(table), role="status", key="status"),
        board(
            game,
            table.play if table.can_move and not table.running else None,
            probabilities=probabilities,
            verdict=solve(game) if show_verdicts else None,
            hints=hints,
            reason=reason,
            animate_latest=table.computer_moved_last or table.running,
        ),
        box("note legend", legend, key="legend"),
        notice(table.message, problem=table.message_is_problem),
        *below,
        autoplay(table),
    ]


def autoplay(table: Table[Any]) -> Node | None:
    """While a game plays itself, the browser asks for each move after a pause."""
    action = Action(f"play on from {table.cursor}", table.advance)
    return after(AUTOPLAY_MS, action) if table.running else None


def game_status(table: Table[Any]) -> str:
    game, mover = table.game, table.last_mover
    if game.winner and mover == VISITOR:
        return f"{game.winner} wins. Well played!"
    if game.winner:
        return f"{game.winner} wins" + (f" ({mover})" if mover else "")
    if game.is_over:
        return "A draw"
    if not table.can_move:
        return f"Stopped at the limit of {MAX_MOVES:,} moves"
    if table.seat == game.to_move and not table.running:
        return f"Your move, as {game.to_move}"
    who = f" ({table.computer_for(game.to_move)})" if table.computers_turn else ""
    return f"{game.to_move} to move{who}"


def game_toolbar(table: Table[Any]) -> Node:
    return box("toolbar", *_main_buttons(table), *_step_buttons(table), key="toolbar")


def _main_buttons(table: Table[Any]) -> list[Node]:
    at = table.cursor
    if table.running:
        run = button("Pause", Action("pause", table.pause))
    elif at < len(table.line.moves) or (table.seat == "Watch" and table.can_advance):
        run = button("Play on", Action("run", table.run), "primary")
    elif table.computers_turn:
        run = button("Let it move", Action(f"reply to {at}", table.advance), "primary")
    else:
        can_undo = at > (table.seat == "O")
        run = button("Undo", Action(f"undo {at}", table.undo) if can_undo else None)
    new_game = Action("new game", table.new_game)
    return [button("New game", new_game, "primary" * table.game.is_over), run]


def _step_buttons(table: Table[Any]) -> list[Node]:
    at = table.cursor

    def step(sign: str, label: str, enabled: bool, run: Callable[[], None]) -> Node:
        action = Action(f"{label} from {at}", run) if enabled else None
        return button(sign, action, "icon", aria_label=label, data_tip=label)

    return [
        span("gap"),
        step("←", "Step back", at > 0, partial(table.seek, at - 1)),
        step("→", "Step forward", table.can_advance, table.advance),
    ]


def move_list(table: Table[Any], describe: Callable[[int, int], tuple[str, str, bool]]) -> Node:
    """`describe(ply, move)` gives a move's short name, its long one, and whether it was wrong."""
    first = max(table.cursor - MOVES_LISTED + 10, 0)
    chips = []
    for ply, move in list(enumerate(table.line.moves))[first : first + MOVES_LISTED]:
        name, said, wrong = describe(ply, move)
        said = f"Move {ply + 1}: {said}"
        css = "chip" + " wrong" * wrong
        css += " latest" * (ply + 1 == table.cursor) + " outside" * (ply >= table.cursor)
        action = Action(f"show {ply + 1}", partial(table.seek, ply + 1))
        chips.append(
            element("button", css, name, data_action=action, aria_label=said, data_tip=said)
        )
    return box("chips limited", *chips, role="group", aria_label="Moves", key="moves")


def _describe(reviewed: list[ReviewedMove], ply: int, square: int) -> tuple[str, str, bool]:
    name = move_name(ply, square)
    if reviewed and (move := reviewed[ply]).is_mistake:
        said = f"{name}, a mistake: it {move.after}, where the best move {move.before}"
        return f"{name}?", said, True
    return name, name, False
