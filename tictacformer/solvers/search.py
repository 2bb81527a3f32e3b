"""Minimax, with or without alpha-beta pruning, over any tree.

Max picks the highest score and Min the lowest. Alpha is the best that Max is already sure of on
the way to a node, and beta the best for Min. Once alpha reaches beta, one of them would never let
the game get here, so the node's other children need no look.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, Self

Path = tuple[int, ...]  # which child to take at each level, from the root


class Tree(Protocol):
    @property
    def children(self) -> Sequence[Self]: ...

    @property
    def score(self) -> float:
        """For Max. Read only at a leaf, or where the search runs out of depth."""


class Step(NamedTuple):
    """Something that the search did at the node `path`, and how that node stood afterwards."""

    kind: Literal["enter", "leaf", "back up", "cut"]
    path: Path
    value: float
    alpha: float
    beta: float


@dataclass(frozen=True)
class SearchResult:
    value: float
    choice: int | None  # the root's first child that has that value
    nodes: int  # how many were visited, the root included


def search(
    root: Tree,
    *,
    prune: bool,
    maximising: bool = True,
    depth: float = math.inf,
    watch: Callable[[Step], object] | None = None,
) -> SearchResult:
    """Without a `depth`, the tree must end. `watch` is told of every step."""
    nodes = 0

    def visit(
        node: Tree, path: Path, is_max: bool, alpha: float, beta: float
    ) -> tuple[float, int | None]:
        nonlocal nodes
        nodes += 1
        if len(path) >= depth or not node.children:
            if watch:
                watch(Step("leaf", path, node.score, alpha, beta))
            return node.score, None
        best, choice = -math.inf if is_max else math.inf, None
        if watch:
            watch(Step("enter", path, best, alpha, beta))
        for index, child in enumerate(node.children):
            value, _ = visit(child, (*path, index), not is_max, alpha, beta)
            if value > best if is_max else value < best:
                best, choice = value, index
                alpha, beta = (max(alpha, best), beta) if is_max else (alpha, min(beta, best))
            if watch:
                watch(Step("back up", path, best, alpha, beta))
            if prune and alpha >= beta and index + 1 < len(node.children):
                if watch:
                    watch(Step("cut", path, best, alpha, beta))
                break
        return best, choice

    value, choice = visit(root, (), maximising, -math.inf, math.inf)
    return SearchResult(value, choice, nodes)
