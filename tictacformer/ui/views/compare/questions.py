"""The six questions: each with its answer, its pair of models, and a position to try."""

from statistics import fmean

from tictacformer.data.tokenizer import square_of
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import count
from tictacformer.games import FadingGame, format_game, parse_game
from tictacformer.solvers.perfect import solve
from tictacformer.study.comparisons import COMPARISONS, Comparison, Trial
from tictacformer.study.contrast import rate
from tictacformer.study.examples import steps_trained
from tictacformer.study.file import Study
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    about,
    box,
    button,
    choices,
    element,
    figure,
    note,
    notice,
    row,
    span,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.links import failure_link
from tictacformer.ui.views.compare.drawings import Series, paired_bars, paired_columns
from tictacformer.ui.views.compare.parts import PARTS, Part
from tictacformer.ui.views.compare.position import judgement
from tictacformer.ui.visit import Visit

INTRODUCTION = (
    "Take one part out, and train again in the same way. A model goes wrong when its first choice "
    "throws away a win or a draw, or breaks the rules."
)
TEMPERATURE = 1.0  # which leaves the model's probabilities as they are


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
            _example(visit, study, chosen, glossary),
            _reasons(chosen, glossary),
            _next_question(visit, list(comparisons.values()), chosen),
            aria_label=chosen.question,
        ),
    ]


def _tab(visit: Visit, comparison: Comparison, chosen: bool) -> Node:
    trial = comparison.trials[0]
    whole, lacking = (rate(fmean(model.errors)) for model in (trial.whole, trial.lacking))
    return element(
        "button",
        "button",
        span("title", comparison.question),
        span("gist", PARTS[comparison.key].gist),
        span(
            "note",
            "wrong ",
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
    part = PARTS[comparison.key]
    first = comparison.trials[0].whole
    words = box(
        "stack",
        element("h2", "", comparison.question),
        glossary.prose(part.explanation, defines=(part.term,)),
        glossary.prose(comparison.answer, "compare-answer"),
    )
    groups = {
        f"{trial.label}, {count(trial.whole.steps, 'step')}": {
            model.name: model.errors for model in (trial.whole, trial.lacking)
        }
        for trial in comparison.trials
    }
    chart = paired_bars("How often it goes wrong", groups, rate)
    method = (
        f"Each bar is the mean of {count(len(first.errors), 'seed')}, and each tick one of them. "
        "The two models of a pair had the same number of steps."
    )
    return box("compare-columns", words, box("stack", chart, glossary.prose(method, "note")))


def _example(visit: Visit, study: Study, comparison: Comparison, glossary: Glossary) -> Node:
    part, trials = PARTS[comparison.key], {t.lacking.name: t for t in comparison.trials}
    trial = trials[visit.choice("pair", trials, scope=comparison.key)]
    games = [parse_game(moves) for moves in trial.games]
    order = visit.index("order", len(games), scope=comparison.key)
    if len(games) > 1:
        lead = "Two games with the same moves in another order, so that another mark fades next."
        labels = ("Draw the first game", "Draw the second game")
        switch = choices("Order", range(2), order, visit.setter("order"), labels.__getitem__)
    else:
        lead = f"{_why_this_position(visit, study, trial, games[0])} {games[0].to_move} is to move."
        choose = visit.setter("pair")
        switch = choices("Pair", trials, trial.lacking.name, choose, lambda n: trials[n].label)
    return box(
        "stack compare-part",
        box(
            "toolbar",
            element("h3", "", "See it happen"),
            span("gap"),
            switch if len(games) > 1 or len(trials) > 1 else None,
        ),
        glossary.prose(
            f"{lead} Each board shows how likely the model is to choose each square, with its "
            "first choice ringed. In the drawing, each move has a lane that ends in a guess at "
            f"the next move, and the ribbons between lanes are attention. {part.look_for}"
        ),
        row(
            _model(visit, trial.whole.name, "with", part, games, order),
            _model(visit, trial.lacking.name, "without", part, games, order),
            css="compare-pair",
        ),
        glossary.prose(
            "X4 is X on square 4, counting from 0 at the top left. A dotted mark is about to fade, "
            "and “wins in 3” counts both sides' moves. Boards and drawings are of the shipped "
            f"models, at temperature {TEMPERATURE:g}; the bars are of the "
            "study's runs.",
            "note",
        ),
    )


def _why_this_position(visit: Visit, study: Study, trial: Trial, game: FadingGame) -> str:
    searched, name = study["examples"][trial.lacking.name], trial.lacking.name
    tally = (
        f"Of {searched['positions']:,} positions, {trial.whole.name} goes wrong in "
        f"{searched['errors']['whole']:,} and {name} in {searched['errors']['lacking']:,}."
    )
    lacking = predict(visit.catalogue.models[name].load(), game)
    if lacking.top_token in lacking.legal_tokens and lacking.top_move in solve(game).safe:
        return f"{tally} In this one, {name} is less sure."
    return f"{tally} This is one of the plainest."


def _model(
    visit: Visit, name: str, side: str, part: Part, games: list[FadingGame], drawn: int
) -> Node:
    entry, heading = visit.catalogue.models[name], element("h4", "", f"{side.title()} {part.name}")
    return box(
        f"stack compare-model {side}",
        box("toolbar", heading, span("chip", name), span("note", f"{steps_trained(name):,} steps")),
        notice(entry.warning, problem=True),
        row(*(_choice(visit, name, game) for game in games), css="compare-choices"),
        picture(name, entry.load(), games[drawn], TEMPERATURE, part=part.outlined),
        key=side,
    )


def _choice(visit: Visit, name: str, game: FadingGame) -> Node:
    prediction = predict(visit.catalogue.models[name].load(), game, TEMPERATURE)
    token, verdict = prediction.top_token, solve(game)
    ringed = square_of(token) if token in prediction.legal_tokens else None
    board = small_board(game, prediction.move_probabilities, ringed=ringed)
    better = f"With perfect play, {game.to_move}{verdict.best[0]} {verdict.outcome}."
    return box(
        "compare-choice",
        figure(format_game(game), board, about=about(name, temperature=TEMPERATURE)),
        box(
            "stack",
            judgement(prediction),
            note("That is perfect play." if ringed in verdict.best else better),
            note("The board shows only how it ranks the legal moves.") if ringed is None else None,
            failure_link(visit, "Play from here", name, game, say=describe_choice(game, token)),
        ),
    )


def _reasons(comparison: Comparison, glossary: Glossary) -> Node:
    helps = comparison.trials[0].contrast.effect == "helps"
    words = box(
        "stack",
        element("h3", "", "A closer look"),
        glossary.prose(comparison.evidence),
        element("h3", "", "Does it always matter?" if helps else "And elsewhere?"),
        glossary.prose(comparison.limits),
    )
    return box("compare-columns compare-part", words, box("stack", *_charts(comparison)))


def _charts(comparison: Comparison) -> list[Node]:
    measures = comparison.measures
    blocks = [f"block {index}" for index in range(4)]
    stages = ["going in", *(f"after {index}" for index in range(4))]
    match comparison.key:
        case "positions":
            (safe,), trial = measures.values(), comparison.trials[0]
            groups: dict[str, Series] = {
                "In the first three moves": {name: [1 - safe[name][0]] for name in safe},
                "At any stage": {m.name: [fmean(m.errors)] for m in (trial.whole, trial.lacking)},
            }
            return [paired_bars("How often it goes wrong, early on", groups, rate)]
        case "mask":
            labels = ("Later moves in view, as in training", "Later moves hidden, as in a game")
            groups = dict(zip(labels, measures.values(), strict=True))
            return [paired_bars("Loss on fresh games", groups, "{:.2f}".format)]
        case "residual":
            gradient, signal = measures["gradient, trained"], measures["signal, untrained"]
            return [
                paired_columns("What differs between games, before training", stages, signal, rate),
                paired_columns("The gradient, after training", blocks, gradient, "{:.2g}".format),
            ]
        case "layernorm":
            title, sizes = "The size of the stream, after training", measures["size, trained"]
            return [paired_columns(title, stages, sizes, "{:.3g}".format)]
    return []


def _next_question(visit: Visit, comparisons: list[Comparison], chosen: Comparison) -> Node | None:
    later = comparisons[comparisons.index(chosen) + 1 :]
    if not later:
        return None
    action = _ask(visit, later[0], "next question")
    onward = button(f"Next: {later[0].question}", action, "primary", data_scroll_to="questions")
    return box("toolbar", span("gap"), onward)
