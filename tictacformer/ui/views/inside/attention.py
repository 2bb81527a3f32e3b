"""The attention stage of the Inside page."""

from functools import partial

from tictacformer.interpret.tracing import Trace
from tictacformer.model.config import WINDOW
from tictacformer.ui.components.boards import attention_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    choices,
    figure,
    formula,
    prose,
    row,
)
from tictacformer.ui.visit import Visit


def attention(visit: Visit, seen: Trace) -> list[Child]:
    config, labels = seen.model.config, seen.labels
    block, head = visit.index("block", config.depth), visit.index("head", config.heads)
    ours = {name.removeprefix(f"blocks.{block}."): tensor for name, tensor in seen.tensors.items()}

    last = len(labels) - 1
    looked_at_most = int(seen.attention(head, block).argmax())
    looker, looked_at = (min(i, last) for i in visit.get("picked score", (last, looked_at_most)))
    pick = Action("pick score", lambda *cell: visit.setter("picked score")(cell))
    by_move = partial(heatmap, rows=labels)
    pairs = partial(by_move, columns=labels, height=190, picked=(looker, looked_at), on_pick=pick)

    terms = seen.score_terms(block, head, looker, looked_at)
    score, scaled, weight = (
        ours[name][head, looker, looked_at] for name in ("scores", "masked_scores", "pattern")
    )
    mask = seen["mask"][0, looker, looked_at]
    arithmetic = (
        " + ".join(f"({q:.2f} × {k:.2f})" for q, k, _ in terms.T[:3].tolist())
        + f" + … = {score:.3f}\n({score:.3f} + {mask:g}) / √{config.head_width} = {scaled:.3f}, "
        f"and softmax over the row makes that a weight of {weight:.4f}"
    ).replace("inf", "∞")

    return [
        prose(
            "Each move asks a question (Q), and each offers a key (K) and a value (V). The better "
            "a key matches the question, the more of that value is mixed in. This is the only step "
            "at which moves learn of each other."
        ),
        formula(f"softmax((Q Kᵀ + M) / √d) V,   d = {config.head_width}"),
        choices("Head", range(config.heads), head, visit.setter("head"), "Head {}".format)
        if config.heads > 1
        else None,
        row(
            by_move("LayerNorm", ours["ln1"]),
            *(by_move(name.upper(), ours[name][head]) for name in "qkv"),
            css="four",
        ),
        row(
            pairs("Scores, Q Kᵀ", ours["scores"][head], caption="A row looks at the columns."),
            pairs("Masked and scaled", ours["masked_scores"][head], caption="Strokes are −∞."),
            pairs(
                "Softmax weights",
                ours["pattern"][head],
                signed=False,
                limit=1,
                caption="Each row adds up to 1. Click a cell for its arithmetic.",
            ),
        ),
        heatmap(
            f"Arithmetic of {labels[looker]} looking at {labels[looked_at]}",
            terms,
            ["query", "key", "product"],
        ),
        formula(arithmetic),
        row(
            *_masks(seen),
            figure(
                f"Where {labels[-1]} looks",
                attention_board(seen.game, *seen.by_square(seen.attention(head, block))),
                "The last row of the weights, on the board. Brackets are moves that have faded.",
            ),
        ),
        row(
            by_move("Mixed values", ours["z"][head], caption="The weights times V."),
            by_move(
                "Attention output", ours["attn_out"], caption="All heads, joined and projected."
            ),
        ),
    ]


def _masks(seen: Trace) -> list[Child]:
    masks, spare = seen.masks(), WINDOW - len(seen.tokens)
    padded = [*seen.labels, *["PAD"] * spare]
    causal = (
        "Strokes (−∞) hide the future. In training, the next move is in the window."
        if seen.model.config.causal
        else "This variant has none: in training it can read the very move that it should predict."
    )
    padding = (
        f"Hides filler. In a batch, this game would get {spare} PAD tokens. Every variant has it."
        if spare
        else "Hides filler. This game fills the window, so there is none."
    )
    draw = partial(heatmap, rows=padded, columns=padded, height=190, signed=False)
    return [
        draw("M: the causal mask", masks["causal"], caption=causal),
        draw("M: the padding mask", masks["padding"], caption=padding),
    ]
