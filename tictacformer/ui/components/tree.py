"""A game tree, as one step of a search has left it. web/app/tree.js lays it out."""

import math
from typing import Any

from tictacformer.solvers.search import Path
from tictacformer.solvers.trees import ExplicitTree
from tictacformer.solvers.walkthrough import Frame, show_value
from tictacformer.ui.components import mount


def game_tree(tree: ExplicitTree, frame: Frame, *, maximising: bool, bounds: bool) -> None:
    """With `bounds`, α and β are written under each node that the search has entered."""

    def describe(node: ExplicitTree, path: Path) -> dict[str, Any]:
        step = frame.nodes.get(path)
        value = node.score if not node.children else step.value if step else math.inf
        window = {"α": step.alpha, "β": step.beta} if bounds and step and node.children else {}
        return {
            "value": "" if math.isinf(value) else show_value(value),
            "bounds": [f"{name} {show_value(bound)}" for name, bound in window.items()],
            "state": "current" if path == frame.current else "done" if step else "",
            "isCut": path in frame.cut,
            "isChosen": path == (frame.choice,),
            "board": node.game and {"moves": node.game.moves, "kept": node.game.MARKS_KEPT},
            "children": [describe(child, (*path, n)) for n, child in enumerate(node.children)],
        }

    shown = {"root": describe(tree, ()), "maximising": maximising, "hasBounds": bounds}
    mount("tree", "game_tree", {**shown, "label": f"Game tree. {frame.sentence}"})
