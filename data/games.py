"""Many games in flat arrays, and the contexts that a model sees of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import overload

import numpy as np

from tictacformer.data.tokenizer import Tokens, square_of
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.solvers.positions import EMPTY_BOARD, Ints, all_positions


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

    def pieces(self, first: Ints, length: int) -> Tokens:
        """[n, length] the tokens from each of the indices `first`, and PAD once that game ends."""
        game = self.starts.searchsorted(first, "right") - 1
        left = self.starts[game] + self.lengths[game] - first
        tokens = self.tokens.take(first[:, None] + np.arange(length), mode="clip")
        tokens[np.arange(length) > left[:, None]] = PAD
        return tokens

    def last_contexts(self) -> Tokens:
        """[games, 16] what a model sees at the end of each game."""
        slid_out = (self.lengths + 1 - CONTEXT_LENGTH).clip(min=0)
        return self.pieces(self.starts + slid_out, CONTEXT_LENGTH)
