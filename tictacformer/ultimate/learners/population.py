"""The opponents of population training: frozen past selves, and an exploiter of each."""

import copy
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from torch import Tensor

from tictacformer.ultimate.game.quick_matches import quick_match
from tictacformer.ultimate.game.rules import Policy, States
from tictacformer.ultimate.learners.arena import Arena
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.methods import method_for
from tictacformer.ultimate.learners.packing import pack, unpack
from tictacformer.ultimate.network.layers import Network, greedy_policy

GENERATIONS = 5  # the run is cut into this many parts, and the population grows between them
EXPLOITER_SHARE = 0.2  # of all steps: the exploiters' training counts against the run's budget
SAMPLED_OPPONENTS = 4  # for each interval, with replacement
MATCH_OPENINGS = 50


class Population:
    def __init__(self, config: AgentConfig) -> None:
        self.members: list[Network] = []  # past self, its exploiter, past self, its exploiter, ...
        self._config = config

    def is_due(self, progress: float) -> bool:
        return len(self.members) // 2 < int(progress * GENERATIONS)

    def grow(self, network: Network, starts: States, rng: np.random.Generator) -> int:
        """Add a frozen copy of `network`, and another trained to beat it. Returns the steps."""
        config = self._config
        past_self, exploiter = copy.deepcopy(network), copy.deepcopy(network)
        arena = Arena(config.games, starts, rng)
        arena.set_opponents([greedy_policy(past_self, bfloat16=config.bfloat16)])
        # A lower learning rate than the run's own, since this network starts from trained weights.
        method = method_for(exploiter, replace(config, learning_rate=config.learning_rate / 4))
        rounds = int(EXPLOITER_SHARE * config.rounds / (GENERATIONS - 1))
        for done in range(rounds):
            method.train_round(arena, done / rounds, rng)
        self.members += [past_self, exploiter]
        return rounds * config.round_steps

    def sample_opponents(
        self, network: Network, starts: States, rng: np.random.Generator
    ) -> list[Policy | None]:
        """Half self-play, and half members, weighted to those that beat `network` (PFSP).

        PFSP is prioritised fictitious self-play.
        """
        if not self.members:
            return []
        player, *members = (
            greedy_policy(each, bfloat16=self._config.bfloat16) for each in (network, *self.members)
        )
        openings = rng.choice(starts, MATCH_OPENINGS)
        shares = np.array([quick_match(member, player, openings).share for member in members])
        weights = (shares + 0.01) ** 4
        sampled = rng.choice(len(members), SAMPLED_OPPONENTS, p=weights / weights.sum())
        return [*(members[index] for index in sampled), *[None] * SAMPLED_OPPONENTS]

    def state(self) -> dict[str, Tensor]:
        return pack({str(i): member.state_dict() for i, member in enumerate(self.members)})

    def restore(self, state: Mapping[str, Tensor], like: Network) -> None:
        self.members = []
        while weights := unpack(state, str(len(self.members))):
            self.members.append(copy.deepcopy(like))
            self.members[-1].load_state_dict(weights)
