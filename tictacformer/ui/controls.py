"""The controls that several pages share: the board with its buttons, and who plays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predict
from tictacformer.games import FadingGame
from tictacformer.games.notation import MAX_GAME_CHARACTERS, MAX_MOVES, move_name
from tictacformer.model.config import MAX_TEMPERATURE
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.board import board
from tictacformer.ui.table import SEATS, VISITOR, Table
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import as_code, every, linked, show_problem, synced

AUTOPLAY_SECONDS = 0.7


@dataclass(frozen=True)
class Position:
    """The position that a page's tools speak of."""

    game: FadingGame  # what the model reads
    played: int | None = None  # the square that was played next, if the game has gone on

    @property
    def name(self) -> str:
        moves = self.game.moves
        recent = " ".join(move_name(ply, square) for ply, square in list(enumerate(moves))[-8:])
        board = f"after {'… ' * (len(moves) > 8)}{recent}" if moves else "on the empty board"
        return f"{board}, with {self.game.to_move} to move"


def decided_position(table: Table[FadingGame]) -> Position:
    """The position before the last move if that was the computer's, and otherwise the board."""
    game, last = table.game, table.last_move
    if not game.moves:
        return Position(game)
    by_computer = last.player != VISITOR if last else table.seat in (game.to_move, "Watch")
    return Position(game.after(table.cursor - 1), game.moves[-1]) if by_computer else Position(game)


def latest_position(game: FadingGame) -> Position:
    """The board, or if no move is left to choose, the position before the last one."""
    if game.is_over:
        return Position(game.after(len(game.moves) - 1), game.moves[-1])
    return Position(game)


def model_picker(visit: Visit, label: str = "Model") -> None:
    """Every model, and the snapshots of the chosen one."""
    choose = partial(setattr, visit, "model_name")
    names = visit.catalogue.listed(visit.model_name)
    st.selectbox(label, names, **synced("model", visit.model_name, choose))


def temperature_slider(visit: Visit) -> None:
    st.slider(
        "Temperature",
        0.0,
        MAX_TEMPERATURE,
        step=0.01,
        help="The logits are divided by this. At 0 the model always plays its top move.",
        **synced("temperature", visit.temperature, partial(setattr, visit, "temperature")),
    )


def game_status(table: Table[Any]) -> None:
    game, last = table.game, table.last_move
    if game.winner:
        status = f"{game.winner} wins" + ". Well played!" * bool(last and last.player == VISITOR)
    elif game.is_over:
        status = "A draw"
    elif not table.can_move:
        status = f"Stopped at the limit of {MAX_MOVES:,} moves"
    elif table.seat == game.to_move and not table.running:
        status = f"Your move, as {game.to_move}"
    else:
        status = f"{game.to_move} to move"
    st.html(f'<p class="game-status" role="status">{status}</p>')


def game_buttons(table: Table[Any]) -> None:
    """New game, Undo, and stepping through the moves. They also keep a watched game going."""
    at = table.cursor
    with st.container(horizontal=True, gap="xsmall"):
        kind: Any = "primary" if table.game.is_over else "secondary"
        st.button("New game", key="new_game", on_click=table.new_game, type=kind)
        if table.running:
            st.button("Pause", on_click=table.pause)
        elif at < len(table.line.moves) or (table.seat == "Watch" and table.can_advance):
            st.button("Play on", on_click=table.run, type="primary")
        elif table.computers_turn:
            st.button("Let it move", on_click=table.advance, type="primary")
        else:
            st.button("Undo", on_click=table.undo, disabled=at <= (table.seat == "O"))
        st.space("stretch")
        back = partial(table.seek, max(at - 1, 0))
        st.button("←", help="Step back", on_click=back, disabled=not at)
        st.button("→", help="Step forward", on_click=table.advance, disabled=not table.can_advance)
    with st.container(key="autoplay"):
        if table.running:
            every(AUTOPLAY_SECONDS, table.advance)


def seat_picker(table: Table[Any]) -> None:
    seat = synced(table.parameters[2], table.seat, table.take_seat)
    st.segmented_control("You play", SEATS, required=True, **seat)


def game_box(table: Table[Any], placeholder: str = "X5 O6 X4") -> None:
    """A form for typing a game. One that is wrong stays in the box, to be mended."""
    key = f"typed {table.parameters[0]}"

    def load() -> None:
        try:
            if st.session_state[key].strip():
                table.load(table.parse(st.session_state[key]))
            st.session_state[key] = ""
        except InputError as error:
            st.session_state["typing error"] = str(error)

    with st.form(f"{key} form", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            label = "Type or paste a game"
            st.text_input(label, key=key, placeholder=placeholder, max_chars=MAX_GAME_CHARACTERS)
            st.form_submit_button("Load", on_click=load)
        if error := st.session_state.pop("typing error", None):
            show_problem("That is not a game.", error)


def shows_model(visit: Visit) -> bool:
    return visit.choices.get("probabilities") == "on"


def fading_board(visit: Visit, reason: Iterable[int] = ()) -> None:
    """The fading game with its buttons, and two switches that give the next move away."""
    table, game = visit.table, visit.game
    game_status(table)
    prediction = predict(visit.model, game, visit.temperature) if shows_model(visit) else None
    board(
        table,
        probabilities=prediction.move_probabilities if prediction else None,
        verdict=solve(game) if visit.choices.get("verdicts") == "on" else None,
        reason=reason,
    )
    game_buttons(table)
    with st.container(horizontal=True):
        st.toggle("Probabilities", **linked("probabilities", (False, True)))
        st.toggle("Perfect play", **linked("verdicts", (False, True)))


def beside_board(visit: Visit) -> tuple[DeltaGenerator, Position]:
    """Put the board and its settings in a narrow column, for a page of tools.

    Returns the wide column beside it, and the position that is named at its top.
    """
    narrow, wide = st.columns([1, 2.9], gap="medium")
    with narrow, st.container(key="side_board"):
        fading_board(visit)
        model_picker(visit)
        temperature_slider(visit)
        seat_picker(visit.table)
        game_box(visit.table)
    with wide:
        position = _chosen_position(visit)
    return wide, position


def _chosen_position(visit: Visit) -> Position:
    moments = {"last": "Before the last move", "next": "The board now"}
    latest, choice = latest_position(visit.game), linked("moment", list(moments))
    decided = latest if visit.game.is_over else decided_position(visit.table)
    if decided == latest:
        choice = {"disabled": True, "default": "next" if latest.played is None else "last"}
    with st.container(horizontal=True, vertical_alignment="center"):
        heading = st.container()
        moment = st.segmented_control(
            "Position",
            moments,
            format_func=moments.__getitem__,
            required=True,
            label_visibility="collapsed",
            **choice,
        )
    position = latest if moment == "next" else decided
    heading.markdown(f"{as_code(visit.model_name)} **{position.name}**")
    return position
