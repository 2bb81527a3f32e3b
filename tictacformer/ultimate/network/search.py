"""Tree search guided by a network, as in AlphaZero (PUCT).

Minimax looks at every move, and the bare network at none. This looks where the network points.
One simulation does three things:

    1. walk down the tree, by the moves that look best or have been tried too little;
    2. ask the network about the first new position: a value, and a prior for each move;
    3. credit that value to every move on the way, with the sign changing at each step.

Where a line reaches the end of the game its result is known, and minimax carries that upwards.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.rules import Floats, States

# Positions -> priors [positions, 81], and values [positions] for the player to move.
Guide = Callable[[States], tuple[Floats, Floats]]

MAX_SIMULATIONS = 100_000
CURIOSITY = 1.25  # how much a move's prior counts against what its visits have found
DOUBT = 0.1  # an untried move is taken to be this much worse than the position
# The network is far quicker on a batch. So simulations go in waves, each this share of those done.
WAVE = 1 / 12


@dataclass(frozen=True)
class Search:
    """What a search found. Each table has every legal move, and `move` comes first."""

    move: int  # the one to play
    priors: dict[int, float]  # how the network would have shared out the visits
    visits: dict[int, int]  # they add up to the simulations, or to fewer once `result` is known
    values: dict[int, float | None]  # from -1 to +1 for the mover; None if the move was not tried
    result: float | None  # for the mover with best play, if the search proved it: -1, 0 or +1


@dataclass(slots=True)
class Node:
    """A move and the position after it. Values are for the player who made the move."""

    move: int
    prior: float
    state: States | None = None  # known from the first visit, like `children`
    children: list["Node"] = field(default_factory=list)
    visits: int = 0
    total: float = 0.0
    waiting: int = 0  # simulations of this wave that came through, and have no value yet
    result: float | None = None

    @property
    def value(self) -> float:
        return self.total / self.visits if self.result is None else self.result


def search(guide: Guide, state: States, simulations: int) -> Search:
    """Search from one unfinished position. Nothing is random, so it always finds the same."""
    root = Node(move=-1, prior=1.0, state=state[0])
    _credit([root], *_expand(guide, [root], state))
    while (done := root.visits - 1) < simulations and root.result is None:
        paths = [_walk_down(root) for _ in range(min(1 + int(WAVE * done), simulations - done))]
        for path, value in zip(paths, _value_leaves(guide, paths), strict=True):
            _credit(path, value)

    # A proved win comes first and a proved loss last. Otherwise visits are steadier than values.
    ranked = sorted(root.children, key=lambda n: (n.result or 0, n.visits, n.prior), reverse=True)
    return Search(
        move=ranked[0].move,
        priors={node.move: node.prior for node in ranked},
        visits={node.move: node.visits for node in ranked},
        values={node.move: node.value if node.visits else None for node in ranked},
        result=None if root.result is None else 0 - root.result,
    )


def _walk_down(root: Node) -> list[Node]:
    """The path to a position that is new, or whose result is known."""
    path = [node := root]
    while node.children and node.result is None:
        path.append(node := _most_promising(node))
        node.waiting += 1
    return path


def _most_promising(parent: Node) -> Node:
    """What a move has been worth, plus a bonus that grows with its prior and shrinks with use."""
    bonus = CURIOSITY * math.sqrt(parent.visits + parent.waiting)
    untried = -parent.value - DOUBT

    def promise(node: Node) -> float:
        if node.result == -1:
            return -math.inf
        # A new position that this wave has reached already should not be asked about twice.
        guess = -1 if node.waiting else untried
        worth = node.value if node.visits else guess
        return worth + bonus * node.prior / (1 + node.visits + node.waiting)

    return max(parent.children, key=promise)


def _value_leaves(guide: Guide, paths: list[list[Node]]) -> list[float]:
    """Make the last move of each path. The rules value it if it ends the game, else the network."""
    leaves = [path[-1] for path in paths]
    parents = np.array([path[-2].state for path in paths])
    step = rules.play(parents, np.array([leaf.move for leaf in leaves]))
    for leaf, state, won, over in zip(leaves, *step, strict=True):
        leaf.state = state
        if over:
            leaf.result = float(won)
    is_open = [leaf.result is None for leaf in leaves]
    unknown = [leaf for leaf in leaves if leaf.result is None]
    guesses = iter(_expand(guide, unknown, step.states[is_open]) if unknown else [])
    return [next(guesses) if leaf.result is None else leaf.result for leaf in leaves]


def _expand(guide: Guide, leaves: list[Node], states: States) -> list[float]:
    """Give each leaf its moves, and return the network's values of the leaves."""
    priors, values = guide(states)
    for leaf, row, legal in zip(leaves, priors.tolist(), rules.legal_masks(states), strict=True):
        leaf.children = [Node(move, row[move]) for move in legal.nonzero()[0].tolist()]
    return [-value for value in values.tolist()]


def _credit(path: list[Node], value: float) -> None:
    """Add the leaf's value to each move that led to it. One player's gain is the other's loss."""
    for node in reversed(path):
        node.visits, node.total, node.waiting = node.visits + 1, node.total + value, 0
        value = -value
        # Minimax: one winning reply settles a position, and so does knowing all of the replies.
        known = [child.result for child in node.children if child.result is not None]
        if known and (max(known) == 1 or len(known) == len(node.children)):
            node.result = 0 - max(known)
