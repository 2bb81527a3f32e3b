"""One training step, in the order of train.py: batch, forward, loss, backward, step."""

import inspect

import numpy as np
import streamlit as st

from tictacformer.data.labels import BEST
from tictacformer.data.tokenizer import TOKEN_NAMES, token_of
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Prediction, predict
from tictacformer.formatting import count, whole_percent
from tictacformer.games import parse_game
from tictacformer.interpret import trace
from tictacformer.model.config import DEFAULT_VARIANT, VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.script.train import solver_loss, train
from tictacformer.training.one_step import Step
from tictacformer.ui.components.figures import Figure, figures, heatmap, small_board
from tictacformer.ui.components.picture import picture
from tictacformer.ui.widgets import linked

EXAMPLES = {"win": "X0 O3 X1 O4", "block": "X0 O4 X1", "fade": "X0 O3 X1 O6 X4 O8"}
RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
REPEATS = range(21)
RANKS = ("illegal", "unsafe", "safe", "best")
# The matrices of weights on offer, by their names in the model.
MATRICES = {
    "unembedding": "unembed.weight",
    "MLP": "blocks.0.mlp.contract.weight",
    "attention": "blocks.0.attention.value.weight",
    "embedding": "embed.weight",
}


def show() -> None:
    st.write(
        f"A `{DEFAULT_VARIANT}` model with random weights learns from one position. Each stage "
        "quotes its line of `train.py`, and nothing is saved."
    )
    with st.container(horizontal=True, gap="medium"):
        chosen = linked("example", list(EXAMPLES))
        example = st.segmented_control("Example", EXAMPLES, required=True, **chosen)
        rate = st.select_slider("Learning rate", RATES, **linked("rate", RATES, 0.01))
        repeats = st.select_slider("Steps taken before", REPEATS, **linked("steps_taken", REPEATS))
    step = Step(untrained(VARIANTS[DEFAULT_VARIANT]), parse_game(EXAMPLES[example or "win"]))
    try:
        for _ in range(repeats):
            step = step.taken(rate)
        after = step.taken(rate)
    except InputError as error:
        st.error(f"Training blew up. {error}")
        return
    name, game = f"a new model after {count(repeats, 'step')}", step.game
    seen, last = trace(step.model, game), len(game.moves)

    with _stage("1. Batch", "for step, batch in"):
        ranks = {s: RANKS[step.ranks[token_of(game.to_move, s)]] for s in game.legal_moves}
        figures("batch", small_board(" ".join(seen.labels), game, texts=ranks))
        st.caption(
            "The input is the tokens, never a board. The target comes from the solver, which ranks "
            "every move. A real batch has many games, and a target after each of their tokens."
        )
    with _stage("2. Forward", "logits = model("):
        picture("forward", name, seen, 1.0)
    with _stage("3. Loss", "losses = loss_function("):
        st.metric("Loss", f"{step.loss:.3f}")
        st.code(inspect.getsource(solver_loss), wrap_lines=True)
    with _stage("4. Backward", "loss.backward()"):
        slopes = step.tensor_gradients()
        caption = "Orange: the loss would rise if this logit rose. Blue: it would fall."
        of_logits = heatmap(
            "The gradient of each logit", slopes["logits"][-1:], [""], TOKEN_NAMES, caption=caption
        )
        figures("logit gradients", of_logits, about=name)
        best = " ".join(TOKEN_NAMES[token] for token in np.flatnonzero(step.ranks == BEST))
        picture("backward", name, seen, 1.0, gradients=slopes, labels={last: best})
    with _stage("5. Step", "optimiser.step()"):
        _move_the_weights(step, after, rate, name)


def _stage(title: str, code: str) -> st.delta_generator.DeltaGenerator:
    """A card that quotes the line of `train` that starts with `code`."""
    card = st.container(border=True)
    card.subheader(title, anchor=False)
    for line in inspect.getsource(train).splitlines():
        if line.strip().startswith(code):
            card.code(line.partition("# type:")[0].strip(), wrap_lines=True)
    return card


def _move_the_weights(step: Step, after: Step, rate: float, name: str) -> None:
    st.write(
        "Here the optimiser is plain gradient descent: every weight moves against its gradient, "
        "by the learning rate times that gradient."
    )
    chosen = linked("matrix", list(MATRICES))
    part = st.segmented_control("Matrix", MATRICES, required=True, **chosen) or "unembedding"
    slopes = step.weight_gradients[MATRICES[part]]
    rows = TOKEN_NAMES if part.endswith("embedding") else list(map(str, range(len(slopes))))
    figures("slopes", heatmap(f"The gradient of the {part}", slopes, rows, height=300), about=name)

    row, column = map(int, np.unravel_index(abs(slopes).argmax(), slopes.shape))
    old, new = (s.model.get_parameter(MATRICES[part])[row, column].item() for s in (step, after))
    st.caption(f"A weight with the steepest gradient, in row {rows[row]} and column {column}:")
    with st.grid(4, min_column_width=120):
        st.metric("The weight", f"{old:.4f}")
        st.metric("− learning rate", f"{rate:g}")
        st.metric("× its gradient", f"{slopes[row, column]:.4f}")
        st.metric("= its new value", f"{new:.4f}")

    boards = (
        _board(f"{title}: loss {s.loss:.3f}", predict(s.model, s.game, 1.0))
        for title, s in {"Before": step, "After": after}.items()
    )
    figures("result", *boards, about=name, min_width=160)


def _board(title: str, prediction: Prediction) -> Figure:
    """The probabilities are among all 20 tokens, so the squares need not add up to 100%."""
    game, of_token = prediction.game, prediction.token_probabilities
    amounts = {square: of_token[token_of(game.to_move, square)] for square in game.legal_moves}
    rest = f"And {whole_percent(prediction.illegal_probability)} on illegal tokens."
    return small_board(title, game, amounts, caption=rest)
