"""The six shipped variants under both recipes, as the shipped study measured them."""

from dataclasses import dataclass
from typing import Any

from tictacformer.evaluation.mistakes import clearest_mistake
from tictacformer.evaluation.predictions import predict
from tictacformer.evaluation.report import evaluate
from tictacformer.games.notation import format_game
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.solvers.perfect import solve
from tictacformer.storage.checkpoint import read_info
from tictacformer.storage.shipped import SHIPPED_GROUPS
from tictacformer.study.comparisons import Trial, comparison
from tictacformer.study.file import read_study
from tictacformer.study.questions import PAIRS, QUESTIONS

THE_SIX = SHIPPED_GROUPS["Taught by the solver"]
BOTH_RECIPES = [*THE_SIX, *SHIPPED_GROUPS["Taught by imitation"]]
# The same moves and the same last move, which is all that one block without positions can see.
# X's marks will fade in another order, and no reply is safe in both.
TWO_ORDERS = ("X0 O1 X2 O3 X8", "X2 O1 X0 O3 X8")


@dataclass(frozen=True)
class Shipped:
    """The figures of one shipped model."""

    name: str
    parameters: int
    steps: int  # with those of any repair
    repair_steps: int
    safe: float  # on short histories
    safe_long: float
    verdict: str  # of the certificate


@dataclass(frozen=True)
class Failure:
    model: str  # a shipped name
    game: str  # The model is to move, and at temperature 0 its move is not safe.


@dataclass(frozen=True)
class Variant:
    name: str
    description: str
    parameters: int
    solver: Shipped
    imitation: Shipped
    trial: Trial | None  # the study's first pair in which it lacks the part
    failure: Failure | None  # of the solver's model, or if that has none, of the imitation one


def six_variants() -> list[Variant]:
    """From stored figures, so it takes no time."""
    study = read_study()
    trials = [trial for key in QUESTIONS for trial in comparison(key, study).trials]

    def variant(name: str) -> Variant:
        both = name, f"imitation/{name}"
        solver, imitation = (Shipped(model, **study["shipped"][model]) for model in both)
        trial = next((trial for trial in trials if trial.lacking.name in both), None)
        failures = (Failure(m, game) for m in both for game in study["examples"][m]["games"])
        failure = next(failures, None)
        return Variant(name, THE_SIX[name], solver.parameters, solver, imitation, trial, failure)

    return [variant(name) for name in THE_SIX]


def measure_shipped() -> dict[str, dict[str, Any]]:
    """The study file's `shipped`."""

    def measure(name: str) -> dict[str, Any]:
        report, info = evaluate(name), read_info(name)
        return {
            "parameters": report.parameters,
            "steps": info.steps,
            "repair_steps": info.training.get("repair_steps", 0),
            "safe": report.short.safe,
            "safe_long": report.long.safe,
            "verdict": report.certificate.verdict,
        }

    return {name: measure(name) for name in BOTH_RECIPES}


def find_examples() -> dict[str, dict[str, list[str]]]:
    """The study file's `examples`: where a shipped model goes wrong, and its control does not."""
    controls = dict.fromkeys(BOTH_RECIPES, DEFAULT_VARIANT)
    controls |= {lacking: whole for whole, lacking in (pair.shipped for pair in PAIRS)}
    return {name: {"games": example_games(name, control)} for name, control in controls.items()}


def example_games(name: str, control: str) -> list[str]:
    if read_info(name).config.position_kind == "none":  # The one that it gets wrong comes first.
        return sorted(TWO_ORDERS, key=lambda game: predict(name, game).top_move in solve(game).safe)
    game = clearest_mistake(name, control)
    return [] if game is None else [format_game(game)]
