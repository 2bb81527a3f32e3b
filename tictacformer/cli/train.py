"""`train`"""

import argparse
import sys
from contextlib import suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from tictacformer.cli.common import Commands, add_command, add_device_option, add_restart_options
from tictacformer.cli.complete import TEMPERATURE
from tictacformer.errors import InputError
from tictacformer.formatting import percent
from tictacformer.model.config import (
    ACTIVATIONS,
    DEFAULT_VARIANT,
    EXPERIMENTS,
    NORMS,
    POSITIONS,
    VARIANTS,
    added_fields,
)
from tictacformer.training.config import OPTIMISERS, PARTS, PRESET_STEPS, RECIPES, TrainConfig

# Contexts times parameters: enough for the closing line to certify a model of the usual size.
CERTIFICATE_BUDGET = 10**9


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "train",
        run,
        "train a model into OUT/NAME.safetensors; several values of an option make a sweep",
        "train --variant 2-head",
        "train --without mlp residual --activation gelu --name bare",
        "train --width 8 16 32 --seed 0 1 2 --out runs/widths",
        "train --variant all --recipe imitation --preset quick --out runs/imitation",
        "train --recipe imitation --data games.txt --out runs/mine",
        "train --model-file mine.py --name mine",
        "train --text book.txt",
    )
    model = parser.add_argument_group("the model")
    several = partial(model.add_argument, nargs="+")
    several(
        "--variant",
        default=[DEFAULT_VARIANT],
        metavar="NAME",
        help=f"{', '.join(VARIANTS)}, or all of those; or {', '.join(EXPERIMENTS)} (2-head)",
    )
    several("--depth", type=int, metavar="N", help="blocks (1)")
    several("--width", type=int, metavar="N", help="the width of the residual stream (32)")
    several("--heads", type=int, metavar="N", help="attention heads (the variant's)")
    several("--mlp-width", type=int, metavar="N", help="the MLP's neurons (4 times the width)")
    several("--activation", type=str.lower, choices=ACTIVATIONS, help="of the neurons (relu)")
    several(
        "--positions", type=str.lower, choices=POSITIONS, help="the position encoding (learned)"
    )
    several("--norm", type=str.lower, choices=NORMS, help="where LayerNorm stands (before)")
    several("--without", metavar="PART", help=f"remove all of these at once: {', '.join(PARTS)}")

    training = parser.add_argument_group("training")
    several = partial(training.add_argument, nargs="+")
    several(
        "--recipe",
        choices=RECIPES,
        help="learn the solver's labels, or predict the games' next moves (solver)",
    )
    add_budget_options(training, nargs="+")
    several("--seed", type=int, metavar="N", help="0 by default; several train into OUT/seed-N")
    several("--optimiser", "--optimizer", type=str.lower, choices=OPTIMISERS, help="(soap)")
    rates = ", ".join(f"{rate} for {name}" for name, rate in OPTIMISERS.items())
    several("--learning-rate", "--lr", type=float, metavar="RATE", help=f"at its peak ({rates})")
    several("--batch", type=int, metavar="N", help="contexts in a step (sized to the model)")
    training.add_argument(
        "--forward", action="store_true", help="never take the shortcut past the model's forward"
    )
    training.add_argument("--data", type=Path, metavar="FILE", help="train on this file's games")
    training.add_argument(
        "--columns", metavar="LIST", help="that file's columns of moves, such as m1,m2,m3 or 2-6"
    )
    training.add_argument(
        "--skip-bad", action="store_true", help="leave out that file's rows that are not games"
    )
    training.add_argument(
        "--text", type=Path, metavar="FILE", help="train a character model on this UTF-8 text"
    )
    training.add_argument(
        "--holdout",
        type=float,
        nargs="?",
        const=0.2,
        metavar="FRACTION",
        help="never label this fraction of the symmetry classes (0.2 if no fraction is given)",
    )

    add = parser.add_argument
    add("--name", help="of the run's files (the variant's)")
    add("--out", type=Path, default=Path("runs"), metavar="DIR", help="the run folder (runs)")
    add_device_option(parser)
    add_restart_options(parser)
    _add_users_fields(model)


def _add_users_fields(group: argparse._ActionsContainer) -> None:
    """An option for each field that a user has added to `ModelConfig`."""
    for name, default in added_fields().items():
        option, kind = f"--{name.replace('_', '-')}", str if isinstance(default, str) else _literal
        try:
            group.add_argument(option, nargs="+", type=kind, metavar="VALUE", help="your own field")
        except argparse.ArgumentError:
            raise InputError(f"train already has {option}. Rename that field.") from None


def _literal(text: str) -> object:
    """A number, a bool or None if `text` spells one. Otherwise the text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def add_budget_options(parser: argparse._ActionsContainer, nargs: str | None = None) -> None:
    steps = ", ".join(f"{count:,}" for count in PRESET_STEPS.values())
    add: Any = parser.add_argument
    add("--preset", choices=PRESET_STEPS, default="default", help=f"{steps} steps")
    add("--steps", type=int, nargs=nargs, metavar="N", help="instead of the preset's")


def run(options: argparse.Namespace) -> None:
    from tictacformer.runs.folder import Run
    from tictacformer.runs.workers import on_all_cores
    from tictacformer.training.launch import train_many
    from tictacformer.training.sweep import plan_sweep

    plans = plan_sweep(_values(options), options.out)
    options.checkpoints = [Run(folder, config.run_name).checkpoint for config, folder in plans]
    if options.text and "solver" in (options.recipe or []):
        raise InputError("A text has no solver. Leave out --recipe.")
    if options.data and any(config.recipe == "solver" for config, _ in plans):
        print(
            "The solver will label this file's positions. To learn the file's own moves, add "
            "--recipe imitation.",
            file=sys.stderr,
        )
    restart = {"resume": options.resume, "overwrite": options.overwrite}
    paths = train_many(plans, device=options.device, loop=options.loop, **restart)
    print(*on_all_cores([partial(_closing_line, path) for path in paths], "measuring"), sep="\n")


def _values(options: argparse.Namespace) -> dict[str, list[Any]]:
    """For each setting that was given, the values to try."""
    names = [*(field.name for field in fields(TrainConfig)), *added_fields()]
    given = {name: getattr(options, name, None) for name in names}
    if len(options.model_file or []) > 1:
        raise InputError("train takes one --model-file. Train each file with a --name of its own.")
    given["without"] = options.without and ",".join(options.without)
    given["variant"] = [
        variant
        for name in options.variant
        for variant in (VARIANTS if name.lower() == "all" else [name])
    ]
    return {
        name: list(dict.fromkeys(value)) if isinstance(value, list) else [value]
        for name, value in given.items()
        if value is not None
    }


def _closing_line(path: Path) -> str:
    import torch

    from tictacformer.runs.devices import repeatable
    from tictacformer.runs.folder import Run

    history = Run(path.parent, path.stem).history()
    if not history.finished:
        return f"{path}: stopped at step {history.step:,}. Add --resume to go on."
    with repeatable(torch.device("cpu")):  # one thread, which at these sizes is the fastest
        summary = _text_summary if "text" in history.settings else _game_summary
        return f"{path}: {summary(path, history.rows[-1])}"


def _text_summary(path: Path, last: dict[str, float]) -> str:
    from tictacformer.language import load_language_model

    try:
        sample = "".join(load_language_model(path).generate("", 400, TEMPERATURE, seed=0))
        ending = f"A sample:\n\n{sample}\n"
    except InputError as error:  # as when a model file was edited while a sweep trained
        ending = f"There is no sample. {error}"
    return (
        f"training loss {last['loss']:.2f}, validation loss {last['validation_loss']:.2f} "
        f"(a bigram model's is {last['bigram_loss']:.2f}). {ending}"
    )


def _game_summary(path: Path, last: dict[str, float]) -> str:
    """A short check, sized to the model. `evaluate` makes the full one."""
    from tictacformer.evaluation.certificate import certify_predictor, context_limit
    from tictacformer.evaluation.predictions import predictor
    from tictacformer.storage.checkpoint import load

    try:
        model = load(path)  # This fails if a model file was edited while a sweep trained.
        certificate = certify_predictor(predictor(model), context_limit(model, CERTIFICATE_BUDGET))
        verdict = certificate.verdict.replace("undecided", "undecided until `evaluate`")
    except InputError as error:
        verdict = f"not certified. {error}"
    summary = f"safe rate {percent(last['safe'])} on a sample, {verdict}"
    if "validation_loss" in last:
        summary += (
            f"; training loss {last['loss']:.2f}, validation loss {last['validation_loss']:.2f}"
        )
    return summary
