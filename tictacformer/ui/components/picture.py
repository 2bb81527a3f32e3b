"""The picture of a transformer: a row for each token, drawn from the config and real tensors.

This file gathers the numbers. The drawing is done in the browser, by web/picture/.
"""

from collections.abc import Mapping
from typing import Any

from tictacformer.data.tokenizer import token_of
from tictacformer.evaluation.predictions import Floats
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.tracing import Trace, activation_in, departures
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components import mount
from tictacformer.web.picture_data import pack_config, pack_tensors

# The tensors that each form draws, by the last word of their names. No others are sent.
_COMPACT = {"embed", "pattern", "resid_mid", "mlp_post", "resid_post", "logits"}
_FULL = _COMPACT | {"pos_embed", "resid_pre", "attn_out", "mlp_out"}
_GRADIENTS = _FULL - {"pattern"} | {"ln1", "z", "ln2"}


def picture(key: str, name: str, seen: Trace, temperature: float, **options: Any) -> None:
    """Draw a game's `picture_spec`, and say so if an edited model does not fit the drawing."""
    caption = ""
    if found := departures(seen):
        caption = (
            f"The model's code has been edited: {found[0]}. The numbers here are its own, but the "
            "lines between them are drawn from its config."
        )
    title = "The gradient" if options.get("gradients") else "The transformer"
    show_picture(key, picture_spec(name, seen, temperature, **options), title, caption)


def picture_spec(
    name: str,
    seen: Trace,
    temperature: float,
    *,
    full: bool = False,
    gradients: Mapping[str, Floats] | None = None,
    labels: Mapping[int, str] | None = None,
    played: int | None = None,
    hide_prediction: bool = False,
) -> dict[str, Any]:
    """A game on its way through the model called `name`, or `gradients` on their way back.

    `labels` stand, by token position, where the solver's moves would.
    The last row ends in the square that was `played`, if one is given, in place of the top token.
    With `hide_prediction` it ends in a question mark, so that a visitor's move is not given away.
    """
    game = seen.game
    plies = range(len(game.moves) + 1)[-len(seen.tokens) :]
    drawn = {"pattern", "logits"} if gradients else _FULL if full else _COMPACT
    return {
        "name": name,
        "config": _config_as_run(seen),
        "tokens": seen.tokens,
        "temperature": temperature,
        "tensors": _packed(seen.tensors, drawn),
        "gradients": _packed(gradients, _GRADIENTS) if gradients else None,
        "truths": [_truth(game.after(ply)) for ply in plies],
        "labels": labels,
        "played": None if played is None else token_of(game.to_move, played),
        "hidePrediction": hide_prediction and not game.is_over,
        "full": full,
        "block": 0,
    }


def show_picture(
    key: str, spec: Mapping[str, Any], title: str = "The transformer", caption: str = ""
) -> None:
    """Draw any spec that web/picture/element.js takes, such as one from `text_picture`."""
    about = f"{spec['name']}, temperature {spec['temperature']:g}"
    mount("picture", key, {"spec": spec, "title": title, "about": about, "caption": caption})


def _config_as_run(seen: Trace) -> dict[str, Any]:
    """The model's code may have been edited, so the MLP is described by its tensors."""
    config, neurons = seen.model.config, seen.tensors.get("blocks.0.mlp_post")
    return {
        **pack_config(config),
        "activation": activation_in(seen, 0),
        "mlp_width": config.mlp_width if neurons is None else neurons.shape[-1],
    }


def _packed(tensors: Mapping[str, Floats], wanted: set[str]) -> dict[str, Any]:
    return pack_tensors({n: t for n, t in tensors.items() if n.rpartition(".")[2] in wanted})


def _truth(game: FadingGame) -> dict[str, list[int]]:
    """The tokens that the solver calls legal, safe and best. There are none in a finished game."""
    verdict = solve(game)
    kinds = {"legal": list(verdict.moves), "safe": verdict.safe, "best": verdict.best}
    return {kind: [token_of(game.to_move, s) for s in squares] for kind, squares in kinds.items()}
