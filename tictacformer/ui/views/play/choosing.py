"""From logits to a sampled move, with the numbers of the move in question."""

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.evaluation.predictions import Prediction
from tictacformer.formatting import small_percent
from tictacformer.games import format_game
from tictacformer.ui.components.figures import token_bars
from tictacformer.ui.components.nodes import Child, Node, about, disclosure, prose, table

TOKENS_LISTED = 3


def how_it_chooses(name: str, prediction: Prediction | None) -> Node:
    """Without a prediction, there are only the words."""
    return disclosure(
        "How it chooses a move",
        prose(
            "It is a transformer, the design behind today's language models. It reads the moves "
            "like words, and predicts the next. Each is a token, and it knows 20: nine moves for "
            "each side, START, and PAD for filling. It gives every token a score, called a logit."
        ),
        prose(
            "The softmax turns the logits into probabilities that add up to 100%, and the move is "
            "sampled from those. The logits are first divided by the temperature: near 0 it always "
            "plays its favourite, and at 2 the probabilities lie closer together."
        ),
        *(_numbers(name, prediction) if prediction and not prediction.game.is_over else ()),
    )


def _numbers(name: str, prediction: Prediction) -> list[Child]:
    logits, probabilities = prediction.logits.tolist(), prediction.token_probabilities.tolist()
    top = sorted(range(len(logits)), key=logits.__getitem__, reverse=True)[:TOKENS_LISTED]
    rows = ([TOKEN_NAMES[t], f"{logits[t]:.2f}", small_percent(probabilities[t], 1)] for t in top)
    caption = (
        f"After {format_game(prediction.game)[-47:] or 'no moves'}, at the temperature set now. "
        f"Illegal tokens (red) get {small_percent(prediction.illegal_probability)}, and are left "
        "out when a move is sampled."
    )
    whose = about(name, temperature=prediction.temperature)
    return [
        token_bars("Probabilities for the next token", prediction, caption, about=whose),
        table(["top tokens", "logit", "probability"], rows),
    ]
