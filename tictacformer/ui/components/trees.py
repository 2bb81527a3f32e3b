"""A game tree, drawn as a search has left it."""

import math
from dataclasses import dataclass
from itertools import count

from tictacformer.solvers.search import Path
from tictacformer.solvers.trees import ExplicitTree
from tictacformer.solvers.walkthrough import Frame, show_value
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import Node, box, element, svg, svg_text

MARGIN = 44  # for the Max and Min labels
MIN_WIDTH = 620
LETTER_WIDTH, LINE_HEIGHT = 8.5, 16  # of a node's value in figures.css
SMALL_LETTER_WIDTH = 6.8  # of α and β
EDGE_HEIGHT = 34


@dataclass(frozen=True)
class _Layout:
    """Every node gets a cell wide enough for the longest value, with its labels underneath.

    Edges run only between one row of cells and the next, so nothing is drawn over a label.
    """

    node_width: float
    node_height: float
    labels_height: float
    step_x: float

    @classmethod
    def of(cls, tree: ExplicitTree, bounds: bool) -> "_Layout":
        has_boards = tree.game is not None
        letters = max(2, *(len(show_value(score)) for score in tree.scores))
        width, height = (44, 44) if has_boards else (max(34, 12 + LETTER_WIDTH * letters), 34)
        widest = max(width, SMALL_LETTER_WIDTH * (letters + 2) * bounds)
        labels = LINE_HEIGHT * (has_boards + 2 * bounds)
        return cls(width, height, labels, max(widest + 8, MIN_WIDTH / tree.leaves))

    def y(self, level: int) -> float:
        step_y = self.node_height + self.labels_height + EDGE_HEIGHT
        return 4 + self.node_height / 2 + step_y * level


def tree_drawing(tree: ExplicitTree, frame: Frame, *, maximising: bool, bounds: bool) -> Node:
    """Max nodes have corners and Min nodes are round. `bounds` writes α and β under them."""
    layout, leaf_numbers = _Layout.of(tree, bounds), count()

    def draw(node: ExplicitTree, path: Path) -> tuple[float, list[Node]]:
        """The node's x, and the shapes of everything under it, itself last."""
        below = [draw(child, (*path, index)) for index, child in enumerate(node.children)]
        if below:
            x = (below[0][0] + below[-1][0]) / 2
        else:
            x = MARGIN + layout.step_x * (next(leaf_numbers) + 0.5)
        y, end = layout.y(len(path)), layout.y(len(path) + 1) - layout.node_height / 2
        shapes = []
        for index, (child_x, child_shapes) in enumerate(below):
            chosen = "chosen" * (not path and frame.choice == index)
            edge = element("line", f"edge {chosen}", x1=x, y1=end - EDGE_HEIGHT, x2=child_x, y2=end)
            shapes.append(element("g", "cut" * ((*path, index) in frame.cut), edge, *child_shapes))
        is_max = (len(path) % 2 == 0) == maximising
        own = _node(node, path, frame, layout, is_max, bounds)
        return x, [*shapes, element("g", "", *own, transform=f"translate({x:.1f} {y})")]

    _, shapes = draw(tree, ())
    labels = [
        svg_text("label", "Max" if (level % 2 == 0) == maximising else "Min", 0, layout.y(level))
        for level in range(tree.levels)
    ]
    width = MARGIN + layout.step_x * tree.leaves
    height = layout.y(tree.levels) + layout.node_height / 2 + LINE_HEIGHT + 4
    drawing = svg(width, height, f"Game tree. {frame.sentence}", *labels, *shapes, css="tree")
    smallest = 0.92  # Any less, and its labels are too small. The browser follows the current node.
    sized = box("", drawing, style=f"min-width:{smallest * width}px;max-width:{1.3 * width}px")
    return box("scrolls", sized, tabindex=0)


def _node(
    node: ExplicitTree, path: Path, frame: Frame, layout: _Layout, is_max: bool, bounds: bool
) -> list[Node]:
    step = frame.nodes.get(path)
    css = "shape current" if path == frame.current else "shape done" if step else "shape"
    value = node.score if not node.children else step.value if step else math.inf
    shown = "" if math.isinf(value) else show_value(value)
    width, height = layout.node_width, layout.node_height
    rounding = 6 if node.game or (node.children and is_max) else height / 2 if node.children else 12
    area = {"x": -width / 2, "y": -height / 2, "width": width, "height": height}
    parts, labels = [element("rect", css, **area, rx=rounding)], []
    if node.game is None:
        parts.append(svg_text("value middle", shown, 0, 0))
    else:
        board = small_board(node.game)
        board[1].update({"class": "mini", "x": -19, "y": -19, "width": 38, "height": 38})
        parts.append(board)
        labels += [("value", shown)] if shown else []
    if bounds and step and node.children:
        labels.append(("bounds", f"α {show_value(step.alpha)}"))
        labels.append(("bounds", f"β {show_value(step.beta)}"))
    for line, (kind, text) in enumerate(labels):
        parts.append(svg_text(f"{kind} middle", text, 0, height / 2 + LINE_HEIGHT * (line + 0.6)))
    stem = (height / 2 + LINE_HEIGHT * len(labels), height / 2 + layout.labels_height)
    if node.children and stem[0] < stem[1]:  # from under the labels to where the edges part
        parts.append(element("line", "edge", x1=0, x2=0, y1=stem[0], y2=stem[1]))
    return parts
