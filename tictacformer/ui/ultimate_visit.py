"""One visitor's game of Ultimate, and its part of the address."""

from collections.abc import Callable
from functools import partial

from tictacformer.errors import check_choice
from tictacformer.evaluation.matches import random_openings
from tictacformer.ui.table import Move, Table
from tictacformer.ultimate import UltimateGame
from tictacformer.ultimate.roster import Member, read_roster
from tictacformer.ultimate.tournament import OPENING_PLIES

DEFAULTS = {"agent": "champion", "rival": "ddqn-refined", "simulations": "0"}
SIMULATIONS = {"0": "No search", "50": "50", "400": "400", "2000": "2,000"}


class UltimateVisit:
    def __init__(self) -> None:
        self.table = Table(
            UltimateGame(),
            self._computer_move,
            UltimateGame,
            lambda game: " ".join(map(str, game.moves)),
            ("ultimate", "ultimate_later", "side"),
            _move_of_digit,
        )
        self.settings = dict(DEFAULTS)
        self.roster: dict[str, Member] = {}  # read each time that the page is drawn
        self._openings_dealt = 0

    def agent_for(self, side: str) -> str:
        """In a watched game the agent is X and the rival O."""
        return self.settings["rival" if self.table.seat == "Watch" and side == "O" else "agent"]

    def deal_opening(self) -> None:
        """Agents are greedy, so from the empty board they would always play the same game."""
        self._openings_dealt += 1
        self.table.load(random_openings(UltimateGame(), 1, OPENING_PLIES, self._openings_dealt)[0])
        self.table.take_seat(self.table.seat)

    def query(self) -> dict[str, str]:
        chosen = {name: text for name, text in self.settings.items() if text != DEFAULTS[name]}
        return self.table.query() | chosen

    def readers(self) -> dict[str, Callable[[str], object]]:
        return self.table.readers() | {name: partial(self.choose, name) for name in DEFAULTS}

    def choose(self, setting: str, text: str) -> None:
        """A blank text gives the default. A shipped agent's name may be in any letter case."""
        if text:
            known = SIMULATIONS if setting == "simulations" else read_roster()
            text = check_choice(setting, text if text in known else text.lower(), known)
        self.settings[setting] = text or DEFAULTS[setting]

    def _computer_move(self, game: UltimateGame) -> Move:
        """The record of a move is the search that chose it, if one did."""
        name, simulations = self.agent_for(game.to_move), int(self.settings["simulations"])
        agent = self.roster[name].agent
        if not simulations:
            return Move(agent.choose(game), name)
        search = agent.search(game, simulations)
        return Move(search.move, name, search)


def _move_of_digit(game: UltimateGame, digit: int) -> int | None:
    """Where one board is lit, the number keys are its cells."""
    return 9 * game.allowed_boards[0] + digit if len(game.allowed_boards) == 1 else None
