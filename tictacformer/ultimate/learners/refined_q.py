"""The refined Double DQN. It keeps the rule of `q_learning`, and gets far more out of each game.

1. It explores by drawing from a softmax of its Q-values. So it tries the moves that might be best,
   where epsilon-greedy play mostly tries blunders.
2. A target adds up the surprises of the moves that followed, as in Q(lambda).
3. Two good moves differ by a few hundredths, and two positions by up to 2. Left alone, the network
   would spend itself on the positions. So the moves' share of each error counts for more.
"""

from typing import NamedTuple

import numpy as np

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.game.rules import Floats, Moves, States
from tictacformer.ultimate.game.symmetries import (
    SYMMETRY_COUNT,
    transform_moves,
    transform_states,
)
from tictacformer.ultimate.learners.arena import Arena, add_up_surprises
from tictacformer.ultimate.learners.q_learning import TwoNetworks
from tictacformer.ultimate.network.layers import consult, of_moves, sample_moves

ADVANTAGE_WEIGHT = 12


class Stretches(NamedTuple):
    """A stretch of play from each game, as [time, games, ...]."""

    states: States
    target_q: Floats  # the target network's worth of all 81 moves
    moves: Moves  # these three have one row fewer: nothing was played in the last position
    rewards: Floats
    carries: Floats


class RefinedQLearning(TwoNetworks):
    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> list[Metrics]:
        config = self.config
        played = self._play(arena, config.exploration(progress), rng)
        parts = min(max(1, config.round_steps // config.batch_size), config.games)
        return [
            self.update(Stretches._make(column[:, games] for column in played), progress, rng)
            for _ in range(config.reuse)
            for games in np.array_split(rng.permutation(config.games), parts)
        ]

    def _play(self, arena: Arena, temperature: float, rng: np.random.Generator) -> Stretches:
        """The target network plays, so that the updates need not ask it again."""
        seen = []
        played: list[tuple[Moves | Floats, ...]] = []
        while True:
            output = consult(self.target, arena.states, bfloat16=self.config.bfloat16)
            q = output.values[:, None] + output.advantages(temperature)
            seen.append((arena.states, q.cpu().numpy()))
            if len(played) == self.config.horizon:
                columns = (*zip(*seen, strict=True), *zip(*played, strict=True))
                return Stretches._make(map(np.stack, columns))
            moves = sample_moves((q / temperature).softmax(1).cpu().numpy(), rng)
            played.append((moves, *arena.step(moves, rng)))

    def update(self, batch: Stretches, progress: float, rng: np.random.Generator) -> Metrics:
        """Move Q(position, move) towards its target, and the target network a little after it."""
        config, tensor = self.config, self.network.tensor
        if config.augment:
            batch = _turned(batch, int(rng.integers(SYMMETRY_COUNT)))
        output = consult(self.network, np.concatenate(batch.states), bfloat16=config.bfloat16)
        choices = output.scores.argmax(1).cpu().numpy().reshape(batch.states.shape[:2])
        targets = tensor(lambda_targets(batch, choices, config.discount, config.gae_lambda).ravel())

        count, moves = batch.moves.size, tensor(batch.moves.ravel())
        values = output.values[:count]
        advantages = of_moves(output.advantages(config.exploration(progress))[:count], moves)
        # One error, twice: once to teach the position's value, and once the move's advantage.
        value_loss = (values + advantages.detach() - targets).square().mean()
        advantage_loss = (values.detach() + advantages - targets).square().mean()

        self._descend(value_loss + ADVANTAGE_WEIGHT * advantage_loss, progress)
        return {"value_loss": value_loss.item(), "mean_q": (values + advantages).mean().item()}


def lambda_targets(batch: Stretches, choices: Moves, discount: float, fading: float) -> Floats:
    """Double DQN's target for each move, plus the fading surprises of the moves after it.

    `choices` are the online network's, and the target network values them. A later move counts
    only by its surprise, so a poor one that was played to explore is not held against this one.
    """
    played = np.take_along_axis(batch.target_q[:-1], batch.moves[..., None], 2)[..., 0]
    chosen = np.take_along_axis(batch.target_q, choices[..., None], 2)[..., 0]
    carries = discount * batch.carries
    surprises = batch.rewards + carries * chosen[1:] - played
    targets: Floats = played + add_up_surprises(surprises, fading * carries)
    return targets


def _turned(batch: Stretches, symmetry: int) -> Stretches:
    states = np.concatenate(batch.states)
    states = transform_states(states, np.full(len(states), symmetry)).reshape(batch.states.shape)
    images = transform_moves(np.arange(81), np.full(81, symmetry))
    target_q = batch.target_q[..., images.argsort()]
    return batch._replace(states=states, target_q=target_q, moves=images[batch.moves])
