"""`play_match` on bare arrays: fast enough to run after every interval of training."""

import numpy as np
from numpy.typing import NDArray

from tictacformer.evaluation.matches import Score
from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.rules import Policy, States


def random_policy(rng: np.random.Generator) -> Policy:
    return lambda states: rules.random_moves(rules.legal_masks(states), rng)


def quick_match(player: Policy, opponent: Policy, openings: States) -> Score:
    """The score of `player` when every opening is played from both sides."""
    results = np.append(play_out(player, opponent, openings), -play_out(opponent, player, openings))
    return Score(*(int((results == result).sum()) for result in (1, 0, -1)))


def play_out(first: Policy, second: Policy, states: States) -> NDArray[np.int64]:
    """How each game ends for `first`, who is to move: +1, 0 or -1."""
    results, running, sign = np.zeros(len(states), dtype=np.int64), np.arange(len(states)), 1
    while len(states):
        step = rules.play(states, (first if sign == 1 else second)(states))
        results[running[step.won]] = sign
        states, running, sign = step.states[~step.over], running[~step.over], -sign
    return results
