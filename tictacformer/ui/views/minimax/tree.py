"""The game-tree walkthrough of the Minimax page."""

from functools import partial

from tictacformer.errors import InputError
from tictacformer.games.board import BoardGame
from tictacformer.solvers.trees import MAX_LEAVES, MAX_LEVELS, ExplicitTree, parse_tree, unfold
from tictacformer.solvers.walkthrough import walk_through
from tictacformer.ui.components.fields import text_field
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
    prose,
    span,
    toggle,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.trees import tree_drawing
from tictacformer.ui.visit import Visit

INTRODUCTION = (
    "Minimax finds the best move by trying every move and every reply. Each node of this tree is a "
    "position, and each leaf has a final score. Max picks the highest score below it and Min the "
    "lowest, up to the root. Alpha-beta pruning skips the branches that cannot change the result."
)
SOURCES = ("Your numbers", "Under the board")


def show_walkthrough(visit: Visit, game: BoardGame) -> None:
    source = visit.choice("tree", SOURCES)
    if source == SOURCES[0]:
        shape, leaves = visit.text("shape", "2 2 2"), visit.text("leaves", "3 5 2 9 0 4 6 1")
        try:
            parts = _steps(visit, parse_tree(shape, leaves), maximising=True)
        except InputError as error:
            parts = [notice(str(error), problem=True)]
        fields = box(
            "fields",
            text_field("Children at each level", shape, visit.setter("shape")),
            text_field("Leaves, left to right", leaves, visit.setter("leaves")),
            key="numbers",
        )
        limits = f"Up to {MAX_LEVELS} levels and {MAX_LEAVES} leaves."
        brackets = "Brackets, as in [[9], [1, 2, 3]], give the shape themselves."
        parts += [fields, note(f"{limits} {brackets}")]
    else:
        tree, ends = unfold(game)
        cut_short = " The tree goes on below them, so their values come from the solver."
        parts = _steps(visit, tree, maximising=game.to_move == "X")
        parts.append(
            note(f"X is Max. Leaves are 1 if X wins and −1 if O does.{cut_short * (not ends)}")
        )
    switches = box(
        "toolbar",
        choices("Tree", SOURCES, source, visit.setter("tree")),
        span("gap"),
        toggle("Alpha-beta", visit.flag("prune", True), visit.setter("prune")),
    )
    scene("tree", element("section", "card", prose(INTRODUCTION), switches, *parts))


def _steps(visit: Visit, tree: ExplicitTree, *, maximising: bool) -> list[Child]:
    prune = visit.flag("prune", True)
    frames = walk_through(tree, prune=prune, maximising=maximising)
    last = len(frames) - 1
    at = visit.index("step", last + 1, scope=(tree, prune, maximising))

    def go(label: str, target: int, css: str = "") -> Node:
        move = partial(visit.setter("step"), target)
        possible = target != at and 0 <= target <= last
        return button(label, Action(f"{label} {target}", move) if possible else None, css)

    meaning = "So far, Max is sure of at least α, and Min can hold the score to at most β."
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
