"""DQN and Double DQN: learn what each move is worth, from a replay of earlier games."""

import copy
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate import rules
from tictacformer.ultimate.arena import Arena
from tictacformer.ultimate.method import Method, average, of_moves
from tictacformer.ultimate.network import Network, evaluate, greedy_moves
from tictacformer.ultimate.optimisers import section, sections
from tictacformer.ultimate.recipes import Recipe
from tictacformer.ultimate.replay import Replay, Transitions
from tictacformer.ultimate.rules import Floats
from tictacformer.ultimate.symmetries import augment


def dqn_targets(rewards: Tensor, carries: Tensor, target_q: Tensor) -> Tensor:
    """The target network both chooses the next move and values it.

    In self-play `carries` is negative: the best that the opponent can do next is my loss.
    """
    return rewards + carries * target_q.amax(1)


def double_dqn_targets(
    rewards: Tensor, carries: Tensor, target_q: Tensor, online_q: Tensor
) -> Tensor:
    """The online network chooses and the target network values.

    The largest of several noisy estimates is too large. A second opinion does not share the noise.
    """
    return rewards + carries * of_moves(target_q, online_q.argmax(1))


def look_ahead(rewards: Floats, carries: Floats) -> tuple[Floats, Floats]:
    """[time, games] -> each move's reward and carry all the way to the last position (n-step)."""
    rewards, carries = rewards.copy(), carries.copy()
    for time in reversed(range(len(rewards) - 1)):
        rewards[time] += carries[time] * rewards[time + 1]
        carries[time] *= carries[time + 1]
    return rewards, carries


class QLearning(Method):
    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        self.target = copy.deepcopy(network).requires_grad_(False)
        self.replay = Replay(recipe.replay_size)

    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> Metrics:
        recipe = self.recipe
        self.replay.add(self._explore(arena, recipe.exploration(progress), rng))
        updates = max(1, recipe.reuse * recipe.round_steps // recipe.batch_size)
        batches = (self.replay.sample(recipe.batch_size, rng) for _ in range(updates))
        return average([self.update(batch, progress, rng) for batch in batches])

    def update(self, batch: Transitions, progress: float, rng: np.random.Generator) -> Metrics:
        """Move Q(position, move) towards its target, and the target network a little after it."""
        recipe = self.recipe
        rewards, carries = self._tensor(batch.rewards), self._tensor(batch.carries)
        with torch.no_grad():
            target_q = evaluate(self.target, batch.next_states, bfloat16=recipe.bfloat16).q_values()
            if recipe.algorithm == "ddqn":
                online_q = self._evaluate(batch.next_states).q_values()
                targets = double_dqn_targets(rewards, carries, target_q, online_q)
            else:
                targets = dqn_targets(rewards, carries, target_q)

        states, moves = batch.states, batch.moves
        if recipe.augment:
            states, moves = augment(states, moves, rng)
        q = of_moves(self._evaluate(states).q_values(), self._tensor(moves))
        loss = (q - targets).square().mean()
        self.optimiser.descend(loss, progress)

        with torch.no_grad():
            for slow, fast in zip(self.target.parameters(), self.network.parameters(), strict=True):
                slow.lerp_(fast, recipe.target_rate)
        return {"value_loss": loss.item(), "mean_q": q.mean().item()}

    def _explore(self, arena: Arena, epsilon: float, rng: np.random.Generator) -> Transitions:
        """Play greedily, but at random in a share `epsilon` of the moves."""
        recipe, played = self.recipe, []
        for _ in range(recipe.horizon):
            states = arena.states
            greedy = greedy_moves(self.network, states, bfloat16=recipe.bfloat16)
            random = rules.random_moves(rules.legal_masks(states), rng)
            moves = np.where(rng.random(len(states)) < epsilon, random, greedy)
            played.append((states, moves, *arena.step(moves, rng)))
        states, moves, rewards, carries = map(np.stack, zip(*played, strict=True))
        rewards, carries = look_ahead(rewards, recipe.discount * carries)
        last = np.tile(arena.states, (recipe.horizon, 1))
        return Transitions(
            np.concatenate(states), moves.ravel(), rewards.ravel(), carries.ravel(), last
        )

    def state(self) -> dict[str, Tensor]:
        own = {"target": self.target.state_dict(), "replay": self.replay.state()}
        return super().state() | sections(own)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        super().restore(state)
        self.target.load_state_dict(section(state, "target"))
        self.replay.restore(section(state, "replay"))
