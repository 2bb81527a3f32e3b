"""The close-ups that Play and Inside share. A model that lacks a part says so."""

import streamlit as st

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.interpret.tracing import Trace, similarity, weights
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.ui.components.figures import attention_maps, figures, heatmap
from tictacformer.ui.widgets import linked

HEIGHT = 320  # px. With it, each close-up fits under Play's card on a small laptop.
SIMILARITY = "The cosine of two vectors: 1 if they point the same way, −1 if opposite ways."


def choose_block(seen: Trace) -> int:
    blocks = range(seen.model.config.depth)
    if len(blocks) == 1:
        return 0
    return st.segmented_control("Block", blocks, required=True, **linked("block", blocks)) or 0


def attention(name: str, seen: Trace, block: int) -> None:
    figures("attention", *attention_maps(seen, block, HEIGHT), about=name)
    mask = (
        "The causal mask leaves the upper right empty: no token sees a later one."
        if seen.model.config.causal
        else "**This model has no causal mask,** so a token can also attend to later ones."
    )
    st.caption(
        "Each row is a token, and shows how much it attends to each column's token, in percent. "
        f"The last row chooses the move. {mask}"
    )


def embeddings(name: str, seen: Trace) -> None:
    vectors = heatmap(
        "This game's embeddings",
        seen["embed"],
        seen.labels,
        caption="Each token is looked up in a table, which gives it a vector: one row here.",
        height=HEIGHT + 24,
        slots=CONTEXT_LENGTH,
    )
    alike = heatmap(
        f"How alike the {len(TOKEN_NAMES)} tokens are",
        similarity(weights(seen.model.embed)),
        TOKEN_NAMES,
        TOKEN_NAMES,
        caption=SIMILARITY,
        limit=1,
        height=HEIGHT,
    )
    figures("embeddings", vectors, alike, about=name)


def positions(name: str, seen: Trace) -> None:
    if seen.model.pos_embed is None:
        kind = seen.model.config.position_kind
        st.info(
            "This model has no table of positions. It rotates each query and key by an angle that "
            "grows with the token's position."
            if kind == "rotary"
            else "This model has no positional encoding. Nothing in a token's vector says when the "
            "move was made, so it is not told which mark will fade next."
        )
        return
    table = weights(seen.model.pos_embed)
    labels = [str(position) for position in range(len(table))]
    in_use = [f"{token} {at}" for at, token in enumerate(seen.labels)] + labels[len(seen.labels) :]
    rows = heatmap(
        "The table of positions",
        table,
        in_use,
        caption="A position's row is added to the embedding of the token that stands there.",
        height=HEIGHT + 24,
        marked=[len(seen.labels) - 1],
    )
    alike = heatmap(
        "How alike the positions are",
        similarity(table),
        labels,
        labels,
        caption=SIMILARITY,
        limit=1,
        height=HEIGHT,
    )
    figures("positions", rows, alike, about=name)
