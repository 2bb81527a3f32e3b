"""Inside: the picture of the move that the model just made, and a close-up of one part."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.games import format_game, parse_game
from tictacformer.interpret.tracing import UnknownTensorError, trace
from tictacformer.runs.catalogue import file_stem
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    choices,
    disclosure,
    element,
    notice,
    prose,
    section,
    span,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import fading_panel, players
from tictacformer.ui.decision import cached_explain
from tictacformer.ui.moment import Moment, chosen_moment
from tictacformer.ui.views.inside import entry, stream
from tictacformer.ui.views.inside.attention import attention
from tictacformer.ui.views.inside.close_up import CloseUp, Subject
from tictacformer.ui.views.inside.mlp import mlp
from tictacformer.ui.views.inside.prediction import prediction
from tictacformer.ui.visit import current_visit

EXAMPLE = parse_game("X0 O4 X1")
EXAMPLE_HEADING = f"The board is empty, so here is an example: {format_game(EXAMPLE)}."

# By the picture's names for the parts, in the order of the tour.
CLOSE_UPS: dict[str, tuple[str, Callable[[Subject], CloseUp]]] = {
    "tokens": ("Tokens", entry.tokens),
    "embedding": ("Embedding", entry.embedding),
    "position": ("Position", entry.position),
    "attention": ("Attention", attention),
    "residual": ("Residual stream", stream.residual),
    "mlp": ("MLP", mlp),
    "norm": ("LayerNorm", stream.norm),
    "scores": ("Prediction", prediction),
}
ALL = "all"


def show() -> None:
    visit = current_visit()
    moment = chosen_moment(visit)
    if not visit.game.moves:
        load = button("Put it on the board", Action("example", partial(visit.table.load, EXAMPLE)))
        moment = Moment(EXAMPLE, EXAMPLE_HEADING, switch=load)
    subject = Subject(visit, moment, trace(visit.model, moment.game))
    part = visit.choice("part", [*CLOSE_UPS, ALL])
    panel = fading_panel(visit, looks_back=len(moment.game.moves) < len(visit.game.moves))
    left = box("stack inside-side", *panel, players(visit), data_anchor="board")
    right = box("stack", _map(subject, part), _close_ups(subject, part))
    scene("inside", box("split narrow", left, right))
    st.download_button(
        "Download every tensor and weight (NPZ)",
        subject.seen.to_npz,
        f"{file_stem(visit.model_name)}-tensors.npz",
        on_click="ignore",
    )


def _map(subject: Subject, part: str) -> Node:
    visit, moment = subject.visit, subject.moment

    def open_part(part: str, block: int) -> None:
        visit.setter("part")(part)
        visit.setter("block")(block)

    drawing = picture(
        visit.model_name,
        visit.model,
        moment.game,
        visit.temperature,
        full=True,
        part=part,
        block=subject.block,
        on_open=open_part,
        played=moment.decision.move if moment.decision else None,
        caption=f"{visit.model.parameter_count:,} weights turn the moves into a "
        "prediction. Point at a row to follow it, and click a part for its close-up.",
    )
    heading = box("toolbar", element("h3", "", moment.heading), span("gap"), moment.switch)
    picture_box = box("", drawing, key="picture")
    return element("section", "card", heading, _reason(subject), picture_box, key="map")


def _reason(subject: Subject) -> Node | None:
    game, decision = subject.moment.game, subject.moment.decision
    if game.is_over:
        return None
    if decision is None:
        return prose(cached_explain(subject.seen.model, game).sentence)
    name = f"Why it played {decision.move_name}"
    return box("", prose(decision.explanation.sentence), role="group", aria_label=name)


def _close_ups(subject: Subject, chosen: str) -> Node:
    visit = subject.visit

    def title(part: str) -> str:
        return CLOSE_UPS[part][0] if part in CLOSE_UPS else "All"

    def go(label: str, part: str, css: str = "") -> Node:
        action = Action(f"on to {part}", partial(visit.setter("part"), part))
        return button(f"{label}: {title(part)}", action, css, data_scroll_to="close-up", key=label)

    parts = list(CLOSE_UPS)
    tabs = choices("Close-up", [*parts, ALL], chosen, visit.setter("part"), title)
    cards = [_card(subject, part) for part in parts if chosen in (part, ALL)]
    if chosen != ALL:
        at = parts.index(chosen)
        back = go("Back", parts[at - 1]) if at else None
        onward = go("Next", parts[at + 1], "primary") if at + 1 < len(parts) else None
        cards.append(box("toolbar", back, span("gap"), onward, key="tour"))
    return box("stack inside-close-ups", tabs, *cards, data_anchor="close-up", key="close-ups")


def _card(subject: Subject, part: str) -> Node:
    name, draw = CLOSE_UPS[part]
    title = f"{list(CLOSE_UPS).index(part) + 1}. {name}"
    try:
        close_up = draw(subject)
    except UnknownTensorError as missing:
        problem = f"This close-up needs {missing.name}, which the edited model does not name."
        return section(title, notice(problem), key=part)
    except InputError as reason:
        return section(title, notice(str(reason)), key=part)
    arithmetic = element(
        "details",
        "",
        element("summary", "", "The formula and the arithmetic"),
        box("stack", *close_up.arithmetic),
        open="" if close_up.has_pick else None,
        key="arithmetic",
    )
    return section(
        title,
        element("p", "inside-finding", close_up.finding),
        box(
            "inside-beside",
            box("stack", *close_up.words),
            box("stack inside-try", element("h3", "", "Try it"), *close_up.to_try),
        ),
        *close_up.figures,
        arithmetic if close_up.arithmetic else None,
        disclosure("The source code", close_up.source),
        about=close_up.about,
        key=part,
    )
