"""A game tree, drawn as a search has left it."""

import math
from itertools import count

from tictacformer.solvers.search import Path
from tictacformer.solvers.trees import ExplicitTree
from tictacformer.solvers.walkthrough import Frame, show_value
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import Node, box, element, svg, svg_text

MARGIN = 44  # for the Max and Min labels
MIN_WIDTH = 620


def tree_drawing(tree: ExplicitTree, frame: Frame, *, maximising: bool, bounds: bool) -> Node:
    """Max nodes are squares and Min nodes circles. `bounds` writes α and β beside them."""
    has_boards = tree.game is not None
    step_x = max(50, MIN_WIDTH / tree.leaves)
    step_y, leaf_numbers, levels = 112 if has_boards else 84, count(), 0

    def draw(node: ExplicitTree, path: Path) -> tuple[float, list[Node]]:
        """The node's x, and the shapes of everything under it, itself last."""
        nonlocal levels
        levels, y = max(levels, len(path)), 30 + step_y * len(path)
        below = [draw(child, (*path, index)) for index, child in enumerate(node.children)]
        x = (
            (below[0][0] + below[-1][0]) / 2
            if below
            else MARGIN + step_x * (next(leaf_numbers) + 0.5)
        )
        shapes = []
        for index, (child_x, child_shapes) in enumerate(below):
            chosen = "chosen" * (not path and frame.choice == index)
            edge = element("line", f"edge {chosen}", x1=x, y1=y, x2=child_x, y2=y + step_y)
            shapes.append(element("g", "cut" * ((*path, index) in frame.cut), edge, *child_shapes))
        is_max = (len(path) % 2 == 0) == maximising
        own = _node(node, path, frame, is_max, bounds)
        return x, [*shapes, element("g", "", *own, transform=f"translate({x:.1f} {y})")]

    _, shapes = draw(tree, ())
    labels = [
        svg_text(
            "label", "Max" if (level % 2 == 0) == maximising else "Min", 0, 30 + step_y * level
        )
        for level in range(levels)
    ]
    width, height = MARGIN + step_x * tree.leaves, step_y * levels + (90 if has_boards else 56)
    drawing = svg(width, height, f"Game tree. {frame.sentence}", *labels, *shapes, css="tree")
    smallest = 0.92  # Any less, and its labels are too small. The browser follows the current node.
    sized = box("", drawing, style=f"min-width:{smallest * width}px;max-width:{1.3 * width}px")
    return box("scrolls", sized, tabindex=0)


def _node(node: ExplicitTree, path: Path, frame: Frame, is_max: bool, bounds: bool) -> list[Node]:
    step = frame.nodes.get(path)
    css = "shape current" if path == frame.current else "shape done" if step else "shape"
    value = node.score if not node.children else step.value if step else math.inf
    shown = "" if math.isinf(value) else show_value(value)
    if node.game is not None:
        board = small_board(node.game)
        board[1].update({"class": "mini", "x": -19, "y": -19, "width": 38, "height": 38})
        parts = [element("rect", css, x=-22, y=-22, width=44, height=44, rx=6), board]
        parts.append(svg_text("value middle", shown, 0, 33))
    else:
        square = element(
            "rect", css, x=-17, y=-17, width=34, height=34, rx=5 if node.children else 12
        )
        round_one = node.children and not is_max
        parts = [element("circle", css, r=18) if round_one else square]
        parts.append(svg_text(f"value middle {'long' * (len(shown) > 4)}", shown, 0, 0))
    if bounds and step and node.children:
        parts.append(svg_text("bounds", f"α {show_value(step.alpha)}", 25, -18))
        parts.append(svg_text("bounds", f"β {show_value(step.beta)}", 25, -6))
    return parts
