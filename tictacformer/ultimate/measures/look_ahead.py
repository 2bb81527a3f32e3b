"""An exploiter that learns nothing: it tries each move by a rollout of the target's own policy.

If the target always answers a position in the same way, a game played out with the target on both
sides is a line that can be forced on it. The line chosen last turn is still among this turn's, so
the forced result never falls, and every turn adds a handful of new lines. One win among them
all is enough.
"""

import numpy as np
import torch

from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.quick_matches import play_out
from tictacformer.ultimate.game.rules import Moves, States
from tictacformer.ultimate.network.layers import Network, greedy_policy, run_network


@torch.no_grad()
def look_ahead(target: Network, states: States) -> Moves:
    """Play every legal move out, and take the best. Among equals, take the target's favourite."""
    games, moves = rules.legal_masks(states).nonzero()
    step, greedy = rules.play(states[games], moves), greedy_policy(target)
    results = step.won.astype(np.int64)
    results[~step.over] = -play_out(greedy, greedy, step.states[~step.over])

    table = np.full((len(states), rules.MOVE_COUNT), -np.inf)
    table[games, moves] = results
    scores = run_network(target, states).scores.cpu().numpy()
    best: Moves = np.where(table == table.max(1, keepdims=True), scores, -np.inf).argmax(1)
    return best
