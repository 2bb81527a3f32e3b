"""When each skill appears in training."""

import os
from dataclasses import dataclass
from pathlib import Path

from tictacformer.errors import InputError
from tictacformer.interpret.skills import Skills, measure_skills
from tictacformer.model.checkpoint import load
from tictacformer.model.snapshots import list_snapshots


@dataclass(frozen=True)
class Moment:
    step: int
    checkpoint: Path
    skills: Skills


def learning_timeline(model: str | os.PathLike[str]) -> list[Moment]:
    """The skills of each snapshot that training kept of a shipped name or a checkpoint."""
    snapshots = list_snapshots(model)
    if not snapshots:
        raise InputError(
            "This model has no snapshots. They ship for 2-head, and training keeps them for every "
            "run of your own."
        )
    return [Moment(step, path, measure_skills(load(path))) for step, path in snapshots.items()]
