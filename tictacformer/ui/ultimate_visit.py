"""One visitor's game of Ultimate, and its part of the URL."""

from collections.abc import Callable
from functools import partial

from tictacformer.errors import InputError, check_choice
from tictacformer.evaluation.matches import random_openings
from tictacformer.ui.table import Move, Table
from tictacformer.ultimate import Search, UltimateGame
from tictacformer.ultimate.measures.tournament import OPENING_PLIES
from tictacformer.ultimate.roster import Member, read_roster

DEFAULTS = {"agent": "champion", "rival": "ddqn-refined"}
SIMULATIONS = {0: "No search", 50: "50", 400: "400", 2000: "2,000"}


class UltimateVisit:
    def __init__(self) -> None:
        self.table = Table(
            UltimateGame(),
            self._computer_move,
            lambda text: UltimateGame(text or ()),
            lambda game: " ".join(map(str, game.moves)),
            ("ultimate", "ultimate_later", "side"),
        )
        self.agent, self.rival = DEFAULTS["agent"], DEFAULTS["rival"]
        self.simulations = 0
        self.roster: dict[str, Member] = {}  # read when the page is first opened
        self._openings_dealt = 0
        self._searched: dict[object, Search] = {}

    def agent_for(self, side: str) -> str:
        """In a watched game the agent is X and the rival O."""
        return self.rival if self.table.seat == "Watch" and side == "O" else self.agent

    def computer_for(self, side: str) -> str:
        return self.agent_for(side) + f", {self.simulations:,} simulations" * (self.simulations > 0)

    def search(self, game: UltimateGame) -> Search:
        """The latest is kept, so that the page can show the very search that chose the move."""
        name = self.agent_for(game.to_move)
        if (asked := (name, game, self.simulations)) not in self._searched:
            self._searched = {asked: self.roster[name].agent.search(game, self.simulations)}
        return self._searched[asked]

    def refresh_roster(self) -> None:
        self.roster = read_roster()
        if not self.roster:
            raise InputError("No Ultimate agent can be opened. Install tictacformer again.")
        for role in ("agent", "rival"):
            if getattr(self, role) not in self.roster:
                setattr(self, role, next(iter(self.roster)))

    def deal_opening(self) -> None:
        """Agents are greedy, so from the empty board they would always play the same game."""
        self._openings_dealt += 1
        self.table.load(random_openings(UltimateGame(), 1, OPENING_PLIES, self._openings_dealt)[0])
        self.table.take_seat(self.table.seat)

    def query(self) -> dict[str, str]:
        agents = {"agent": self.agent, "rival": self.rival}
        chosen = {role: name for role, name in agents.items() if name != DEFAULTS[role]}
        search = {"simulations": str(self.simulations)} if self.simulations else {}
        return {**self.table.query(), **chosen, **search}

    def readers(self) -> dict[str, Callable[[str], object]]:
        agents = {role: partial(self._read_agent, role) for role in DEFAULTS}
        return {**self.table.readers(), **agents, "simulations": self._read_simulations}

    def _read_simulations(self, text: str) -> None:
        self.simulations = int(check_choice("number", text or "0", list(map(str, SIMULATIONS))))

    def _read_agent(self, role: str, text: str) -> None:
        if not text:
            setattr(self, role, DEFAULTS[role])
            return
        roster = read_roster()
        text = text if text in roster else text.lower()
        check_choice("agent", text, roster)
        setattr(self, role, text)

    def _computer_move(self, game: UltimateGame) -> Move:
        name = self.computer_for(game.to_move)
        if self.simulations:
            search = self.search(game)
            return Move(search.move, name, search)
        return Move(self.roster[self.agent_for(game.to_move)].agent.choose_moves([game])[0], name)
