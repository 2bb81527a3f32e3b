"""Inside: the picture of the current game in the current model, and a close-up of one part."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from tictacformer.games import format_game, parse_game
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.runs.catalogue import file_stem
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    choices,
    element,
    note,
    notice,
    section,
    span,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import fading_panel, players
from tictacformer.ui.views.inside import entry, stream
from tictacformer.ui.views.inside.attention import attention
from tictacformer.ui.views.inside.close_up import CloseUp
from tictacformer.ui.views.inside.prediction import scores
from tictacformer.ui.visit import Visit, current_visit

EXAMPLE = parse_game("X5 O6 X4 O3 X0 O8")
EXAMPLE_NOTE = f"The board is empty, so this is an example: {format_game(EXAMPLE)}."

# By the picture's names for the parts, in the order of the tour.
CLOSE_UPS: dict[str, tuple[str, Callable[[Visit, Trace], CloseUp]]] = {
    "tokens": ("Tokens", entry.tokens),
    "embedding": ("Embedding", entry.embedding),
    "position": ("Position", entry.position),
    "attention": ("Attention", attention),
    "mlp": ("MLP", stream.mlp),
    "residual": ("Residual stream", stream.residual),
    "norm": ("LayerNorm", stream.norm),
    "scores": ("Prediction", scores),
}
ALL = "all"


def show() -> None:
    visit = current_visit()
    seen = trace(visit.model, visit.game if visit.game.moves else EXAMPLE)
    part = visit.choice("part", [*CLOSE_UPS, ALL])
    left = box("stack inside-side", *fading_panel(visit), players(visit), data_anchor="board")
    right = box("stack", _map(visit, seen, part), _close_ups(visit, seen, part))
    scene("inside", box("split narrow", left, right))
    st.download_button(
        "Download every tensor and weight (NPZ)",
        seen.to_npz,
        f"{file_stem(visit.model_name)}-tensors.npz",
        on_click="ignore",
    )


def _map(visit: Visit, seen: Trace, part: str) -> Node:
    def open_part(part: str, block: int) -> None:
        visit.setter("part")(part)
        visit.setter("block")(block)

    example = box(
        "toolbar",
        note(EXAMPLE_NOTE),
        button("Put it on the board", Action("example", partial(visit.table.load, EXAMPLE))),
    )
    drawing = picture(
        visit.model_name,
        visit.model,
        seen.game,
        visit.temperature,
        full=True,
        part=part,
        block=visit.index("block", visit.model.config.depth),
        on_open=open_part,
        caption=f"{visit.model.parameter_count:,} learned numbers turn the moves into a "
        "prediction. Point at a lane to follow it, and click a part for its close-up.",
    )
    heading = None if visit.game.moves else example
    return element("section", "card", heading, box("", drawing, key="picture"), key="map")


def _close_ups(visit: Visit, seen: Trace, chosen: str) -> Node:
    def title(part: str) -> str:
        return CLOSE_UPS[part][0] if part in CLOSE_UPS else "All"

    def go(label: str, part: str, css: str = "") -> Node:
        action = Action(f"on to {part}", partial(visit.setter("part"), part))
        return button(f"{label}: {title(part)}", action, css, data_scroll_to="close-up", key=label)

    parts = list(CLOSE_UPS)
    tabs = choices("Close-up", [*parts, ALL], chosen, visit.setter("part"), title)
    cards = [_card(visit, seen, part) for part in parts if chosen in (part, ALL)]
    if chosen != ALL:
        at = parts.index(chosen)
        back = go("Back", parts[at - 1]) if at else None
        onward = go("Next", parts[at + 1], "primary") if at + 1 < len(parts) else None
        cards.append(box("toolbar", back, span("gap"), onward, key="tour"))
    return box("stack inside-close-ups", tabs, *cards, data_anchor="close-up", key="close-ups")


def _card(visit: Visit, seen: Trace, part: str) -> Node:
    name, draw = CLOSE_UPS[part]
    title = f"{list(CLOSE_UPS).index(part) + 1}. {name}"
    try:
        close_up = draw(visit, seen)
    except KeyError as missing:
        problem = f"This close-up needs the tensor {missing}, which the edited model does not name."
        return section(title, notice(problem), key=part)
    beside = box("inside-beside", box("stack", *close_up.words), close_up.source)
    return section(title, beside, *close_up.figures, about=close_up.about, key=part)
