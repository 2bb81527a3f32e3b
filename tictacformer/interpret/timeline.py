"""When each skill appears in training."""

import os
from dataclasses import dataclass
from pathlib import Path

from tictacformer.data.labels import token_labels
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.interpret.interventions import Intervention, intervene
from tictacformer.interpret.sample import lab_sample
from tictacformer.model.checkpoint import load
from tictacformer.model.snapshots import list_snapshots
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.retrograde import WIN, solution


@dataclass(frozen=True)
class Moment:
    step: int
    checkpoint: Path
    skills: dict[str, float]


def learning_timeline(model: str | os.PathLike[str]) -> list[Moment]:
    """The skills of each snapshot that training kept of a shipped name or a checkpoint."""
    snapshots = list_snapshots(model)
    if not snapshots:
        raise InputError(
            "This model has no snapshots. They ship for 2-head, and training keeps them for every "
            "run of your own."
        )
    return [Moment(step, path, measure_skills(load(path))) for step, path in snapshots.items()]


def measure_skills(model: Transformer, *interventions: Intervention) -> dict[str, float]:
    """For each skill, the share of the sampled positions needing it where the top token has it."""
    sample, solved, labels = lab_sample(), solution(), token_labels()
    hook = intervene(model, *interventions)
    at, token = sample.positions, predictor(model, hook)(sample.windows).argmax(1)
    best, plies, won = labels.best[at, token], solved.plies[at], solved.value[at] == WIN
    outcomes = {
        "plays legally": labels.legal[at, token],
        "takes a win": best[plies == 1],
        "blocks a threat": best[sample.facts()["a threat to block"]],
        "wins in 3": best[plies == 3],
        "wins in 5": best[plies == 5],
        "wins in 7 or more": best[won & (plies >= 7)],
    }
    return {skill: float(right.mean()) for skill, right in outcomes.items()}
