"""The Lab's neurons and heads."""

from functools import partial
from itertools import islice

import streamlit as st

from tictacformer.games import FadingGame
from tictacformer.interpret import attention_profile, survey_neurons, trace
from tictacformer.interpret.sample import SAMPLE_SIZE
from tictacformer.ui.components.boards import attention_board, small_board
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import Action, box, button, figure, note, prose, row, section
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import block_choices, bound
from tictacformer.ui.remembered import remembered
from tictacformer.ui.visit import Visit

FACTS_LISTED = 6
GENERAL_FACTS = ("a win at hand", "a threat to block")


def show_neurons(visit: Visit) -> None:
    block = visit.index("block", visit.model.config.depth)
    neurons = remembered(survey_neurons, visit.entry, block)
    now = trace(visit.model, visit.game)[f"blocks.{block}.mlp_post"][-1]
    index = min(visit.get("neuron", int(now.argmax())), len(neurons) - 1)
    st.selectbox(
        "Neuron, with the fact that it follows most closely",
        range(len(neurons)),
        format_func=lambda i: "{}: {} ({:+.2f})".format(
            i, *next(iter(neurons[i].correlations.items()))
        ),
        **bound("neuron", index, visit.setter("neuron")),
    )
    neuron, limit = neurons[index], float(abs(neurons[index].promotes[:18]).max()) or 1
    facts = dict(islice(neuron.correlations.items(), FACTS_LISTED))
    facts |= {fact: neuron.correlations[fact] for fact in GENERAL_FACTS}
    promoted = (
        figure(
            f"Promotes, for {side}",
            small_board(
                FadingGame(), dict(enumerate(neuron.promotes[at : at + 9].tolist())), limit=limit
            ),
        )
        for side, at in (("X", 0), ("O", 9))
    )
    examples = (
        box(
            "stack",
            figure(f"{activation:.1f}, {game.to_move} to move", small_board(game)),
            button("Load", Action(f"load {game.moves}", partial(visit.table.load, game))),
        )
        for game, activation in neuron.top_games
    )
    pick = Action("pick neuron", lambda _, column: visit.setter("neuron")(column))
    scene(
        "neurons",
        section(
            f"Neuron {index}",
            block_choices(visit),
            heatmap(
                "Firing on this board",
                now[None],
                ["now"],
                height=26,
                picked=(0, index),
                on_pick=pick,
                caption=f"Click a neuron. This one is at {now[index]:.2f}, and fires in "
                f"{neuron.fires:.0%} of {SAMPLE_SIZE:,} sampled positions.",
            ),
            row(
                bars("Correlation with what the solver knows", facts),
                row(*promoted, css="pair"),
                css="wide",
            ),
        ),
        section(
            "The positions that excite it most",
            row(*examples, css="small") if neuron.top_games else note("It never fires."),
        ),
    )


def show_heads(visit: Visit) -> None:
    block, seen = visit.index("block", visit.model.config.depth), trace(visit.model, visit.game)
    cards = []
    for head, profile in enumerate(remembered(attention_profile, visit.entry, block)):
        by_age = {
            f"{age} back, {'mine' if age % 2 else 'theirs'}": share
            for age, share in enumerate(profile.by_age.tolist())
        }
        faded = list(by_age)[FadingGame.MARKS_KEPT :]
        here = attention_board(visit.game, *seen.by_square(seen.attention(head, block)))
        cards.append(
            section(
                f"Head {head}",
                prose(
                    f"It gives {profile.theirs:.1%} to the opponent's marks, {profile.mine:.1%} to "
                    f"its own, and {profile.faded:.1%} to the ten moves that have faded (grey)."
                ),
                bars("Attention by age", by_age, kind="shares", dimmed=faded),
                figure("On this board", here),
            )
        )
    scope = note("The last token's attention, averaged over sampled games that fill the window.")
    scene("heads", block_choices(visit), row(*cards, css="wide"), scope)
