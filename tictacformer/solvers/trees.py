"""Trees to search: typed in, or unfolded from a board."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from tictacformer.errors import InputError, check_choice, check_whole, quote
from tictacformer.games.board import BoardGame
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.search import SearchResult, search

MAX_LEAVES = 36
MAX_LEVELS = 5
MAX_LEAF = 999
MAX_FADING_DEPTH = 8


@dataclass(frozen=True)
class ExplicitTree:
    score: float = 0
    children: tuple["ExplicitTree", ...] = ()
    game: BoardGame | None = None  # if it was unfolded from one

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1

    @property
    def levels(self) -> int:
        return max((child.levels + 1 for child in self.children), default=0)

    @property
    def scores(self) -> list[float]:
        """Those of the leaves, left to right."""
        return [score for child in self.children for score in child.scores] or [self.score]


def parse_tree(shape: str, leaves: str) -> ExplicitTree:
    """`shape` is the number of children at each level, such as "2 2 2"; `leaves` their scores.

    Brackets among the leaves give the shape instead, unless they only mark off one of its levels.
    """
    written = _bracketed(leaves)
    wrapped = len(written.children) == 1 and bool(written.children[0].children)
    tree = written.children[0] if wrapped else written
    if not any(child.children for child in tree.children):
        return _levels(shape, tree.scores)[-1][0]
    if not wrapped and not any(node.children for child in tree.children for node in child.children):
        with suppress(InputError):
            levels = _levels(shape, tree.scores)
            groups = [child.scores for child in tree.children]
            if any([node.scores for node in level] == groups for level in levels):
                return levels[-1][0]
    if tree.leaves > MAX_LEAVES or tree.levels > MAX_LEVELS:
        raise InputError(f"A tree may have up to {MAX_LEVELS} levels and {MAX_LEAVES} leaves.")
    return tree


def _levels(shape: str, scores: list[float]) -> list[list[ExplicitTree]]:
    """The nodes at each level of an even tree, from the leaves up to the root."""
    branching = _bracketed(shape.lower().replace("x", " ").replace("×", " ")).scores
    if not 1 <= len(branching) <= MAX_LEVELS or any(b < 1 or b != int(b) for b in branching):
        raise InputError(f"The shape is 1 to {MAX_LEVELS} whole numbers above 0, such as 2 2 2.")
    needed = int(math.prod(branching))
    if needed > MAX_LEAVES:
        raise InputError(f"That shape has {needed:,} leaves, and the limit is {MAX_LEAVES}.")
    if len(scores) != needed:
        raise InputError(f"That shape needs {needed} leaves, and {len(scores)} are given.")
    levels = [[ExplicitTree(score) for score in scores]]
    for count in map(int, reversed(branching)):
        below = levels[-1]
        starts = range(0, len(below), count)
        levels.append([ExplicitTree(0, tuple(below[at : at + count])) for at in starts])
    return levels


def _bracketed(text: str) -> ExplicitTree:
    """The numbers in `text` under one root, with a node for each pair of brackets."""
    unclosed: list[list[ExplicitTree]] = [[]]
    for word in re.findall(r"[\[\](){}]|[^\s,;\[\](){}]+", text.replace("−", "-")):
        if word in "[({":
            if len(unclosed) > MAX_LEVELS:
                raise InputError(f"A tree may have up to {MAX_LEVELS} levels.")
            unclosed.append([])
        elif word not in "])}":
            unclosed[-1].append(ExplicitTree(_number(word)))
        elif len(unclosed) == 1 or not unclosed[-1]:
            raise InputError(f"A {word} closes nothing, or no numbers. Remove it.")
        else:
            children = tuple(unclosed.pop())
            unclosed[-1].append(ExplicitTree(0, children))
    if len(unclosed) > 1:
        raise InputError("A bracket is not closed. Close it, or remove it.")
    if not unclosed[0]:
        raise InputError("Give the shape and the leaves as numbers, such as 2 2 and 3 5 2 9.")
    return ExplicitTree(0, tuple(unclosed[0]))


def _number(word: str) -> float:
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", word, re.IGNORECASE)
    if not is_number or abs(float(word)) >= MAX_LEAF + 1:
        raise InputError(f"{quote(word)} is not a number from -{MAX_LEAF} to {MAX_LEAF}.")
    return float(word)


def unfold(game: BoardGame) -> tuple[ExplicitTree, bool]:
    """As many levels under `game` as fit the limits, and whether every line ends within them.

    A leaf scores what perfect play makes of it: +1 if X wins, -1 if O does, or 0.
    """

    def grow(game: BoardGame, levels: int) -> ExplicitTree:
        value = {"win": 1, "draw": 0, "loss": -1}[solve(game).outcome.result]
        moves = game.legal_moves if levels else ()
        children = tuple(grow(game.play(square), levels - 1) for square in moves)
        return ExplicitTree(value if game.to_move == "X" else -value, children, game)

    tree = grow(game, 1)
    for levels in range(2, MAX_LEVELS + 2):
        deeper = grow(game, levels)
        if deeper == tree:
            return tree, True
        if deeper.leaves > MAX_LEAVES or levels > MAX_LEVELS:
            break
        tree = deeper
    return tree, False


def _by_value(game: BoardGame) -> list[int]:
    outcomes = solve(game).moves
    return sorted(
        outcomes, key=lambda square: ("win", "draw", "loss").index(outcomes[square].result)
    )


# The order in which a search tries the moves. The last two ask the solver, which no real search
# can: they show the most that ordering could gain or lose.
ORDERS: dict[str, Callable[[BoardGame], list[int]]] = {
    "squares in order": lambda game: list(game.legal_moves),
    "centre, corners, edges": lambda game: sorted(game.legal_moves, key=lambda s: (s != 4, s % 2)),
    "best first": _by_value,
    "worst first": lambda game: _by_value(game)[::-1],
}


class GameTree:
    """A game's tree, grown as far as a search looks. X is Max: +1 once X has won, -1 once O has.

    Games that reach one position share its node, which saves rebuilding it but no visit to it.
    """

    def __init__(self, game: BoardGame, order: str, nodes: dict[object, "GameTree"]) -> None:
        self.game, self._order, self._nodes = game, order, nodes
        self.score: float = {"X": 1, "O": -1, None: 0}[game.winner]

    @cached_property
    def children(self) -> list["GameTree"]:
        return [self._node(self.game.play(square)) for square in ORDERS[self._order](self.game)]

    def _node(self, game: BoardGame) -> "GameTree":
        position = (game.marks, game.to_move) if isinstance(game, FadingGame) else game.board
        if position not in self._nodes:
            self._nodes[position] = GameTree(game, self._order, self._nodes)
        return self._nodes[position]


def search_game(
    game: BoardGame, *, prune: bool, depth: int | None = None, order: str = "squares in order"
) -> SearchResult:
    """Search from a position. A fading game needs a `depth`; an unfinished game there scores 0."""
    check_choice("move order", order, ORDERS)
    if depth is not None or isinstance(game, FadingGame):
        check_whole("depth", depth, 1, MAX_FADING_DEPTH if isinstance(game, FadingGame) else 9)
    root = GameTree(game, order, {})
    return search(root, prune=prune, maximising=game.to_move == "X", depth=depth or math.inf)
