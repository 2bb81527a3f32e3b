"""A search, replayed one step at a time with a sentence for each."""

import math
from dataclasses import dataclass
from functools import reduce

from tictacformer.solvers.search import Path, Step, search
from tictacformer.solvers.trees import ExplicitTree


@dataclass(frozen=True)
class Frame:
    """The whole tree as it stands after one step."""

    sentence: str
    current: Path
    nodes: dict[Path, Step]  # the latest step at each node that has been visited
    cut: frozenset[Path]  # the tops of the branches that were skipped
    choice: int | None = None  # the root's move, once the search is over


def walk_through(tree: ExplicitTree, *, prune: bool, maximising: bool = True) -> list[Frame]:
    steps: list[Step] = []
    result = search(tree, prune=prune, maximising=maximising, watch=steps.append)
    frames: list[Frame] = []
    nodes: dict[Path, Step] = {}
    cut: frozenset[Path] = frozenset()
    for number, step in enumerate(steps):
        is_max = (len(step.path) % 2 == 0) == maximising
        skipped: set[Path] = set()
        if step.kind == "cut":
            node = reduce(lambda parent, index: parent.children[index], step.path, tree)
            skipped = {(*step.path, index) for index in range(len(node.children))} - nodes.keys()
        sentence = _sentence(step, nodes.get(step.path), steps[number - 1], is_max, prune)
        if skipped:
            sentence += f" so the other {'branch is' if len(skipped) == 1 else 'branches are'} cut."
        nodes, cut = {**nodes, step.path: step}, cut | skipped
        frames.append(Frame(sentence, step.path, nodes, cut))
    if result.choice is None:
        return frames
    read = sum(step.kind == "leaf" for step in steps)
    ending = (
        f"The root is worth {show_value(result.value)}, so {'Max' if maximising else 'Min'} takes "
        f"branch {result.choice + 1}, having read {read} of the {tree.leaves} leaves."
    )
    return [*frames, Frame(ending, (), nodes, cut, result.choice)]


def show_value(value: float) -> str:
    """The shortest text that reads back as `value`, so that two values never look the same."""
    text = repr(float(value)).removesuffix(".0")
    return text.replace("inf", "∞").replace("-", "−") if value else "0"


def _sentence(step: Step, before: Step | None, child: Step, is_max: bool, prune: bool) -> str:
    me, opponent = ("Max", "Min") if is_max else ("Min", "Max")
    value, alpha, beta = map(show_value, (step.value, step.alpha, step.beta))
    if step.kind == "leaf":
        return f"Read a leaf: {value}."
    if step.kind == "enter":
        window = f", with α = {alpha} and β = {beta}" if prune else ""
        return f"{me} is to choose here, and wants the {'highest' if is_max else 'lowest'}{window}."
    if step.kind == "cut":
        elsewhere = beta if is_max else alpha
        return (
            f"{me} can get {value} here, but {opponent} is sure of {elsewhere} elsewhere (α ≥ β),"
        )
    offered = show_value(child.value)
    if before is None or math.isinf(before.value):
        return f"{offered} is backed up, and is the best that {me} has here so far."
    if step.value != before.value:
        return f"{offered} is backed up, and {me} prefers it to {show_value(before.value)}."
    return f"{offered} is backed up, but {me} keeps {value}."
