"""The Lab's neurons."""

from functools import partial
from itertools import islice

from tictacformer.data.tokenizer import token_of
from tictacformer.formatting import small_percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SIDES, SQUARES
from tictacformer.interpret import survey_neurons, trace
from tictacformer.interpret.neurons import Neuron
from tictacformer.model.by_hand import labels_of
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.fields import select
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    element,
    figure,
    note,
    row,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import block_choices
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.lab.shared import about_block, turn_choices, turns
from tictacformer.ui.visit import Visit

FACTS_LISTED = 6
GENERAL_FACTS = ("a win at hand", "a threat to block")


def show(visit: Visit, game: FadingGame) -> None:
    block = visit.index("block", visit.model.config.depth)
    neurons = remembered(survey_neurons, visit.entry, block)
    clearest = max(neurons, key=lambda neuron: neuron.clarity).index
    index = visit.number("neuron", clearest, 0, len(neurons) - 1, scope=(visit.model_name, block))
    neuron, choose = neurons[index], visit.setter("neuron")
    now = trace(visit.model, game)[f"blocks.{block}.mlp_post"][-1]
    described = {
        "Each with the fact that it follows most closely": {n.index: str(n) for n in neurons}
    }
    views, labels = turns(visit, neuron), labels_of(visit.model)
    scene(
        "neurons",
        section(
            f"Neuron {index}" + (f": {labels.neurons[index]}" if labels else ""),
            box(
                "toolbar lab-switches",
                select("Neuron", described, index, choose),
                turn_choices(visit),
                block_choices(visit),
            ),
            heatmap(
                "Firing on this board",
                now[None],
                ["now"],
                height=26,
                picked=(0, index),
                on_pick=Action("pick neuron", lambda _, column: choose(column)),
                caption=f"Click a neuron. This one is at {now[index]:.2f}.",
            ),
            row(*(_correlations(turn, one) for turn, one in views.items()), css="wide"),
            row(*_promoted(neuron), css="boards"),
            about=about_block(visit),
        ),
        section(
            f"The positions that excite neuron {index} most",
            *(part for turn, one in views.items() for part in _examples(visit, turn, one)),
            about=about_block(visit),
        ),
    )


def _correlations(turn: str, neuron: Neuron) -> Node:
    facts = dict(islice(neuron.correlations.items(), FACTS_LISTED))
    return bars(
        f"Correlations, {turn}",
        facts | {fact: neuron.correlations[fact] for fact in GENERAL_FACTS},
        f"It is above zero in {small_percent(neuron.fires, 0)} of these sampled positions.",
    )


def _promoted(neuron: Neuron) -> list[Node]:
    boards = {
        side: {square: float(neuron.promotes[token_of(side, square)]) for square in SQUARES}
        for side in SIDES
    }
    limit = max(abs(amount) for board in boards.values() for amount in board.values()) or 1
    return [
        figure(
            f"Adds to {side}'s logits",
            small_board(FadingGame(), board, limit=limit),
            "Per unit of firing, before any LayerNorm's scale.",
        )
        for side, board in boards.items()
    ]


def _examples(visit: Visit, turn: str, neuron: Neuron) -> list[Node]:
    examples = [
        box(
            "stack",
            figure(f"{activation:.1f}, {game.to_move} to move", small_board(game)),
            button(
                "Load",
                Action(f"load {game.moves}", partial(visit.table.load, game)),
                data_scroll_to="board",
            ),
        )
        for game, activation in neuron.top_games
    ]
    heading = element("h3", "", turn[0].upper() + turn[1:])
    return [heading, row(*examples, css="small") if examples else note("It is never above zero.")]
