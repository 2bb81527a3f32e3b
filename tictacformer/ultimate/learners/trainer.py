"""A training run: self-play, its population of opponents if it has one, and its settings."""

import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.errors import InputError, check_choice, quote
from tictacformer.evaluation.matches import Score
from tictacformer.runs.checkpointing import run_learner
from tictacformer.runs.devices import seeded
from tictacformer.runs.folder import History, Metrics, Run
from tictacformer.ultimate import rules
from tictacformer.ultimate.agents import save_agent
from tictacformer.ultimate.learners.arena import Arena, quick_match, random_policy, varied_starts
from tictacformer.ultimate.learners.configs import AGENT_CONFIGS, AgentConfig
from tictacformer.ultimate.learners.hardware import fast_arithmetic, has_fast_bfloat16
from tictacformer.ultimate.learners.optimisers import pack, unpack
from tictacformer.ultimate.learners.policy_gradient import PolicyGradient
from tictacformer.ultimate.learners.q_learning import QLearning
from tictacformer.ultimate.learners.refined_q import RefinedQLearning
from tictacformer.ultimate.network import Network, greedy_policy
from tictacformer.ultimate.rules import Policy, States

START_COUNT = 16_384
EVALUATION_GAMES = 200
MAX_INTERVAL_STEPS = 400_000

GENERATIONS = 5  # the run is cut into this many parts, and the population grows between them
EXPLOITER_SHARE = 0.2  # of all steps: the exploiters' training counts against the run's budget
SAMPLED_OPPONENTS = 4  # for each interval, with replacement
MATCH_OPENINGS = 50

# Their `train_round` plays `config.horizon` moves in every game of an arena, and learns.
METHODS: dict[str, type[QLearning | RefinedQLearning | PolicyGradient]] = {
    "dqn": QLearning,
    "ddqn": QLearning,
    "ddqn-lambda": RefinedQLearning,
    "a2c": PolicyGradient,
    "ppo": PolicyGradient,
}


class Trainer:
    """Self-play, against a population too if the config says so. A `Learner` for `run_learner`."""

    def __init__(
        self,
        config: AgentConfig,
        device: torch.device,
        *,
        network: Network | None = None,
        starts: States | None = None,
    ) -> None:
        """`network` and `starts` replace the fresh weights and the random openings."""
        self.config, self.device = config, device
        self.step, self.total_steps = 0, config.rounds * config.round_steps
        if network is None:
            with seeded(torch.device("cpu"), config.seed):
                network = Network(config.network)
        self.network = network.to(device)
        self.method = METHODS[config.algorithm](self.network, config)
        self.population = Population(config)
        rng = np.random.default_rng(config.seed)
        starts = varied_starts(START_COUNT, rng) if starts is None else starts
        self.arena = Arena(config.games, starts, rng)

    def settings(self) -> dict[str, Any]:
        return asdict(self.config)

    def advance(self) -> Metrics:
        # Seeding each interval afresh leaves no random state to save.
        rng = np.random.default_rng([self.config.seed, self.step, 1])
        if self.config.population:
            if self.population.is_due(self.step / self.total_steps):
                self.step += self.population.grow(self.network, self.arena.starts, rng)
            self.arena.set_opponents(
                self.population.sample_opponents(self.network, self.arena.starts, rng)
            )

        length = min(self.interval_steps(), MAX_INTERVAL_STEPS)
        end = min(self.step + max(length, 1), self.total_steps)
        rows = []
        while self.step < end:
            with fast_arithmetic():
                rows += self.train_round(rng)
            self.step += self.config.round_steps
            if not np.isfinite(list(rows[-1].values())).all():
                raise InputError("Training diverged. Start again with a lower --learning-rate.")
        score = self.check(rng)
        means = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
        return {"win_rate": score.wins / score.games, **means}

    def train_round(self, rng: np.random.Generator) -> list[Metrics]:
        return self.method.train_round(self.arena, self.step / self.total_steps, rng)

    def interval_steps(self) -> int:
        """Intervals start short, because most of the change comes early."""
        return min(self.step // 2, self.total_steps // 20)

    def check(self, rng: np.random.Generator) -> Score:
        """The match behind the learning curve: greedy play against random play."""
        player = greedy_policy(self.network, bfloat16=self.config.bfloat16)
        return quick_match(player, random_policy(rng), rules.empty_states(EVALUATION_GAMES // 2))

    def state(self) -> dict[str, Tensor]:
        parts = {"method": self.method.state(), "population": self.population.state()}
        return pack(parts) | {"games": torch.from_numpy(self.arena.states)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.method.restore(unpack(state, "method"))
        self.population.restore(unpack(state, "population"), like=self.network)
        torch.from_numpy(self.arena.states).copy_(state["games"])

    def save_checkpoint(self, path: Path) -> None:
        save_agent(path, self.network, asdict(self.config), self.step)


class Population:
    """The opponents of population training: frozen past selves, and an exploiter of each."""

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
        gentler = replace(config, learning_rate=config.learning_rate / 4)
        method = METHODS[config.algorithm](exploiter, gentler)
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


@dataclass(frozen=True)
class RunOptions:
    """What the user asks of each run. `changes` are as `AgentConfig.changed` takes them."""

    device: torch.device
    resume: bool = False
    overwrite: bool = False
    changes: Mapping[str, Any] = field(default_factory=dict)

    def config_of(self, run: Run, default: AgentConfig) -> AgentConfig:
        """A resumed run has its own settings, and `run_learner` refuses a change to them."""
        if self.resume and (saved := run.settings()):
            return AgentConfig.from_settings(saved).changed(self.changes)
        if not (self.resume or self.overwrite):
            run.refuse_overwrite()
        return replace(default, bfloat16=has_fast_bfloat16(self.device)).changed(self.changes)

    def train(self, trainer: Trainer, run: Run) -> History:
        return run_learner(trainer, run, resume=self.resume, overwrite=self.overwrite)


def agent_runs(agent: str, folder: Path, name: str | None = None) -> dict[str, Run]:
    """The run of one agent, or one for each with "all". By default it has the agent's name."""
    agent = check_choice("agent", agent.lower(), [*AGENT_CONFIGS, "all"])
    if name is not None and agent == "all":
        raise InputError("--name names one run. With --agent all, choose an --out folder instead.")
    if name is not None and not re.fullmatch(r"[\w-]{1,100}", name):
        raise InputError(f"{quote(name)} cannot be a name. Use letters, digits, - and _.")
    return {each: Run(folder, name or each) for each in AGENT_CONFIGS if agent in (each, "all")}


def train_agents(runs: Mapping[str, Run], options: RunOptions) -> Iterator[tuple[Run, History]]:
    """Train each agent in its run, one after another. All are checked before the first starts."""
    configs = {agent: options.config_of(run, AGENT_CONFIGS[agent]) for agent, run in runs.items()}
    for agent, config in configs.items():
        # A stopped run of the refined agent may be of either kind of Double DQN.
        if config.algorithm not in (own := AGENT_CONFIGS[agent].algorithm, own.split("-")[0]):
            raise InputError(
                f"{runs[agent].checkpoint} was started with the algorithm {config.algorithm}, not "
                f"{own}. Resume it with the --agent that started it."
            )
    for agent, run in runs.items():
        yield run, options.train(Trainer(configs[agent], options.device), run)
