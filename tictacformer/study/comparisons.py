"""What each part is for: six questions, answered in words that follow the measured figures."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from tictacformer.errors import InputError
from tictacformer.formatting import count
from tictacformer.study.contrast import Contrast, out_of, rate, times
from tictacformer.study.file import Study, figures, read_study
from tictacformer.study.questions import QUESTIONS, Pair

# Two models are a fair pair only if their runs agree in these.
EQUAL_SETTINGS = ("recipe", "steps", "batch", "optimiser", "edition")
# A model has collapsed if less than this fraction of its last block's output depends on the game.
COLLAPSED = 0.001


@dataclass(frozen=True)
class Result:
    """How one model of a pair did, over the study's seeds."""

    name: str
    parameters: int
    steps: int
    errors: tuple[float, ...]  # for each seed: 1 - the safe rate on short histories
    certified: int  # how many of the seeds


@dataclass(frozen=True)
class Trial:
    """A pair of models, with the part and without it."""

    label: str
    whole: Result
    lacking: Result
    games: list[str]  # where the shipped weights of the two differ
    shipped: tuple[str, str]  # the names of those weights, the whole model's first

    @property
    def contrast(self) -> Contrast:
        return Contrast(self.whole.errors, self.lacking.errors)


@dataclass(frozen=True)
class Comparison:
    key: str
    question: str
    answer: str  # what taking the part away costs
    evidence: str  # what else was measured, towards the reason
    limits: str  # whether there is a setting in which the part does not matter
    trials: list[Trial]  # the answer is about the first
    measures: dict[str, dict[str, list[float]]]  # behind `evidence`: name -> model -> means

    def __str__(self) -> str:
        return " ".join((self.question, self.answer, self.evidence, self.limits))


def why_positions(study: Study | None = None) -> Comparison:
    """`1-head` and `no-pos`. Like the other five, it reads the shipped study by default."""
    found = _Findings("positions", study)
    return found.answer(
        "Without positions",
        "To one block without positions, the earlier moves have no order. Two games with "
        "the same moves and the same last move then look alike, though their marks will fade in "
        "another order. No amount of training can give them different answers.",
        found.errors("safe_early").beside(
            found.main, "In the first three moves, where the last move gives the order away"
        ),
        {"safe rate in the first three moves": found.means("safe_early")},
    )


def why_mlp(study: Study | None = None) -> Comparison:
    """`1-head` and a model with no MLP, made wider until it has as many parameters."""
    found = _Findings("mlp", study)
    same_size, same_width = found.trials
    return found.answer(
        "Without the MLP, at the same size",
        "The model without the MLP was given longer vectors, to make up for the missing "
        f"parameters: it has {same_size.lacking.parameters:,} against "
        f"{same_size.whole.parameters:,}. Left at {same_width.lacking.parameters:,}, it makes "
        f"{out_of(fmean(same_width.lacking.errors))} mistakes in 1,000.",
        found.errors("short", "legal").beside(
            found.main, "For keeping to the rules", "illegal choice"
        ),
    )


def why_causal_mask(study: Study | None = None) -> Comparison:
    """The two `imitation/` models, which learn as language models do: from the next token."""
    found = _Findings("mask", study)
    views = {view: found.means("future", view) for view in ("with", "without")}
    (honest, seeing), (_, blind) = (list(view.values()) for view in views.values())
    copies = seeing[0] < honest[0] / 2 and blind[0] > honest[0]
    return found.answer(
        "Without the mask",
        f"With the later moves in view, as in training, its loss is {seeing[0]:.2f}, against "
        f"{honest[0]:.2f} with the mask. With them hidden, as in a real game, it is {blind[0]:.2f}."
        + " It has learned to read the answer off the next move."
        * copies,
        found.trials[1].contrast.beside(
            found.main, "When it learns the solver's best moves, and not the game's next move"
        ),
        {f"loss {view} the future": losses for view, losses in views.items()},
    )


def why_residuals(study: Study | None = None) -> Comparison:
    """Four blocks with the residual stream and without, and the gradient at the first."""
    found = _Findings("residual", study)
    measures = {
        f"{measure}, {when}": found.means("blocks", when, measure)
        for measure in ("gradient", "signal")
        for when in ("untrained", "trained")
    }

    def gradient(when: str) -> str:
        whole, lacking = (blocks[0] for blocks in measures[f"gradient, {when}"].values())
        fate = (
            "fades" if lacking < whole / 3 else "swells" if lacking > 3 * whole else "gets through"
        )
        return f"{fate}: its size is {lacking:.2g} without the stream, and {whole:.2g} with it"

    kept, left = (blocks[-1] for blocks in measures["signal, untrained"].values())
    lost = "the game gets lost on its way forward: only " * (left < kept / 3)
    one = found.trials[1]
    return found.answer(
        "With four blocks and no residual stream",
        f"Before training, {lost}{rate(left)} of the last block's output differs from game to "
        f"game, against {rate(kept)} with the stream. On its way back to the first block, the "
        f"gradient {gradient('untrained')}. After training it {gradient('trained')}.",
        f"{one.contrast.beside(found.main, 'With one block')} {_certified(one)}",
        measures,
    )


def why_heads(study: Study | None = None) -> Comparison:
    """`2-head` and `1-head`, after the same steps."""
    found = _Findings("heads", study)
    one = found.trials[0].lacking
    longer = found.study["examples"][one.name]  # the shipped pair, which trained for longer
    errors, positions = longer["errors"], longer["positions"]
    closed = errors["lacking"] - errors["whole"] < positions * found.main.gap / 4
    catches_up = found.main.effect == "helps" and closed and longer["steps"] > one.steps
    repair = ", the last of them on its own weak spots" if longer.get("repair_steps") else ""
    return found.answer(
        "With one head instead of two",
        f"Both had {count(one.steps, 'step')} of training, and both have "
        f"{one.parameters:,} parameters: two heads split the same vector between them. "
        f"{_certified(found.trials[0], 'a second head')}",
        "With more training, one head catches up. "
        * catches_up
        + f"The shipped {one.name} had {count(longer['steps'], 'step')}{repair}, and makes "
        f"{count(errors['lacking'], 'mistake')} in {positions:,} moves.",
    )


def why_layernorm(study: Study | None = None) -> Comparison:
    """With LayerNorm and without, at four blocks and at one."""
    found = _Findings("layernorm", study)
    sizes, one = found.means("blocks", "trained", "size"), found.trials[1]
    whole, lacking = (times(stream[-1] / stream[0]) for stream in sizes.values())
    return found.answer(
        "With four blocks and no LayerNorm",
        f"After training, the stream's numbers leave the last block {lacking} as large as they "
        f"enter the first, and each part must take them as they come. With LayerNorm it is "
        f"{whole}, but each part reads a rescaled copy. This says nothing of language models, "
        "which stack dozens of blocks.",
        f"{one.contrast.beside(found.main, 'With one block')} {_certified(one)}",
        {"size, trained": sizes},
    )


COMPARISONS: dict[str, Callable[[Study | None], Comparison]] = {
    "positions": why_positions,
    "mlp": why_mlp,
    "mask": why_causal_mask,
    "residual": why_residuals,
    "heads": why_heads,
    "layernorm": why_layernorm,
}


class _Findings:
    """A study's figures for one question: by default, those of its first pair of models."""

    def __init__(self, key: str, study: Study | None) -> None:
        self.question = QUESTIONS[key]
        self.study = read_study() if study is None else study
        if not isinstance(self.study, dict) or "examples" not in self.study:
            raise InputError(
                "That is not a study with the fair pairs. Give one from read_study(); if it is "
                "from version 1.0, run `tictacformer study --out` on its folder to add them."
            )
        self.trials = [self._trial(pair) for pair in self.question.pairs]
        self.main = self.trials[0].contrast
        self.names = self.question.pairs[0].names

    def errors(self, *keys: str) -> Contrast:
        return Contrast(*(self._errors(name, *keys) for name in self.names))

    def means(self, *keys: str) -> dict[str, list[float]]:
        """Over the seeds, for the whole model and then the other."""
        runs = {name: figures(self.study["models"][name], *keys) for name in self.names}
        return {name: values.mean(0).reshape(-1).tolist() for name, values in runs.items()}

    def answer(
        self,
        without: str,
        evidence: str,
        limits: str,
        measures: dict[str, dict[str, list[float]]] | None = None,
    ) -> Comparison:
        answer = " ".join([self.main.cost(without), *self._collapses(), *self._warnings()])
        key, title = self.question.key, self.question.title
        return Comparison(key, title, answer, evidence, limits, self.trials, measures or {})

    def _collapses(self) -> list[str]:
        """A sentence on each model whose output, after training, ignores its input."""
        sentences = []
        for name in self.names:
            signal = figures(self.study["models"][name], "blocks", "trained", "signal")[:, -1]
            if collapsed := int((signal < COLLAPSED).sum()):
                sentences.append(
                    f"The model {name} collapsed in training: {collapsed} of its "
                    f"{count(len(signal), 'run')} ended up giving every game the same answer."
                )
        return sentences

    def _warnings(self) -> list[str]:
        """A folder that 1.0 began holds runs that were trained otherwise than today's."""

        def training(name: str) -> list[object]:
            return [self._first(name)["settings"].get(key) for key in EQUAL_SETTINGS]

        return [
            f"Take care: {pair.whole} and {pair.lacking} were not trained alike."
            for pair in self.question.pairs
            if training(pair.whole) != training(pair.lacking)
        ]

    def _trial(self, pair: Pair) -> Trial:
        examples = self.study["examples"]
        # A study from release 1.1 has examples only under the pair's own names.
        shown = pair.example if pair.example and pair.example.lacking in examples else pair
        whole, lacking = map(self._result, pair.names)
        return Trial(pair.label, whole, lacking, examples[shown.lacking]["games"], shown.names)

    def _result(self, name: str) -> Result:
        certified = figures(self.study["models"][name], "certificate", "certified")
        run, errors = self._first(name), self._errors(name, "short", "safe")
        return Result(
            name, run["parameters"], run["settings"]["steps"], errors, int(certified.sum())
        )

    def _errors(self, name: str, *keys: str) -> tuple[float, ...]:
        return tuple((1 - figures(self.study["models"][name], *keys)).tolist())

    def _first(self, name: str) -> dict[str, Any]:
        return dict(self.study["models"][name][0])


def _certified(trial: Trial, part: str = "it") -> str:
    if not trial.whole.certified and not trial.lacking.certified:
        return "No run of either model can be certified."
    return (
        f"Of {count(len(trial.whole.errors), 'run')} each, {trial.lacking.certified} can be "
        f"certified without {part}, and {trial.whole.certified} with it."
    )
