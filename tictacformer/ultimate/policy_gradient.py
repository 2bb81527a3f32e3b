"""A2C and PPO: make the moves that turned out better than expected more likely."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.arena import Arena
from tictacformer.ultimate.method import Method, average, of_moves
from tictacformer.ultimate.rules import Floats, Moves, States
from tictacformer.ultimate.symmetries import augment

VALUE_WEIGHT = 1.0


class Experience(NamedTuple):
    """Moves just played, with what the network thought at the time and how they turned out."""

    states: States
    moves: Moves
    log_probs: Floats
    advantages: Floats
    returns: Floats


def estimate_advantages(
    rewards: Floats, carries: Floats, values: Floats, gae_lambda: float
) -> Floats:
    """How much better than expected each move turned out (GAE), as [time, games].

    `values` has one more row, for the positions after the last moves. In self-play `carries` is
    negative, which turns round both the opponent's value and the opponent's good surprises.
    """
    surprises = rewards + carries * values[1:] - values[:-1]
    advantages: Floats = surprises.copy()
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += gae_lambda * carries[time] * advantages[time + 1]
    return advantages


def a2c_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    return -(log_probs * advantages).mean()


def ppo_loss(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """`ratios` is each move's probability now over then. Going past `clip` earns nothing more."""
    clipped = ratios.clamp(1 - clip, 1 + clip)
    return -torch.minimum(ratios * advantages, clipped * advantages).mean()


def sample_moves(probabilities: Floats, rng: np.random.Generator) -> Moves:
    cumulative = probabilities.cumsum(1)
    thresholds = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    moves: Moves = (cumulative > thresholds).argmax(1)
    return moves


class PolicyGradient(Method):
    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> Metrics:
        recipe = self.recipe
        played = self._explore(arena, rng)
        if recipe.algorithm == "a2c":  # one update, since its gradient holds only for this policy
            batches = [played]
        else:
            parts = max(1, recipe.round_steps // recipe.batch_size)
            batches = [
                Experience._make(column[rows] for column in played)
                for _ in range(recipe.reuse)
                for rows in np.array_split(rng.permutation(recipe.round_steps), parts)
            ]
        metrics = average([self.update(batch, progress, rng) for batch in batches])
        unexplained = played.advantages.var() / (played.returns.var() + 1e-8)
        return metrics | {"explained_variance": 1 - float(unexplained)}

    def update(self, batch: Experience, progress: float, rng: np.random.Generator) -> Metrics:
        """One step on the policy, the value and the entropy bonus together."""
        recipe = self.recipe
        states, moves = batch.states, batch.moves
        if recipe.augment:
            states, moves = augment(states, moves, rng)
        output = self._evaluate(states)
        log_policy = output.log_policy()
        log_probs = of_moves(log_policy, self._tensor(moves))
        advantages = self._tensor(batch.advantages)

        metrics = {}
        if recipe.algorithm == "a2c":
            policy_loss = a2c_loss(log_probs, advantages)
        else:
            log_ratios = log_probs - self._tensor(batch.log_probs)
            ratios = log_ratios.exp()
            policy_loss = ppo_loss(ratios, advantages, recipe.clip)
            metrics["kl"] = (ratios - 1 - log_ratios).mean().item()
            metrics["clip_fraction"] = ((ratios - 1).abs() > recipe.clip).float().mean().item()
        value_loss = (output.values - self._tensor(batch.returns)).square().mean()
        entropy = -(output.scores.softmax(1) * log_policy).sum(1).mean()

        loss = policy_loss + VALUE_WEIGHT * value_loss - recipe.exploration(progress) * entropy
        self.optimiser.descend(loss, progress)
        return {"value_loss": value_loss.item(), "entropy": entropy.item(), **metrics}

    @torch.no_grad()
    def _explore(self, arena: Arena, rng: np.random.Generator) -> Experience:
        """Play by drawing moves from the policy."""
        recipe, played = self.recipe, []
        for _ in range(recipe.horizon):
            states = arena.states
            output = self._evaluate(states)
            policy = output.scores.softmax(1).cpu().numpy()
            moves = sample_moves(policy, rng)
            log_probs = np.log(policy[np.arange(len(moves)), moves])
            values = output.values.cpu().numpy()
            played.append((states, moves, log_probs, values, *arena.step(moves, rng)))
        states, moves, log_probs, values, rewards, carries = map(
            np.stack, zip(*played, strict=True)
        )
        last_values = self._evaluate(arena.states).values.cpu().numpy()
        advantages = estimate_advantages(
            rewards, recipe.discount * carries, np.vstack([values, last_values]), recipe.gae_lambda
        )
        returns = values + advantages
        return Experience(
            np.concatenate(states),
            moves.ravel(),
            log_probs.ravel(),
            advantages.ravel(),
            returns.ravel(),
        )
