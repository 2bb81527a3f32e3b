"""Monte Carlo tree search (MCTS) guided by a network, as in AlphaZero (PUCT).

Minimax examines every move, and the network alone examines none. MCTS spends its effort on the
moves that the network favours. One simulation has three steps:

    1. selection: go down the tree by the PUCT score, which balances value and exploration;
    2. expansion: the network gives the first new position a value, and each of its moves a prior;
    3. backup: add that value to every move on the path, with the sign changing at each step.

Where a line reaches the end of the game its result is known, and minimax backs that up exactly.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tictacformer.ultimate import rules
from tictacformer.ultimate.rules import Floats, States

# Positions -> priors [positions, 81], and values [positions] for the player to move.
Evaluator = Callable[[States], tuple[Floats, Floats]]

MAX_SIMULATIONS = 100_000
C_PUCT = 1.25  # the weight of exploration: a move's prior, against its mean value
FPU_REDUCTION = 0.1  # first-play urgency: an unvisited move's value is its parent's minus this
# The network is far quicker on a batch. Each has this fraction of the simulations done so far.
BATCH_FRACTION = 1 / 12


@dataclass(frozen=True)
class Search:
    """What a search found. Each table has every legal move, and `move` comes first."""

    move: int  # the one to play
    priors: dict[int, float]  # the network's probabilities before the search
    visits: dict[int, int]  # they add up to the simulations, or to fewer once `result` is known
    values: dict[int, float | None]  # from -1 to +1 for the mover; None if the move was not visited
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
    virtual_visits: int = 0  # simulations of this batch that await their value
    result: float | None = None

    @property
    def value(self) -> float:
        return self.total / self.visits if self.result is None else self.result


def search(evaluate: Evaluator, state: States, simulations: int) -> Search:
    """Search from one unfinished position. Nothing is random, so it always finds the same."""
    root = Node(move=-1, prior=1.0, state=state[0])
    _backup([root], *_expand(evaluate, [root], state))
    while (done := root.visits - 1) < simulations and root.result is None:
        batch_size = min(1 + int(BATCH_FRACTION * done), simulations - done)
        paths = [_select(root) for _ in range(batch_size)]
        for path, value in zip(paths, _evaluate_leaves(evaluate, paths), strict=True):
            _backup(path, value)

    # A proved win comes first and a proved loss last. Otherwise visits are steadier than values.
    ranked = sorted(root.children, key=lambda n: (n.result or 0, n.visits, n.prior), reverse=True)
    return Search(
        move=ranked[0].move,
        priors={node.move: node.prior for node in ranked},
        visits={node.move: node.visits for node in ranked},
        values={node.move: node.value if node.visits else None for node in ranked},
        result=None if root.result is None else 0 - root.result,
    )


def _select(root: Node) -> list[Node]:
    """The path to a position that is new, or whose result is known."""
    path = [node := root]
    while node.children and node.result is None:
        path.append(node := _best_child(node))
        node.virtual_visits += 1
    return path


def _best_child(parent: Node) -> Node:
    """The highest PUCT score: mean value, plus a bonus for a high prior and few visits."""
    bonus = C_PUCT * math.sqrt(parent.visits + parent.virtual_visits)
    unvisited = -parent.value - FPU_REDUCTION

    def puct_score(node: Node) -> float:
        if node.result == -1:
            return -math.inf
        # Virtual loss, so that one batch does not evaluate the same new position twice.
        first_play = -1 if node.virtual_visits else unvisited
        value = node.value if node.visits else first_play
        return value + bonus * node.prior / (1 + node.visits + node.virtual_visits)

    return max(parent.children, key=puct_score)


def _evaluate_leaves(evaluate: Evaluator, paths: list[list[Node]]) -> list[float]:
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
    estimates = iter(_expand(evaluate, unknown, step.states[is_open]) if unknown else [])
    return [next(estimates) if leaf.result is None else leaf.result for leaf in leaves]


def _expand(evaluate: Evaluator, leaves: list[Node], states: States) -> list[float]:
    """Give each leaf its moves, and return the network's values of the leaves."""
    priors, values = evaluate(states)
    for leaf, row, legal in zip(leaves, priors.tolist(), rules.legal_masks(states), strict=True):
        leaf.children = [Node(move, row[move]) for move in legal.nonzero()[0].tolist()]
    return [-value for value in values.tolist()]


def _backup(path: list[Node], value: float) -> None:
    """Add the leaf's value to each move that led to it. One player's gain is the other's loss."""
    for node in reversed(path):
        node.visits, node.total, node.virtual_visits = node.visits + 1, node.total + value, 0
        value = -value
        # Minimax: one winning reply settles a position, and so does knowing all of the replies.
        known = [child.result for child in node.children if child.result is not None]
        if known and (max(known) == 1 or len(known) == len(node.children)):
            node.result = 0 - max(known)
