"""Look-up tables on the live marks: the form that each of the circuit's explanations takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from tictacformer.data.tokenizer import Tokens, last_pos, square_of
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import START

AGES = range(FadingGame.MARKS_KEPT)  # 0 is the last move
NO_MARK = 9  # in place of a square, early in a game
Ages = tuple[int, ...]


@dataclass(frozen=True)
class Marks:
    """All that a table may know of each game."""

    side: Tensor  # [n] 0 if X is to move, 1 if O
    squares: Tensor  # [n, 6] by age

    @classmethod
    def of(cls, contexts: Tokens) -> "Marks":
        positions = last_pos(contexts)[:, None] - np.array(AGES)
        tokens = np.take_along_axis(contexts, positions.clip(0), axis=1).astype(np.int64)
        squares = np.where(tokens == START, NO_MARK, square_of(tokens))
        return cls(torch.from_numpy(tokens[:, 0] < 9).long(), torch.from_numpy(squares))


@dataclass(frozen=True)
class Table:
    """A sum of vectors. Each is looked up by the side to move, and the squares of a few ages."""

    terms: Sequence[Ages]  # (2,) is a term for the mark of age 2, and (1, 3) one for a pair
    vectors: Tensor  # [side, entry, size]

    @classmethod
    def fit(cls, terms: Sequence[Ages], marks: Marks, values: Tensor) -> "Table":
        """By least squares. An entry that few games use stays near zero."""
        size, solutions = sum(10 ** len(ages) for ages in terms), []
        for side in (0, 1):
            entries, wanted = _entries(terms, marks)[marks.side == side], values[marks.side == side]
            pairs = entries[:, :, None] * size + entries[:, None, :]
            together = pairs.flatten().bincount(minlength=size**2).view(size, size)
            totals = values.new_zeros(size, values.shape[1])
            for column in entries.T:
                totals.index_add_(0, column, wanted)
            steadied = together + 0.1 * torch.eye(size, dtype=torch.float64)
            solutions.append(torch.linalg.solve(steadied, totals.double()).float())
        return cls(terms, torch.stack(solutions))

    def look_up(self, marks: Marks) -> Tensor:
        """[n, term, size]"""
        return self.vectors[marks.side[:, None], _entries(self.terms, marks)]

    def __call__(self, marks: Marks) -> Tensor:
        """[n, size] the sum of the terms."""
        entries = _entries(self.terms, marks) + marks.side[:, None] * self.vectors.shape[1]
        return embedding_bag(entries, self.vectors.flatten(0, 1), mode="sum")


def _entries(terms: Sequence[Ages], marks: Marks) -> Tensor:
    """[n, term] Within each term's stretch of the table, its squares are the digits of a number."""
    columns, start = [], 0
    for ages in terms:
        digits = torch.tensor([10**place for place in range(len(ages))], dtype=torch.long)
        columns.append(start + (marks.squares[:, list(ages)] * digits).sum(1))
        start += 10 ** len(ages)
    return torch.stack(columns, dim=1)
