"""The fading game, solved exactly.

The game has cycles, so minimax by recursion never returns. We back the same values up from the
other end instead. In a finished position the side to move has lost. A position with a move to one
that is lost in n - 1 is won in n. A position whose moves all lead to won ones is lost. Whatever
never gets a value is a draw: neither side can force the game to end.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count

import numpy as np

from tictacformer.games.fading import FadingGame
from tictacformer.solvers.outcome import Outcome, Verdict
from tictacformer.solvers.positions import Flags, Ints, Positions, all_positions

WIN, DRAW, LOSS = 1, 0, -1


@dataclass(frozen=True)
class Solution:
    """Each array has one row for each position, and speaks for the side to move."""

    positions: Positions
    value: Ints  # [n] WIN, DRAW or LOSS
    plies: Ints  # [n] to the end, if the winner hurries and the loser stalls; 0 in a draw

    @cached_property
    def safe(self) -> Flags:
        """[n, 9] the moves that keep the position's value."""
        keeps: Flags = -self.value[self.positions.children] == self.value[:, None]
        return keeps & self.positions.legal

    @cached_property
    def best(self) -> Flags:
        """[n, 9] the fastest wins, every move that keeps a draw, or the longest resistance."""
        on_time = self.plies[self.positions.children] + 1 == self.plies[:, None]
        best: Flags = self.safe & (on_time | (self.value == DRAW)[:, None])
        return best

    @cached_property
    def critical(self) -> Flags:
        """[n] where some legal move is not safe."""
        return np.asarray((self.positions.legal & ~self.safe).any(1))

    def verdict(self, game: FadingGame) -> Verdict:
        position = self.positions.number_of(game)
        moves = {
            square: Outcome.of(-self.value[child], self.plies[child] + 1)
            for square, child in enumerate(self.positions.children[position].tolist())
            if child >= 0
        }
        return Verdict(Outcome.of(self.value[position], self.plies[position]), moves)


@cache
def solution() -> Solution:
    positions = all_positions()
    value = np.full(len(positions), LOSS)
    plies = np.zeros(len(positions), np.int64)
    undecided = positions.unfinished
    value[undecided] = DRAW
    for distance in count(1):
        replies, legal = value[positions.children[undecided]], positions.legal[undecided]
        if distance % 2:  # The winner makes the last move, so wins lie at odd distances.
            found, result = ((replies == LOSS) & legal).any(1), WIN
        else:
            found, result = ((replies == WIN) | ~legal).all(1), LOSS
        if not found.any():
            break
        value[undecided[found]] = result
        plies[undecided[found]] = distance
        undecided = undecided[~found]
    return Solution(positions, value, plies)
