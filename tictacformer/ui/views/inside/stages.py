"""The seven stages of the Inside page."""

from collections.abc import Callable
from functools import partial

from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens
from tictacformer.interpret.tracing import Trace, projection, similarity, stream_stages, weights
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE, START, WINDOW
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.boards import small_board, verdict_board
from tictacformer.ui.components.figures import heatmap, scatter, token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    box,
    choices,
    disclosure,
    element,
    figure,
    formula,
    note,
    prose,
    row,
    span,
)
from tictacformer.ui.views.inside.attention import attention
from tictacformer.ui.visit import Visit

SLID_OUT_SHOWN = 8


def tokenizer(visit: Visit, seen: Trace) -> list[Child]:
    def chip(token: int, css: str = "") -> Child:
        return span(f"chip {css}", TOKEN_NAMES[token], element("small", "", str(token)))

    slid_out = all_tokens(seen.game)[:-WINDOW]
    return [
        prose(
            "A transformer reads numbers, so each move becomes one of 20 ids. It sees only the "
            f"last {WINDOW}, and never the board: it has to work out which marks are still there."
        ),
        box(
            "chips",
            *(chip(token, "outside") for token in slid_out[-SLID_OUT_SHOWN:]),
            *map(chip, seen.tokens[:-1]),
            chip(seen.tokens[-1], "latest"),
            aria_label="Tokens",
        ),
        note(
            f"The window is full: {len(slid_out)} tokens (dashed) have slid out, START first."
            if slid_out
            else f"{len(seen.tokens)} of the window's {WINDOW} places are in use. After move "
            f"{WINDOW - 1} it starts to slide."
        ),
        disclosure("The whole vocabulary", box("chips", *map(chip, range(len(TOKEN_NAMES))))),
    ]


def embedding(visit: Visit, seen: Trace) -> list[Child]:
    table, in_use = weights(seen.model.embed), sorted(set(seen.tokens))
    points, kept = projection(table[:START])
    return [
        prose(
            f"Each id picks one row of a learned table: {table.shape[1]} numbers that stand for "
            "that move. Nobody told it what a square is, so any likeness between rows is something "
            "that it found useful."
        ),
        row(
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
                caption="The cosine between two rows.",
            ),
            scatter(
                "Moves in two dimensions",
                points,
                TOKEN_NAMES[:START],
                in_use,
                f"The two main directions hold {kept:.0%} of the variance.",
            ),
        ),
    ]


def position(visit: Visit, seen: Trace) -> list[Child]:
    stream = heatmap("Into the stream", seen["blocks.0.resid_pre"], seen.labels, slots=WINDOW)
    if seen.model.pos_embed is None:
        missing = (
            "This variant has no positional encoding, so the embeddings enter the stream as they "
            "are. The same moves in another order look the same to it, and in this game the order "
            "decides which mark fades."
        )
        return [prose(missing), stream]
    table, places = weights(seen.model.pos_embed), [str(place) for place in range(WINDOW)]
    return [
        prose(
            "Attention has no sense of order, and here the order decides which mark fades. So each "
            "place in the window has a learned row too, which is added to the token's. Their sum "
            "starts the residual stream."
        ),
        row(
            heatmap("Position table", table, places, marked=range(len(seen.tokens))),
            heatmap("Similarity of places", similarity(table), places, places, limit=1, height=202),
            stream,
        ),
    ]


def mlp(visit: Visit, seen: Trace) -> list[Child]:
    if not seen.model.config.mlp:
        return [
            prose(
                "This variant has no MLP, so attention's answer goes straight on. Attention can "
                "only average the moves, and it takes neurons to notice that two of them are in "
                "line and the third square is free."
            )
        ]
    prefix = f"blocks.{visit.index('block', seen.model.config.depth)}."
    return [
        prose(
            "Now each place thinks by itself. Every neuron weighs the stream, and fires only if "
            "the sum is above zero, which lets it stand for a pattern such as a threat. Those that "
            "fire write their own vectors back."
        ),
        formula("output = ReLU(LayerNorm(stream) · W₁ + b₁) · W₂ + b₂"),
        heatmap("Before the activation", seen[prefix + "mlp_pre"], seen.labels),
        heatmap("After ReLU", seen[prefix + "mlp_post"], seen.labels),
        heatmap("MLP output", seen[prefix + "mlp_out"], seen.labels),
    ]


def residual(visit: Visit, seen: Trace) -> list[Child]:
    story = (
        "The stream is a running total, one row for each move. Attention and the MLP never replace "
        "it: they add to it, so later parts can still read what earlier ones wrote. Each map has "
        "its own scale, because the total grows."
        if seen.model.config.residual
        else "This variant has no residual connections: each sublayer overwrites the stream. "
        "Whatever attention does not carry forward is gone, even the last move itself."
    )
    stages = stream_stages(seen.model).items()
    return [
        prose(story),
        row(*(heatmap(f"After {s}", seen[name], seen.labels) for s, name in stages)),
    ]


def unembedding(visit: Visit, seen: Trace) -> list[Child]:
    prediction, game = seen.prediction(visit.temperature), seen.game
    token = visit.get("picked logit", prediction.top_token)
    terms, logit = seen.logit_terms(token), prediction.logits[token]
    pick = Action("pick logit", lambda _, column: visit.setter("picked logit")(column))
    boards = [
        figure(
            "The move",
            small_board(game, prediction.move_probabilities),
            "Drawn from the legal tokens.",
        ),
        figure("Perfect play", verdict_board(game, solve(game))),
    ]
    return [
        prose(
            "Only the last row of the stream predicts the next move. It is normalised and compared "
            "with one learned row for each token, which gives 20 scores: the logits. Dividing by "
            "the temperature and taking a softmax turns them into probabilities."
        ),
        heatmap(
            "Logits",
            prediction.logits[None],
            seen.labels[-1:],
            TOKEN_NAMES,
            height=24,
            picked=(0, token),
            on_pick=pick,
            caption="Click a logit to see the arithmetic that made it.",
        ),
        heatmap(
            f"Arithmetic of the logit for {TOKEN_NAMES[token]}", terms, ["stream", "row", "product"]
        ),
        formula(
            " + ".join(f"({a:.2f} × {b:.2f})" for a, b, _ in terms.T[:3].tolist())
            + f" + … = {logit:.3f}\nsoftmax(logits / {visit.temperature:g}) gives "
            f"{TOKEN_NAMES[token]} a probability of {prediction.token_probabilities[token]:.4f}"
        ),
        choices(
            "Set the temperature",
            (0.0, DEFAULT_TEMPERATURE, 1.0, MAX_TEMPERATURE),
            visit.temperature,
            partial(setattr, visit, "temperature"),
            "Temperature {:g}".format,
        ),
        row(
            token_bars(f"Probabilities at temperature {visit.temperature:g}", prediction),
            note("The game is over, so there is no move.")
            if game.is_over
            else row(*boards, css="pair"),
            css="wide",
        ),
    ]


STAGES: dict[str, Callable[[Visit, Trace], list[Child]]] = {
    "Tokenizer": tokenizer,
    "Embedding": embedding,
    "Positional encoding": position,
    "Attention": attention,
    "MLP": mlp,
    "Residual stream": residual,
    "Unembedding": unembedding,
}
