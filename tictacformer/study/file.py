"""The study's file, and the figures in it."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tictacformer.errors import check_path
from tictacformer.storage.files import Format, read_json, shipped_folder

STUDY_FORMAT = Format("study", 2)
STUDY_FILE = "study.json"

Study = dict[str, Any]


def read_study(path: str | os.PathLike[str] | None = None) -> Study:
    """A study's results; by default, those that ship."""
    file = shipped_folder() / STUDY_FILE if path is None else check_path("path", path)
    return read_json(file, STUDY_FORMAT)


def figures(runs: list[Any], *keys: str) -> NDArray[np.float64]:
    """`run[key][key]...` of each seed's run."""
    for key in keys:
        runs = [run[key] for run in runs]
    return np.array(runs, np.float64)
