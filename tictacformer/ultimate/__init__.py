"""Ultimate Tic-Tac-Toe, learned by self-play. A move is 9 * board + cell."""

from tictacformer.ultimate.agents import AGENT_NAMES, Agent, Opinion, load_agent
from tictacformer.ultimate.game import UltimateGame
from tictacformer.ultimate.search import Search
from tictacformer.ultimate.tournament import Tournament, hold_tournament

__all__ = [
    "AGENT_NAMES",
    "Agent",
    "Opinion",
    "Search",
    "Tournament",
    "UltimateGame",
    "hold_tournament",
    "load_agent",
]
