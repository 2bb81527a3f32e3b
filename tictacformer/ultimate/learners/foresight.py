"""The exploiter's algorithm: try several moves on the opponent before playing one.

PPO and Q-learning see the outcome of one move in a position, and need many games to tell it from
a slightly better one. A frozen opponent can be asked for its reply to any move. So here the policy
draws a few candidates, the network values the position after each reply, and the policy moves
towards the best of them. Only training looks ahead: the result is a network that plays alone.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.game.rules import Floats, Moves, States
from tictacformer.ultimate.learners.arena import Arena
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.optimisers import Optimiser
from tictacformer.ultimate.learners.packing import pack, unpack
from tictacformer.ultimate.network.layers import ILLEGAL, Network, consult

CANDIDATES = 4
WORTH_TO_LOGIT = 10  # how far a candidate's worth moves its logit in the improved policy
VALUE_WEIGHT = 20


class Lessons(NamedTuple):
    states: States
    candidates: Moves  # [positions, CANDIDATES]; padded with illegal moves where there are fewer
    improved: Floats  # the policy to learn, over the candidates
    returns: Floats


class Foresight:
    def __init__(self, network: Network, config: AgentConfig) -> None:
        self.network, self.config = network, config
        self.optimiser = Optimiser(network, config)

    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> list[Metrics]:
        config = self.config
        lessons = self._play(arena, config.exploration(progress), rng)
        parts = max(1, config.round_steps // config.batch_size)
        return [
            self.update(Lessons._make(column[rows] for column in lessons), progress)
            for rows in np.array_split(rng.permutation(config.round_steps), parts)
        ]

    @torch.no_grad()
    def _play(self, arena: Arena, forgetting: float, rng: np.random.Generator) -> Lessons:
        """`forgetting` shrinks the old logits, which keeps the policy from growing too sure."""
        config, played = self.config, []
        for _ in range(config.horizon):
            states = arena.states
            output = consult(self.network, states, bfloat16=config.bfloat16)
            scores = output.scores.cpu().numpy()
            # Sorting by score plus Gumbel noise draws from the policy without repeats.
            candidates = np.argsort(-scores - rng.gumbel(size=scores.shape))[:, :CANDIDATES]
            logits = np.take_along_axis(scores, candidates, 1)

            worths = np.zeros_like(logits)
            games, _ = legal = (logits > ILLEGAL).nonzero()
            after, (rewards, carries) = arena.foresee(games, candidates[legal])
            values = consult(self.network, after, bfloat16=config.bfloat16).values.cpu().numpy()
            worths[legal] = rewards + config.discount * carries * values

            improved = _softmax((1 - forgetting) * logits + WORTH_TO_LOGIT * worths)
            expected = (_softmax(logits) * worths).sum(1)
            carries = config.discount * arena.step(candidates[:, 0], rng).carries
            played.append((states, candidates, improved, expected, output.values.cpu(), carries))

        states, candidates, improved, returns, values, carries = map(
            np.stack, zip(*played, strict=True)
        )
        for time in reversed(range(config.horizon - 1)):  # later surprises count too, as in GAE
            surprise = returns[time + 1] - values[time + 1]
            returns[time] += config.gae_lambda * carries[time] * surprise
        columns: tuple[Any, ...] = (states, candidates, improved, returns)
        return Lessons._make(map(np.concatenate, columns))

    def update(self, batch: Lessons, progress: float) -> Metrics:
        """One step towards the improved policy and the returns."""
        tensor = self.network.tensor
        output = consult(self.network, batch.states, bfloat16=self.config.bfloat16)
        log_policy = output.scores.gather(1, tensor(batch.candidates)).log_softmax(1)
        policy_loss = -(tensor(batch.improved) * log_policy).sum(1).mean()
        value_loss = (output.values - tensor(batch.returns)).square().mean()
        loss = (policy_loss + VALUE_WEIGHT * value_loss) / WORTH_TO_LOGIT

        self.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step(progress)
        return {"value_loss": value_loss.item(), "policy_loss": policy_loss.item()}

    def state(self) -> dict[str, Tensor]:
        return pack({"network": self.network.state_dict(), "optimiser": self.optimiser.state()})

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(unpack(state, "network"))
        self.optimiser.restore(unpack(state, "optimiser"))


def _softmax(logits: Floats) -> Floats:
    return torch.from_numpy(logits).softmax(1).numpy()
