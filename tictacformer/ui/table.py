"""A game in progress: who plays which side, the moves and who made them, and the one on show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, Protocol, Self, TypeVar

from tictacformer.errors import InputError, check_choice, quote
from tictacformer.evaluation.matches import MOVE_CAP
from tictacformer.games.base import SIDES, Game
from tictacformer.games.notation import MAX_MOVES
from tictacformer.ui.decision import Decision

# The visitor plays one side, both sides, or neither.
SEATS = ("X", "O", "Both", "Watch")
VISITOR = "you"


class Rewindable(Game, Protocol):
    def after(self, plies: int, /) -> Self:
        """The game as it stood after its first `plies` moves."""


TableGame = TypeVar("TableGame", bound=Rewindable)


@dataclass
class Table(Generic[TableGame]):
    line: TableGame  # with any moves that have been stepped back over
    computer_move: Callable[[TableGame], int | Decision]
    computer_for: Callable[[str], str] = lambda side: "the computer"  # its name, by side
    seat: str = "X"
    cursor: int = 0  # how many moves of the line are on show
    run_until: int = 0  # the game plays itself while the cursor is below this
    message: str = ""  # shown until the game changes
    message_is_problem: bool = False
    refused_text: str = ""  # a typed game that is wrong, kept to be mended
    computer_moved_last: bool = False
    # By ply. A move from a link, a reload or the text box has no entry: nobody knows who made it.
    _made_by: dict[int, str | Decision] = field(default_factory=dict)

    @property
    def game(self) -> TableGame:
        return self.line.after(self.cursor)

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

    @property
    def last_mover(self) -> str | None:
        return self.mover_of(self.cursor - 1)

    @property
    def last_decision(self) -> Decision | None:
        return self.decision_of(self.cursor - 1)

    def mover_of(self, ply: int) -> str | None:
        """Who made that move, if it is known: VISITOR, or a computer's name."""
        made_by = self._made_by.get(ply)
        return made_by.name if isinstance(made_by, Decision) else made_by

    def decision_of(self, ply: int) -> Decision | None:
        """How that move was chosen, if a transformer is known to have chosen it."""
        made_by = self._made_by.get(ply)
        return made_by if isinstance(made_by, Decision) else None

    def load(self, game: TableGame, decisions: Mapping[int, Decision] | None = None) -> None:
        """Show a game just as it is. Nobody moves until asked."""
        self.line, self._made_by = game, dict(decisions or {})
        self.seek(len(game.moves))

    def seek(self, cursor: int) -> None:
        self.cursor, self.run_until = cursor, 0
        self.computer_moved_last, self.refused_text = False, ""
        self.say("")

    def say(self, message: str, *, problem: bool = False) -> None:
        self.message, self.message_is_problem = message, problem

    def new_game(self) -> None:
        self.load(self.line.after(0))
        self.take_seat(self.seat)

    def take_seat(self, seat: str) -> None:
        self.seat = seat
        self.pause()
        if seat == "Watch":
            self.run()
        elif self.computers_turn:
            self._reply()

    def play(self, square: int) -> None:
        """The visitor's move, and the reply. Moving on the computer's turn takes over its side."""
        if self.seat in SIDES:
            self.seat = self.game.to_move
        self._move(square, VISITOR)
        if self.seat in SIDES and self.computers_turn:
            self._reply()

    def undo(self) -> None:
        """Take back the visitor's last move, and any reply to it."""
        plies = 2 if self.seat == self.game.to_move else 1
        self.seek(max(self.cursor - plies, 0))
        self.line = self.game
        if self.seat in SIDES and self.computers_turn:
            self._reply()

    def advance(self) -> None:
        """One move on: along the line, or by the computer where the line ends."""
        until = self.run_until
        if self.cursor < len(self.line.moves):
            self.cursor += 1
        elif self.computers_turn:
            self._reply()
        self.run_until = until

    def run(self) -> None:
        self.run_until = self.cursor + MOVE_CAP  # A drawn game would go on for ever.

    def pause(self) -> None:
        self.run_until = 0

    def _reply(self) -> None:
        chosen = self.computer_move(self.game)
        if isinstance(chosen, Decision):
            self._move(chosen.move, chosen)
        else:
            self._move(chosen, self.computer_for(self.game.to_move))
        self.computer_moved_last = True

    def _move(self, move: int, made_by: str | Decision) -> None:
        self.line = self.game.play(move)
        self._made_by = {ply: by for ply, by in self._made_by.items() if ply < self.cursor}
        self._made_by[self.cursor] = made_by
        self.seek(self.cursor + 1)


@dataclass(frozen=True)
class Spelling(Generic[TableGame]):
    """How the address holds a table: three parameters, and the game's notation."""

    moves: str  # those on show
    later: str  # those stepped back over, as plain numbers
    seat: str
    parse: Callable[[str], TableGame]
    write: Callable[[TableGame], str]

    def query(self, table: Table[TableGame]) -> dict[str, str]:
        state = {
            self.moves: self.write(table.game),
            self.later: " ".join(map(str, table.line.moves[table.cursor :])),
            self.seat: "" if table.seat == "X" else table.seat,
        }
        return {name: text for name, text in state.items() if text}

    def readers(self, table: Table[TableGame]) -> dict[str, Callable[[str], object]]:
        return {
            self.moves: lambda text: table.load(self.parse(text)),
            self.later: partial(_read_later, table),
            self.seat: partial(_read_seat, table),
        }


def _read_later(table: Table[TableGame], text: str) -> None:
    line = table.game
    for move in text.split()[: MAX_MOVES - table.cursor]:
        if not move.isdecimal() or len(move) > 2:
            raise InputError(f"{quote(move)} is not the number of a square.")
        try:
            line = line.play(int(move))
        except InputError as error:
            raise InputError(f"Move {len(line.moves) + 1}: {error}.") from None
    table.line = line


def _read_seat(table: Table[TableGame], text: str) -> None:
    check_choice("seat", text, SEATS)
    table.seat = text
