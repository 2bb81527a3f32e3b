"""Inside: one position on its way through the model, tensor by tensor."""

import inspect
import textwrap
from typing import Any

import streamlit as st
from torch import nn

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.interpret.tracing import Trace, is_query_by_key, trace, weights
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.runs.catalogue import file_stem
from tictacformer.ui import controls
from tictacformer.ui.components.figures import Figure, figures, heatmap, prediction_board
from tictacformer.ui.components.picture import picture
from tictacformer.ui.views import parts
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import linked

PARTS = ("Embeddings", "Positions", "Attention", "MLP", "Stream", "Prediction", "Any tensor")

# For each part, its tensors by their names in the forward pass: a title, and how to read it.
ATTENTION = {
    "q": ("Queries", "What each token looks for."),
    "k": ("Keys", "What each token can be found by."),
    "v": ("Values", "What each token hands over when it is found."),
    "scores": ("Scores", "The dot product of each row's query and each column's key."),
    "masked_scores": (
        "Masked scores",
        "Plus the mask, over √d. Softmax makes weights of each row.",
    ),
    "z": ("The head's output", "For each token, the values added up by its attention weights."),
}
MLP = {
    "ln2": ("Input", "The stream after LayerNorm. Each token passes through the MLP by itself."),
    "mlp_pre": ("Neurons, before the activation", "A column for each neuron."),
    "mlp_post": ("Neurons, after the activation", "A blank cell is a neuron that is off."),
    "mlp_out": ("Output", "The neurons, projected back to the width of the stream."),
}
STREAM = {
    "resid_pre": ("Entering the block", "One vector for each token."),
    "attn_out": ("What attention writes", "All heads' outputs, through one linear layer."),
    "resid_mid": ("After attention", ""),
    "mlp_out": ("What the MLP writes", ""),
    "resid_post": ("Leaving the block", "After the last block, the last row chooses the move."),
}


def show() -> None:
    visit = current_visit()
    wide, position = controls.beside_board(visit)
    with wide:
        name, seen = visit.model_name, trace(visit.model, position.game)
        picture("picture", name, seen, visit.temperature, full=True)
        block = parts.choose_block(seen)
        tabs = st.tabs(PARTS, **linked("part", PARTS, "Attention"))
        embeddings, positions, attention, mlp, stream, prediction, anything = tabs
        if embeddings.open:
            with embeddings:
                parts.embeddings(name, seen)
        if positions.open:
            with positions:
                parts.positions(name, seen)
        if attention.open:
            with attention:
                _attention(name, seen, block)
        if mlp.open:
            with mlp:
                _mlp(name, seen, block)
        if stream.open:
            with stream:
                _stream(name, seen, block)
        if prediction.open:
            with prediction:
                _prediction(name, seen, visit.temperature)
        if anything.open:
            with anything:
                _any_tensor(name, seen)
        st.download_button(
            "Download every tensor and weight (NPZ)",
            seen.to_npz,
            f"{file_stem(name)}.npz",
            on_click="ignore",
        )


def _attention(name: str, seen: Trace, block: int) -> None:
    parts.attention(name, seen, block)
    heads = range(len(seen[f"blocks.{block}.pattern"]))
    head = st.segmented_control("Head", heads, required=True, **linked("head", heads)) or 0
    about = f"{name}, block {block}, head {head}"
    figures("head", *_described(seen, block, ATTENTION, head), about=about, min_width=260)
    if (masks := st.expander("The two masks", key="masks", on_change="rerun")).open:
        padded = seen.labels + ["PAD"] * (CONTEXT_LENGTH - len(seen.labels))
        maps = [heatmap(f"The {n} mask", m, padded, padded) for n, m in seen.masks().items()]
        with masks:
            figures("mask_maps", *maps, about=name)
            st.caption("A struck cell is −∞, so it gets no attention. PAD fills a row of a batch.")
    _source(seen.model.block(block).attention)


def _mlp(name: str, seen: Trace, block: int) -> None:
    if (mlp := seen.model.block(block).mlp) is None:
        st.info("This model has no MLP. Attention's output goes straight on to the prediction.")
        return
    figures("mlp", *_described(seen, block, MLP), about=f"{name}, block {block}", min_width=340)
    _source(mlp)


def _stream(name: str, seen: Trace, block: int) -> None:
    figures("stream", *_described(seen, block, STREAM), about=f"{name}, block {block}")
    st.caption(
        "The residual stream is each token's running sum: a part reads it, and adds to it."
        if seen.model.config.residual
        else "**This model has no residual connections,** so each part replaces the stream."
    )
    _source(seen.model.block(block))


def _prediction(name: str, seen: Trace, temperature: float) -> None:
    prediction = seen.prediction(temperature)
    board, table = st.columns([1, 3])
    with board:
        on_board = prediction_board("Among the legal moves", prediction)
        figures("move", on_board, about=f"{name}, temperature {temperature:g}")
    tokens: dict[str, Any] = {
        "token": TOKEN_NAMES,
        "logit": prediction.logits,
        "probability": prediction.token_probabilities,
        "legal": [token in prediction.legal_tokens for token in range(len(TOKEN_NAMES))],
    }
    order = prediction.logits.argsort()[::-1]
    table.dataframe(
        {column: [values[token] for token in order] for column, values in tokens.items()},
        height=220,
        column_config={
            "logit": st.column_config.NumberColumn(format="%.2f"),
            "probability": st.column_config.ProgressColumn(format="percent", max_value=1.0),
        },
    )
    st.caption(
        "The probabilities are the softmax of the logits over the temperature. Illegal tokens are "
        "left out when a move is sampled."
    )
    final = _map(seen, "ln_final", "The final stream", "Each token's vector, after LayerNorm.")
    unembedding = heatmap(
        "The unembedding",
        weights(seen.model.unembed),
        TOKEN_NAMES,
        caption="A token's logit is the dot product of its row and the final stream.",
    )
    logits = _map(seen, "logits", "Logits", "Each row predicts the token that follows its own.")
    figures("prediction", final, unembedding, logits, about=name, min_width=260)
    _source(seen.model)


def _any_tensor(name: str, seen: Trace) -> None:
    """An edited model's own tensors are here too."""
    names = [
        n for n, t in seen.tensors.items() if t.ndim in (2, 3) and t.shape[-2] == len(seen.labels)
    ]
    tensor = st.selectbox(
        "Tensor, by its name in the forward pass", names, **linked("tensor", names)
    )
    heads = range(len(seen[tensor])) if seen[tensor].ndim == 3 else [0]
    titles = {head: tensor + f", head {head}" * (len(heads) > 1) for head in heads}
    figures("any", *(_map(seen, tensor, titles[head], "", head) for head in heads), about=name)


def _described(
    seen: Trace, block: int, tensors: dict[str, tuple[str, str]], head: int = 0
) -> list[Figure]:
    """A heatmap of each of these that the model's forward pass has."""
    named = {f"blocks.{block}.{name}": words for name, words in tensors.items()}
    return [_map(seen, name, *words, head) for name, words in named.items() if name in seen.tensors]


def _map(seen: Trace, tensor: str, title: str, caption: str, head: int = 0) -> Figure:
    values = seen[tensor][head] if seen[tensor].ndim == 3 else seen[tensor]
    columns = TOKEN_NAMES if tensor == "logits" else None
    if is_query_by_key(tensor) and values.shape[-1] == len(seen.labels):
        columns = tuple(seen.labels)
    slots = 8 if len(seen.labels) <= 8 else CONTEXT_LENGTH
    return heatmap(title, values, seen.labels, columns, caption=caption, slots=slots)


def _source(module: nn.Module) -> None:
    with st.expander(f"The code: {type(module).__name__}.forward"):
        try:
            st.code(textwrap.dedent(inspect.getsource(module.forward)))
        except OSError:  # The file has gone since the app started.
            st.caption("The source cannot be read.")
