"""The refined Double DQN. It keeps the rule of `q_learning`, and gets far more out of each game.

1. Boltzmann exploration: it samples from a softmax of its Q-values. So it tries the moves that
   might be best, where epsilon-greedy play mostly tries blunders.
2. Q(lambda) targets: each adds the discounted TD errors of the moves that followed.
3. Two good moves differ by a few hundredths, and two positions by up to 2, so the state value would
   dominate the loss. The advantage's part of the loss therefore has a larger weight.
"""

from typing import NamedTuple

import numpy as np

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.learners.arena import Arena, sum_td_errors
from tictacformer.ultimate.learners.q_learning import TwoNetworks
from tictacformer.ultimate.network import gather_moves, run_network, sample_moves
from tictacformer.ultimate.rules import Floats, Moves, States
from tictacformer.ultimate.symmetries import SYMMETRY_COUNT, transform_moves, transform_states

ADVANTAGE_WEIGHT = 12


class Trajectories(NamedTuple):
    """Consecutive moves from each game, as [time, games, ...]."""

    states: States
    target_q: Floats  # the target network's Q-values of all 81 moves
    moves: Moves  # these three have one row fewer: nothing was played in the last position
    rewards: Floats
    discounts: Floats


class RefinedQLearning(TwoNetworks):
    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> list[Metrics]:
        config = self.config
        played = self._play(arena, config.exploration(progress), rng)
        parts = min(max(1, config.round_steps // config.batch_size), config.games)
        return [
            self.update(Trajectories._make(column[:, games] for column in played), progress, rng)
            for _ in range(config.reuse)
            for games in np.array_split(rng.permutation(config.games), parts)
        ]

    def _play(self, arena: Arena, temperature: float, rng: np.random.Generator) -> Trajectories:
        """The target network plays, so that the updates need not ask it again."""
        seen = []
        played: list[tuple[Moves | Floats, ...]] = []
        while True:
            output = run_network(self.target, arena.states, bfloat16=self.config.bfloat16)
            q = output.values[:, None] + output.advantages(temperature)
            seen.append((arena.states, q.cpu().numpy()))
            if len(played) == self.config.horizon:
                columns = (*zip(*seen, strict=True), *zip(*played, strict=True))
                return Trajectories._make(map(np.stack, columns))
            moves = sample_moves((q / temperature).softmax(1).cpu().numpy(), rng)
            played.append((moves, *arena.step(moves, rng)))

    def update(self, batch: Trajectories, progress: float, rng: np.random.Generator) -> Metrics:
        """One gradient step towards the Q(lambda) targets, then a soft target update."""
        config, tensor = self.config, self.network.tensor
        if config.augment:
            batch = _transformed(batch, int(rng.integers(SYMMETRY_COUNT)))
        output = run_network(self.network, np.concatenate(batch.states), bfloat16=config.bfloat16)
        choices = output.scores.argmax(1).cpu().numpy().reshape(batch.states.shape[:2])
        targets = tensor(lambda_targets(batch, choices, config.discount, config.gae_lambda).ravel())

        count, moves = batch.moves.size, tensor(batch.moves.ravel())
        values = output.values[:count]
        advantages = gather_moves(output.advantages(config.exploration(progress))[:count], moves)
        # The same error twice: its gradient goes once to the value, and once to the advantage.
        value_loss = (values + advantages.detach() - targets).square().mean()
        advantage_loss = (values.detach() + advantages - targets).square().mean()

        self._gradient_step(value_loss + ADVANTAGE_WEIGHT * advantage_loss, progress)
        return {"value_loss": value_loss.item(), "mean_q": (values + advantages).mean().item()}


def lambda_targets(
    batch: Trajectories, choices: Moves, discount: float, trace_decay: float
) -> Floats:
    """Double DQN's target for each move, plus the discounted TD errors of the moves after it.

    `choices` are the online network's, and the target network values them. A later move counts
    only by its TD error, so a poor exploratory move does not lower this one's target.
    """
    played = np.take_along_axis(batch.target_q[:-1], batch.moves[..., None], 2)[..., 0]
    chosen = np.take_along_axis(batch.target_q, choices[..., None], 2)[..., 0]
    discounts = discount * batch.discounts
    td_errors = batch.rewards + discounts * chosen[1:] - played
    targets: Floats = played + sum_td_errors(td_errors, trace_decay * discounts)
    return targets


def _transformed(batch: Trajectories, symmetry: int) -> Trajectories:
    states = np.concatenate(batch.states)
    states = transform_states(states, np.full(len(states), symmetry)).reshape(batch.states.shape)
    destinations = transform_moves(np.arange(81), np.full(81, symmetry))
    target_q = batch.target_q[..., destinations.argsort()]
    return batch._replace(states=states, target_q=target_q, moves=destinations[batch.moves])
