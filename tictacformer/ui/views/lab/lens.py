"""The Lab's logit lens and attribution."""

from functools import partial

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.interpret import attribute, logit_lens, trace
from tictacformer.interpret.tracing import in_block
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import Node, choices, figure, note, prose, row, section
from tictacformer.ui.components.scene import scene
from tictacformer.ui.visit import Visit

NEURONS_LISTED = 8


def show(visit: Visit) -> None:
    stages = logit_lens(visit.model, visit.game)
    lens = section(
        "Logit lens",
        prose("What would it say if it stopped early? Each stage is read as if it were the last."),
        row(
            *(prediction_figure(f"After {name}", said) for name, said in stages.items()),
            css="boards",
        ),
        heatmap("Logits by stage", [s.logits for s in stages.values()], list(stages), TOKEN_NAMES),
    )
    scene("lens", lens, _attribution(visit))


def _attribution(visit: Visit) -> Node:
    model, seen = visit.model, trace(visit.model, visit.game)
    prediction = seen.prediction(1)
    options = sorted({*prediction.legal_tokens, prediction.top_token})
    token = visit.get("attributed token", -1)
    token = token if token in options else prediction.top_token
    split, block = attribute(model, visit.game, token), visit.index("block", model.config.depth)

    heads = [in_block(model, b, f"head {h}") for b, h in np.ndindex(split.by_move.shape[:2])]
    present, _ = seen.by_square(split.by_move.sum((0, 1)))
    neurons: list[Node] = [note("This variant has no MLP, so no neuron has a share.")]
    if model.config.mlp:
        shares = split.by_neuron[block]
        strongest = np.argsort(-np.abs(shares))[:NEURONS_LISTED]
        neurons = [
            bars("The neurons that matter most", {f"neuron {n}": shares[n] for n in strongest}),
            heatmap(
                "Every neuron", split.by_neuron, [f"block {b}" for b in range(model.config.depth)]
            ),
        ]
    pick = partial(choices, "Token", options, token, visit.setter("attributed token"))
    return section(
        f"Who wrote the logit of {TOKEN_NAMES[token]}, {split.logit:.2f}?",
        prose(
            "The final stream is a sum, so with the last LayerNorm's scale held still, the logit "
            "is too. These are direct shares: a head that informs the MLP gets no credit for it."
            if model.config.residual
            else "Without residual connections only the last sublayer reaches the end directly, so "
            "every other part's direct share is zero."
        ),
        pick(TOKEN_NAMES.__getitem__),
        row(bars("By part", split.parts), neurons[0], css="wide"),
        row(
            heatmap(
                "By head and earlier move",
                split.by_move.reshape(len(heads), -1),
                heads,
                seen.labels,
            ),
            figure(
                "By mark on the board",
                small_board(visit.game, present, limit=max([1e-6, *map(abs, present.values())])),
            ),
            css="wide",
        ),
        *neurons[1:],
    )
