"""The rules that classic and fading tic-tac-toe share: they differ only in how many marks stay."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

from tictacformer.errors import InputError, quote
from tictacformer.games.base import LINES, SQUARES, Side, side_of


@dataclass(frozen=True)
class BoardGame:
    """A game on nine squares, held as its moves. Start empty and `play`, or use `parse_game`."""

    MARKS_KEPT: ClassVar[int]

    moves: tuple[int, ...] = ()

    @property
    def to_move(self) -> Side:
        return side_of(len(self.moves))

    @property
    def marks(self) -> tuple[int, ...]:
        """The squares that hold a mark, oldest first."""
        return self.moves[-self.MARKS_KEPT :]

    @property
    def board(self) -> tuple[Side | None, ...]:
        """Who holds each square."""
        first_ply = len(self.moves) - len(self.marks)
        owners = {square: side_of(ply) for ply, square in enumerate(self.marks, first_ply)}
        return tuple(owners.get(square) for square in SQUARES)

    @cached_property
    def winning_line(self) -> tuple[int, int, int] | None:
        last_mover = set(self.marks[::-2])
        return next((line for line in LINES if last_mover.issuperset(line)), None)

    @property
    def winner(self) -> Side | None:
        return side_of(len(self.moves) - 1) if self.winning_line else None

    @property
    def is_over(self) -> bool:
        return self.winning_line is not None or len(self.marks) == len(SQUARES)

    @property
    def legal_moves(self) -> tuple[int, ...]:
        marks = self.marks
        return () if self.is_over else tuple(square for square in SQUARES if square not in marks)

    def play(self, move: int) -> Self:
        if self.is_over:
            ending = f"{self.winner} has won" if self.winner else "the board is full"
            raise InputError(f"the game is over: {ending}")
        if move not in SQUARES:
            raise InputError(f"there is no square {quote(move)}: squares run from 0 to 8")
        if move in self.marks:
            raise InputError(self._why_blocked(move))
        return type(self)((*self.moves, int(move)))

    def after(self, plies: int) -> Self:
        """The same game as it stood after its first `plies` moves."""
        return type(self)(self.moves[:plies])

    def _why_blocked(self, square: int) -> str:
        return f"square {square} is taken by {self.board[square]}"
