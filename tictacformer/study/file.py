"""The study's file, and the figures in it."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tictacformer.errors import check_path
from tictacformer.storage.files import read_json, shipped_folder
from tictacformer.study.formats import STUDY_FORMAT
from tictacformer.study.questions import PAIRS

STUDY_FILE = "study.json"

Study = dict[str, Any]


def read_study(path: str | os.PathLike[str] | None = None) -> Study:
    """A study's results; by default, those that ship."""
    file = shipped_folder() / STUDY_FILE if path is None else check_path("path", path)
    study = read_json(file, STUDY_FORMAT)
    for entry in _missing_entries(study):
        raise STUDY_FORMAT.damaged(file, f"{entry} is missing")
    return study


def figures(runs: list[Any], *keys: str) -> NDArray[np.float64]:
    """`run[key][key]...` of each seed's run."""
    for key in keys:
        runs = [run[key] for run in runs]
    return np.array(runs, np.float64)


def _missing_entries(study: Study) -> list[str]:
    """Every model needs a rating. From version 2 on, each pair needs its models and an example."""
    pairs = PAIRS if study["format_version"] > 1 else ()
    needed = {
        "tournament.elo": (study["tournament"]["elo"], study["models"]),
        "models": (study["models"], [name for pair in pairs for name in pair.names]),
        "examples": (study.get("examples"), [pair.lacking for pair in pairs]),
    }
    return [
        f"{where}.{name}"
        for where, (found, names) in needed.items()
        for name in names
        if name not in found
    ]
