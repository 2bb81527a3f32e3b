"""What single neurons and heads do, over a sample of positions."""

from itertools import islice

import plotly.graph_objects as go
import streamlit as st

from tictacformer.data.tokenizer import token_of
from tictacformer.formatting import signed, small_percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SIDES, SQUARES
from tictacformer.interpret import attention_profile, survey_neurons, trace
from tictacformer.model.by_hand import labels_of
from tictacformer.ui.charts import BLUE, ORANGE, bar_chart, show_chart
from tictacformer.ui.components.figures import attention_maps, figures, heatmap, small_board
from tictacformer.ui.controls import Position
from tictacformer.ui.measurements import measured
from tictacformer.ui.views.lab.shared import examples
from tictacformer.ui.views.parts import choose_block
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import linked

FACTS_LISTED = 6
GENERAL_FACTS = ("a win at hand", "a threat to block")
EXAMPLES_SHOWN = 5


def show_neurons(visit: Visit, position: Position) -> None:
    seen = trace(visit.model, position.game)
    block = choose_block(seen)
    neurons = measured(survey_neurons, visit.entry, block)
    indices, clearest = range(len(neurons)), max(neurons, key=lambda neuron: neuron.clarity).index
    index = st.selectbox(
        "Neuron, with the fact that it follows most closely",
        indices,
        format_func=lambda index: f"{index}: {neurons[index]}",
        **linked("neuron", indices, clearest),
    )
    neuron, about = neurons[index], f"{visit.model_name}, block {block}, neuron {index}"
    if labels := labels_of(visit.model):
        st.write(f"It was set by hand to mean: {labels.neurons[index]}.")
    now = seen[f"blocks.{block}.mlp_post"][-1]
    caption = f"Neuron {index} is at {now[index]:.2f}."
    firing = heatmap(
        "Every neuron, in this position", now[None], ["now"], caption=caption, height=26
    )
    figures("firing", firing, about=about)

    for column, (side, view) in zip(st.columns(2), neuron.by_side.items(), strict=True):
        facts = [*islice(view.correlations, FACTS_LISTED), *GENERAL_FACTS]
        correlations = {fact: view.correlations[fact] for fact in facts}
        with column:
            bar_chart(f"Correlations, {side} to move", correlations, signed)
            st.caption(f"It is above zero in {small_percent(view.fires, 0)} of these positions.")

    effects = {side: {s: neuron.promotes[token_of(side, s)] for s in SQUARES} for side in SIDES}
    limit = float(abs(neuron.promotes).max()) or 1
    boards = (
        small_board(f"Adds to {side}'s logits", FadingGame(), amounts, limit=limit)
        for side, amounts in effects.items()
    )
    figures("promoted", *boards, about=about)
    st.caption("For each unit of firing, before any LayerNorm's scale.")

    for side, view in neuron.by_side.items():
        st.markdown(f"**The positions that excite it most, with {side} to move**")
        top = view.top_games[:EXAMPLES_SHOWN]
        examples(side, visit, [(small_board(f"At {level:.1f}", g), g) for g, level in top])
        if not top:
            st.caption("It is never above zero.")


def show_heads(visit: Visit, position: Position) -> None:
    st.write(
        "Where does each head look? A move's age is the number of moves since it was played. Ages "
        "0 to 5 are on the board: the even ones are the opponent's, and the odd ones the mover's."
    )
    seen = trace(visit.model, position.game)
    block = choose_block(seen)
    profiles = measured(attention_profile, visit.entry, block)
    grid = st.grid(2, min_column_width=300)
    for head, profile in enumerate(profiles):
        figure = go.Figure(layout={"title": f"Head {head}: mean attention", "xaxis_title": "age"})
        for (side, view), colour in zip(profile.by_side.items(), (BLUE, ORANGE), strict=True):
            figure.add_bar(y=view.by_age, name=f"{side} to move", marker_color=colour)
        with grid.cell():
            show_chart(figure.update_yaxes(tickformat=".0%"), f"Head {head} by age", 260)
    rows = [
        {
            "head": f"{head}, {side} to move",
            "on its own marks": small_percent(view.mine, 0),
            "on the opponent's": small_percent(view.theirs, 0),
            "on faded moves": small_percent(view.faded, 0),
        }
        for head, profile in enumerate(profiles)
        for side, view in profile.by_side.items()
    ]
    st.table(rows, border="horizontal")
    st.caption("The last token's attention, averaged over sampled games that fill the context.")
    st.subheader("In this position", anchor=False)
    figures("heads", *attention_maps(seen, block, 240), about=visit.model_name)
