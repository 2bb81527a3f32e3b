"""Fading tic-tac-toe: only the last six moves stay on the board.

A move goes to a square that is empty now. It is placed, the oldest mark fades, and only then does
three in a row win. The board never fills, so there is no draw by rule.
"""

from tictacformer.games.board import BoardGame


class FadingGame(BoardGame):
    MARKS_KEPT = 6  # The solver, and so training, refuses any other number.

    @property
    def fading_squares(self) -> tuple[int, ...]:
        """The marks that will go when their owner next moves, the first to go first."""
        return () if self.is_over else self.marks[: 2 - self.MARKS_KEPT]

    def _cell(self, square: int) -> str:
        """A mark that is about to fade is in lower case."""
        cell = super()._cell(square)
        return cell.lower() if square in self.fading_squares else cell

    def _why_blocked(self, square: int) -> str:
        if len(self.marks) == self.MARKS_KEPT and square == self.marks[0]:
            return f"square {square} is still fading: it is free only after this move"
        return super()._why_blocked(square)
