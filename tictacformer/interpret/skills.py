"""The skills that perfect play is made of, and when in training each appears."""

from dataclasses import dataclass
from pathlib import Path

from tictacformer.data.labels import token_labels
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.interpret.interventions import Intervention, intervene
from tictacformer.interpret.sample import Sample, lab_sample
from tictacformer.interpret.tracing import as_transformer
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.solvers.retrograde import WIN
from tictacformer.storage.checkpoint import ModelName
from tictacformer.storage.snapshots import list_snapshots

LEGAL, WINS, BLOCKS = "plays legally", "takes a win", "blocks a threat"
DEEP_WINS = ("wins in 3", "wins in 5", "wins in 7 or more")
Skills = dict[str, float]  # for each skill, its rate in the positions that call for it


def measure_skills(model: Transformer | ModelName, *interventions: Intervention) -> Skills:
    """For each skill, how often the top token shows it, in the sampled positions that need it."""
    model, sample = as_transformer(model), lab_sample()
    logits = predictor(model, intervene(model, *interventions))(sample.windows)
    return skills_shown(sample, logits.argmax(1))


@dataclass(frozen=True)
class Moment:
    step: int
    checkpoint: Path
    skills: Skills


def learning_timeline(name_or_path: ModelName) -> list[Moment]:
    """The skills of each snapshot that training kept of a shipped model or a checkpoint."""
    snapshots = list_snapshots(name_or_path)
    if not snapshots:
        raise InputError(
            "This model has no snapshots. They ship for 2-head, and training keeps them for every "
            "run of your own."
        )
    return [Moment(step, path, measure_skills(path)) for step, path in snapshots.items()]


def skills_shown(sample: Sample, top_tokens: Ints) -> Skills:
    """The skills of a player who answers each position of the sample with these tokens."""
    return {
        skill: float(right_tokens(skill)[sample.positions, top_tokens][rows].mean())
        for skill, rows in rows_by_skill(sample).items()
    }


def right_tokens(skill: str) -> Flags:
    """[positions, 20] the tokens that count as showing the skill."""
    return token_labels().legal if skill == LEGAL else token_labels().best


def rows_by_skill(sample: Sample) -> dict[str, Flags]:
    """For each skill, the positions that call for it."""
    plies, won = sample.plies, sample.values == WIN
    deep = (plies == 3, plies == 5, won & (plies >= 7))
    return {
        LEGAL: plies >= 0,
        WINS: plies == 1,
        BLOCKS: sample.facts()["a threat to block"],
        **dict(zip(DEEP_WINS, deep, strict=True)),
    }
