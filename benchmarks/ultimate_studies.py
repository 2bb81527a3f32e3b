"""Two experiments on `ddqn-refined`, at equal steps and with several seeds.

    python benchmarks/ultimate_studies.py ablation      what each refinement adds
    python benchmarks/ultimate_studies.py population    is it harder to exploit than self-play?

Runs and results go to runs/ultimate-studies. A stopped study goes on when it is started again.
"""

import argparse
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import torch

from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.matches import Score
from tictacformer.runs.devices import choose_device
from tictacformer.runs.folder import Run
from tictacformer.storage.files import write_json
from tictacformer.ultimate import Agent, load_agent
from tictacformer.ultimate.exploits import (
    EXPLOITS_FORMAT,
    START,
    exploit_agents,
    exploit_fields,
    split_openings,
)
from tictacformer.ultimate.learners.arena import quick_match
from tictacformer.ultimate.learners.configs import AGENT_CONFIGS, AgentConfig
from tictacformer.ultimate.learners.trainer import EXPLOITER_SHARE, RunOptions, Trainer
from tictacformer.ultimate.network import NetworkConfig, greedy_policy

OPTIONS = RunOptions(choose_device("auto"), resume=True)
# Narrower than the shipped agent, so that a study takes minutes.
BASE = replace(
    AGENT_CONFIGS["ddqn-refined"],
    network=NetworkConfig(width=32, blocks=3, residual=True),
    batch_size=768,
)
EXPLOITER_STEPS = 1_500_000


def train(name: str, config: AgentConfig, folder: Path) -> Agent:
    run = Run(folder, name)
    options = replace(OPTIONS, changes={"steps": config.steps})
    history = options.train(Trainer(options.config_of(run, config), options.device), run)
    print(f"{name}: {history.rows[-1]['cpu_seconds']:.0f} CPU seconds", flush=True)
    return load_agent(run.checkpoint)


def match(first: Agent, second: Agent, openings: int) -> Score:
    starts = split_openings(seed=0).held_out[:openings]
    return quick_match(greedy_policy(first.network), greedy_policy(second.network), starts)


def ablation(folder: Path, steps: int, seeds: int) -> None:
    textbook = AgentConfig.from_settings(load_agent(START).training["recipe"])  # q_learning.py's
    arms = {
        "refined": BASE,
        "not-residual": replace(BASE, network=replace(BASE.network, residual=False)),
        "untied": replace(BASE, tied=False),
        "augmented": replace(BASE, tied=False, augment=True),
        "textbook": replace(textbook, network=BASE.network, tied=True, augment=False),
    }
    agents = {
        f"{arm}-{seed}": train(f"{arm}-{seed}", replace(config, steps=steps, seed=seed), folder)
        for seed, (arm, config) in product(range(seeds), arms.items())
    }
    scores = {(a, b): match(agents[a], agents[b], 200) for a, b in combinations(agents, 2)}
    ratings = elo_ratings(scores, "refined-0")
    elos = {arm: np.array([ratings[f"{arm}-{s}"].elo for s in range(seeds)]) for arm in arms}
    print("Elo above the mean of the refined runs, in a round robin of 400 games a pair:")
    for arm, elo in elos.items():
        above = elo - elos["refined"].mean()
        print(f"{arm:12} mean {above.mean():+5.0f}   seeds {' '.join(f'{e:+.0f}' for e in above)}")


def population(folder: Path, steps: int, seeds: int) -> None:
    """The agents take equally many steps of their own. The population's exploiters come on top."""
    arms = {
        "self-play": replace(BASE, steps=steps),
        "population": replace(BASE, steps=round(steps / (1 - EXPLOITER_SHARE)), population=True),
    }
    exploits = []
    for seed in range(seeds):
        agents = {
            f"{arm}-{seed}": train(f"{arm}-{seed}", replace(config, seed=seed), folder)
            for arm, config in arms.items()
        }
        options = replace(OPTIONS, changes={"steps": EXPLOITER_STEPS, "seed": seed})
        for exploit in exploit_agents(agents, folder, options):
            exploits.append(exploit)
            shares = f"from {exploit.before.share:.1%} to {exploit.after.share:.1%}"
            print(f"the exploiter of {exploit.target} goes {shares}")
        score = match(agents[f"population-{seed}"], agents[f"self-play-{seed}"], 500)
        print(f"population against self-play: {score.share:.1%} of the points, {score}")
    write_json(folder / "population.json", EXPLOITS_FORMAT, exploit_fields(exploits))


def main() -> None:
    # A multiple of 16 rounds, so that the exploiters' share comes out in whole rounds.
    studies = {"ablation": (ablation, 500_000), "population": (population, 256 * BASE.round_steps)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--steps", type=int, help="for each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default="runs/ultimate-studies")
    options = parser.parse_args()
    torch.set_num_threads(1)
    study, steps = studies[options.study]
    study(options.out, options.steps or steps, options.seeds)


if __name__ == "__main__":
    main()
