"""One training run, an interval at a time. `run_learner` adds checkpoints and resuming."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.errors import InputError
from tictacformer.evaluation.matches import Score
from tictacformer.runs.devices import fast_arithmetic, seeded
from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.agents import save_agent
from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.quick_matches import quick_match, random_policy
from tictacformer.ultimate.game.rules import States
from tictacformer.ultimate.learners.arena import Arena, varied_starts
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.methods import method_for
from tictacformer.ultimate.learners.packing import pack, unpack
from tictacformer.ultimate.learners.population import Population
from tictacformer.ultimate.network.layers import Network, greedy_policy

START_COUNT = 16_384
EVALUATION_GAMES = 200
MAX_INTERVAL_STEPS = 400_000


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
        self.method = method_for(self.network, config)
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


def in_bfloat16(device: torch.device, saved: Mapping[str, Any] | None) -> bool:
    """The default precision: that of the `saved` settings, or else the faster one on `device`."""
    return bool((saved or {}).get("bfloat16", has_fast_bfloat16(device)))


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch answers for the current GPU
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
