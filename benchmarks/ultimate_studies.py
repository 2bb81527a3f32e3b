"""Two experiments on `ddqn-refined`, at equal steps and with several seeds.

    python benchmarks/ultimate_studies.py ablation      the residual network and the augmentation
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
from tictacformer.runs.keeper import run_learner
from tictacformer.storage.files import write_json
from tictacformer.ultimate import Agent, load_agent
from tictacformer.ultimate.game.quick_matches import quick_match
from tictacformer.ultimate.learners.configs import AGENT_CONFIGS, EXPLOITER, AgentConfig
from tictacformer.ultimate.learners.trainer import Trainer, in_bfloat16
from tictacformer.ultimate.measures.best_response import ExploitTrainer, split_openings
from tictacformer.ultimate.measures.exploits import Exploit, judge
from tictacformer.ultimate.measures.results import EXPLOITS_FORMAT, exploit_fields
from tictacformer.ultimate.network.layers import NetworkConfig, greedy_policy

START = "ddqn-refined"  # every exploiter begins with these weights
DEVICE = choose_device("auto")
# Narrower than the shipped agent, so that a study takes minutes.
BASE = replace(
    AGENT_CONFIGS["ddqn-refined"],
    network=NetworkConfig(width=32, blocks=3, residual=True),
)


def train(name: str, config: AgentConfig, folder: Path) -> Agent:
    run = Run(folder, name)
    config = replace(config, bfloat16=in_bfloat16(DEVICE, run.settings()))
    history = run_learner(Trainer(config, DEVICE), run, resume=True)
    print(f"{name}: {history.rows[-1]['cpu_seconds']:.0f} CPU seconds", flush=True)
    return load_agent(run.checkpoint)


def attack(name: str, target: Agent, seed: int, folder: Path) -> Exploit:
    run = Run(folder, f"exploiter-of-{name}")
    config = replace(EXPLOITER, seed=seed, bfloat16=in_bfloat16(DEVICE, None))
    if saved := run.settings():
        config = AgentConfig.from_settings(saved)
    trainer = ExploitTrainer(target, load_agent(START), config, DEVICE)
    run_learner(trainer, run, resume=True)
    return judge(trainer, load_agent(run.checkpoint), name, START)


def match(first: Agent, second: Agent, openings: int) -> Score:
    starts = split_openings(seed=0).held_out[:openings]
    return quick_match(greedy_policy(first.network), greedy_policy(second.network), starts)


def ablation(folder: Path, steps: int, seeds: int) -> None:
    arms = {
        "plain": (False, False),
        "augmented": (False, True),
        "residual": (True, False),
        "both": (True, True),
    }
    agents = {}
    for seed, (arm, (residual, augment)) in product(range(seeds), arms.items()):
        network = replace(BASE.network, residual=residual)
        config = replace(BASE, steps=steps, seed=seed, network=network, augment=augment)
        agents[f"{arm}-{seed}"] = train(f"{arm}-{seed}", config, folder)
    scores = {(a, b): match(agents[a], agents[b], 200) for a, b in combinations(agents, 2)}
    ratings = elo_ratings(scores, "plain-0")
    elos = {arm: np.array([ratings[f"{arm}-{s}"].elo for s in range(seeds)]) for arm in arms}
    print("Elo above the mean of the plain runs, in a round robin of 400 games a pair:")
    for arm, elo in elos.items():
        above = elo - elos["plain"].mean()
        print(f"{arm:10} mean {above.mean():+5.0f}   seeds {' '.join(f'{e:+.0f}' for e in above)}")


def population(folder: Path, steps: int, seeds: int) -> None:
    exploits = []
    for seed in range(seeds):
        agents = []
        for arm in ("self-play", "population"):
            name = f"{arm}-{seed}"
            config = replace(BASE, steps=steps, seed=seed, population=arm == "population")
            agents.append(agent := train(name, config, folder))
            exploits.append(exploit := attack(name, agent, seed, folder))
            print(f"  its exploiter wins {exploit.win_rate:.1%}: {exploit.after}")
        score = match(agents[1], agents[0], 500)
        print(f"population against self-play: {score.share:.1%} of the points, {score}")
    write_json(folder / "population.json", EXPLOITS_FORMAT, exploit_fields(exploits))


def main() -> None:
    studies = {"ablation": (ablation, 500_000), "population": (population, 1_000_000)}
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
