"""`tictacformer ultimate train | tournament | exploit`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tictacformer.cli.common import (
    Commands,
    add_command,
    add_device_option,
    add_json_option,
    add_restart_options,
    print_json,
    print_table,
)
from tictacformer.errors import InputError, check_choice, quote
from tictacformer.formatting import percent

if TYPE_CHECKING:
    import torch

    from tictacformer.evaluation.matches import Score
    from tictacformer.runs.folder import Run
    from tictacformer.ultimate import Agent, Tournament
    from tictacformer.ultimate.learners.configs import AgentConfig
    from tictacformer.ultimate.measures.exploits import Exploit

# Spelled out, because the agents cannot be imported without torch, and --help should be quick.
AGENTS = "dqn, ddqn, a2c, ppo, ddqn-refined, champion"
SWITCHES = {
    "residual": "skip connections round each block",
    "augment": "data augmentation: a random symmetry for each position",
    "tied": "tie the weights, so that the network is equivariant to the symmetries",
    "population": "also play past selves and their exploiters, out of the same steps",
}


def add_parser(commands: Commands) -> None:
    group: argparse.ArgumentParser = add_command(
        commands,
        "ultimate",
        lambda _: group.print_help(),
        "train Ultimate Tic-Tac-Toe agents by self-play, rank them, and exploit them",
        "ultimate train --agent ppo",
        "ultimate tournament",
        "ultimate exploit champion",
    )
    actions = group.add_subparsers(title="commands", metavar="COMMAND")

    train = add_command(
        actions,
        "train",
        run_train,
        "train an agent by self-play, into DIR/NAME.safetensors",
        "ultimate train --agent ppo --steps 1000000",
        "ultimate train --agent ddqn-refined --no-augment --name unaugmented",
        "ultimate train --agent all --resume",
    )
    train.add_argument("--agent", required=True, metavar="NAME", help=f"{AGENTS}, or all")
    train.add_argument("--name", help="what to call the run's files (default: the agent's name)")
    _add_training_options(train)
    changes = train.add_argument_group("changes to the agent's settings")
    for switch, meaning in SWITCHES.items():
        changes.add_argument(f"--{switch}", action=argparse.BooleanOptionalAction, help=meaning)
    changes.add_argument("--width", type=int, metavar="N", help="the length of each board's vector")
    changes.add_argument("--blocks", type=int, metavar="N", help="the network's depth")

    tournament = add_command(
        actions,
        "tournament",
        run_tournament,
        "play a round robin from varied openings, and rate it in Elo",
        "ultimate tournament",
        "ultimate tournament champion runs/ultimate/ppo.safetensors --openings 100",
        "ultimate tournament champion ppo --simulations 0 100 --openings 10",
    )
    tournament.add_argument(
        "agents", nargs="*", metavar="AGENT", help="names or checkpoints (default: all shipped)"
    )
    tournament.add_argument(
        "--openings", type=int, default=250, metavar="N", help="two games each (default: 250)"
    )
    tournament.add_argument(
        "--simulations",
        type=int,
        nargs="+",
        default=[0],
        metavar="N",
        help="search before each move; an agent enters once for each N (default: 0, no search)",
    )

    exploit = add_command(
        actions,
        "exploit",
        run_exploit,
        "measure how easily a frozen agent is beaten, by a learner and by a look-ahead",
        "ultimate exploit champion",
        "ultimate exploit ppo --start ppo --steps 2000000",
    )
    exploit.add_argument("agents", nargs="+", metavar="AGENT", help=f"{AGENTS}, or a checkpoint")
    exploit.add_argument(
        "--start",
        metavar="AGENT",
        help="whose weights the learner begins with (default: ddqn-refined as of release 1.0)",
    )
    _add_training_options(exploit)
    for parser in (tournament, exploit):
        parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON here")
    for parser in (train, tournament, exploit):
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
        add_json_option(parser)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--steps", type=int, metavar="N", help="moves to learn from (default: the agent's)")
    add("--learning-rate", type=float, metavar="R", help="default: the agent's")
    add_device_option(parser)
    add(
        "--precision",
        choices=["auto", "float32", "bfloat16"],
        default="auto",
        help="default: auto, which is a resumed run's own, or bfloat16 where the hardware has it",
    )
    add("--out", type=Path, default="runs/ultimate", metavar="DIR", help="default: runs/ultimate")
    add_restart_options(parser)


def run_train(args: argparse.Namespace) -> None:
    from tictacformer.runs.checkpointing import run_learner
    from tictacformer.runs.devices import choose_device
    from tictacformer.runs.folder import Run
    from tictacformer.ultimate.learners.configs import AGENT_CONFIGS, REFINED_1_0
    from tictacformer.ultimate.learners.trainer import Trainer

    device = choose_device(args.device)
    check_choice("agent", args.agent.lower(), [*AGENT_CONFIGS, "all"])
    agents = list(AGENT_CONFIGS) if args.agent.lower() == "all" else [args.agent.lower()]
    if args.name is not None and len(agents) > 1:
        raise InputError("--name names one run. With --agent all, choose an --out folder instead.")
    if args.name is not None and not (0 < len(args.name) <= 100 and _is_plain(args.name)):
        raise InputError(f"{quote(args.name)} cannot be a name. Use letters, digits, - and _.")

    plans = []
    for agent in agents:
        config, run = AGENT_CONFIGS[agent], Run(args.out, args.name or agent)
        saved = run.settings() if args.resume else None
        if agent == "ddqn-refined" and saved and saved.get("algorithm") == REFINED_1_0.algorithm:
            config = REFINED_1_0
        network = replace(config.network, **_given(args, "width", "blocks", "residual"))
        if agent == "ddqn-refined" and network.width % 8:  # It cannot be tied, so augment.
            config = replace(config, tied=False, augment=True)
        config = replace(config, network=network, **_given(args, "augment", "tied", "population"))
        if not (args.resume or args.overwrite):
            run.refuse_overwrite()  # before any of them starts
        plans.append((_adjusted(config, args, device, run), run))
    args.checkpoints = [run.checkpoint for _, run in plans]

    reports = []
    for config, run in plans:
        trainer = Trainer(config, device)
        last = run_learner(trainer, run, resume=args.resume, overwrite=args.overwrite).rows[-1]
        reports.append({"name": run.name, "checkpoint": str(run.checkpoint), **last})
        if not args.json:
            print(
                f"{run.checkpoint}: {last['step']:,} steps in {last['cpu_seconds']:,.0f} CPU "
                f"seconds; wins {last['win_rate']:.1%} against random play"
            )
    if args.json:
        print_json({"runs": reports})


def run_tournament(args: argparse.Namespace) -> None:
    from tictacformer.storage.files import write_json
    from tictacformer.ultimate import AGENT_NAMES, hold_tournament
    from tictacformer.ultimate.measures.results import (
        TOURNAMENT_FORMAT,
        check_can_save,
        tournament_fields,
    )

    if args.save:
        check_can_save(args.save, TOURNAMENT_FORMAT)
    players = {
        f"{name}+{simulations}" if simulations else name: agent.with_search(simulations)
        for name, agent in _load(args.agents or AGENT_NAMES).items()
        for simulations in args.simulations
    }
    tournament = hold_tournament(players, args.openings, args.seed)
    if args.json:
        print_json(tournament_fields(tournament))
    else:
        _print_tournament(tournament)
    if args.save:
        write_json(args.save, TOURNAMENT_FORMAT, tournament_fields(tournament))


def run_exploit(args: argparse.Namespace) -> None:
    from tictacformer.runs.checkpointing import run_learner
    from tictacformer.runs.devices import choose_device
    from tictacformer.runs.folder import Run
    from tictacformer.storage.files import write_json
    from tictacformer.ultimate import load_agent
    from tictacformer.ultimate.learners.configs import EXPLOITER, AgentConfig
    from tictacformer.ultimate.measures.best_response import (
        START,
        ExploitTrainer,
        agent_of_saved_run,
        load_start,
    )
    from tictacformer.ultimate.measures.exploits import measure_exploit
    from tictacformer.ultimate.measures.results import (
        EXPLOITS_FORMAT,
        check_can_save,
        exploit_fields,
    )

    device = choose_device(args.device)
    targets = _load(args.agents)
    starts = {START: load_start()} if args.start is None else _load([args.start])
    (given_start,) = starts.items()
    runs = {name: Run(args.out, f"exploiter-of-{name}") for name in targets}
    if args.save:
        check_can_save(args.save, EXPLOITS_FORMAT)
    if not (args.resume or args.overwrite):
        for run in runs.values():
            run.refuse_overwrite()
    args.checkpoints = [run.checkpoint for run in runs.values()]

    exploits = []
    for name, given in targets.items():
        run = runs[name]
        saved = (run.settings() if args.resume else None) or {}  # defaults differ between releases
        config = AgentConfig.from_settings(saved) if saved else EXPLOITER
        target_name, target = agent_of_saved_run(name, given, saved.get("target"))
        start_name, start = agent_of_saved_run(*given_start, saved.get("start"))
        trainer = ExploitTrainer(target, start, _adjusted(config, args, device, run), device)
        run_learner(trainer, run, resume=args.resume, overwrite=args.overwrite)
        learned = load_agent(run.checkpoint)
        exploits.append(measure_exploit(trainer, learned, target_name, start_name))
        if not args.json:
            _print_exploit(exploits[-1])
    if args.json:
        print_json(exploit_fields(exploits))
    if args.save:
        write_json(args.save, EXPLOITS_FORMAT, exploit_fields(exploits))


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _adjusted(
    config: AgentConfig, args: argparse.Namespace, device: torch.device, run: Run
) -> AgentConfig:
    from tictacformer.ultimate.learners.trainer import in_bfloat16

    bfloat16 = args.precision == "bfloat16"
    if args.precision == "auto":
        bfloat16 = in_bfloat16(device, run.settings() if args.resume else None)
    return replace(config, bfloat16=bfloat16, **_given(args, "steps", "seed", "learning_rate"))


def _load(sources: Sequence[str]) -> dict[str, Agent]:
    """The agents by their short names. A file whose short name is taken gets a number."""
    from tictacformer.ultimate import AGENT_NAMES, load_agent
    from tictacformer.ultimate.measures.tournament import RANDOM

    agents: dict[str, Agent] = {}
    for source in sources:
        if source.lower() in AGENT_NAMES:
            name, taken = source.lower(), {*agents}
        else:
            name, taken = Path(source).stem, {*agents, *AGENT_NAMES, RANDOM}
        names = chain([name], (f"{name}-{number}" for number in count(2)))
        agents[next(name for name in names if name not in taken)] = load_agent(source)
    return agents


def _is_plain(name: str) -> bool:
    return all(character.isalnum() or character in "-_" for character in name)


def _print_tournament(tournament: Tournament) -> None:
    names = list(tournament.ratings)
    print_table(
        ["agent", "Elo", "95% interval", "wins/draws/losses"],
        [
            [name, f"{r.elo:.0f}", f"{r.low:.0f} to {r.high:.0f}", tournament.total(name)]
            for name, r in tournament.ratings.items()
        ],
    )
    print(f"\nEach row's wins/draws/losses, in {2 * tournament.openings:,} games a pair:\n")
    print_table(
        ["", *names[1:]],
        [
            [name, *(tournament.score(name, other) if other != name else "" for other in names[1:])]
            for name in names[:-1]
        ],
    )


def _print_exploit(exploit: Exploit) -> None:
    sampled = exploit.sampled
    assert sampled

    def cell(score: Score | None) -> str:
        return f"{percent(score.share, 1)} ({score})" if score else ""

    print(f"{exploit.target}: each exploiter's points (wins/draws/losses) from held-out openings\n")
    print_table(
        ["exploiter", "against its top moves", "against its sampled moves"],
        [
            [f"{exploit.target} itself", "", cell(sampled.itself)],
            [f"{exploit.start}, untrained", cell(exploit.before), cell(sampled.before)],
            [f"after {exploit.steps:,} steps", cell(exploit.after), cell(sampled.after)],
            ["look-ahead", cell(exploit.look_ahead), cell(sampled.look_ahead)],
        ],
    )
    print()
