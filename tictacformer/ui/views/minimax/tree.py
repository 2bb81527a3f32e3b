"""The game-tree walkthrough of the Minimax page."""

from functools import partial

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.games.board import BoardGame
from tictacformer.solvers.trees import MAX_LEAVES, MAX_LEVELS, ExplicitTree, parse_tree, unfold
from tictacformer.solvers.walkthrough import walk_through
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    box,
    button,
    choices,
    element,
    figure,
    note,
    notice,
    span,
    toggle,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.trees import tree_drawing
from tictacformer.ui.visit import Visit

SOURCES = ("Your numbers", "Under the board")


def show_walkthrough(visit: Visit, game: BoardGame) -> None:
    source, drawing = visit.get("tree source", SOURCES[0]), st.container()
    if source == SOURCES[0]:
        with st.container(horizontal=True):
            kept = partial(st.text_input, max_chars=400, persist_state="session")
            shape = kept("Children at each level", "2 2 2", key="tree_shape", width=180)
            leaves = kept("Leaves, left to right", "3 5 2 9 0 4 6 1", key="tree_leaves")
        st.caption(f"Up to {MAX_LEVELS} levels and {MAX_LEAVES} leaves.")
        try:
            parts = _steps(visit, parse_tree(shape, leaves), maximising=True)
        except InputError as error:
            parts = [notice(str(error), problem=True)]
    else:
        tree, ends = unfold(game)
        cut_short = " The tree goes on below them, so their values come from the solver."
        parts = _steps(visit, tree, maximising=game.to_move == "X")
        parts.append(
            note(f"X is Max. Leaves are 1 if X wins and −1 if O does.{cut_short * (not ends)}")
        )
    switches = box(
        "toolbar",
        choices("Tree", SOURCES, source, visit.setter("tree source")),
        span("gap"),
        toggle("Alpha-beta", visit.get("prune", True), visit.setter("prune")),
    )
    with drawing:
        scene("tree", element("section", "card", switches, *parts))


def _steps(visit: Visit, tree: ExplicitTree, *, maximising: bool) -> list[Child]:
    prune = visit.get("prune", True)
    frames = walk_through(tree, prune=prune, maximising=maximising)
    # A step belongs to one search. Any other starts from its beginning.
    stepping, at = visit.get("tree step", ((tree, prune), 0))
    at, last = at if stepping == (tree, prune) else 0, len(frames) - 1

    def go(label: str, target: int, css: str = "") -> Node:
        move = partial(visit.setter("tree step"), ((tree, prune), target))
        possible = target != at and 0 <= target <= last
        return button(label, Action(f"{label} {target}", move) if possible else None, css)

    meaning = "α is the most that Max is sure of so far, and β the least that Min can hold it to."
    return [
        box(
            "toolbar",
            go("Start", 0),
            go("Back", at - 1),
            go("Next", at + 1, "primary"),
            go("End", last),
            note(f"Step {at + 1} of {last + 1}"),
        ),
        notice(frames[at].sentence),
        figure(
            "Game tree",
            tree_drawing(tree, frames[at], maximising=maximising, bounds=prune),
            meaning if prune else None,
        ),
    ]
