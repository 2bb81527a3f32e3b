"""Ultimate Tic-Tac-Toe, learned by self-play. A move is 9 * board + cell.

Read in this order: `rules`, `observations`, `network`, `arena`, then `q_learning` or
`policy_gradient`, and `trainer`.
"""

from tictacformer.ultimate.agents import Agent, Opinion, load_agent
from tictacformer.ultimate.game import UltimateGame
from tictacformer.ultimate.recipes import AGENT_NAMES
from tictacformer.ultimate.tournament import Tournament, hold_tournament

__all__ = [
    "AGENT_NAMES",
    "Agent",
    "Opinion",
    "Tournament",
    "UltimateGame",
    "hold_tournament",
    "load_agent",
]
