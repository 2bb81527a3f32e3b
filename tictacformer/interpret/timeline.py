"""When each skill appears in training."""

from dataclasses import dataclass
from pathlib import Path

from tictacformer.errors import InputError
from tictacformer.interpret.skills import Skills, measure_skills
from tictacformer.storage.checkpoint import ModelName, load
from tictacformer.storage.snapshots import list_snapshots


@dataclass(frozen=True)
class Moment:
    step: int
    checkpoint: Path
    skills: Skills


def learning_timeline(
    model: ModelName | None = None, *, name_or_path: ModelName | None = None
) -> list[Moment]:
    """The skills of each snapshot that training kept of a shipped name or a checkpoint.

    `name_or_path` is another name for `model`.
    """
    if model is None:
        model = name_or_path
    if model is None or name_or_path not in (None, model):
        raise InputError('Give one model, as in learning_timeline("2-head").')
    snapshots = list_snapshots(model)
    if not snapshots:
        raise InputError(
            "This model has no snapshots. They ship for 2-head, and training keeps them for every "
            "run of your own."
        )
    return [Moment(step, path, measure_skills(load(path))) for step, path in snapshots.items()]
