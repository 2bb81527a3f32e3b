"""Every window that a legal game can give, in bundles that can be split.

The last six moves fix the position, and so the right answers. The moves before them have faded. A
bundle is all the windows that end in the same moves: at first just those six. Splitting it fixes
one more move, going backwards, until each bundle is a single window.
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
WINDOW_COUNT = 2_374_276_690  # of unfinished games; a proof must account for exactly this many
OPEN = PAD  # stands at a place whose move is not fixed yet


@dataclass(frozen=True)
class Family:
    """The windows that hold as many moves, and end in the same token: they share one query."""

    moves: int  # 16 is a window that START has left
    last_token: int

    @property
    def has_start(self) -> bool:
        return self.moves < CONTEXT_LENGTH

    @property
    def length(self) -> int:
        return self.moves + self.has_start

    def first_token(self, place: int) -> int:
        """X0 or O0, by whose move stands at this place."""
        return 9 * ((self.last_token // 9 + self.length - 1 - place) % 2)

    @cache  # noqa: B019 (the families live for ever anyway)
    def bundles(self) -> "Bundles":
        """One bundle for each unfinished position in which such a window can end."""
        table, faded = all_positions(), max(self.moves - KEPT, 0)
        at = table.unfinished
        if self.moves:
            last_tokens = table.marks[at, -1] + 9 * ~table.o_to_move[at]
            at = at[last_tokens == self.last_token]
        if faded:
            at = at[_pasts(self.has_start)[faded].count[at] > 0]
        else:
            at = at[table.depth[at] == self.moves]
        tokens = np.full((len(at), self.length), OPEN, np.uint8)
        if self.has_start:
            tokens[:, 0] = START
        for back in range(1, min(self.moves, KEPT) + 1):
            tokens[:, -back] = table.marks[at, -back] + self.first_token(self.length - back)
        return Bundles(self, faded, tokens, at, at)


# Shortest first. X makes the odd moves; once START has gone, either side may have moved last.
FAMILIES = (
    Family(0, START),
    *(Family(n, 9 * (1 - n % 2) + square) for n in range(1, CONTEXT_LENGTH) for square in range(9)),
    *(Family(CONTEXT_LENGTH, token) for token in range(START)),
)


@dataclass(frozen=True)
class Bundles:
    """Some bundles of one family, each with as many moves still open."""

    family: Family
    open_moves: int
    tokens: Tokens  # [n, length], with OPEN at the open places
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
    def open_places(self) -> range:
        return range(self.family.has_start, self.family.has_start + self.open_moves)

    @property
    def window_count(self) -> int:
        return int(self._past.count[self.earliest].sum()) if self.open_moves else len(self)

    def open_squares(self) -> Flags:
        """[n, open places, 9] the squares that some window of the bundle has at each place."""
        return np.asarray(self._past.squares[self.earliest, :, None] >> np.arange(9) & 1 == 1)

    def split(self) -> tuple[Self, Ints]:
        """Fix the last open move in every legal way. Also gives the bundle that each came from."""
        source, square = np.nonzero(self.open_squares()[:, -1])
        parts, place = self[source], self.open_places[-1]
        parts.tokens[:, place] = square + self.family.first_token(place)
        earlier = _earlier()[parts.earliest, square]
        return replace(parts, open_moves=self.open_moves - 1, earliest=earlier), source

    def one_of_each(self, rng: np.random.Generator) -> Self:
        """A random window from each bundle."""
        while self.open_moves:
            parts, source = self.split()
            sizes = np.bincount(source)
            self = parts[sizes.cumsum() - 1 - rng.integers(sizes)]
        return self

    def padded(self) -> Tokens:
        """[n, 16] as in a batch. No move may be open."""
        return np.pad(
            self.tokens, ((0, 0), (0, CONTEXT_LENGTH - self.family.length)), constant_values=PAD
        )

    def game(self, row: int) -> FadingGame:
        """A game that gives this window. No move may be open."""
        squares = tuple(square_of(self.tokens[row, self.family.has_start :]).tolist())
        if self.family.has_start:
            return FadingGame(squares)
        opening = games_reaching(self.earliest[row : row + 1], 0)[0]
        return FadingGame(opening.moves + squares[KEPT:])

    @property
    def _past(self) -> "_Past":
        return _pasts(self.family.has_start)[self.open_moves]


@dataclass(frozen=True)
class _Past:
    """The ways to put some number of moves in front of each position's six marks."""

    count: Ints  # [positions]
    squares: NDArray[np.int16]  # [positions, moves] one bit for each square that a move can take


@cache
def _pasts(from_start: bool) -> list[_Past]:
    """Entry k is for k moves. With `from_start`, they must be the first moves of the game."""
    table = all_positions()
    child, square = np.nonzero(_earlier() >= 0)
    parent = _earlier()[child, square]
    may_begin = table.depth == KEPT if from_start else table.depth >= KEPT
    pasts = [_Past(may_begin.astype(np.int64), np.zeros((len(table), 0), np.int16))]
    for moves in range(1, CONTEXT_LENGTH - KEPT + 1):
        shorter = pasts[-1]
        past = _Past(np.zeros(len(table), np.int64), np.zeros((len(table), moves), np.int16))
        for faded in range(9):
            steps = (square == faded) & (shorter.count[parent] > 0)
            past.count[child[steps]] += shorter.count[parent[steps]]
            past.squares[child[steps], :-1] |= shorter.squares[parent[steps]]
            past.squares[child[steps], -1] |= 1 << faded
        pasts.append(past)
    return pasts


@cache
def _earlier() -> Ints:
    """[positions, 9] the position one move ago, by the square that has just faded; or -1."""
    table = all_positions()
    parent, move = np.nonzero(table.legal & (table.depth >= KEPT)[:, None])
    earlier = np.full((len(table), 9), -1)
    earlier[table.children[parent, move], table.marks[parent, 0]] = parent
    return earlier
