"""Inside: the current game on its way through the current model."""

from functools import partial

import streamlit as st

from tictacformer.games import format_game, parse_game
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    element,
    note,
    notice,
    section,
    span,
)
from tictacformer.ui.controls import block_choices, fading_panel, game_page
from tictacformer.ui.views.inside.stages import STAGES
from tictacformer.ui.visit import Visit, current_visit

EXAMPLE = parse_game("X5 O6 X4 O3 X0 O8 X2 O1")
EXAMPLE_NOTE = f"The board is empty, so the tensors show an example: {format_game(EXAMPLE)}."


def show() -> None:
    visit = current_visit()
    game_page(visit, "inside", _page)
    st.download_button(
        "Download every tensor and weight (NPZ)",
        lambda: _trace(visit).to_npz(),
        "tensors.npz",
        on_click="ignore",
    )


def _trace(visit: Visit) -> Trace:
    return trace(visit.model, visit.game if visit.game.moves else EXAMPLE)


def _page(visit: Visit) -> Node:
    seen, stop = _trace(visit), visit.get("tour stop", -1)  # -1 shows every stage
    stages = [
        section(f"{index + 1}. {name}", *draw(visit, seen), key=name, data_anchor=index)
        for index, (name, draw) in enumerate(STAGES.items())
        if stop in (-1, index)
    ]
    example = notice("" if visit.game.moves else EXAMPLE_NOTE)
    return box(
        "split narrow",
        box("stack", *fading_panel(visit)),
        box("stack", _map(visit, seen, stop), example, *stages),
    )


def _map(visit: Visit, seen: Trace, stop: int) -> Node:
    config, length, go_to = visit.model.config, len(seen.tokens), visit.setter("tour stop")
    heads = f"{config.heads} head{'s' * (config.heads > 1)}"
    # What each stage has, and what it says instead if this variant lacks a part there.
    details = [
        (f"{length} tokens", None),
        (f"{length}×{config.width}", None),
        (f"+ {length}×{config.width}", None if config.positions else "removed"),
        (f"{heads}, causal", None if config.causal else "no causal mask"),
        (f"{config.mlp_width} neurons", None if config.mlp else "removed"),
        ("adds it all up", None if config.residual else "overwritten"),
        ("20 logits", None),
    ]
    parts = []
    for index, (name, (detail, lack)) in enumerate(zip(STAGES, details, strict=True)):
        parts += [
            element(
                "button",
                f"button {'lacks' * bool(lack)}",
                name.split()[0],
                element("small", "", lack or detail),
                data_scroll_to=index if stop < 0 else None,
                data_action=Action(f"stop {index}", partial(go_to, index)) if stop >= 0 else None,
                aria_pressed=str(index == stop).lower(),
            ),
            span("arrow", "→", aria_hidden="true"),
        ]
    return section(
        f"{visit.model_name}: {visit.model.parameter_count:,} parameters",
        box("map", *parts[:-1], role="group", aria_label="Architecture"),
        _tour(visit, stop),
        block_choices(visit),
        key="map",
    )


def _tour(visit: Visit, stop: int) -> Node:
    def go(label: str, target: int, css: str = "") -> Node:
        action = Action(f"{label} to {target}", partial(visit.setter("tour stop"), target))
        return button(label, action, css, key=css or label)

    if stop < 0:
        hint = note("Or scroll. Hover over any cell for its value; ↓ exports a figure.")
        return box("toolbar", go("Take the tour", 0, "primary"), hint)
    last = stop == len(STAGES) - 1
    return box(
        "toolbar",
        go("Back", stop - 1),
        go("Finish", -1, "primary") if last else go("Next", stop + 1, "primary"),
        note(f"Stop {stop + 1} of {len(STAGES)}. Play a move, and watch this stage change."),
        span("gap"),
        go("Show all stages", -1),
    )
