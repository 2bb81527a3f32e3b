"""What each part is for: a study's figures, sorted by question."""

from dataclasses import dataclass
from typing import Any

from tictacformer.errors import InputError
from tictacformer.formatting import count, percent
from tictacformer.runs.fairness import method_of
from tictacformer.study.file import Study, figures, read_study
from tictacformer.study.questions import QUESTIONS, Pair
from tictacformer.study.summary import mean_and_range

# The runs of a fair pair agree in these. The usual learning rate follows from a model's shape.
EQUAL_SETTINGS = ("method", "recipe", "steps", "batch", "optimiser")
# What else each question looks at: a label, and where a run keeps the figure.
MEASURES: dict[str, dict[str, tuple[str, ...]]] = {
    "positions": {"safe rate in the first three moves": ("safe_early",)},
    "mlp": {"legal rate": ("short", "legal")},
    "mask": {f"loss {view} the future": ("future", view) for view in ("with", "without")},
    "residual": {
        f"{measure}, {when}": ("blocks", when, measure)
        for measure in ("gradient", "signal")
        for when in ("untrained", "trained")
    },
    "heads": {"best rate": ("short", "best")},
    "layernorm": {"size, trained": ("blocks", "trained", "size")},
}


@dataclass(frozen=True)
class Result:
    """How one model of a pair did, over the study's seeds."""

    name: str
    parameters: int
    steps: int
    errors: tuple[float, ...]  # for each seed: 1 - the safe rate on short histories
    certified: int  # how many of the seeds

    def __str__(self) -> str:
        return f"{mean_and_range([1 - error for error in self.errors])} for {self.name}"


@dataclass(frozen=True)
class Trial:
    """A pair of models, with the part and without it."""

    label: str
    whole: Result
    lacking: Result
    games: list[str]  # where only the shipped weights of `lacking` go wrong, if they ever do
    shipped: tuple[str, str]  # the names of the two's shipped weights, the whole model's first
    differences: list[str]  # the settings in which their runs were not trained alike

    def __str__(self) -> str:
        seeds = count(len(self.whole.errors), "seed")
        unfair = f" Their runs differ in {', '.join(self.differences)}." if self.differences else ""
        return f"Safe rate over {seeds}: {self.lacking}, against {self.whole}.{unfair}"


@dataclass(frozen=True)
class Comparison:
    key: str
    question: str
    answer: str  # the safe rates of the first pair
    evidence: str  # `measures`, as text
    limits: str  # the first pair's budget, and the safe rates of any second pair
    trials: list[Trial]
    measures: dict[str, dict[str, list[float]]]  # label -> model -> means over the seeds

    def __str__(self) -> str:
        return " ".join((self.question, self.answer, self.evidence, self.limits))


def why_positions(study: Study | None = None) -> Comparison:
    """`1-head` and `no-pos`. Like the other five, it reads the shipped study by default."""
    return comparison("positions", study)


def why_mlp(study: Study | None = None) -> Comparison:
    """`1-head` and a model with no MLP, made wider until it has as many parameters."""
    return comparison("mlp", study)


def why_causal_mask(study: Study | None = None) -> Comparison:
    """The two `imitation/` models, which learn as language models do: from the next token."""
    return comparison("mask", study)


def why_residuals(study: Study | None = None) -> Comparison:
    """Four blocks with the residual stream and without, and the gradient at each."""
    return comparison("residual", study)


def why_heads(study: Study | None = None) -> Comparison:
    """`2-head` and `1-head`, after the same steps."""
    return comparison("heads", study)


def why_layernorm(study: Study | None = None) -> Comparison:
    """With LayerNorm and without, at four blocks and at one."""
    return comparison("layernorm", study)


def comparison(key: str, study: Study | None = None) -> Comparison:
    """The figures for one of `QUESTIONS`."""
    study = read_study() if study is None else study
    if not isinstance(study, dict) or "examples" not in study:
        raise InputError(
            "That is not a study with the fair pairs. Give one from read_study(); if it is "
            "from version 1.0, run `tictacformer study --out` on its folder to add them."
        )
    question, pairs = QUESTIONS[key]
    first, *others = trials = [_trial(pair, study) for pair in pairs]
    results = first.lacking, first.whole
    measures = {
        label: {
            name: figures(study["models"][name], *keys).mean(0).reshape(-1).tolist()
            for name in (first.whole.name, first.lacking.name)
        }
        for label, keys in MEASURES[key].items()
    }
    evidence = [
        f"{label.capitalize()}: "
        + "; ".join(f"{shown(label, means[result.name])} for {result.name}" for result in results)
        + "."
        for label, means in measures.items()
    ]
    limits = [
        *(f"{r.name} has {r.parameters:,} parameters, and had {r.steps:,} steps." for r in results),
        *(f"{trial.label}. {trial}" for trial in others),
    ]
    return Comparison(
        key, question, str(first), " ".join(evidence), " ".join(limits), trials, measures
    )


def shown(label: str, means: list[float]) -> str:
    """One of a comparison's `measures`: a single figure, or one for each block."""
    return ", ".join(percent(mean) if "rate" in label else f"{mean:.3g}" for mean in means)


def _trial(pair: Pair, study: Study) -> Trial:
    runs = {name: study["models"][name] for name in (pair.whole, pair.lacking)}
    stored = [run["settings"] for seeds in runs.values() for run in seeds]
    first, *rest = (settings | {"method": method_of(settings)} for settings in stored)
    differences = [n for n in EQUAL_SETTINGS if any(each.get(n) != first.get(n) for each in rest)]
    # A study from release 1.1 tried every pair on the weights of its own names.
    shipped = pair.shipped if pair.shipped[1] in study["examples"] else (pair.whole, pair.lacking)
    whole, lacking = (_result(name, seeds) for name, seeds in runs.items())
    games = study["examples"].get(shipped[1], {}).get("games", [])
    return Trial(pair.label, whole, lacking, games, shipped, differences)


def _result(name: str, runs: list[dict[str, Any]]) -> Result:
    errors = tuple((1 - figures(runs, "short", "safe")).tolist())
    certified = sum(run["certificate"]["certified"] for run in runs)
    return Result(name, runs[0]["parameters"], runs[0]["settings"]["steps"], errors, certified)
