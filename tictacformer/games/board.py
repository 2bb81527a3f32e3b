"""The rules that classic and fading tic-tac-toe share: they differ only in how many marks stay."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from tictacformer.errors import InputError, plain, quote
from tictacformer.games.base import LINES, SQUARES, Side, side_of


@dataclass(frozen=True)
class BoardGame:
    """A game on nine squares, held as its moves. Start empty and `play`, or use `parse_game`."""

    MARKS_KEPT: ClassVar[int]

    moves: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        game = self._trusted(())
        for move in in_order(self.moves):
            try:
                game = game.play(move)
            except InputError as error:
                raise InputError(f"Move {len(game.moves) + 1}: {error}.") from None
        object.__setattr__(self, "moves", game.moves)

    @classmethod
    def _trusted(cls, moves: tuple[int, ...]) -> Self:
        """A game whose moves are known to be legal, without the cost of playing them again."""
        game = object.__new__(cls)
        object.__setattr__(game, "moves", moves)
        return game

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

    def play(self, square: int) -> Self:
        """The game after a mark on `square`."""
        if self.is_over:
            ending = f"{self.winner} has won" if self.winner else "the board is full"
            raise InputError(f"the game is over: {ending}")
        if type(square) is not int or square not in SQUARES:
            square = _as_square(square)
        if square in self.marks:
            raise InputError(self._why_blocked(square))
        return self._trusted((*self.moves, square))

    def after(self, plies: int) -> Self:
        """The same game as it stood after its first `plies` moves."""
        try:
            return self._trusted(self.moves[:plies])
        except TypeError:
            raise InputError(f"plies must be a whole number, not {quote(plies)}.") from None

    def draw(self) -> str:
        """The board as text. Free squares show their number."""
        cells = [self._cell(square) for square in SQUARES]
        return "\n---+---+---\n".join(" " + " | ".join(cells[at : at + 3]) for at in (0, 3, 6))

    def __str__(self) -> str:
        ending = f"{self.winner} has won" if self.winner else "drawn"
        state = ending if self.is_over else f"{self.to_move} to move"
        moves = " ".join(f"{side_of(ply)}{square}" for ply, square in enumerate(self.moves))
        return f"{self.draw()}\n\n{moves or 'No moves'}: {state}"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """A notebook shows the board too."""
        printer.text(str(self))

    def _cell(self, square: int) -> str:
        return self.board[square] or str(square)

    def _why_blocked(self, square: int) -> str:
        return f"square {square} is taken by {self.board[square]}"


def in_order(moves: object) -> list[Any]:
    """The items of a list, array or tensor of moves. A set has no order, so it is refused."""
    moves = plain(moves)
    if isinstance(moves, str | bytes | Set | Mapping) or not isinstance(moves, Iterable):
        raise InputError(
            f"{quote(moves)} is not a game. Use parse_game('X5 O6'), or give the squares in the "
            "order of play, such as [5, 6]."
        )
    return [plain(move) for move in moves]


def _as_square(move: object) -> int:
    move = plain(move)
    if not isinstance(move, int | float) or isinstance(move, bool) or move not in SQUARES:
        raise InputError(f"there is no square {quote(move)}: squares run from 0 to 8")
    return int(move)
