"""A2C and PPO: make the moves that turned out better than expected more likely.

A round collects a rollout with the policy, estimates each move's advantage by GAE, and updates.
A2C takes one step on the whole rollout. PPO takes a step on each minibatch, with a clipped loss.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.learners.arena import Arena, sum_td_errors
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.optimisers import Optimiser, pack, unpack
from tictacformer.ultimate.network import Network, gather_moves, run_network, sample_moves
from tictacformer.ultimate.rules import Floats, Moves, States
from tictacformer.ultimate.symmetries import augment

VALUE_WEIGHT = 1.0


class Rollout(NamedTuple):
    """Moves just played, with their log-probabilities at the time, advantages and returns."""

    states: States
    moves: Moves
    log_probs: Floats
    advantages: Floats
    returns: Floats


class PolicyGradient:
    def __init__(self, network: Network, config: AgentConfig) -> None:
        self.network, self.config = network, config
        self.optimiser = Optimiser(network, config)

    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> list[Metrics]:
        config = self.config
        played = self._play(arena, rng)
        if config.algorithm == "a2c":  # one update, since its gradient holds only for this policy
            batches = [played]
        else:
            parts = max(1, config.round_steps // config.batch_size)
            batches = [
                Rollout._make(column[rows] for column in played)
                for _ in range(config.reuse)
                for rows in np.array_split(rng.permutation(config.round_steps), parts)
            ]
        explained = 1 - float(played.advantages.var() / (played.returns.var() + 1e-8))
        return [self.update(b, progress, rng) | {"explained_variance": explained} for b in batches]

    @torch.no_grad()
    def _play(self, arena: Arena, rng: np.random.Generator) -> Rollout:
        """Sample moves from the policy, and estimate their advantages."""
        config, played = self.config, []
        for _ in range(config.horizon):
            states = arena.states
            output = run_network(self.network, states, bfloat16=config.bfloat16)
            policy = output.scores.softmax(1).cpu().numpy()
            moves = sample_moves(policy, rng)
            log_probs = np.log(policy[np.arange(len(moves)), moves])
            values = output.values.cpu().numpy()
            played.append((states, moves, log_probs, values, *arena.step(moves, rng)))
        states, moves, log_probs, values, rewards, discounts = map(
            np.stack, zip(*played, strict=True)
        )
        last = (
            run_network(self.network, arena.states, bfloat16=config.bfloat16).values.cpu().numpy()
        )
        advantages = estimate_advantages(
            rewards, config.discount * discounts, np.vstack([values, last]), config.gae_lambda
        )
        columns: tuple[Any, ...] = (states, moves, log_probs, advantages, values + advantages)
        return Rollout._make(map(np.concatenate, columns))

    def update(self, batch: Rollout, progress: float, rng: np.random.Generator) -> Metrics:
        """One step on the policy, the value and the entropy bonus together."""
        config, tensor = self.config, self.network.tensor
        states, moves = batch.states, batch.moves
        if config.augment:
            states, moves = augment(states, moves, rng)
        output = run_network(self.network, states, bfloat16=config.bfloat16)
        log_policy = output.log_policy()
        log_probs = gather_moves(log_policy, tensor(moves))

        metrics = {}
        if config.algorithm == "a2c":
            policy_loss = a2c_loss(log_probs, tensor(batch.advantages))
        else:
            log_ratios = log_probs - tensor(batch.log_probs)
            ratios = log_ratios.exp()
            policy_loss = ppo_loss(ratios, tensor(batch.advantages), config.clip)
            metrics["kl"] = (ratios - 1 - log_ratios).mean().item()
            metrics["clip_fraction"] = ((ratios - 1).abs() > config.clip).float().mean().item()
        value_loss = (output.values - tensor(batch.returns)).square().mean()
        entropy = -(output.scores.softmax(1) * log_policy).sum(1).mean()
        loss = policy_loss + VALUE_WEIGHT * value_loss - config.exploration(progress) * entropy

        self.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step(progress)
        return {"value_loss": value_loss.item(), "entropy": entropy.item(), **metrics}

    def state(self) -> dict[str, Tensor]:
        return pack({"network": self.network.state_dict(), "optimiser": self.optimiser.state()})

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(unpack(state, "network"))
        self.optimiser.restore(unpack(state, "optimiser"))


def estimate_advantages(
    rewards: Floats, discounts: Floats, values: Floats, gae_lambda: float
) -> Floats:
    """Generalised advantage estimation (GAE): discounted sums of TD errors, as [time, games].

    `values` has one more row, for the positions after the last moves. In self-play the
    discount is negative, which flips the sign of the opponent's values and TD errors.
    """
    td_errors = rewards + discounts * values[1:] - values[:-1]
    return sum_td_errors(td_errors, gae_lambda * discounts)


def a2c_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    return -(log_probs * advantages).mean()


def ppo_loss(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The clipped surrogate objective. `ratios` is each move's new probability over its old."""
    clipped = ratios.clamp(1 - clip, 1 + clip)
    return -torch.minimum(ratios * advantages, clipped * advantages).mean()
