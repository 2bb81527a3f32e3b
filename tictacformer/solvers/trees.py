"""Trees to search: typed in, or unfolded from a board."""

import math
import re
from collections.abc import Callable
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
VALUES = {"win": 1, "draw": 0, "loss": -1}
CLOSERS = {"[": "]", "(": ")", "{": "}"}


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


def parse_tree(shape: str, leaves: str) -> ExplicitTree:
    """The tree with the scores in `leaves`, left to right.

    Brackets that group the leaves, as in "[3, 5], [2, 9]", give the tree its shape. For a plain
    list, `shape` is the number of children at each level, such as "2 2". Blank means one level.
    """
    tree = _bracketed(leaves)
    if tree.levels == 1 and shape.strip():
        tree = _evenly_grouped(tree.children, _bracketed(re.sub("[xX×]", " ", shape)))
    if tree.leaves > MAX_LEAVES or tree.levels > MAX_LEVELS:
        raise InputError(f"A tree may have up to {MAX_LEVELS} levels and {MAX_LEAVES} leaves.")
    return tree


def _evenly_grouped(nodes: tuple[ExplicitTree, ...], shape: ExplicitTree) -> ExplicitTree:
    counts = [child.score for child in shape.children]  # a nested bracket scores 0
    if len(counts) > MAX_LEVELS or any(count < 1 or count % 1 for count in counts):
        raise InputError(f"The shape is 1 to {MAX_LEVELS} whole numbers above 0, such as 2 2 2.")
    if len(nodes) != (needed := math.prod(counts)):
        raise InputError(f"That shape needs {needed:,.0f} leaves, and {len(nodes)} are given.")
    for count in map(int, reversed(counts)):
        starts = range(0, len(nodes), count)
        nodes = tuple(ExplicitTree(0, nodes[at : at + count]) for at in starts)
    return nodes[0]


def _bracketed(text: str) -> ExplicitTree:
    """A node for each pair of brackets. The pair round the root may be left out."""
    # "3,5 2,9" could be four leaves, two groups or two decimals.
    for numbers in re.split(r"[\[\](){}]", text):
        gaps = re.findall(r"[\s,;]+", numbers.strip().strip(",;").strip())
        kinds = {gap.strip() for gap in gaps}
        if not any(kinds <= {kind} for kind in ("", ",", ";")):
            raise InputError(
                f"{quote(numbers.strip())} has a gap, or mixes separators. Use only spaces or only "
                "commas between numbers, brackets round a group, and a dot in a decimal."
            )
    unclosed: list[tuple[str, list[ExplicitTree]]] = [("", [])]  # the closer, and the children
    for word in re.findall(r"[\[\](){}]|[^\s,;\[\](){}]+", text.replace("−", "-")):
        closer, children = unclosed[-1]
        if word in CLOSERS:
            if len(unclosed) > MAX_LEVELS:
                raise InputError(f"A tree may have up to {MAX_LEVELS} levels.")
            unclosed.append((CLOSERS[word], []))
        elif word not in CLOSERS.values():
            children.append(ExplicitTree(_number(word)))
        elif word != closer or not children:
            raise InputError(f"A {word} closes no bracket of its kind, or no numbers. Remove it.")
        else:
            unclosed.pop()
            unclosed[-1][1].append(ExplicitTree(0, tuple(children)))
    closer, top = unclosed[-1]
    if closer:
        raise InputError(f"A bracket is not closed. Add a {closer}, or remove it.")
    if not top:
        raise InputError("Give the shape and the leaves as numbers, such as 2 2 and 3 5 2 9.")
    return top[0] if len(top) == 1 and top[0].children else ExplicitTree(0, tuple(top))


def _number(word: str) -> float:
    # No leading zero, so that "1,000" is not read as the leaves 1 and 0.
    is_number = re.fullmatch(r"[+-]?(?!0\d)(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", word, re.IGNORECASE)
    if not is_number or abs(float(word)) > MAX_LEAF:
        raise InputError(f"{quote(word)} is not a number from -{MAX_LEAF} to {MAX_LEAF}.")
    return float(word)


def unfold(game: BoardGame) -> tuple[ExplicitTree, bool]:
    """As many levels under `game` as fit the limits, and whether every line ends within them.

    A leaf scores what perfect play makes of it: +1 if X wins, -1 if O does, or 0.
    """

    def grow(game: BoardGame, levels: int) -> ExplicitTree:
        value = VALUES[solve(game).outcome.result]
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
    return sorted(outcomes, key=lambda square: -VALUES[outcomes[square].result])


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
