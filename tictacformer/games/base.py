"""What every game offers, so that players and matches need not know which one they are in."""

from typing import Literal, Protocol, Self

Side = Literal["X", "O"]
SIDES: tuple[Side, Side] = ("X", "O")

# Squares are numbered 0 to 8, row by row.
SQUARES = range(9)
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def side_of(ply: int) -> Side:
    """Who makes move number `ply`, counted from 0. X starts."""
    return SIDES[ply % 2]


class Game(Protocol):
    """A game so far. It never changes: `play` returns a new one."""

    @property
    def moves(self) -> tuple[int, ...]: ...

    @property
    def to_move(self) -> Side: ...

    @property
    def winner(self) -> Side | None: ...

    @property
    def is_over(self) -> bool: ...

    @property
    def legal_moves(self) -> tuple[int, ...]:
        """In rising order. Empty once the game is over."""

    def after(self, plies: int) -> Self:
        """The same game as it stood after its first `plies` moves."""

    def play(self, move: int, /) -> Self:
        """The game after `move`. An illegal move raises `InputError` with the reason."""
