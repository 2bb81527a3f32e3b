"""Put models, the solved game, the scripts and the styles into one HTML file."""

import base64
import json
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import permutations
from pathlib import Path
from string import Template, ascii_lowercase
from typing import Any

from tictacformer import web
from tictacformer.errors import InputError
from tictacformer.evaluation.stock import why_not_stock
from tictacformer.games.base import SQUARES
from tictacformer.games.fading import FadingGame
from tictacformer.model import by_hand
from tictacformer.model.config import (
    DEFAULT_TEMPERATURE,
    DEFAULT_VARIANT,
    MAX_TEMPERATURE,
    VARIANTS,
)
from tictacformer.model.transformer import Transformer
from tictacformer.offline.story import ablations, story_of
from tictacformer.runs.catalogue import describe_shape
from tictacformer.solvers.retrograde import DRAW, solution
from tictacformer.storage.checkpoint import SUFFIX, load, locate
from tictacformer.storage.shipped import SHIPPED, SHIPPED_GROUPS
from tictacformer.web.picture_data import pack_config, pack_tensors

_PAGE, _STORY = web.FOLDER / "page", web.FOLDER / "story"
_LEARNER = "yours"  # the name of the model that the reader trains


def open_models(names: Iterable[str] = ()) -> dict[str, Transformer]:
    """Shipped names or checkpoints' paths, by their names on the page.

    By default: the six variants, `by-hand`, and the models whose mistakes the story shows.
    """
    models: dict[str, Transformer] = {}
    wanted = list(names) or [
        *VARIANTS,
        by_hand.NAME,
        *(name for ablation in ablations() for name in ablation["pair"]),
    ]
    for path, given in {locate(name).resolve(): name for name in wanted}.items():
        shipped = next((name for name in SHIPPED if name.lower() == given.lower()), None)
        # The page may be published, so it is told as little of the path as keeps names apart.
        tails = ("/".join(path.parts[-n:]).removesuffix(SUFFIX) for n in range(1, len(path.parts)))
        taken = {name.lower() for name in (*SHIPPED, _LEARNER, *models)}
        models[shipped or next((t for t in tails if t.lower() not in taken), given)] = load(given)
    return models


def page_html(models: Mapping[str, Transformer], first: str = DEFAULT_VARIANT) -> str:
    """The page, with its story told of `first`.

    A model that the page would not compute as Python does is refused.
    """
    if not models:
        raise InputError("A page needs at least one model.")
    for name, model in models.items():
        if reason := why_not_stock(model):
            raise InputError(
                f"The page cannot play {name}: {reason}. It runs only the stock "
                "model/transformer.py, so play this model in the app."
            )
    first = first if first in models else next(iter(models))
    contents = {
        "models": [_packed(name, model) for name, model in models.items()],
        "byHand": _packed(by_hand.NAME, by_hand.build()),  # Two steps need it on every page.
        "first": first,
        "story": story_of(models[first], models),
        "learner": pack_config(VARIANTS[DEFAULT_VARIANT]),
        "temperature": {"usual": DEFAULT_TEMPERATURE, "most": MAX_TEMPERATURE},
        "outcomes": _outcomes(),
    }
    return Template((_PAGE / "page.html").read_text("utf-8")).substitute(
        styles=web.stylesheet(_PAGE, _STORY),
        font=_base64(_STORY / "source-sans-3.woff2"),
        font_licence=(_STORY / "source-sans-3.licence.txt").read_text("utf-8").strip(),
        modules=json.dumps(web.import_map(_PAGE / "main.js"), indent=0),
        contents=json.dumps(contents).replace("<", "\\u003c"),  # so that no name can end the tag
        icon=_base64(web.FOLDER.parent / "ui" / "icon.svg"),
    )


def _packed(name: str, model: Transformer) -> dict[str, Any]:
    weights = {key: tensor.cpu().float().numpy() for key, tensor in model.state_dict().items()}
    described = (group[name] for group in SHIPPED_GROUPS.values() if name in group)
    return {
        "name": name,
        "shipped": name in SHIPPED,
        "description": next(described, describe_shape(model.config)),
        "config": pack_config(model.config),
        "weights": pack_tensors(weights),
    }


def _base64(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()


@cache
def _outcomes() -> list[str]:
    """For each number of marks, a letter for every order of squares, in dictionary order.

    `a` is 0 plies from the end, `b` is 1, and so on. `=` is a draw, and `.` cannot arise. The
    winner moves last, so the side to move wins when the plies are odd, be it X or O.
    """
    solved = solution()
    rows = zip(
        *(a.tolist() for a in (solved.positions.marks, solved.value, solved.plies)), strict=True
    )
    letters = {
        tuple(marks[marks.count(-1) :]): "=" if value == DRAW else ascii_lowercase[plies]
        for marks, value, plies in rows
    }
    return [
        "".join(letters.get(marks, ".") for marks in permutations(SQUARES, count))
        for count in range(FadingGame.MARKS_KEPT + 1)
    ]
