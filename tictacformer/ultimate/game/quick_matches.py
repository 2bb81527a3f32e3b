"""`play_match` on bare arrays: fast enough to run after every interval of training."""

import numpy as np

from tictacformer.evaluation.matches import Score
from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.rules import Policy, States


def random_policy(rng: np.random.Generator) -> Policy:
    return lambda states: rules.random_moves(rules.legal_masks(states), rng)


def quick_match(player: Policy, opponent: Policy, openings: States) -> Score:
    """The score of `player` when every opening is played from both sides."""
    return _play_out(player, opponent, openings) + _play_out(opponent, player, openings).reversed()


def _play_out(first: Policy, second: Policy, states: States) -> Score:
    games, wins, turn = len(states), [0, 0], 0
    while len(states):
        step = rules.play(states, (first, second)[turn](states))
        wins[turn] += int(step.won.sum())
        states, turn = step.states[~step.over], 1 - turn
    return Score(wins[0], games - sum(wins), wins[1])
