"""What perfect play makes of a position or a move, in either game."""

from dataclasses import dataclass
from typing import Literal

Result = Literal["win", "draw", "loss"]
RESULTS: dict[int, Result] = {1: "win", 0: "draw", -1: "loss"}


@dataclass(frozen=True)
class Outcome:
    """The result for the side to move, and the plies to the end of the game (None in a draw)."""

    result: Result
    plies: int | None

    @classmethod
    def of(cls, value: int, plies: int) -> "Outcome":
        return cls(RESULTS[int(value)], int(plies) if value else None)

    def __str__(self) -> str:
        if self.result == "draw":
            return "draws"
        return f"{'wins' if self.result == 'win' else 'loses'} in {self.plies}"


@dataclass(frozen=True)
class Verdict:
    """A position's outcome, and that of each legal move. A move's plies include the move."""

    outcome: Outcome
    moves: dict[int, Outcome]

    @property
    def safe(self) -> list[int]:
        """The moves that keep the result."""
        return [move for move, to in self.moves.items() if to.result == self.outcome.result]

    @property
    def best(self) -> list[int]:
        """The fastest wins, every move that keeps a draw, or the longest resistance."""
        return [move for move, to in self.moves.items() if to == self.outcome]
