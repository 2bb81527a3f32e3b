"""Ablations and activation patching."""

from typing import Any

import streamlit as st

from tictacformer.data.histories import HistoryKind
from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predict
from tictacformer.evaluation.rates import Rates
from tictacformer.formatting import percent
from tictacformer.games import FadingGame, parse_game
from tictacformer.interpret import (
    EdgeOff,
    HeadOff,
    NeuronOff,
    Patch,
    PositionsOff,
    intervene,
    patching_sweep,
    rates_with,
    trace,
)
from tictacformer.interpret.interventions import Intervention, patchable
from tictacformer.interpret.tracing import in_block, neuron_counts
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.figures import (
    attention_maps,
    figures,
    heatmap,
    prediction_board,
    small_board,
)
from tictacformer.ui.controls import Position
from tictacformer.ui.measurements import measured
from tictacformer.ui.views.lab.shared import choose_history
from tictacformer.ui.views.parts import choose_block
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import linked, linked_text, show_problem, synced

ABLATIONS = {"zero": "Zero", "mean": "Its mean"}
SWEEPS = {"place": "By token position", "head": "By head"}


def show(visit: Visit, position: Position) -> None:
    model, game = visit.model, position.game
    st.write("Switch a part off, or give it another game's activation. Does the move hold?")
    ablations = _choose_ablations(visit)
    patch = _choose_patch(model)
    changes = [*ablations, *([patch] if patch else [])]

    before = predict(model, game, visit.temperature)
    changed = trace(model, game, intervene(model, *changes))
    after = changed.prediction(visit.temperature)
    outcomes = {square: str(end).replace(" ", "\n", 1) for square, end in solve(game).moves.items()}
    figures(
        "before and after",
        prediction_board("Before", before),
        prediction_board("After", after),
        small_board("Perfect play", game, texts=outcomes),
        about=f"{visit.model_name}, temperature {visit.temperature:g}",
    )
    logits = heatmap("Logits", [before.logits, after.logits], ["before", "after"], TOKEN_NAMES)
    figures("changed logits", logits, about=visit.model_name)

    st.subheader("Over all positions", anchor=False)
    _measure_everywhere(visit, changes)
    if patch:
        st.subheader("Which activations carry the difference?", anchor=False)
        _sweep(visit, game, patch)
    st.subheader("Attention, after", anchor=False)
    maps = attention_maps(changed, choose_block(changed), 240)
    figures("changed attention", *maps, about=f"{visit.model_name}, changed")
    st.caption("A head that is switched off still attends, but it writes nothing to the stream.")


def _choose_ablations(visit: Visit) -> list[Intervention]:
    def keep(names: list[str]) -> None:
        visit.choices["off"] = ";".join(names)
        if not names:
            del visit.choices["off"]

    parts, values = st.columns([3, 1])
    to = values.segmented_control(
        "A part that is off becomes",
        ABLATIONS,
        format_func=ABLATIONS.__getitem__,
        required=True,
        **linked("to", list(ABLATIONS)),
    )
    offered = _ablations(visit.model, to)
    off = [
        name for name in dict.fromkeys(visit.choices.get("off", "").split(";")) if name in offered
    ]
    parts.multiselect(
        "Switch off",
        offered,
        placeholder="A head, the positions, a neuron, or a head's view of one move",
        help="`head 0 on age 2` keeps the last token from attending to the move two before it.",
        select_all=False,
        **synced("off", off, keep),
    )
    return [offered[name] for name in off]


def _ablations(model: Transformer, to: Any) -> dict[str, Intervention]:
    config, blocks = model.config, range(model.config.depth)
    heads = {in_block(model, b, f"head {h}"): (h, b) for b in blocks for h in range(config.heads)}
    offered: dict[str, Intervention] = {name: HeadOff(*at, to=to) for name, at in heads.items()}
    if model.pos_embed is not None:
        offered["positions"] = PositionsOff(to=to)
    for name, at in heads.items():
        offered |= {f"{name} on age {age}": EdgeOff(age, *at) for age in range(CONTEXT_LENGTH)}
    for block, count in enumerate(neuron_counts(model)):
        for neuron in range(count):
            offered[in_block(model, block, f"neuron {neuron}")] = NeuronOff(neuron, block, to=to)
    return offered


def _choose_patch(model: Transformer) -> Patch | None:
    names = patchable(model)
    usual = "blocks.0.attn_out" if "blocks.0.attn_out" in names else None
    games, tensors = st.columns(2)
    donor = games.text_input(
        "Patch from another game", placeholder="X1 O4 X0", **linked_text("donor")
    )
    name = tensors.selectbox(
        "Its last token's activation at", names, **linked("patch", names, usual)
    )
    try:
        return Patch(name, parse_game(donor)) if donor.strip() else None
    except InputError as error:
        show_problem("Nothing was patched.", error)
        return None


def _measure_everywhere(visit: Visit, changes: list[Intervention]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        history = choose_history()
        is_asked = st.button("Measure these changes", disabled=not changes)
    if is_asked:
        before = measured(_rates, visit.entry, history)
        after = measured(_rates, visit.entry, history, *changes)
        rows = [
            {"rate": name}
            | {"before": percent(getattr(before, name)), "after": percent(getattr(after, name))}
            for name in ("safe", "best", "legal")
        ]
        st.table(rows, border="horizontal")
    st.caption(
        "A large drop shows that a part is needed, and not what it does. Only long games have old "
        "moves to hide."
    )


def _rates(model: Transformer, history: HistoryKind, *changes: Intervention) -> Rates:
    return rates_with(model, *changes, history=history)


def _sweep(visit: Visit, game: FadingGame, patch: Patch) -> None:
    by = st.segmented_control(
        "Sweep",
        SWEEPS,
        format_func=SWEEPS.__getitem__,
        required=True,
        **linked("sweep", list(SWEEPS)),
    )
    try:
        found = patching_sweep(visit.model, game, patch.source, by=by or "place")
    except InputError as reason:
        st.text(str(reason))
        return
    caption = f"{found.caption} What is switched off above is left on here."
    effects = heatmap(
        "Patching sweep", found.effects, found.rows, found.columns, caption=caption, limit=1
    )
    figures("sweep", effects, about=visit.model_name)
