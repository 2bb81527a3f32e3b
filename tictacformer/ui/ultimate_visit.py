"""One visitor's game of Ultimate, and its part of the URL."""

from collections.abc import Mapping

from tictacformer.errors import InputError, check_choice
from tictacformer.evaluation.matches import random_openings
from tictacformer.ui.table import SEATS, Table
from tictacformer.ultimate import UltimateGame
from tictacformer.ultimate.roster import Member, read_roster
from tictacformer.ultimate.tournament import OPENING_PLIES

DEFAULTS = {"ultimate": "", "agent": "champion", "rival": "ddqn-refined", "side": "X"}


class UltimateVisit:
    def __init__(self) -> None:
        self.table = Table(UltimateGame(), self._computer_move)
        self.agent, self.rival = DEFAULTS["agent"], DEFAULTS["rival"]
        self.roster: dict[str, Member] = {}  # read when the page is first opened
        self._openings_dealt = 0

    def computer_for(self, side: str) -> str:
        """In a watched game the agent is X and the rival O."""
        return self.rival if self.table.seat == "Watch" and side == "O" else self.agent

    def refresh_roster(self) -> None:
        self.roster = read_roster()
        if not self.roster:
            raise InputError("No Ultimate agent can be opened. Install tictacformer again.")
        for role in ("agent", "rival"):
            if (name := getattr(self, role)) not in self.roster:
                self.table.say(f"{name} can no longer be opened.", problem=True)
                setattr(self, role, next(iter(self.roster)))

    def deal_opening(self) -> None:
        """Agents are greedy, so from the empty board they would always play the same game."""
        self._openings_dealt += 1
        self.table.load(random_openings(UltimateGame(), 1, OPENING_PLIES, self._openings_dealt)[0])
        self.table.take_seat(self.table.seat)

    def query(self) -> dict[str, str]:
        moves = " ".join(map(str, self.table.game.moves))
        state = {"ultimate": moves, "agent": self.agent, "rival": self.rival}
        state["side"] = self.table.seat
        return {name: value for name, value in state.items() if value != DEFAULTS[name]}

    def restore(self, query: Mapping[str, str]) -> None:
        self.table = Table(UltimateGame(), self._computer_move)
        self.agent, self.rival = DEFAULTS["agent"], DEFAULTS["rival"]
        self.table.follow_link(
            {name: query[name] for name in DEFAULTS if name in query}, self._restore_one
        )

    def _restore_one(self, name: str, text: str) -> None:
        if name == "ultimate":
            self.table.load(UltimateGame.parse(text))
        elif name == "side":
            check_choice("side", text, SEATS)
            self.table.seat = text
        else:
            roster = read_roster()
            text = text if text in roster else text.lower()
            check_choice("agent", text, roster)
            setattr(self, name, text)

    def _computer_move(self, game: UltimateGame) -> int:
        return self.roster[self.computer_for(game.to_move)].agent.choose_moves([game])[0]
