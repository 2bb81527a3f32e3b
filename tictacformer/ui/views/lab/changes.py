"""The Lab's interventions."""

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import percent
from tictacformer.games import parse_game
from tictacformer.games.notation import MAX_GAME_CHARACTERS
from tictacformer.interpret import (
    EdgeOff,
    HeadOff,
    NeuronOff,
    Patch,
    PositionsOff,
    intervene,
    rates_with,
    trace,
)
from tictacformer.interpret.interventions import Intervention, patchable
from tictacformer.interpret.tracing import in_block
from tictacformer.model.config import WINDOW
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.boards import attention_board, prediction_figure, verdict_board
from tictacformer.ui.components.figures import token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    figure,
    notice,
    prose,
    row,
    section,
    table,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.remembered import remembered
from tictacformer.ui.visit import Visit


def show(visit: Visit) -> None:
    changes, problem = _chosen_changes(visit)
    model, game = visit.model, visit.game
    before = predict(model, game, visit.temperature)
    changed = trace(model, game, intervene(model, *changes))
    after = changed.prediction(visit.temperature)
    scene(
        "changes",
        notice(problem, problem=True),
        section(
            "Before and after",
            None
            if changes
            else prose("Switch something off above, and see whether the move holds."),
            row(
                prediction_figure("Before", before),
                prediction_figure("After", after),
                figure(
                    "Attention after",
                    attention_board(game, *changed.by_square(changed.attention())),
                ),
                figure("Perfect play", verdict_board(game, solve(game))),
                css="boards",
            ),
            token_bars("All 20 tokens, after", after),
        ),
        _everywhere(visit, changes) if changes else None,
    )


def _chosen_changes(visit: Visit) -> tuple[tuple[Intervention, ...], str]:
    model, config = visit.model, visit.model.config
    blocks = range(config.depth)
    heads = {in_block(model, b, f"head {h}"): (h, b) for b in blocks for h in range(config.heads)}
    parts: dict[str, Intervention] = {name: HeadOff(*at) for name, at in heads.items()}
    if config.positions:
        parts["positions"] = PositionsOff()
    neurons = {
        in_block(model, block, f"neuron {neuron}"): NeuronOff(neuron, block)
        for block in blocks
        for neuron in range(config.mlp_width * config.mlp)
    }
    edges = {
        f"{name}, {f'{back} back' if back else 'itself'}": EdgeOff(back, *at)
        for name, at in heads.items()
        for back in range(WINDOW)
    }
    changes: list[Intervention] = []
    with st.container(horizontal=True):
        for label, options in (
            ("Switch off a part", parts),
            ("Switch off neurons", neurons),
            ("Hide a move from the last token", edges),
        ):
            key = f"{label} {config}"  # Another shape of model has other options.
            hint = "Choose" if options else "This model has none"
            picked = st.multiselect(
                label, options, key=key, placeholder=hint, persist_state="session"
            )
            changes += (options[name] for name in picked)
    with st.container(horizontal=True):
        donor = st.text_input(
            "Patch from another game",
            placeholder="X1 O4 X0",
            max_chars=MAX_GAME_CHARACTERS,
            key="patch_game",
            persist_state="session",
        )
        names = patchable(model)
        target = st.selectbox(
            "Its last token's activation at", names, names.index("blocks.0.attn_out")
        )
    try:
        changes += [Patch(target, parse_game(donor))] if donor.strip() else []
    except InputError as error:
        return tuple(changes), f"Nothing was patched. {error}"
    return tuple(changes), ""


def _everywhere(visit: Visit, changes: tuple[Intervention, ...]) -> Node:
    request = (visit.entry, changes)
    if visit.get("measured changes", None) != request:
        ask = Action("measure", lambda: visit.setter("measured changes")(request))
        return box("toolbar", button("Measure this over all positions", ask, "primary"))
    measured = {
        "before": remembered(rates_with, visit.entry),
        "after": remembered(rates_with, visit.entry, *changes),
    }
    rows = ([name, *map(percent, (r.safe, r.best, r.legal))] for name, r in measured.items())
    return section(
        "Over all positions, on short histories", table(["", "safe", "best", "legal"], rows)
    )
