"""The close-up of attention, in four steps."""

from functools import partial

from tictacformer.formatting import count, small_percent
from tictacformer.interpret.arithmetic import score_terms, softmax_steps
from tictacformer.interpret.tracing import Trace
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.ui.components.boards import attention_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    about,
    box,
    choices,
    disclosure,
    figure,
    formula,
    note,
    row,
    table,
)
from tictacformer.ui.controls import block_choices
from tictacformer.ui.views.inside.close_up import NO_SUM, CloseUp, explain, products, source, step
from tictacformer.ui.visit import Visit


def attention(visit: Visit, seen: Trace) -> CloseUp:
    config, labels = seen.model.config, seen.labels
    block, head = visit.index("block", config.depth), visit.index("head", config.heads)
    ours = {name.removeprefix(f"blocks.{block}."): tensor for name, tensor in seen.tensors.items()}

    last, view = len(labels) - 1, (seen.game, visit.model_name)
    query = visit.number("query", last, 0, last, scope=view)
    key = visit.number("key", int(ours["pattern"][head, query].argmax()), 0, last, scope=view)

    def pick(query: int, key: int) -> None:
        visit.setter("query")(query)
        visit.setter("key")(key)

    by_move = partial(heatmap, rows=labels)
    picking = Action("pick score", pick)
    pairs = partial(by_move, columns=labels, height=190, picked=(query, key), on_pick=picking)
    terms = score_terms(seen, block, head, query, key)
    heads = choices("Head", range(config.heads), head, visit.setter("head"), "Head {}".format)
    words: list[Child] = [
        explain(
            "*Attention* is the only step at which lanes learn of each other. Each lane decides "
            "how much to read from every other, and a ribbon in the picture is that share."
        ),
        explain(
            "A *head* is one such reader, with weights of its own. This model has "
            + (f"{config.heads}, side by side" if config.heads > 1 else "one")
            + (" in each *block*, or round of attention and MLP." if config.depth > 1 else ".")
        ),
        formula(f"softmax((Q Kᵀ + M) / √d) V,   d = {config.head_width}"),
        block_choices(visit),
        heads if config.heads > 1 else None,
    ]
    figures = [
        step(
            "Ask and offer",
            f"From its stream, each lane makes three vectors of {config.head_width} numbers: a "
            "*query* (Q) for what it looks for, a *key* (K) to be found by, and a *value* (V) to "
            "hand over when found."
            + " Q and K are shown after their rotary turn."
            * (config.position_kind == "rotary"),
        ),
        row(
            by_move("What it reads", ours["ln1"]),
            *(by_move(name.upper(), ours[name][head]) for name in "qkv"),
            css="four",
        ),
        step(
            "Compare",
            "A query meets each key in a *dot product*: multiply them number by number, and add "
            "up. A high score is a good match. The *mask* (M) adds −∞ where a lane may not look, "
            "and dividing by √d keeps long vectors from giving huge scores.",
        ),
        row(
            pairs("Scores, Q Kᵀ", ours["scores"][head], caption="A row looks at the columns."),
            pairs("Masked and scaled", ours["masked_scores"][head], caption="Strokes are −∞."),
            pairs(
                "Softmax weights",
                ours["pattern"][head],
                signed=False,
                limit=1,
                caption="Click any cell of these three for its arithmetic.",
            ),
        ),
        note(NO_SUM)
        if terms is None
        else box(
            "stack",
            heatmap(
                f"Arithmetic of {labels[query]} looking at {labels[key]}",
                terms,
                ["query", "key", "product"],
            ),
            formula(products(terms, ours["scores"][head, query, key])),
        ),
        disclosure("The two masks", row(*_masks(seen))),
        step(
            "Share out",
            "A *softmax* turns scores into shares that add up to 100%. It raises e (2.718…) to "
            "the power of each score, and divides by the total, so a small lead becomes a large "
            "share. Taking the top score off them all first changes nothing but their size.",
        ),
        box("inside-shares", _softmax(seen, block, head, query), _looks(seen, block, head)),
        step(
            "Mix",
            "Each lane takes those shares of the values. The heads' mixes are laid end to end, "
            "multiplied by one more table of weights, and "
            + ("added to the stream." if config.residual else "put in the stream's place."),
        ),
        row(
            by_move("Mixed values", ours["z"][head], caption="The shares times V."),
            by_move("Attention output", ours["attn_out"], caption="Of all heads together."),
        ),
    ]
    lines = source(seen.model.block(block).attention.forward)
    return CloseUp(words, lines, [*figures], about(visit.model_name, block=block, head=head))


def _softmax(seen: Trace, block: int, head: int, query: int) -> Node:
    steps = softmax_steps(seen, block, head, query)
    if steps is None:
        return note(NO_SUM)

    def number(value: float) -> str:
        return f"{value:z.2f}".replace("-", "−").replace("inf", "∞")

    columns = steps.scores, steps.scaled, steps.powers, steps.weights
    rows = [
        [label, number(score), number(scaled), f"{power:.3f}", small_percent(float(weight), 1)]
        for label, score, scaled, power, weight in zip(seen.labels, *columns, strict=True)
    ]
    header = [f"{seen.labels[query]} looks at", "score", "+ M, ÷ √d", "e^(that − top)", "share"]
    return table(header, [*rows, ["total", "", "", f"{steps.powers.sum():.3f}", "100%"]])


def _looks(seen: Trace, block: int, head: int) -> Node:
    present, faded = seen.by_square(seen.attention(head, block))
    caption = "The last lane's shares." + " Brackets are moves that have faded." * bool(faded)
    board = attention_board(seen.game, present, faded)
    return figure(f"Where {seen.labels[-1]} looks", board, caption)


def _masks(seen: Trace) -> list[Child]:
    masks, spare = seen.masks(), CONTEXT_LENGTH - len(seen.tokens)
    padded = [*seen.labels, *["PAD"] * spare]
    causal = (
        "Strokes (−∞) hide the future. In training, the next move is in the window."
        if seen.model.config.causal
        else "This model has none: a lane can read the very move that it should predict."
    )
    padding = (
        f"Hides filler. Beside longer games in training, this one would get {count(spare, 'PAD')}."
        if spare
        else "Hides filler. This game fills the window, so there is none."
    )
    draw = partial(heatmap, rows=padded, columns=padded, height=190, signed=False)
    return [
        draw("M: the causal mask", masks["causal"], caption=causal),
        draw("M: the padding mask", masks["padding"], caption=padding),
    ]
