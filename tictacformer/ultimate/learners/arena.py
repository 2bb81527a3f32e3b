"""The vectorised training environment: many games at once, each reset as soon as it ends.

A game is self-play, where the learner moves for both sides, or it has a frozen opponent, who
replies inside `step`. Each step returns a signed discount, so one Bellman equation serves both:

    Q(state, move) = reward + discount * V(next state, for whoever moves in it)

The discount is -1 when that is the other side, +1 when it is the same side again, and 0 once the
game has ended.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tictacformer.evaluation.matches import Score
from tictacformer.ultimate import rules
from tictacformer.ultimate.rules import Floats, Moves, Policy, States

MAX_OPENING_PLIES = 6
TYPICAL_GAME_PLIES = 50


class StepResult(NamedTuple):
    rewards: Floats  # +1 for a win and -1 for a loss, for the side that moved
    discounts: Floats


def sum_td_errors(td_errors: Floats, discounts: Floats) -> Floats:
    """[time, games] For each move, the discounted sum of its own and all later TD errors."""
    sums = td_errors.copy()
    for time in reversed(range(len(sums) - 1)):
        sums[time] += discounts[time] * sums[time + 1]
    return sums


def varied_starts(count: int, rng: np.random.Generator) -> States:
    """Positions after 0 to MAX_OPENING_PLIES random moves."""
    plies = rng.integers(MAX_OPENING_PLIES + 1, size=count)
    return play_randomly(rules.empty_states(count), plies, rng)


class Arena:
    def __init__(self, games: int, starts: States, rng: np.random.Generator) -> None:
        """New games begin at one of `starts`, which must be too early for a move to end them."""
        self.starts = starts
        # Stagger the first games, or every batch would hold positions of one move number.
        first = starts[rng.integers(len(starts), size=games)]
        self.states = play_randomly(first, rng.integers(TYPICAL_GAME_PLIES, size=games), rng)
        self.set_opponents([])

    def set_opponents(self, opponents: Sequence[Policy | None]) -> None:
        """Share the games evenly among `opponents`. None, or an empty list, means self-play."""
        self._opponents = list(opponents) or [None]
        self._opponent_of_game = np.arange(len(self.states)) % len(self._opponents)
        is_frozen = np.array([opponent is not None for opponent in self._opponents])
        self._has_opponent = is_frozen[self._opponent_of_game]

    def step(self, moves: Moves, rng: np.random.Generator) -> StepResult:
        """Play the learner's moves. Afterwards `states` holds its next position in every game."""
        states, won, over = rules.play(self.states, moves)
        rewards, has_opponent = won.astype(np.float32), self._has_opponent
        if len(replying := np.flatnonzero(has_opponent & ~over)):
            states[replying], lost, over[replying] = self._reply(states[replying], replying)
            rewards[replying] -= lost
        discounts = np.where(over, 0, np.where(has_opponent, 1, -1)).astype(np.float32)

        ended = np.flatnonzero(over)
        states[ended] = self.starts[rng.integers(len(self.starts), size=len(ended))]
        # A frozen opponent moves first in half of its games.
        if len(opening := ended[has_opponent[ended] & (rng.random(len(ended)) < 0.5)]):
            states[opening] = self._reply(states[opening], opening).states
        self.states = states
        return StepResult(rewards, discounts)

    def _reply(self, states: States, games: NDArray[np.int64]) -> rules.Step:
        moves = np.zeros(len(games), dtype=np.int64)
        for index, opponent in enumerate(self._opponents):
            theirs = self._opponent_of_game[games] == index
            if opponent is not None and theirs.any():
                moves[theirs] = opponent(states[theirs])
        return rules.play(states, moves)


def play_randomly(states: States, plies: NDArray[np.int64], rng: np.random.Generator) -> States:
    """Make `plies` random moves in each game, leaving out any move that would end it."""
    for ply in range(plies.max()):
        step = rules.play(states, rules.random_moves(rules.legal_masks(states), rng))
        states = np.where(((ply < plies) & ~step.over)[:, None], step.states, states)
    return states


def random_policy(rng: np.random.Generator) -> Policy:
    return lambda states: rules.random_moves(rules.legal_masks(states), rng)


def quick_match(player: Policy, opponent: Policy, openings: States) -> Score:
    """The score of `player` when every opening is played from both sides.

    This is `play_match` on bare arrays: fast enough to run after every interval of training.
    """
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
