"""`tictacformer ultimate train | tournament | exploit`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tictacformer.cli.common import Commands, add_command, add_json_option, print_json, print_table
from tictacformer.command_line import add_device_option, add_restart_options
from tictacformer.formatting import percent
from tictacformer.storage.files import check_free, write_json

if TYPE_CHECKING:
    from tictacformer.ultimate.exploits import Exploit
    from tictacformer.ultimate.learners.trainer import RunOptions
    from tictacformer.ultimate.tournament import Tournament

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
    add = train.add_argument_group("changes to the agent's settings").add_argument
    for switch, meaning in SWITCHES.items():
        add(f"--{switch}", action=argparse.BooleanOptionalAction, help=meaning)
    add("--width", type=int, metavar="N", help="the length of each board's vector")
    add("--blocks", type=int, metavar="N", help="the network's depth")

    tournament = add_command(
        actions,
        "tournament",
        run_tournament,
        "play a round robin from varied openings, and rate it in Elo",
        "ultimate tournament",
        "ultimate tournament champion runs/ultimate/ppo.safetensors --openings 100",
        "ultimate tournament champion ppo --simulations 0 100 --openings 10",
    )
    add = tournament.add_argument
    add("agents", nargs="*", metavar="AGENT", help="names or checkpoints (default: all shipped)")
    add("--openings", type=int, default=250, metavar="N", help="two games each (default: 250)")
    searches = "search before each move; an agent enters once for each N (default: 0, no search)"
    add("--simulations", type=int, nargs="+", default=[0], metavar="N", help=searches)
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--overwrite", action="store_true", help="replace the file of --save")

    exploit = add_command(
        actions,
        "exploit",
        run_exploit,
        "measure how easily a frozen agent is beaten, by a learner and by a look-ahead",
        "ultimate exploit champion",
        "ultimate exploit ppo --start ppo --steps 2000000",
    )
    add = exploit.add_argument
    add("agents", nargs="+", metavar="AGENT", help=f"{AGENTS}, or a checkpoint")
    add("--start", metavar="AGENT", help="the learner's first weights (default: a middling player)")
    _add_training_options(exploit)
    for parser in (tournament, exploit):
        parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON here")
    for parser in (train, tournament, exploit):
        add_json_option(parser)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--steps", type=int, metavar="N", help="moves to learn from (default: the agent's)")
    add("--learning-rate", type=float, metavar="R", help="default: the agent's")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_device_option(parser)
    precisions = ["auto", "float32", "bfloat16"]
    add("--precision", choices=precisions, default="auto", help="default: auto, the faster one")
    add("--out", type=Path, default="runs/ultimate", metavar="DIR", help="default: runs/ultimate")
    add_restart_options(parser)


def _run_options(args: argparse.Namespace, *settings: str) -> RunOptions:
    from tictacformer.runs.devices import choose_device
    from tictacformer.ultimate.learners.trainer import RunOptions

    given = {name: getattr(args, name) for name in ("steps", "seed", "learning_rate", *settings)}
    given["bfloat16"] = {"bfloat16": True, "float32": False, "auto": None}[args.precision]
    changes = {name: value for name, value in given.items() if value is not None}
    return RunOptions(choose_device(args.device), args.resume, args.overwrite, changes)


def run_train(args: argparse.Namespace) -> None:
    from tictacformer.ultimate.learners.trainer import agent_runs, train_agents

    runs = agent_runs(args.agent, args.out, args.name)
    args.checkpoints = [run.checkpoint for run in runs.values()]
    reports = []
    for run, history in train_agents(runs, _run_options(args, "width", "blocks", *SWITCHES)):
        last = history.rows[-1]
        reports.append({"name": run.name, "checkpoint": str(run.checkpoint), **last})
        if not args.json:
            print(
                f"{run.checkpoint}: {last['step']:,} steps in {last['cpu_seconds']:,.0f} CPU "
                f"seconds; wins {last['win_rate']:.1%} against random play"
            )
    if args.json:
        print_json({"runs": reports})


def run_tournament(args: argparse.Namespace) -> None:
    from tictacformer.ultimate.agents import AGENT_NAMES, load_agents
    from tictacformer.ultimate.tournament import (
        TOURNAMENT_FORMAT,
        hold_tournament,
        tournament_fields,
    )

    if args.save:
        check_free(args.save, overwrite=args.overwrite)
    players = {
        f"{name}+{simulations}" if simulations else name: agent.with_search(simulations)
        for name, agent in load_agents(args.agents or AGENT_NAMES).items()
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
    from tictacformer.ultimate.agents import load_agents
    from tictacformer.ultimate.exploits import (
        EXPLOITS_FORMAT,
        exploit_agents,
        exploit_fields,
        exploiter_run,
    )

    targets = load_agents(args.agents)
    if args.save:  # No advice to add --overwrite, which would also train the learners again.
        check_free(args.save, overwrite=args.overwrite, remedy="Delete it, or choose another name.")
    args.checkpoints = [exploiter_run(args.out, name).checkpoint for name in targets]
    exploits = []
    for exploit in exploit_agents(targets, args.out, _run_options(args), args.start):
        exploits.append(exploit)
        if not args.json:
            _print_exploit(exploit)
    if args.json:
        print_json(exploit_fields(exploits))
    if args.save:
        write_json(args.save, EXPLOITS_FORMAT, exploit_fields(exploits))


def _print_tournament(tournament: Tournament) -> None:
    names = list(tournament.ratings)
    rows = [
        [name, f"{r.elo:.0f}", f"{r.low:.0f} to {r.high:.0f}", tournament.total(name)]
        for name, r in tournament.ratings.items()
    ]
    print_table(["agent", "Elo", "95% interval", "wins/draws/losses"], rows)
    print(f"\nEach row's wins/draws/losses, in {2 * tournament.openings:,} games a pair:\n")
    rows = [
        [name, *(tournament.score(name, other) if other != name else "" for other in names[1:])]
        for name in names[:-1]
    ]
    print_table(["", *names[1:]], rows)


def _print_exploit(exploit: Exploit) -> None:
    assert exploit.sampled
    scores = {
        f"{exploit.target} itself": (None, exploit.sampled.itself),
        f"{exploit.start}, untrained": (exploit.before, exploit.sampled.before),
        f"after {exploit.steps:,} steps": (exploit.after, exploit.sampled.after),
        "look-ahead": (exploit.look_ahead, exploit.sampled.look_ahead),
    }
    rows = [
        [name, *(f"{percent(score.share, 1)} ({score})" if score else "" for score in pair)]
        for name, pair in scores.items()
    ]
    print(f"{exploit.target}: each exploiter's points (wins/draws/losses) from held-out openings\n")
    print_table(["exploiter", "against its top moves", "against its sampled moves"], rows)
    print()
