"""The six questions: each with its answer, its pair of models, and a position to try."""

from statistics import fmean

from tictacformer.data.generator import RANDOM_MOVES
from tictacformer.formatting import count
from tictacformer.study.comparisons import COMPARISONS, Comparison, Trial
from tictacformer.study.contrast import out_of, rate
from tictacformer.study.file import Study
from tictacformer.study.imitation import IMITATOR, TeacherComparison
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    element,
    section,
    span,
)
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.views.compare.drawings import Series, paired_bars, paired_columns
from tictacformer.ui.views.compare.example import example
from tictacformer.ui.views.compare.parts import PARTS
from tictacformer.ui.visit import Visit

INTRODUCTION = (
    "Take one part out, train again in the same way, and count the mistakes. A model makes one "
    "when its first choice throws away a win or a draw, or breaks the rules. They are counted on "
    "every board where a move can throw something away."
)


def questions(visit: Visit, study: Study, glossary: Glossary) -> list[Node]:
    comparisons = {key: compare(study) for key, compare in COMPARISONS.items()}
    chosen = comparisons[visit.choice("question", list(comparisons))]
    tabs = (_tab(visit, one, one is chosen) for one in comparisons.values())
    return [
        glossary.prose(INTRODUCTION, "compare-introduction"),
        box("compare-tabs", *tabs, role="group", aria_label="Question", data_anchor="questions"),
        element(
            "section",
            "card compare-question",
            _answer(chosen, glossary),
            example(visit, chosen, glossary),
            _reasons(chosen, glossary),
            _next_question(visit, list(comparisons.values()), chosen),
            aria_label=chosen.question,
        ),
    ]


def _tab(visit: Visit, comparison: Comparison, chosen: bool) -> Node:
    trial = comparison.trials[0]
    whole, lacking = (out_of(fmean(model.errors)) for model in (trial.whole, trial.lacking))
    return element(
        "button",
        "button",
        span("title", comparison.question),
        span("gist", PARTS[comparison.key].gist),
        span(
            "note",
            "mistakes in 1,000:",
            element("br"),
            span("with", f"{whole} with"),
            ", ",
            span("without", f"{lacking} without"),
        ),
        data_action=_ask(visit, comparison, "question"),
        aria_pressed=str(chosen).lower(),
    )


def _ask(visit: Visit, comparison: Comparison, name: str) -> Action:
    return Action(f"{name} {comparison.key}", lambda: visit.setter("question")(comparison.key))


def _answer(comparison: Comparison, glossary: Glossary) -> Node:
    part, trial = PARTS[comparison.key], comparison.trials[0]
    words = box(
        "stack",
        element("h2", "", comparison.question),
        glossary.prose(part.explanation, defines=part.terms),
        glossary.prose(comparison.answer, "compare-answer"),
    )
    method = (
        f"Each model was trained {len(trial.whole.errors)} times, from different seeds, for "
        f"{count(trial.whole.steps, 'step')}. A bar is the mean, and each tick one run."
    )
    chart = box("stack", _mistakes(trial), glossary.prose(method, "note"))
    return box("compare-columns", words, chart)


def _mistakes(trial: Trial) -> Node:
    pair = {model.name: model.errors for model in (trial.whole, trial.lacking)}
    return paired_bars("Mistakes in 1,000 moves", {trial.label: pair}, out_of)


def _reasons(comparison: Comparison, glossary: Glossary) -> Node:
    helps = comparison.trials[0].contrast.effect == "helps"
    words = box(
        "stack",
        element("h3", "", "A closer look"),
        glossary.prose(comparison.evidence),
        element("h3", "", "Does it always matter?" if helps else "And elsewhere?"),
        glossary.prose(comparison.limits),
    )
    charts = (*_charts(comparison), *map(_mistakes, comparison.trials[1:]))
    return box("compare-columns compare-part", words, box("stack", *charts))


def _charts(comparison: Comparison) -> list[Node]:
    measures = comparison.measures
    blocks = [f"block {index}" for index in range(4)]
    stages = ["input", *blocks]
    match comparison.key:
        case "positions":
            (safe,) = measures.values()
            early: Series = {name: [1 - safe[name][0]] for name in safe}
            groups = {"In the first three moves": early}
            return [paired_bars("Mistakes in 1,000 moves", groups, out_of)]
        case "mask":
            labels = ("Later moves in view, as in training", "Later moves hidden, as in a game")
            groups = dict(zip(labels, measures.values(), strict=True))
            return [paired_bars("Loss on fresh games", groups, "{:.2f}".format)]
        case "residual":
            gradient, signal = measures["gradient, trained"], measures["signal, untrained"]
            return [
                paired_columns("How much depends on the game, untrained", stages, signal, rate),
                paired_columns("The gradient's size, trained", blocks, gradient, "{:.2g}".format),
            ]
        case "layernorm":
            title, sizes = "The size of the stream's numbers, trained", measures["size, trained"]
            return [paired_columns(title, stages, sizes, "{:.3g}".format)]
    return []


def _next_question(visit: Visit, comparisons: list[Comparison], chosen: Comparison) -> Node | None:
    later = comparisons[comparisons.index(chosen) + 1 :]
    if not later:
        return None
    action = _ask(visit, later[0], "next question")
    onward = button(f"Next: {later[0].question}", action, "primary", data_scroll_to="questions")
    return box("toolbar", span("gap"), onward)


def beside_its_teacher(study: Study, glossary: Glossary) -> Node:
    """Whether the shipped imitation model plays better than the games that it learned from."""
    return section(
        "Can a model beat its teacher?",
        glossary.prose(
            f"{IMITATOR} learned as language models do, by predicting what comes next. It was "
            "never told which moves were good. It only saw the games of a sloppy teacher: a "
            f"perfect player that moves at random {RANDOM_MOVES:.0%} of the time, and more often "
            "in the opening."
        ),
        glossary.prose(str(TeacherComparison(**study["teacher"])), "compare-answer"),
    )
