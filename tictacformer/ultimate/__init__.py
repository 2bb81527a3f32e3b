"""Ultimate Tic-Tac-Toe, learned by self-play. A move is 9 * board + cell.

Read in this order: `game`, `network`, `agents`, `learners`, `measures`. Each imports only from
those before it.
"""

from tictacformer.ultimate.agents import AGENT_NAMES, Agent, Opinion, load_agent
from tictacformer.ultimate.game.checked import UltimateGame
from tictacformer.ultimate.measures.tournament import Tournament, hold_tournament
from tictacformer.ultimate.network.search import Search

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
