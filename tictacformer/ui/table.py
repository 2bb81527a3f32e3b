"""A game in progress: who sits where, the moves so far, and which of them is on show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from tictacformer.errors import InputError
from tictacformer.evaluation.matches import MOVE_CAP
from tictacformer.games.base import SIDES, Game
from tictacformer.games.notation import MAX_MOVES

# The visitor plays one side, both sides, or neither.
SEATS = ("X", "O", "Both", "Watch")


class Rewindable(Game, Protocol):
    def after(self, plies: int, /) -> Self:
        """The game as it stood after its first `plies` moves."""


TableGame = TypeVar("TableGame", bound=Rewindable)


@dataclass
class Table(Generic[TableGame]):
    line: TableGame  # with any moves that have been stepped back over
    computer_move: Callable[[TableGame], int]
    seat: str = "X"
    cursor: int = 0  # how many moves of the line are on show
    run_until: int = 0  # the game plays itself while the cursor is below this
    message: str = ""  # shown until the game changes
    message_is_problem: bool = False
    computer_moved_last: bool = False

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

    def load(self, game: TableGame) -> None:
        """Show a game just as it is. Nobody moves until asked."""
        self.line = game
        self.seek(len(game.moves))

    def seek(self, cursor: int) -> None:
        self.cursor, self.run_until = cursor, 0
        self.computer_moved_last = False
        self.say("")

    def say(self, message: str, *, problem: bool = False) -> None:
        self.message, self.message_is_problem = message, problem

    def follow_link(self, query: Mapping[str, str], take: Callable[[str, str], None]) -> None:
        """Hand a URL's parameters to `take`. Bad ones are reported, and the rest still count."""
        problems = []
        for name, text in query.items():
            try:
                take(name, text)
            except InputError as error:
                problems.append(f"The link's {name} could not be used. {error}")
        self.say(" ".join(problems), problem=True)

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
        self.load(self.game.play(square))
        if self.seat in SIDES and self.computers_turn:
            self._reply()

    def undo(self) -> None:
        """Take back the visitor's last move, and any reply to it."""
        plies = 2 if self.seat == self.game.to_move else 1
        self.load(self.line.after(max(self.cursor - plies, 0)))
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
        self.load(self.game.play(self.computer_move(self.game)))
        self.computer_moved_last = True
