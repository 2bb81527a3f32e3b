"""Every context that a legal game can give, divided into input regions that can be split.

The last six moves fix the position, and so the right answers. The moves before them have faded. A
region is all the contexts that end in the same moves: at first just those six. Its earlier moves
are open. Splitting it fixes one more move, going backwards, until each region is a single context.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tictacformer.data.histories import games_reaching
from tictacformer.data.tokenizer import Tokens, square_of
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.solvers.positions import Flags, Ints, all_positions

KEPT = FadingGame.MARKS_KEPT
CONTEXT_COUNT = 2_374_276_690  # of unfinished games; a proof must account for exactly this many
OPEN = PAD  # stands for a move that is not fixed yet


@dataclass(frozen=True)
class Group:
    """The contexts that hold as many moves, and end in the same token: they share one query."""

    moves: int  # 16 is a context that START has left
    last_token: int

    @property
    def has_start(self) -> bool:
        return self.moves < CONTEXT_LENGTH

    @property
    def length(self) -> int:
        return self.moves + self.has_start

    def first_token(self, pos: int) -> int:
        """X0 or O0, by whose move stands at this token position."""
        return 9 * ((self.last_token // 9 + self.length - 1 - pos) % 2)

    @cache  # noqa: B019 (the groups live for ever anyway)
    def regions(self) -> "Regions":
        """One region for each unfinished position in which such a context can end."""
        table, faded = all_positions(), max(self.moves - KEPT, 0)
        at = table.unfinished
        if self.moves:
            last_tokens = table.marks[at, -1] + 9 * ~table.o_to_move[at]
            at = at[last_tokens == self.last_token]
        if faded:
            at = at[_prefixes(self.has_start)[faded].count[at] > 0]
        else:
            at = at[table.depth[at] == self.moves]
        tokens = np.full((len(at), self.length), OPEN, np.uint8)
        if self.has_start:
            tokens[:, 0] = START
        for back in range(1, min(self.moves, KEPT) + 1):
            tokens[:, -back] = table.marks[at, -back] + self.first_token(self.length - back)
        return Regions(self, faded, tokens, at, at)


# Shortest first. X makes the odd moves; once START has gone, either side may have moved last.
GROUPS = (
    Group(0, START),
    *(Group(n, 9 * (1 - n % 2) + square) for n in range(1, CONTEXT_LENGTH) for square in range(9)),
    *(Group(CONTEXT_LENGTH, token) for token in range(START)),
)


@dataclass(frozen=True)
class Regions:
    """Some regions of one group, each with as many moves still open."""

    group: Group
    open_moves: int
    tokens: Tokens  # [n, length], with OPEN for each open move
    positions: Ints  # [n] where each ends
    earliest: Ints  # [n] the position that its first six fixed moves make

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: Ints | Flags | slice) -> Self:
        return replace(
            self,
            tokens=self.tokens[rows],
            positions=self.positions[rows],
            earliest=self.earliest[rows],
        )

    @property
    def open_pos(self) -> range:
        return range(self.group.has_start, self.group.has_start + self.open_moves)

    @property
    def context_count(self) -> int:
        return int(self._prefix.count[self.earliest].sum()) if self.open_moves else len(self)

    def open_squares(self) -> Flags:
        """[n, open moves, 9] the squares that each open move takes anywhere in the region."""
        return np.asarray(self._prefix.squares[self.earliest, :, None] >> np.arange(9) & 1 == 1)

    def split(self) -> tuple[Self, Ints]:
        """Fix the last open move in every legal way. Also gives the region that each came from."""
        source, square = np.nonzero(self.open_squares()[:, -1])
        parts, pos = self[source], self.open_pos[-1]
        parts.tokens[:, pos] = square + self.group.first_token(pos)
        earlier = _earlier()[parts.earliest, square]
        return replace(parts, open_moves=self.open_moves - 1, earliest=earlier), source

    def one_of_each(self, rng: np.random.Generator) -> Self:
        """A random context from each region."""
        while self.open_moves:
            parts, source = self.split()
            sizes = np.bincount(source)
            self = parts[sizes.cumsum() - 1 - rng.integers(sizes)]
        return self

    def padded(self) -> Tokens:
        """[n, 16] as in a batch. No move may be open."""
        return np.pad(
            self.tokens, ((0, 0), (0, CONTEXT_LENGTH - self.group.length)), constant_values=PAD
        )

    def game(self, row: int) -> FadingGame:
        """A game that gives this context. No move may be open."""
        squares = tuple(square_of(self.tokens[row, self.group.has_start :]).tolist())
        if self.group.has_start:
            return FadingGame(squares)
        opening = games_reaching(self.earliest[row : row + 1], 0)[0]
        return FadingGame(opening.moves + squares[KEPT:])

    @property
    def _prefix(self) -> "_Prefixes":
        return _prefixes(self.group.has_start)[self.open_moves]


@dataclass(frozen=True)
class _Prefixes:
    """The ways to put some number of moves in front of each position's six marks."""

    count: Ints  # [positions]
    squares: NDArray[np.int16]  # [positions, moves] one bit for each square that a move can take


@cache
def _prefixes(from_start: bool) -> list[_Prefixes]:
    """Entry k is for k moves. With `from_start`, they must be the first moves of the game."""
    table = all_positions()
    child, square = np.nonzero(_earlier() >= 0)
    parent = _earlier()[child, square]
    may_begin = table.depth == KEPT if from_start else table.depth >= KEPT
    by_length = [_Prefixes(may_begin.astype(np.int64), np.zeros((len(table), 0), np.int16))]
    for moves in range(1, CONTEXT_LENGTH - KEPT + 1):
        shorter = by_length[-1]
        longer = _Prefixes(np.zeros(len(table), np.int64), np.zeros((len(table), moves), np.int16))
        for faded in range(9):
            steps = (square == faded) & (shorter.count[parent] > 0)
            longer.count[child[steps]] += shorter.count[parent[steps]]
            longer.squares[child[steps], :-1] |= shorter.squares[parent[steps]]
            longer.squares[child[steps], -1] |= 1 << faded
        by_length.append(longer)
    return by_length


@cache
def _earlier() -> Ints:
    """[positions, 9] the position one move ago, by the square that has just faded; or -1."""
    table = all_positions()
    parent, move = np.nonzero(table.legal & (table.depth >= KEPT)[:, None])
    earlier = np.full((len(table), 9), -1)
    earlier[table.children[parent, move], table.marks[parent, 0]] = parent
    return earlier
