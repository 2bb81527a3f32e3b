"""The Lab's logit lens and direct logit attribution."""

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES, token_of
from tictacformer.errors import InputError
from tictacformer.games import FadingGame
from tictacformer.interpret import attribute, logit_lens, trace
from tictacformer.interpret.tracing import in_block
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import (
    Node,
    about,
    choices,
    figure,
    note,
    notice,
    prose,
    row,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.views.lab.shared import about_play
from tictacformer.ui.visit import Visit

NEURONS_LISTED = 8


def show(visit: Visit, game: FadingGame) -> None:
    stages = logit_lens(visit.model, game, visit.temperature)
    boards = (prediction_figure(f"After {name}", said) for name, said in stages.items())
    lens = section(
        "Logit lens",
        prose("What would it say if it stopped early? Each stage is read as if it were the last."),
        notice(
            ""
            if visit.model.config.residual
            else "This model has no residual connections, so only the last stage ever reaches the "
            "logits. Nothing trained the earlier ones to make sense when read like this."
        ),
        row(*boards, css="boards"),
        note("Captions are of the top token. A sampled or typed move may be another."),
        heatmap("Logits by stage", [s.logits for s in stages.values()], list(stages), TOKEN_NAMES),
        about=about_play(visit),
    )
    try:
        scene("lens", lens, _attribution(visit, game))
    except InputError as reason:
        scene("lens", lens, notice(str(reason)))


def _attribution(visit: Visit, game: FadingGame) -> Node:
    model, seen = visit.model, trace(visit.model, game)
    prediction = seen.prediction(1)
    options = {TOKEN_NAMES[t]: t for t in sorted({*prediction.legal_tokens, prediction.top_token})}
    played = visit.game.moves[len(game.moves) :]  # if this is a position before the last move
    usual = token_of(game.to_move, played[0]) if played else prediction.top_token
    name = visit.choice("token", options, TOKEN_NAMES[usual], scope=(game, visit.model_name))
    split = attribute(model, game, options[name])

    heads = [in_block(model, b, f"head {h}") for b, h in np.ndindex(split.by_move.shape[:2])]
    present, _ = seen.by_square(split.by_move.sum((0, 1)))
    neurons: list[Node] = [note("This model has no MLP, so no neuron contributes.")]
    if model.config.mlp:
        amounts = {
            in_block(model, block, f"neuron {neuron}"): float(amount)
            for (block, neuron), amount in np.ndenumerate(split.by_neuron)
        }
        strongest = sorted(amounts, key=lambda neuron: -abs(amounts[neuron]))[:NEURONS_LISTED]
        blocks = [f"block {block}" for block in range(model.config.depth)]
        neurons = [
            bars(f"{name} by neuron: the largest", {n: amounts[n] for n in strongest}),
            heatmap(f"{name} by neuron: all", split.by_neuron, blocks),
        ]
    return section(
        f"What adds up to the logit of {name}, {split.logit:.2f}?",
        prose(
            "This is direct logit attribution. The final stream is a sum, so with any LayerNorm's "
            "scale held still, the logit is too. Only direct effects count: a head that informs an "
            "MLP gets no credit for it."
            if model.config.residual
            else "Without residual connections only the last sublayer reaches the end directly, so "
            "every other part's direct effect is zero."
        ),
        choices("Token", options, name, visit.setter("token")),
        row(bars(f"{name} by part", split.parts), neurons[0], css="wide"),
        row(
            heatmap(
                f"{name} by head and earlier move",
                split.by_move.reshape(len(heads), -1),
                heads,
                seen.labels,
            ),
            figure(
                f"{name} by mark on the board",
                small_board(game, present, limit=max([1e-6, *map(abs, present.values())])),
                "All heads together. START and faded moves are in the heatmap only.",
            ),
            css="wide",
        ),
        *neurons[1:],
        about=about(visit.model_name),
    )
