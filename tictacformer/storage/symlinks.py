"""Import the top-level folders and train.py in a clone that has no symlinks.

`model/`, `data/`, `checkpoints/` and `train.py` are at the top of a clone, and linked into this
package. Git on Windows checks a symlink out as a small text file, which Python cannot import.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
LINKED = (
    "tictacformer.model",
    "tictacformer.data",
    "tictacformer.checkpoints",
    "tictacformer.script.train",
    "tictacformer.script.app",
)


class TopLevelFinder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(PACKAGE.parent)]) if name in LINKED else None


def import_without_them() -> None:
    if not (PACKAGE / "model").is_dir():
        sys.meta_path.insert(0, TopLevelFinder())
