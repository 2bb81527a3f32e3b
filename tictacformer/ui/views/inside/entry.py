"""The way into the model: tokens, their embeddings, and their positions."""

from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens
from tictacformer.formatting import count
from tictacformer.interpret.tracing import Trace, projection, similarity, weights
from tictacformer.model.config import CONTEXT_LENGTH, START, VOCAB_SIZE
from tictacformer.ui.components.figures import heatmap, scatter
from tictacformer.ui.components.nodes import Child, box, disclosure, element, note, row, span
from tictacformer.ui.views.inside.close_up import CloseUp, explain, source
from tictacformer.ui.visit import Visit

SLID_OUT_SHOWN = 8
SIMILARITY = "1 where two rows point the same way, 0 where they are unrelated (their cosine)."


def tokens(visit: Visit, seen: Trace) -> CloseUp:
    def chip(token: int, css: str = "") -> Child:
        return span(f"chip {css}", TOKEN_NAMES[token], element("small", "", str(token)))

    slid_out = all_tokens(seen.game)[:-CONTEXT_LENGTH]
    words: list[Child] = [
        explain(
            f"A transformer reads numbers, so each move becomes a *token*: one of {VOCAB_SIZE} "
            "ids. X5 is X on square 5. START opens a game, and PAD is filler for short ones."
        ),
        explain(
            f"The model sees only the last {CONTEXT_LENGTH} tokens, its *context*, and never the "
            "board. It has to work out which marks are still there. Each token gets a row in the "
            "picture, and everything on a lane is a *tensor*: a table of numbers."
        ),
    ]
    figures = [
        box(
            "chips",
            *(chip(token, "outside") for token in slid_out[-SLID_OUT_SHOWN:]),
            *map(chip, seen.tokens[:-1]),
            chip(seen.tokens[-1], "latest"),
            role="group",
            aria_label="Tokens",
        ),
        note(
            f"The window is full, and has left {count(len(slid_out), 'token')} behind (dashed), "
            "START first."
            if slid_out
            else f"{len(seen.tokens)} of {CONTEXT_LENGTH} token positions are in use. After move "
            f"{CONTEXT_LENGTH - 1} it starts to slide."
        ),
        disclosure("Every token", box("chips", *map(chip, range(VOCAB_SIZE)))),
    ]
    return CloseUp(words, source(seen.model.forward), [*figures], visit.model_name)


def embedding(visit: Visit, seen: Trace) -> CloseUp:
    table, in_use = weights(seen.model.embed), sorted(set(seen.tokens))
    points, kept = projection(table[:START])
    words: list[Child] = [
        explain(
            "Each token picks one row of a table. That row is its *embedding*: a *vector*, or "
            f"list, of {table.shape[1]} numbers that stands for the move from here on."
        ),
        explain(
            "The table is made of *weights*, or parameters: numbers that start out random, and "
            "that training adjusts. Nobody tells the model what a square is, so it has to find "
            "any likeness between moves by itself."
        ),
    ]
    figures = row(
        heatmap(
            "Embedding table",
            table,
            TOKEN_NAMES,
            marked=in_use,
            caption="Rows in use are outlined.",
        ),
        heatmap(
            "Similarity of tokens",
            similarity(table),
            TOKEN_NAMES,
            TOKEN_NAMES,
            limit=1,
            height=236,
            caption=SIMILARITY,
        ),
        scatter(
            "Moves in two dimensions",
            points,
            TOKEN_NAMES[:START],
            in_use,
            f"The flat view that keeps the most of their spread: {kept:.0%} of the variance.",
        ),
    )
    return CloseUp(words, source(seen.model.forward, ["embed"]), [figures], visit.model_name)


def position(visit: Visit, seen: Trace) -> CloseUp:
    model, kind = seen.model, seen.model.config.position_kind
    remedy = {
        "learned": "So each place in the window has a learned row too, its *position embedding*, "
        "which is added to the token's.",
        "sinusoidal": "So each place in the window has a row too, which is added to the token's. "
        "These are *sinusoidal*: fixed waves, from fast to slow, that are never trained.",
        "rotary": "This model adds nothing here. Its positions are *rotary*: inside attention, "
        "each query and key is turned by an angle that grows with its place, like the hand of a "
        "clock. How well two of them match then depends on how far apart they stand.",
        "none": "This model has no positions, so the embeddings go on as they are. "
        + (
            "Whatever it knows of order, it must infer from what the causal mask hides."
            if model.config.causal and model.config.depth > 1
            else "To its last lane, the earlier moves look the same in any order."
        ),
    }[kind]
    words: list[Child] = [
        explain(
            "Attention has no sense of order, and in this game the order decides which mark fades. "
            + remedy
        ),
        explain("The result starts each lane's *residual stream*, the band in the picture."),
    ]
    figures = [
        heatmap("Into the stream", seen["blocks.0.resid_pre"], seen.labels, slots=CONTEXT_LENGTH)
    ]
    if model.pos_embed is not None:
        table = model.pos_embed.weight.detach().numpy()
        places = [str(place) for place in range(CONTEXT_LENGTH)]
        alike = similarity(table)
        figures[:0] = [
            heatmap("Position table", table, places, marked=range(len(seen.tokens))),
            heatmap(
                "Similarity of places",
                alike,
                places,
                places,
                limit=1,
                height=202,
                caption=SIMILARITY,
            ),
        ]
    lines = (
        source(model.block(0).attention.forward, ["q", "k"])
        if kind == "rotary"
        else source(model.forward, ["pos_embed"])
    )
    return CloseUp(words, lines, [row(*figures)], visit.model_name)
