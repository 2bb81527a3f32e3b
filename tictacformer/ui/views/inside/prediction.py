"""The way out of the model: from the last lane's stream to a move."""

from functools import partial

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.formatting import small_percent
from tictacformer.interpret.arithmetic import logit_terms
from tictacformer.interpret.tracing import Trace
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE, VOCAB_SIZE
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.boards import small_board, verdict_board
from tictacformer.ui.components.figures import heatmap, token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    about,
    box,
    choices,
    figure,
    formula,
    note,
    row,
)
from tictacformer.ui.views.inside.close_up import NO_SUM, CloseUp, explain, products, source, step
from tictacformer.ui.visit import Visit


def scores(visit: Visit, seen: Trace) -> CloseUp:
    temperature, game = visit.temperature, seen.game
    prediction = seen.prediction(temperature)
    top, view = TOKEN_NAMES[prediction.top_token], (game, visit.model_name)
    name = visit.choice("logit", TOKEN_NAMES, top, scope=view)
    token = TOKEN_NAMES.index(name)
    terms = logit_terms(seen, token)
    pick = Action("pick logit", lambda _, column: visit.setter("logit")(TOKEN_NAMES[column]))
    chance = small_percent(float(prediction.token_probabilities[token]))
    words: list[Child] = [
        explain(
            "At the end of a lane, the stream is compared with one learned row for each token, "
            f"the *unembedding*. That gives {VOCAB_SIZE} scores, called *logits*: the higher, the "
            "likelier that token is to come next."
        ),
        explain(
            "Only the last lane plays. The others predict moves that have been made already, "
            "which training can learn from. Beside each in the picture stands the *solver*, which "
            "knows perfect play: ✓ for a best move, ≈ for another that keeps the result, and "
            "✗ for a mistake."
        ),
    ]
    boards = [
        figure("The move", small_board(game, prediction.move_probabilities), "Legal tokens only."),
        figure("Perfect play", verdict_board(game, solve(game))),
    ]
    figures = [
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
        note(NO_SUM)
        if terms is None
        else box(
            "stack",
            heatmap(f"Arithmetic of the logit for {name}", terms, ["stream", "row", "product"]),
            formula(products(terms, prediction.logits[token])),
        ),
        step(
            "From scores to a move",
            "A *softmax* turns the logits into chances that add up to 100%, and the move is drawn "
            "by those. First they are divided by the *temperature*: a low one widens the "
            "favourite's lead, and a high one makes the model gamble.",
        ),
        choices(
            "Set the temperature",
            (0.0, DEFAULT_TEMPERATURE, 1.0, MAX_TEMPERATURE),
            temperature,
            partial(setattr, visit, "temperature"),
            "Temperature {:g}".format,
        ),
        formula(
            f"softmax(logits / {temperature:g}) gives {name} a chance of {chance}"
            if temperature
            else f"At temperature 0 nothing is divided or drawn: the top logit, {top}, takes all."
        ),
        row(
            token_bars("Chances of the next token", prediction, "Red tokens are not legal."),
            note("The game is over, so there is no move.")
            if game.is_over
            else row(*boards, css="pair"),
            css="wide",
        ),
    ]
    lines = source(seen.model.forward, ["ln_final", "logits"])
    return CloseUp(words, lines, [*figures], about(visit.model_name, temperature=temperature))
