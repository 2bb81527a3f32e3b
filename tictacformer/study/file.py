"""The study's files. storage/shapes.py explains the notation of their shapes."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tictacformer.errors import check_path
from tictacformer.storage.files import Format, read_json, shipped_folder
from tictacformer.storage.shapes import COUNT, RATING, SCORE, Shape
from tictacformer.study.questions import MODELS

STUDY_FILE = "study.json"

Study = dict[str, Any]

_RATES = {"safe": float, "best": float, "legal": float}
_BLOCKS = {"gradient": [float], "size": [float], "signal": [float]}
_MEASURED_1 = {
    "parameters": COUNT,
    "short": _RATES,
    "long": _RATES,
    "holdout": (_RATES, None),
    "certificate": {
        "contexts": COUNT,
        "complete": bool,
        "mistakes": COUNT,
        "counterexample": ({str: str}, None),
        "certified": bool,
    },
    "matches": {str: {"X": SCORE, "O": SCORE}},
    "openings": {str: float},
    "future": {"with": float, "without": float},
}
_MEASURED = _MEASURED_1 | {
    "temperature": {str: float},
    "unfinished": (str, None),
    "safe_early": float,
    "blocks": {"untrained": _BLOCKS, "trained": _BLOCKS},
}
_HISTORY = {
    "loss": float,
    "cpu_seconds": float,
    "curves": {"step": [float], "loss": [float], "safe": [float]},
}
_SHIPPED = {
    **dict.fromkeys(("parameters", "steps", "repair_steps"), COUNT),
    **{"safe": float, "safe_long": float, "verdict": str},
}


def _study(run: Shape) -> dict[str, Shape]:
    return {
        "seeds": COUNT,
        "steps": COUNT,
        "models": {str: [run]},
        "holdout": {"variant": str, "share": float, "runs": [run | {"holdout": _RATES}]},
        "tournament": {"scores": {str: {str: SCORE | {"share": float}}}, "elo": {str: RATING}},
    }


_VERSION_2 = _study(_MEASURED | _HISTORY | {"settings": {"steps": COUNT, str: object}}) | {
    "examples": {str: {"games": ([str], []), str: object}},
    "teacher?": {"generator": float, "greedy": float, "sampled": float},
}
# Before version 3, the tournament was a round robin, whose Elo has another scale.
STUDY_FORMAT = Format(
    "study",
    3,
    _VERSION_2 | {"shipped": {str: _SHIPPED}},
    older={1: _study(_MEASURED_1 | _HISTORY), 2: _VERSION_2},
    remedy="Run `tictacformer study` again: it keeps what it has trained and measured.",
)
# One run's figures, or the scores of matches: player -> opponent -> score.
MEASURED_FORMAT = Format(
    "measurements", 1, {"subject": str, "figures": (_MEASURED, {str: {str: SCORE}})}
)


def read_study(path: str | os.PathLike[str] | None = None) -> Study:
    """A study's results; by default, those that ship."""
    file = shipped_folder() / STUDY_FILE if path is None else check_path("path", path)
    study = read_json(file, STUDY_FORMAT)
    for name in MODELS if study["format_version"] > 1 else ():
        if name not in study["models"]:
            raise STUDY_FORMAT.damaged(file, f"models.{name} is missing")
    for name, runs in study["models"].items():
        if name not in study["tournament"]["elo"]:
            raise STUDY_FORMAT.damaged(file, f"tournament.elo.{name} is missing")
        blocks = [measures for run in runs for measures in run.get("blocks", {}).values()]
        if any(len({len(measures[key]) for measures in blocks}) > 1 for key in _BLOCKS):
            raise STUDY_FORMAT.damaged(file, f"the blocks of models.{name} differ in number")
    return study


def figures(runs: list[Any], *keys: str) -> NDArray[np.float64]:
    """`run[key][key]...` of each seed's run."""
    for key in keys:
        runs = [run[key] for run in runs]
    return np.array(runs, np.float64)
