"""Play, the front page: the board, the reason for the last move, and the model at work."""

from functools import partial

import streamlit as st

from tictacformer.interpret.tracing import trace
from tictacformer.model.config import VARIANTS
from tictacformer.runs.catalogue import describe_shape
from tictacformer.storage.shipped import SHIPPED_GROUPS
from tictacformer.ui import controls
from tictacformer.ui.components.picture import picture
from tictacformer.ui.views import parts
from tictacformer.ui.views.play.certificate import show_certificate
from tictacformer.ui.views.play.why import Decision, decision_to_explain, why_card
from tictacformer.ui.visit import SOLVER, THIS_MODEL, Visit, current_visit
from tictacformer.ui.widgets import as_code, linked, synced

TABS = ("Picture", "Attention", "Embeddings", "Positions")
WELCOME = """<header class="welcome"><h1>Play a tiny GPT, and see why it moves</h1>
<p>Tic-tac-toe, but only the last six moves stay on the board.</p></header>"""
RULES = """X starts. You place your mark, your oldest one fades if you now have four, and only then
do three in a row count. A fading mark still blocks its square. The keys 0 to 8 play too."""


def show() -> None:
    visit = current_visit()
    welcome, settings = st.columns([1, 2.3], gap="medium", vertical_alignment="center")
    welcome.html(WELCOME)
    with settings, st.container(horizontal=True, vertical_alignment="bottom"):
        _choose_model(visit)
        controls.temperature_slider(visit)

    decision = decision_to_explain(visit)
    # The oldest mark may be part of the reason, and have faded with the move.
    reason = set(decision.explanation.marks) & set(visit.game.marks) if decision else ()
    game, model = st.columns([1, 2.3], gap="medium")
    with game, st.container(gap="xsmall"):
        controls.fading_board(visit, reason)
        more = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
        with more.popover("Sides and rules"):
            _choose_sides(visit)
            controls.game_box(visit.table)
            st.caption(RULES)
        _describe_model(visit)
    with model, st.container(gap="xsmall"):
        why_card(visit, decision)
        _tabs(visit, decision)
    with more:  # It comes last, since it may have to be measured first.
        show_certificate(visit)


def _choose_model(visit: Visit) -> None:
    variant = visit.model_name if visit.model_name in VARIANTS else None
    st.segmented_control(
        "Model",
        [name for name in VARIANTS if name in visit.catalogue.models],
        required=True,
        wrap=True,
        help="Two whole models, and four with a part taken out. The game stays as it is.",
        **synced("variant", variant, partial(setattr, visit, "model_name")),
    )
    label = "More" if variant else as_code(visit.model_name)
    with st.popover(label, type="secondary" if variant else "primary", key="more_models"):
        controls.model_picker(visit, "Any model")
        st.caption("`imitation/` models were taught the next move of games, and not by the solver.")
        st.caption("`by-hand` was never trained. Your own models are under `runs/`.")


def _describe_model(visit: Visit) -> None:
    shipped = {name: line for group in SHIPPED_GROUPS.values() for name, line in group.items()}
    line = shipped.get(visit.model_name) or describe_shape(visit.model.config)
    st.text(f"{visit.model_name} · {line}")


def _choose_sides(visit: Visit) -> None:
    controls.seat_picker(visit.table)
    st.selectbox(
        "The model is X. O is" if visit.table.seat == "Watch" else "Against",
        [THIS_MODEL, SOLVER, *visit.catalogue.listed(visit.opponent)],
        disabled=visit.table.seat == "Both",
        **synced("opponent", visit.opponent, partial(setattr, visit, "opponent")),
    )


def _tabs(visit: Visit, decision: Decision | None) -> None:
    """The chosen model, on the position of the move that the card explains."""
    name, game = visit.model_name, decision.prediction.game if decision else visit.game
    seen = trace(visit.model, game)
    whole, attention, embeddings, positions = st.tabs(TABS, **linked("tab", TABS))
    if whole.open:
        with whole:
            if decision and decision.is_known and decision.is_by(visit):
                picture(
                    "picture", name, seen, decision.prediction.temperature, played=decision.move
                )
            else:  # The visitor's own move is given away only if they ask for that.
                is_open = decision or visit.table.computers_turn or controls.shows_model(visit)
                picture("picture", name, seen, visit.temperature, hide_prediction=not is_open)
    if attention.open:
        with attention:
            parts.attention(name, seen, parts.choose_block(seen))
    if embeddings.open:
        with embeddings:
            parts.embeddings(name, seen)
    if positions.open:
        with positions:
            parts.positions(name, seen)
