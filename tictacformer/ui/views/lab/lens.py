"""The logit lens, and direct logit attribution."""

import numpy as np
import streamlit as st

from tictacformer.data.tokenizer import TOKEN_NAMES, token_of
from tictacformer.formatting import signed
from tictacformer.interpret import attribute, logit_lens, trace
from tictacformer.interpret.tracing import in_block
from tictacformer.ui.charts import bar_chart
from tictacformer.ui.components.figures import figures, heatmap, prediction_board, small_board
from tictacformer.ui.controls import Position
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import linked

NEURONS_LISTED = 8


def show(visit: Visit, position: Position) -> None:
    st.subheader("Logit lens", anchor=False)
    st.write("What would it play if it stopped early? Each stage is read as if it were the last.")
    stages = logit_lens(visit.model, position.game, visit.temperature)
    boards = (prediction_board(f"After {name}", said) for name, said in stages.items())
    figures("lens", *boards, about=f"{visit.model_name}, temperature {visit.temperature:g}")
    logits = [stage.logits for stage in stages.values()]
    by_stage = heatmap("Logits by stage", logits, list(stages), TOKEN_NAMES)
    figures("lens logits", by_stage, about=visit.model_name)
    if not visit.model.config.residual:
        st.caption(
            "This model has no residual connections, so only the last stage reaches the logits. "
            "Nothing trained the earlier ones to make sense when they are read like this."
        )
    _attribution(visit, position)


def _attribution(visit: Visit, position: Position) -> None:
    st.subheader("Direct logit attribution", anchor=False)
    st.write(
        "The final stream is a sum, so with any LayerNorm's scale held still, a logit is too. Only "
        "direct effects count: a head that informs an MLP gets no credit for it."
    )
    model, game = visit.model, position.game
    seen = trace(model, game)
    prediction = seen.prediction(1)
    usual = (
        prediction.top_token if position.played is None else token_of(game.to_move, position.played)
    )
    names = [TOKEN_NAMES[token] for token in sorted({*prediction.legal_tokens, usual})]
    chosen = linked("token", names, TOKEN_NAMES[usual])
    name = st.segmented_control("Token", names, required=True, **chosen) or TOKEN_NAMES[usual]
    split = attribute(model, game, TOKEN_NAMES.index(name))

    neurons = {
        in_block(model, block, f"neuron {neuron}"): float(amount)
        for (block, neuron), amount in np.ndenumerate(split.by_neuron)
    }
    largest = sorted(neurons, key=lambda neuron: -abs(neurons[neuron]))[:NEURONS_LISTED]
    by_part, by_neuron = st.columns(2)
    with by_part:
        bar_chart(f"The logit of {name}, {split.logit:.2f}, by part", split.parts, signed)
    if model.config.mlp:
        with by_neuron:
            bar_chart("The neurons that add or take most", {n: neurons[n] for n in largest}, signed)

    heads = [in_block(model, b, f"head {h}") for b, h in np.ndindex(split.by_move.shape[:2])]
    by_move = split.by_move.reshape(len(heads), -1)
    by_mark, _ = seen.by_square(by_move.sum(0))
    board = small_board(
        f"{name} by mark",
        game,
        by_mark,
        limit=max([1e-6, *map(abs, by_mark.values())]),
        caption="All heads together, without START and faded moves.",
    )
    by_head = heatmap(f"{name} by head and token", by_move, heads, seen.labels)
    figures("attribution", by_head, board, about=visit.model_name)
    if model.config.mlp:
        blocks = [f"block {block}" for block in range(model.config.depth)]
        every_neuron = heatmap(f"{name} by neuron", split.by_neuron, blocks)
        figures("attribution by neuron", every_neuron, about=visit.model_name)
