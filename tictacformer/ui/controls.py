"""The board with its buttons and move list, and the widgets that choose who plays."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predict
from tictacformer.games.notation import MAX_GAME_CHARACTERS, move_name, parse_game
from tictacformer.model.config import MAX_TEMPERATURE
from tictacformer.solvers.perfect import ReviewedMove, review, solve
from tictacformer.ui.components.boards import board, move_action_name
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    box,
    button,
    choices,
    element,
    notice,
    span,
    toggle,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.table import SEATS, Table
from tictacformer.ui.visit import SOLVER, THIS_MODEL, Visit, update_url

AUTOPLAY_MS = 700
MOVES_LISTED = 120


def bound(key: str, value: object, assign: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and hand a new one to `assign`."""
    # Even if it is unchanged: on another page the widget is new, and would show its default.
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: assign(st.session_state[key])}


def model_picker(visit: Visit, width: Any = "stretch") -> None:
    chosen = bound("model_name", visit.model_name, partial(setattr, visit, "model_name"))
    st.selectbox("Model", list(visit.catalogue.models), width=width, **chosen)


def temperature_slider(visit: Visit, width: Any = "stretch") -> None:
    st.slider(
        "Temperature",
        0.0,
        MAX_TEMPERATURE,
        step=0.01,
        width=width,
        **bound("temperature", visit.temperature, partial(setattr, visit, "temperature")),
    )


def seat_picker(table: Table[Any], key: str, seats: tuple[str, ...] = SEATS) -> None:
    st.segmented_control(
        "You play", seats, required=True, **bound(key, table.seat, table.take_seat)
    )


def opponent_picker(visit: Visit) -> None:
    st.selectbox(
        "Against" if visit.table.seat != "Watch" else "The model is X. O is",
        [THIS_MODEL, SOLVER, *visit.catalogue.models],
        disabled=visit.table.seat == "Both",
        width=145,
        **bound("opponent", visit.opponent, partial(setattr, visit, "opponent")),
    )


def game_box(
    table: Table[Any],
    key: str,
    width: Any = "stretch",
    *,
    parse: Callable[[str], Any] | None = None,
    placeholder: str = "X5 O6 X4",
) -> None:
    def load() -> None:
        if text := st.session_state[key]:
            try:
                table.load(parse(text) if parse else parse_game(text, type(table.line)))
                st.session_state[key] = ""
            except InputError as error:
                table.say(str(error), problem=True)

    st.text_input(
        "Type or paste a game",
        placeholder=placeholder,
        key=key,
        on_change=load,
        max_chars=MAX_GAME_CHARACTERS,
        width=width,
    )


def game_page(visit: Visit, key: str, build: Callable[[Visit], Node]) -> None:
    """A row of widgets, and under it one scene. A move reruns the scene alone, which is quicker."""
    with st.container(horizontal=True):  # On a phone, these widths go two to a row.
        model_picker(visit, 190)
        temperature_slider(visit, 155)
        seat_picker(visit.table, "seat")
        opponent_picker(visit)
        game_box(visit.table, "typed_game", 360)

    def widget_values() -> object:
        return visit.model_name, visit.table.seat, visit.opponent, visit.temperature

    def after_each_move() -> dict[str, Node]:
        game, table = visit.game, visit.table
        squares = game.legal_moves if table.can_move and not table.running else ()
        return {move_action_name(game, s): build(visit.after_move(s)) for s in squares}

    @st.fragment
    def redraw(on_show: object) -> None:
        if widget_values() != on_show:
            st.rerun()
        update_url(visit)
        scene(key, build(visit), ahead=after_each_move)

    redraw(widget_values())


def beside_board(visit: Visit) -> DeltaGenerator:
    """Put the playable board in a narrow column, and return the wide one beside it."""
    narrow, wide = st.columns([1, 2.9], gap="medium")
    with narrow:
        side_board(visit)
    return wide


def side_board(visit: Visit) -> None:
    with st.container(horizontal=True):
        model_picker(visit)
        temperature_slider(visit)
    scene("side_board", *fading_panel(visit))
    seat_picker(visit.table, "seat")
    game_box(visit.table, "typed_game")


def pick_one(visit: Visit, name: str, options: tuple[str, ...]) -> str:
    """A switch between a page's parts. Only the chosen one is computed."""
    chosen = visit.get(name, options[0])
    state = bound(name, chosen, visit.setter(name))
    st.segmented_control(name, options, required=True, label_visibility="collapsed", **state)
    return chosen


def block_choices(visit: Visit) -> Node | None:
    depth = visit.model.config.depth
    chosen, choose = visit.index("block", depth), visit.setter("block")
    return choices("Block", range(depth), chosen, choose, "Block {}".format) if depth > 1 else None


def fading_panel(visit: Visit) -> list[Child]:
    game, show_model = visit.game, visit.get("show model", True)
    show_verdicts = visit.get("show verdicts", False)
    chances = predict(visit.model, game, visit.temperature).move_probabilities
    return game_panel(
        visit.table,
        visit.computer_for,
        toggle("Probabilities", show_model, visit.setter("show model")),
        toggle("Perfect play", show_verdicts, visit.setter("show verdicts")),
        chances=chances if show_model else None,
        show_verdicts=show_verdicts,
    )


def game_panel(
    table: Table[Any],
    computer_for: Callable[[str], str],
    *toggles: Node,
    show_verdicts: bool,
    chances: Mapping[int, float] | None = None,
    hints: Mapping[int, str] | None = None,
) -> list[Child]:
    game = table.game
    return [
        box("status", game_status(table, computer_for), role="status", key="status"),
        board(
            game,
            table.play if table.can_move and not table.running else None,
            chances=chances,
            verdict=solve(game) if show_verdicts else None,
            hints=hints,
            animate_latest=table.computer_moved_last or table.running,
        ),
        notice(table.message, problem=table.message_is_problem),
        game_toolbar(table),
        box("toolbar", *toggles, key="toggles"),
        move_list(table, partial(_describe, review(table.line) if show_verdicts else [])),
        autoplay(table),
    ]


def autoplay(table: Table[Any]) -> Node | None:
    """While a game plays itself, the browser asks for each move after a pause."""
    action = Action(f"play on from {table.cursor}", table.advance)
    return (
        span("", data_action=action, data_after_ms=AUTOPLAY_MS, hidden="")
        if table.running
        else None
    )


def game_status(table: Table[Any], computer_for: Callable[[str], str]) -> str:
    game = table.game
    side = game.winner or game.to_move
    if game.is_over and not game.winner:
        return "A draw"
    if table.seat == side:
        return f"{side} wins. Well played!" if game.winner else f"Your move, as {side}"
    who = "" if table.seat == "Both" else f" ({computer_for(side)})"
    return f"{side} wins{who}" if game.winner else f"{side} to move{who}"


def game_toolbar(table: Table[Any]) -> Node:
    at = table.cursor

    def step(sign: str, label: str, enabled: bool, run: Callable[[], None]) -> Node:
        action = Action(f"{label} from {at}", run) if enabled else None
        return button(sign, action, "icon", aria_label=label, data_tip=label)

    if table.running:
        run = button("Pause", Action("pause", table.pause))
    elif table.seat == "Watch" and table.can_advance:
        run = button("Play on", Action("run", table.run), "primary")
    elif table.computers_turn and at == len(table.line.moves):
        run = button("Let it move", Action(f"reply to {at}", table.advance), "primary")
    else:
        can_undo = at > (table.seat == "O")
        run = button("Undo", Action(f"undo {at}", table.undo) if can_undo else None)
    return box(
        "toolbar",
        button("New game", Action("new game", table.new_game), "primary" * table.game.is_over),
        run,
        span("gap"),
        step("←", "Step back", at > 0, partial(table.seek, at - 1)),
        step("→", "Step forward", table.can_advance, table.advance),
        key="toolbar",
    )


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
