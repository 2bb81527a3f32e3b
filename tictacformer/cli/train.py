"""`train`"""

import argparse
import sys
from pathlib import Path

from tictacformer.cli.common import Commands, add_command, add_device_option, add_restart_options
from tictacformer.formatting import percent
from tictacformer.model.config import DEFAULT_VARIANT, VARIANTS
from tictacformer.training.config import PRESET_STEPS, RECIPES, TrainConfig


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "train",
        run,
        "train a model, into OUT/VARIANT.safetensors",
        "train --variant 2-head",
        "train --variant all --recipe imitation --preset quick --out runs/imitation",
        "train --variant 2-head --depth 2 --data games.txt --out runs/deeper",
    )
    add = parser.add_argument
    add("--variant", default=DEFAULT_VARIANT, help=f"{', '.join(VARIANTS)}, or all (%(default)s)")
    add(
        "--recipe",
        choices=RECIPES,
        default="solver",
        help="learn the solver's best moves, or imitate the games' own (%(default)s)",
    )
    add_budget_options(parser)
    add(
        "--seed",
        type=int,
        nargs="+",
        default=[0],
        metavar="N",
        help="0 by default; several seeds train into OUT/seed-N",
    )
    add("--depth", type=int, metavar="N", help="blocks (1)")
    add("--width", type=int, metavar="N", help="the width of the residual stream (32)")
    add("--heads", type=int, metavar="N", help="attention heads (the variant's)")
    add("--data", type=Path, metavar="FILE", help="train on these games, one a line")
    add(
        "--holdout",
        type=float,
        nargs="?",
        const=0.2,
        default=0.0,
        metavar="SHARE",
        help="never label this share of the symmetry classes (0.2 if no share is given)",
    )
    add("--out", type=Path, default=Path("runs"), metavar="DIR", help="the run folder (runs)")
    add_device_option(parser)
    add_restart_options(parser)


def add_budget_options(parser: argparse.ArgumentParser) -> None:
    steps = ", ".join(f"{count:,}" for count in PRESET_STEPS.values())
    parser.add_argument("--preset", choices=PRESET_STEPS, default="default", help=f"{steps} steps")
    parser.add_argument("--steps", type=int, metavar="N", help="instead of the preset's")


def run(options: argparse.Namespace) -> None:
    variants = list(VARIANTS) if options.variant.lower() == "all" else [options.variant]
    seeds = list(dict.fromkeys(options.seed))
    shared = ("recipe", "preset", "steps", "depth", "width", "heads", "data", "holdout")
    settings = {name: getattr(options, name) for name in shared}
    jobs = [
        (
            TrainConfig(variant=variant, seed=seed, **settings),
            options.out / f"seed-{seed}" if len(seeds) > 1 else options.out,
        )
        for seed in seeds
        for variant in variants
    ]
    if options.data and options.recipe == "solver":
        print(
            "The solver will label this file's positions. To learn the file's own moves, add "
            "--recipe imitation.",
            file=sys.stderr,
        )

    from tictacformer.evaluation.certificate import certify
    from tictacformer.evaluation.predictions import predictor
    from tictacformer.evaluation.rates import measure_rates
    from tictacformer.model.checkpoint import load
    from tictacformer.training.launch import train_many

    restart = {"resume": options.resume, "overwrite": options.overwrite}
    for path in train_many(jobs, device=options.device, **restart):
        model = load(path)
        print(
            f"{path}: safe rate {percent(measure_rates(predictor(model)).safe)}, {certify(model)}"
        )
