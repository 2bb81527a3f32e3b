"""DQN and Double DQN: learn each move's Q-value from a replay buffer of earlier games.

A round plays, stores the transitions, and then updates on a sample of the buffer. The two
algorithms differ only in their TD target.
"""

import copy
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate import rules
from tictacformer.ultimate.learners.arena import Arena
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.optimisers import Optimiser, pack, unpack
from tictacformer.ultimate.network import Network, gather_moves, greedy_moves, run_network
from tictacformer.ultimate.rules import Floats, Moves, States
from tictacformer.ultimate.symmetries import augment


class Transitions(NamedTuple):
    """A move's TD target is `reward + discount * V(next_state)`, for the mover there."""

    states: States
    moves: Moves
    rewards: Floats
    discounts: Floats
    next_states: States


# What a resume file calls the fields of `Transitions`.
_STORED_NAMES = ("states", "moves", "rewards", "carries", "next_states")


class TwoNetworks:
    """The online network, which learns, and the target network, which slowly follows it."""

    def __init__(self, network: Network, config: AgentConfig) -> None:
        self.network, self.config = network, config
        self.optimiser = Optimiser(network, config)
        self.target = copy.deepcopy(network).requires_grad_(False)

    def _gradient_step(self, loss: Tensor, progress: float) -> None:
        self.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step(progress)
        with torch.no_grad():
            for target, online in zip(
                self.target.parameters(), self.network.parameters(), strict=True
            ):
                target.lerp_(online, self.config.target_rate)

    def state(self) -> dict[str, Tensor]:
        networks = {"network": self.network.state_dict(), "target": self.target.state_dict()}
        return pack(networks | {"optimiser": self.optimiser.state()})

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(unpack(state, "network"))
        self.target.load_state_dict(unpack(state, "target"))
        self.optimiser.restore(unpack(state, "optimiser"))


class QLearning(TwoNetworks):
    def __init__(self, network: Network, config: AgentConfig) -> None:
        super().__init__(network, config)
        self.replay = ReplayBuffer(config.replay_size)

    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> list[Metrics]:
        config = self.config
        self.replay.add(self._play(arena, config.exploration(progress), rng))
        updates = max(1, config.reuse * config.round_steps // config.batch_size)
        batches = (self.replay.sample(config.batch_size, rng) for _ in range(updates))
        return [self.update(batch, progress, rng) for batch in batches]

    def _play(self, arena: Arena, epsilon: float, rng: np.random.Generator) -> Transitions:
        """Epsilon-greedy play: the top move, or with probability `epsilon` a random one."""
        config, played = self.config, []
        for _ in range(config.horizon):
            states = arena.states
            greedy = greedy_moves(self.network, states, bfloat16=config.bfloat16)
            random = rules.random_moves(rules.legal_masks(states), rng)
            moves = np.where(rng.random(len(states)) < epsilon, random, greedy)
            played.append((states, moves, *arena.step(moves, rng)))
        states, moves, rewards, discounts = map(np.stack, zip(*played, strict=True))
        rewards, discounts = n_step_returns(rewards, config.discount * discounts)
        last = np.tile(arena.states, (config.horizon, 1))
        return Transitions(
            np.concatenate(states), moves.ravel(), rewards.ravel(), discounts.ravel(), last
        )

    def update(self, batch: Transitions, progress: float, rng: np.random.Generator) -> Metrics:
        """One gradient step on the squared TD error, then a soft update of the target network."""
        config, tensor = self.config, self.network.tensor
        rewards, discounts = tensor(batch.rewards), tensor(batch.discounts)
        with torch.no_grad():
            target_q = self._q_values(self.target, batch.next_states)
            if config.algorithm == "ddqn":
                online_q = self._q_values(self.network, batch.next_states)
                targets = double_dqn_targets(rewards, discounts, target_q, online_q)
            else:
                targets = dqn_targets(rewards, discounts, target_q)

        states, moves = batch.states, batch.moves
        if config.augment:
            states, moves = augment(states, moves, rng)
        q = gather_moves(self._q_values(self.network, states), tensor(moves))
        loss = (q - targets).square().mean()

        self._gradient_step(loss, progress)
        return {"value_loss": loss.item(), "mean_q": q.mean().item()}

    def _q_values(self, network: Network, states: States) -> Tensor:
        return run_network(network, states, bfloat16=self.config.bfloat16).q_values()

    def state(self) -> dict[str, Tensor]:
        return super().state() | pack({"replay": self.replay.state()})

    def restore(self, state: Mapping[str, Tensor]) -> None:
        super().restore(state)
        self.replay.restore(unpack(state, "replay"))


def n_step_returns(rewards: Floats, discounts: Floats) -> tuple[Floats, Floats]:
    """[time, games] -> each move's return and total discount up to the last position."""
    rewards, discounts = rewards.copy(), discounts.copy()
    for time in reversed(range(len(rewards) - 1)):
        rewards[time] += discounts[time] * rewards[time + 1]
        discounts[time] *= discounts[time + 1]
    return rewards, discounts


def dqn_targets(rewards: Tensor, discounts: Tensor, target_q: Tensor) -> Tensor:
    """The target network both chooses the next move and values it.

    In self-play the discount is negative: the best that the opponent can do next is my loss.
    """
    return rewards + discounts * target_q.amax(1)


def double_dqn_targets(
    rewards: Tensor, discounts: Tensor, target_q: Tensor, online_q: Tensor
) -> Tensor:
    """The online network chooses and the target network values.

    The maximum of noisy estimates is biased upwards. The other network's noise is different.
    """
    return rewards + discounts * gather_moves(target_q, online_q.argmax(1))


class ReplayBuffer:
    """A replay buffer: the most recent transitions, sampled uniformly."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._added = 0
        self._ring = Transitions(
            states=rules.empty_states(capacity),
            moves=np.zeros(capacity, dtype=np.int64),
            rewards=np.zeros(capacity, dtype=np.float32),
            discounts=np.zeros(capacity, dtype=np.float32),
            next_states=rules.empty_states(capacity),
        )

    def add(self, transitions: Transitions) -> None:
        """Store them, over the oldest ones once the buffer is full."""
        rows = (self._added + np.arange(len(transitions.moves))) % self._capacity
        for name, column in self._ring._asdict().items():
            column[rows] = getattr(transitions, name)
        self._added += len(rows)

    def sample(self, count: int, rng: np.random.Generator) -> Transitions:
        rows = rng.integers(min(self._added, self._capacity), size=count)
        return Transitions._make(column[rows] for column in self._ring)

    def state(self) -> dict[str, Tensor]:
        columns = dict(zip(_STORED_NAMES, map(torch.from_numpy, self._ring), strict=True))
        return columns | {"added": torch.tensor(self._added)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, column in zip(_STORED_NAMES, self._ring, strict=True):
            torch.from_numpy(column).copy_(state[name])
        self._added = int(state["added"])
