"""A game in progress: who plays which side, the moves and who made them, and the one on show."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, Self, TypeVar

from tictacformer.errors import InputError, check_choice, quote
from tictacformer.evaluation.matches import MOVE_CAP
from tictacformer.games.base import SIDES, Game
from tictacformer.games.notation import MAX_MOVES

# The visitor plays one side, both sides, or neither.
SEATS = ("X", "O", "Both", "Watch")
VISITOR = "you"


class Rewindable(Game, Protocol):
    def after(self, plies: int, /) -> Self:
        """The game as it stood after its first `plies` moves."""


TableGame = TypeVar("TableGame", bound=Rewindable)


@dataclass(frozen=True)
class Move:
    square: int
    player: str  # VISITOR, or a computer's name
    record: Any = None  # how it was chosen, kept as it was whatever the settings become


@dataclass
class Table(Generic[TableGame]):
    line: TableGame  # with any moves that have been stepped back over
    computer_move: Callable[[TableGame], Move]
    parse: Callable[[str], TableGame]
    write: Callable[[TableGame], str]
    parameters: tuple[str, str, str]  # the address's names for the moves, later moves and seat
    square_of_digit: Callable[[TableGame, int], int | None] = lambda game, digit: digit
    seat: str = "X"
    cursor: int = 0  # how many moves of the line are on show
    run_until: int = 0  # the game plays itself while the cursor is below this
    # By ply. A move from a link, a reload or the text box has no entry: nobody knows who made it.
    made: dict[int, Move] = field(default_factory=dict)
    # The board's key is new in each visit, so that a restarted server replays no old presses.
    key: str = field(default_factory=lambda: f"board-{secrets.token_hex(4)}")
    answered: int = 0  # the id of the last press that was played or refused

    @property
    def game(self) -> TableGame:
        return self.line.after(self.cursor)

    @property
    def last_move(self) -> Move | None:
        return self.made.get(self.cursor - 1)

    @property
    def can_move(self) -> bool:
        return not self.game.is_over and self.cursor < MAX_MOVES

    @property
    def computers_turn(self) -> bool:
        return self.can_move and self.seat not in (self.game.to_move, "Both")

    @property
    def can_advance(self) -> bool:
        return self.cursor < len(self.line.moves) or self.computers_turn

    @property
    def running(self) -> bool:
        return self.cursor < self.run_until and self.can_advance

    def load(self, game: TableGame) -> None:
        """Show a game just as it is. Nobody moves until asked."""
        self.line, self.made = game, {}
        self.seek(len(game.moves))

    def seek(self, cursor: int) -> None:
        self.cursor, self.run_until = cursor, 0

    def new_game(self) -> None:
        self.load(self.line.after(0))
        self.take_seat(self.seat)

    def take_seat(self, seat: str) -> None:
        self.seat = seat
        self.pause()
        if seat == "Watch":
            self.run()
        self._reply()

    def play(self, square: int) -> None:
        """The visitor's move, and the reply. Moving on the computer's turn takes over its side."""
        if self.running or not self.can_move or square not in self.game.legal_moves:
            return
        if self.seat in SIDES:
            self.seat = self.game.to_move
        self._move(Move(square, VISITOR))
        self._reply()

    def undo(self) -> None:
        """Take back the visitor's last move, and any reply to it."""
        self.seek(max(self.cursor - (2 if self.seat == self.game.to_move else 1), 0))
        self.line = self.game
        self._reply()

    def advance(self) -> None:
        """One move on: along the line, or by the computer where the line ends."""
        if self.cursor < len(self.line.moves):
            self.cursor += 1
        elif self.computers_turn:
            self._move(self.computer_move(self.game))

    def run(self) -> None:
        self.run_until = self.cursor + MOVE_CAP  # A drawn game would go on for ever.

    def pause(self) -> None:
        self.run_until = 0

    def query(self) -> dict[str, str]:
        """This table's part of the address. What is at its default is left out."""
        later = " ".join(map(str, self.line.moves[self.cursor :]))
        texts = self.write(self.game), later, "" if self.seat == "X" else self.seat
        return {name: text for name, text in zip(self.parameters, texts, strict=True) if text}

    def readers(self) -> dict[str, Callable[[str], object]]:
        """For each parameter, what takes its text from an address. "" is its default."""
        readers = self._read_moves, self._read_later, self._read_seat
        return dict(zip(self.parameters, readers, strict=True))

    def _reply(self) -> None:
        if self.seat in SIDES and self.computers_turn:
            self._move(self.computer_move(self.game))

    def _move(self, move: Move) -> None:
        self.line = self.game.play(move.square)
        self.made = {ply: made for ply, made in self.made.items() if ply < self.cursor}
        self.made[self.cursor] = move
        self.cursor += 1

    def _read_moves(self, text: str) -> None:
        game = self.parse(text)
        if self.line.moves[: len(game.moves)] == game.moves:  # so who made them is still known
            self.seek(len(game.moves))
        else:
            self.load(game)

    def _read_later(self, text: str) -> None:
        line = self.game
        for square in text.split()[: MAX_MOVES - self.cursor]:
            if not square.isdecimal() or len(square) > 2:
                raise InputError(f"{quote(square)} is not the number of a square.")
            line = line.play(int(square))
        if line != self.line:
            self.made = {ply: made for ply, made in self.made.items() if ply < self.cursor}
        self.line = line

    def _read_seat(self, text: str) -> None:
        self.seat = check_choice("seat", text or "X", SEATS)
