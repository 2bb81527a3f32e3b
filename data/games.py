"""Many games in flat arrays, and the contexts that a model sees of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import overload

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tictacformer.data.tokenizer import Tokens, square_of
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.solvers.positions import EMPTY_BOARD, Ints, all_positions

# Row n is zero for START and n moves, and PAD from there on.
_PADDING = np.triu(np.full((CONTEXT_LENGTH, CONTEXT_LENGTH), PAD, np.uint8), 1)


@dataclass(frozen=True)
class Examples:
    """Boards from games, each with its context and the move that was played next."""

    contexts: Tokens  # [n, 16]; in a game's first context, later moves follow the example's token
    pos: Ints  # [n] the token position that the example is at
    positions: Ints  # [n]
    next_tokens: Tokens  # [n]


@dataclass(frozen=True)
class Games:
    """Games of any lengths, end to end in one row of tokens. Each begins with START."""

    tokens: Tokens

    @classmethod
    def from_rows(cls, rows: Tokens) -> "Games":
        """From one row for each game, with PAD wherever it has no token."""
        return cls(rows[rows != PAD])

    def __repr__(self) -> str:
        return f"Games({len(self):,} games, {len(self.tokens) - len(self):,} moves)"

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, index: int) -> FadingGame: ...
    @overload
    def __getitem__(self, index: slice) -> list[FadingGame]: ...
    def __getitem__(self, index: int | slice) -> FadingGame | list[FadingGame]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        moves = self.tokens[self.starts[index] + 1 :][: self.lengths[index]]
        return FadingGame(tuple(square_of(moves).tolist()))

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(self.tokens == START)

    @cached_property
    def lengths(self) -> Ints:
        """The number of moves in each game."""
        return np.diff(self.starts, append=len(self.tokens)) - 1

    @cached_property
    def positions(self) -> Ints:
        """The position after each token."""
        children = all_positions().children
        positions = np.full(len(self.tokens), EMPTY_BOARD)
        at, left = self.starts, self.lengths
        while len(at := at[left > 0] + 1):
            positions[at] = children[positions[at - 1], square_of(self.tokens[at])]
            left = left[left > 0] - 1
        return positions

    @cached_property
    def turns(self) -> Ints:
        """The indices of the tokens that a move follows."""
        return np.flatnonzero(self.tokens[1:] != START)

    def examples(self, turns: Ints) -> Examples:
        game = self._game_of[turns]
        contexts, pos = self._contexts(game, turns - self.starts[game])
        return Examples(contexts, pos, self.positions[turns], self.tokens[turns + 1])

    def last_contexts(self) -> Tokens:
        """[games, 16] what a model sees at the end of each game."""
        return self._contexts(np.arange(len(self)), self.lengths)[0]

    @cached_property
    def _game_of(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.lengths + 1)

    @cached_property
    def _every_context(self) -> Tokens:
        return sliding_window_view(np.pad(self.tokens, (0, CONTEXT_LENGTH)), CONTEXT_LENGTH)

    def _contexts(self, game: Ints, plies: Ints) -> tuple[Tokens, Ints]:
        pos = np.minimum(plies, CONTEXT_LENGTH - 1)
        contexts = self._every_context[self.starts[game] + plies - pos]
        # PAD is the highest token, so a maximum blanks out whatever the next game put there.
        padding = _PADDING.take(self.lengths[game], axis=0, mode="clip")
        return np.maximum(contexts, padding, out=contexts), pos
