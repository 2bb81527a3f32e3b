"""An approximate best response: a copy of some agent, trained against one frozen target.

It trains on some openings, keeps the weights that did best on others, and is judged on a third
set. No opening is in two sets, even up to symmetry, so it cannot just memorise won games.
"""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tictacformer.evaluation.matches import Score
from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.agents import (
    PLAIN_Q_LEARNERS,
    Agent,
    agents_folder,
    load_agent,
    save_agent,
)
from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.quick_matches import quick_match
from tictacformer.ultimate.game.rules import States
from tictacformer.ultimate.game.symmetries import symmetry_classes
from tictacformer.ultimate.learners.arena import play_randomly
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.packing import pack, unpack
from tictacformer.ultimate.learners.trainer import START_COUNT, Trainer
from tictacformer.ultimate.network.layers import Q_TO_LOGIT, Network, greedy_policy, run_network

OPENING_PLIES = 4
HELD_OUT_OPENINGS = 500  # and as many again for validation
VALIDATIONS = 10
DECIDED, UNDECIDED = 0.85, 0.6  # the absolute value of a game is above the one, or below the other
DECIDED_KEPT = 0.25  # each round, or a mistaken value would never be corrected
# Every learner starts from these weights, so that its results can be compared. Today's
# `ddqn-refined` would leave it little to learn against the plain agents.
START = "ddqn-refined-1.0"
EARLIER_REFINED = (START, "ddqn-refined-1.1")  # the weights that had that name in past releases


class Openings(NamedTuple):
    training: States
    validation: States
    held_out: States


def split_openings(seed: int) -> Openings:
    rng = np.random.default_rng(seed)
    states = play_randomly(
        rules.empty_states(START_COUNT), np.full(START_COUNT, OPENING_PLIES), rng
    )
    classes = symmetry_classes(states)
    one_of_each = {key: row for row, key in enumerate(classes)}
    kept_back = dict(islice(one_of_each.items(), 2 * HELD_OUT_OPENINGS))
    held_out, validation = np.split(states[list(kept_back.values())], 2)
    return Openings(states[[key not in kept_back for key in classes]], validation, held_out)


class ExploitTrainer(Trainer):
    """A `Trainer` whose every game is against `target`. It begins as a copy of `start`.

    Its checkpoint holds the best weights so far, which may still be those that it began with.
    """

    def __init__(
        self, target: Agent, start: Agent, config: AgentConfig, device: torch.device
    ) -> None:
        self.target, self.start, self.openings = target, start, split_openings(config.seed)
        network = _rescaled(start, as_q_values=config.algorithm in PLAIN_Q_LEARNERS).to(device)
        self._best, self._best_step = copy.deepcopy(network), 0
        # A symmetric agent's weaknesses are symmetric too, so its exploiter can stay tied.
        config = replace(config, network=network.config, tied=start.is_tied and target.is_tied)
        super().__init__(config, device, network=network, starts=self.openings.training)
        # In float32 whatever the config says: this must be the very agent that people play.
        self._frozen_policy = greedy_policy(copy.deepcopy(target.network).to(device))
        self.arena.set_opponents([self._frozen_policy])
        self._best_share = self._validate(self._best).share

    def settings(self) -> dict[str, Any]:
        agents = {"target": _fingerprint(self.target), "start": _fingerprint(self.start)}
        return agents | super().settings()

    def advance(self) -> Metrics:
        return super().advance() | {"best_share": self._best_share}

    def train_round(self, rng: np.random.Generator) -> list[Metrics]:
        """A decided game teaches little, so most are replaced by a copy of an undecided one."""
        rows, states = super().train_round(rng), self.arena.states
        with torch.no_grad():
            values = run_network(self.network, states).values.abs().cpu().numpy()
        dropped = (values > DECIDED) & (rng.random(len(states)) > DECIDED_KEPT)
        if len(undecided := states[values < UNDECIDED]):
            states[dropped] = rng.choice(undecided, dropped.sum())
        return rows

    def interval_steps(self) -> int:
        return self.total_steps // VALIDATIONS

    def check(self, rng: np.random.Generator) -> Score:
        score = self._validate(self.network)
        if score.share > self._best_share:
            self._best.load_state_dict(self.network.state_dict())
            self._best_step, self._best_share = self.step, score.share
        return score

    def _validate(self, network: Network) -> Score:
        return quick_match(greedy_policy(network), self._frozen_policy, self.openings.validation)

    def state(self) -> dict[str, Tensor]:
        best = pack({"best": self._best.state_dict()})
        return super().state() | best | {"best_step": torch.tensor(self._best_step)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        super().restore(state)
        if "best_step" in state:  # 1.0 kept only the latest weights
            self._best.load_state_dict(unpack(state, "best"))
            self._best_step = int(state["best_step"])
            self._best_share = self._validate(self._best).share

    def save_checkpoint(self, path: Path) -> None:
        save_agent(path, self._best, asdict(self.config), self._best_step)


def load_start() -> Agent:
    return load_agent(agents_folder() / f"{START}.safetensors")


def agent_of_saved_run(name: str, agent: Agent, saved_fingerprint: object) -> tuple[str, Agent]:
    """The agent that a saved run used, with its name. `ddqn-refined` may have had other weights."""
    if _fingerprint(agent) == _fingerprint(load_agent("ddqn-refined")):
        for earlier_name in EARLIER_REFINED:
            earlier = load_agent(agents_folder() / f"{earlier_name}.safetensors")
            if _fingerprint(earlier) == saved_fingerprint:
                return earlier_name, earlier
    return name, agent


def _rescaled(agent: Agent, *, as_q_values: bool) -> Network:
    """A copy that plays the same moves, with scores on the scale of Q-values or of logits."""
    network = copy.deepcopy(agent.network)
    if (agent.algorithm in PLAIN_Q_LEARNERS) != as_q_values:
        with torch.no_grad():
            network.move_head.weight *= 1 / Q_TO_LOGIT if as_q_values else Q_TO_LOGIT
    return network


def _fingerprint(agent: Agent) -> str:
    weights = b"".join(tensor.numpy().tobytes() for tensor in agent.network.state_dict().values())
    return hashlib.sha256(weights).hexdigest()[:12]
