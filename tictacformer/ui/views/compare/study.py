"""The study's table, curves and tournament, and how each shipped ablation typically fails."""

from typing import Any

import numpy as np
import streamlit as st

from tictacformer.formatting import count
from tictacformer.games import parse_game
from tictacformer.storage.shipped import SHIPPED_GROUPS
from tictacformer.study.file import Study
from tictacformer.study.summary import curve, holdout_result, summary_rows
from tictacformer.ui.charts import elo_chart, line_chart
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Child,
    Node,
    box,
    element,
    note,
    prose,
    results_table,
    row,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.links import failure_link
from tictacformer.ui.views.compare.position import choose_recipe, shipped_steps
from tictacformer.ui.visit import Visit

COLUMNS = ("steps", "safe, short", "safe, long", "loss", "certified")


def show_study(visit: Visit, study: Study, glossary: Glossary) -> None:
    names, switch = choose_recipe(visit)
    scene("study", _results(visit, study, names, switch, glossary))
    safe, loss = st.columns(2)
    with safe:
        curves = {name: curve(study, name, "safe") for name in names}
        line_chart("Safe rate in training, with the seeds' range", curves, percent=True, log_x=True)
    with loss:
        line_chart(
            "Training loss", {name: curve(study, name, "loss") for name in names}, log_x=True
        )

    tournament = glossary.prose(
        "The study's models also played one another, and a perfect and a random player, "
        "from random three-move openings. Most such openings already decide the game, so the "
        "strong models end up with much the same Elo."
    )
    scene("tournament", element("h2", "", "Head to head"), tournament)
    players = [*names, "perfect", "random"]
    matrix, ratings = st.columns(2)
    with matrix:
        scene("matrix", _head_to_head(study, players))
    with ratings:
        elo = study["tournament"]["elo"]
        elo_chart("Elo, with 95% intervals", {name: elo[name] for name in players})

    failures = {name: study["failures"][name] for name in names if name in study["failures"]}
    cards = (_failure(visit, name, failure, glossary) for name, failure in failures.items())
    which = prose("These are failures of the shipped models, which you can play.")
    scene("failures", element("h2", "", "Typical failures"), which, row(*cards, css="wide"))


def _results(
    visit: Visit, study: Study, names: list[str], switch: Node, glossary: Glossary
) -> Node:
    rows = {line["model"]: line for line in summary_rows(study)}
    by_solver = names[0] in SHIPPED_GROUPS["Taught by the solver"]
    experiments = [name for name in SHIPPED_GROUPS["Experiments"] if by_solver and name in rows]

    def cells(name: str) -> list[Child]:
        described = note(visit.catalogue.models[name].description)
        return [box("", name, described), *(rows[name][column] for column in COLUMNS)]

    return section(
        "What each part is worth",
        glossary.prose(
            f"Each model was trained from {count(study['seeds'], 'seed')}, by the solver or by "
            f"imitation. The six variants had {count(study['steps'], 'step')} here, so these are "
            f"not the shipped weights, which had {shipped_steps(names)}."
        ),
        glossary.prose(
            "The table gives the mean (lowest to highest) of how often the first choice is safe "
            "where some move is not, after a short history and after a long one; then the loss at "
            "the end of training, and how many seeds are certified."
        ),
        switch,
        results_table(["model", *COLUMNS], map(cells, (*names, *experiments))),
        glossary.prose(f"Training may have seen these positions. {holdout_result(study)}")
        if by_solver
        else None,
    )


def _head_to_head(study: Study, players: list[str]) -> Node:
    scores = study["tournament"]["scores"]
    points = [
        [scores[one][other]["share"] if one != other else -np.inf for other in players]
        for one in players
    ]
    labels = [name.rpartition("/")[2] for name in players]
    return heatmap(
        "The row's share of the points, in %",
        points,
        labels,
        labels,
        signed=False,
        limit=1,
        height=230,
        percents=True,
        caption="Each opening is played from both sides, and a draw counts half.",
        about=f"the study's runs, {'by imitation' if '/' in players[0] else 'by the solver'}",
    )


def _failure(visit: Visit, name: str, failure: dict[str, Any] | None, glossary: Glossary) -> Node:
    if failure is None:
        nothing = "The search, which asks about each position once, found no unsafe move."
        hint = note("Switch above to see the same variant taught the other way.")
        return section(f"How {name} fails", prose(nothing), hint)
    links = (
        failure_link(
            visit,
            f"Show {moves or 'the empty board'}",
            name,
            parse_game(moves),
            say=failure["what"],
        )
        for moves in failure["games"]
    )
    return section(
        f"How {name} fails",
        glossary.prose(failure["what"]),
        glossary.prose(failure["why"], "note"),
        box("toolbar", *links),
    )
