"""Training in intervals, for the run loop that gives it progress, checkpoints and resume."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.errors import InputError
from tictacformer.evaluation.matches import Score
from tictacformer.runs.folder import Metrics
from tictacformer.ultimate import rules
from tictacformer.ultimate.agents import save_agent
from tictacformer.ultimate.algorithms import method_for
from tictacformer.ultimate.arena import Arena, varied_starts
from tictacformer.ultimate.method import average
from tictacformer.ultimate.network import Network, greedy_policy
from tictacformer.ultimate.optimisers import section, sections
from tictacformer.ultimate.population import Population
from tictacformer.ultimate.quick_matches import quick_match, random_policy
from tictacformer.ultimate.recipes import Recipe
from tictacformer.ultimate.rules import States

START_COUNT = 16_384
CHECK_GAMES = 200
MAX_INTERVAL_STEPS = 400_000


class Trainer:
    """Self-play, against a population too if the recipe says so. A `Learner` for `run_learner`."""

    def __init__(
        self,
        recipe: Recipe,
        device: torch.device,
        *,
        network: Network | None = None,
        starts: States | None = None,
    ) -> None:
        """`network` and `starts` replace the fresh weights and the random openings."""
        _keep_freed_memory()
        self.recipe, self.device = recipe, device
        self.step, self.total_steps = 0, recipe.rounds * recipe.round_steps
        if network is None:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(recipe.seed)
                network = Network(recipe.network)
        self.network = network.to(device)
        self.method = method_for(self.network, recipe)
        self.population = Population(recipe)
        rng = np.random.default_rng(recipe.seed)
        starts = varied_starts(START_COUNT, rng) if starts is None else starts
        self.arena = Arena(recipe.games, starts, rng)

    def settings(self) -> dict[str, Any]:
        return asdict(self.recipe)

    def advance(self) -> Metrics:
        # Seeding each interval afresh leaves no random state to save.
        rng = np.random.default_rng([self.recipe.seed, self.step, 1])
        if self.recipe.population:
            if self.population.is_due(self.step / self.total_steps):
                self.step += self.population.grow(self.network, self.arena.starts, rng)
            self.arena.seat(self.population.draw_opponents(rng))

        # Intervals start short, because most of the change comes early.
        length = min(self.step // 2, self.total_steps // 20, MAX_INTERVAL_STEPS)
        end = min(self.step + max(length, 1), self.total_steps)
        rows = []
        while self.step < end:
            rows.append(self.method.train_round(self.arena, self.step / self.total_steps, rng))
            self.step += self.recipe.round_steps
            if not np.isfinite(list(rows[-1].values())).all():
                raise InputError("Training diverged. Start again with a lower --learning-rate.")
        score = self.check(rng)
        return {"win_rate": score.wins / score.games, **average(rows)}

    def check(self, rng: np.random.Generator) -> Score:
        """The match behind the learning curve: greedy play against random play."""
        player = greedy_policy(self.network, bfloat16=self.recipe.bfloat16)
        return quick_match(player, random_policy(rng), rules.empty_states(CHECK_GAMES // 2))

    def state(self) -> dict[str, Tensor]:
        parts = {"method": self.method.state(), "population": self.population.state()}
        return sections(parts) | {"games": torch.from_numpy(self.arena.states)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.method.restore(section(state, "method"))
        self.population.restore(section(state, "population"), like=self.network)
        torch.from_numpy(self.arena.states).copy_(state["games"])

    def save_checkpoint(self, path: Path) -> None:
        save_agent(path, self.network, self.recipe, self.step)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _keep_freed_memory() -> None:
    """Once it has freed one large block, glibc stops returning smaller ones to the system.

    Otherwise every batch's activations are mapped and zeroed anew, which slows training down.
    """
    torch.empty(30_000_000, dtype=torch.uint8)
