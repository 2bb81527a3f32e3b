"""The skills that perfect play is made of, and the positions that call for each."""

from functools import cache

from tictacformer.data.labels import token_labels
from tictacformer.evaluation.predictions import predictor
from tictacformer.games.base import Side
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.arguments import as_transformer
from tictacformer.interpret.interventions import Intervention, intervene
from tictacformer.interpret.sample import Sample, lab_sample
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.solvers.retrograde import WIN
from tictacformer.storage.checkpoint import ModelName

LEGAL, WINS, BLOCKS = "plays legally", "takes a win", "blocks a threat"
DEEP_WINS = ("wins in 3", "wins in 5", "wins in 7 or more")
Skills = dict[str, float]  # for each skill, its rate in the positions that call for it


def measure_skills(model: Transformer | ModelName, *interventions: Intervention) -> Skills:
    """For each skill, how often the top token shows it, in the sampled positions that need it."""
    model, sample = as_transformer(model), lab_sample()
    logits = predictor(model, intervene(model, *interventions))(sample.windows)
    return skills_shown(sample, logits.argmax(1))


def skills_shown(sample: Sample, top_tokens: Ints) -> Skills:
    return {
        skill: float(right_tokens(skill)[sample.positions, top_tokens][rows].mean())
        for skill, rows in rows_by_skill(sample).items()
    }


def right_tokens(skill: str) -> Flags:
    """[positions, 20]"""
    return token_labels().legal if skill == LEGAL else token_labels().best


def rows_by_skill(sample: Sample) -> dict[str, Flags]:
    plies, won = sample.plies, sample.values == WIN
    deep = (plies == 3, plies == 5, won & (plies >= 7))
    return {
        LEGAL: plies >= 0,
        WINS: plies == 1,
        BLOCKS: sample.facts()["a threat to block"],
        **dict(zip(DEEP_WINS, deep, strict=True)),
    }


@cache
def example_of(skill: str) -> FadingGame:
    """A short game, with a full board and one best move, that calls for the skill."""
    sample = lab_sample()
    clear = sample.best.sum(1) == 1
    rows = rows_by_skill(sample)[skill] & clear & (sample.games.lengths == FadingGame.MARKS_KEPT)
    return sample.games[int(rows.argmax())]


def rows_by_side(sample: Sample) -> dict[Side, Flags]:
    """By the side to move."""
    return {"X": ~sample.o_to_move, "O": sample.o_to_move}
