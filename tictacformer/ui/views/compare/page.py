"""Compare: the six variants on this position, and then the ablation study."""

from functools import cache, partial
from typing import Any

import numpy as np
import streamlit as st

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.games import parse_game
from tictacformer.interpret.tracing import trace
from tictacformer.model.config import VARIANTS
from tictacformer.solvers.perfect import solve
from tictacformer.study.file import Study, read_study
from tictacformer.study.summary import (
    curve,
    holdout_lesson,
    summary_rows,
)
from tictacformer.training.config import RECIPES, shipped_name
from tictacformer.ui.charts import elo_chart, line_chart
from tictacformer.ui.components.boards import attention_board, small_board, verdict_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    choices,
    element,
    figure,
    note,
    prose,
    row,
    section,
    span,
    table,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import beside_board
from tictacformer.ui.visit import Visit, current_visit

RECIPE_NAMES = {"solver": "Taught by the solver", "imitation": "Taught by imitation"}


def show() -> None:
    visit, study = current_visit(), _shipped_study()
    recipe = visit.get("recipe", "solver")
    names = {variant: shipped_name(recipe, variant) for variant in VARIANTS}
    switch = choices("Recipe", RECIPES, recipe, visit.setter("recipe"), RECIPE_NAMES.__getitem__)
    with beside_board(visit):
        shown = dict.fromkeys([*names.values(), visit.model_name])
        cards = row(*(_card(visit, name) for name in shown), css="cards")
        scene("variants", _introduction(visit, switch), cards)
        scene("study", _results(study, recipe, names, switch))
        safe, loss = st.columns(2)
        with safe:
            curves = {variant: curve(study, name, "safe") for variant, name in names.items()}
            line_chart(
                "Safe rate in training, with the seeds' range", curves, percent=True, log_x=True
            )
        with loss:
            curves = {variant: curve(study, name, "loss") for variant, name in names.items()}
            line_chart("Training loss", curves, log_x=True, log_y=recipe == "solver")
        players = {**names, "perfect": "perfect", "random": "random"}
        matrix, ratings = st.columns(2)
        with matrix:
            scene("matrix", _head_to_head(study, players))
        with ratings:
            elo = study["tournament"]["elo"]
            elo_chart(
                "Elo, with 95% intervals", {label: elo[name] for label, name in players.items()}
            )
        failures = {n: study["failures"][n] for n in names.values() if n in study["failures"]}
        scene(
            "failures",
            row(*(_failure(visit, *item) for item in failures.items()), css="wide"),
        )


@cache
def _shipped_study() -> Study:
    return read_study()


def _introduction(visit: Visit, switch: Node) -> Node:
    text = prose(
        "Four variants each lack one part of 1-head. Each card shows a model's probabilities, and "
        "where the last move looks (the mean of its heads; brackets are faded moves)."
    )
    left = box("stack", element("h2", "", "One position, six models"), text, switch)
    verdict = figure("Perfect play", verdict_board(visit.game, solve(visit.game)))
    return element("section", "card", box("aside", left, verdict))


def _card(visit: Visit, name: str) -> Node:
    game, verdict = visit.game, solve(visit.game)
    seen = trace(visit.catalogue.models[name].load(), game)
    prediction = seen.prediction(visit.temperature)
    token, top = prediction.top_token, TOKEN_NAMES[prediction.top_token]
    if game.is_over:
        judgement = span("note", "The game is over.")
    elif token not in prediction.legal_tokens:
        judgement = span("wrong", f"✗ {top} is not legal")
    elif square_of(token) in verdict.safe:
        judgement = span("", f"✓ {top} {verdict.moves[square_of(token)]}")
    else:
        judgement = span("wrong", f"✗ {top} {verdict.moves[square_of(token)]}")
    return element(
        "section",
        "card",
        box("toolbar", element("h2", "", name), span("gap"), judgement),
        row(
            figure("Move", small_board(game, prediction.move_probabilities)),
            figure("Attention", attention_board(game, *seen.by_square(seen.attention())))
            if game.moves
            else note("There is only START to look at. Play a move to see its attention."),
            css="pair",
        ),
        aria_label=name,
    )


def _results(study: Study, recipe: str, names: dict[str, str], switch: Node) -> Node:
    rows = {line["model"]: line for line in summary_rows(study)}
    columns = ["safe, short", "safe, long", "loss", "certified"]
    return section(
        "What each part is worth",
        switch,
        table(["model", *columns], ([v, *(rows[n][c] for c in columns)] for v, n in names.items())),
        note(
            f"Mean (lowest to highest) of {study['seeds']} seeds, {study['steps']:,} steps each. "
            "The safe rate is the share of positions with a wrong move on offer in which the top "
            "token keeps the result. Mistakes are those that an opponent can steer into."
        ),
        prose(f"Training may have seen these positions. {holdout_lesson(study)}")
        if recipe == "solver"
        else None,
    )


def _head_to_head(study: Study, players: dict[str, str]) -> Node:
    scores = study["tournament"]["scores"]
    shares = [
        [scores[one][other]["share"] if one != other else -np.inf for other in players.values()]
        for one in players.values()
    ]
    return heatmap(
        "Head to head",
        shares,
        list(players),
        list(players),
        signed=False,
        limit=1,
        height=230,
        percents=True,
        caption="The row's share of the points, in %. Random openings, played from both sides.",
    )


def _failure(visit: Visit, name: str, failure: dict[str, Any] | None) -> Node:
    if failure is None:
        nothing = (
            "The search found none: on short histories, these weights never play an unsafe move."
        )
        hint = note("Switch the recipe to see the same variant taught the other way.")
        return section(f"How {name} fails", prose(nothing), hint)

    def show_on_board(moves: str) -> None:
        visit.table.load(parse_game(moves))
        visit.table.say(failure["what"])
        visit.model_name, visit.go_to = name, "play"
        visit.setter("show verdicts")(True)

    buttons = [
        button(
            f"Show {moves or 'the empty board'}",
            Action(f"show {name} {moves}", partial(show_on_board, moves)),
        )
        for moves in failure["games"]
    ]
    return section(
        f"How {name} fails", prose(failure["what"]), note(failure["why"]), box("toolbar", *buttons)
    )
