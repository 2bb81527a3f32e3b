"""The options of `python train.py` and `tictacformer train`. This imports no torch."""

import argparse
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from tictacformer.command_line import add_device_option, add_model_file_option, add_restart_options
from tictacformer.model.config import (
    ACTIVATIONS,
    EXPERIMENTS,
    NORMS,
    POSITIONS,
    VARIANTS,
    added_fields,
)
from tictacformer.training.config import OPTIMISERS, PARTS, PRESETS, RECIPES

SUMMARY = "train a model into OUT/NAME.safetensors; several values of an option make a sweep"


def option_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=f"T{SUMMARY[1:]}.", allow_abbrev=False)
    add_options(parser)
    add_model_file_option(parser)
    return parser


def add_options(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("the model")
    several = partial(model.add_argument, nargs="+", action="extend")
    variants = f"{', '.join(VARIANTS)}, or all of those; or {', '.join(EXPERIMENTS)} (2-head)"
    several("--variant", metavar="NAME", help=variants)
    several("--depth", type=int, metavar="N", help="blocks (1)")
    several("--width", type=int, metavar="N", help="the width of the residual stream (32)")
    several("--heads", type=int, metavar="N", help="attention heads (the variant's)")
    several("--mlp-width", type=int, metavar="N", help="the MLP's neurons (4 times the width)")
    several("--activation", type=str.lower, choices=ACTIVATIONS, help="of the neurons (relu)")
    several("--positions", type=str.lower, choices=POSITIONS, help="their encoding (learned)")
    several("--norm", type=str.lower, choices=NORMS, help="where LayerNorm stands (before)")
    several("--context-length", type=int, metavar="N", help="for a text, in characters (64)")
    several("--without", metavar="PART", help=f"remove all of these at once: {', '.join(PARTS)}")
    model.add_argument("--init", metavar="MODEL", help="start from this model's weights")

    training = parser.add_argument_group("training", "The top of train.py has the defaults.")
    several = partial(training.add_argument, nargs="+", action="extend")
    several("--recipe", choices=RECIPES, help="the solver's labels, or the next move (solver)")
    training.add_argument("--preset", choices=PRESETS, help="how many steps")
    several("--steps", type=int, metavar="N", help="instead of the preset's")
    several("--seed", type=int, metavar="N", help="0 by default; several train into OUT/seed-N")
    several("--optimiser", "--optimizer", type=str.lower, choices=OPTIMISERS, help="(soap)")
    several("--learning-rate", "--lr", type=float, metavar="RATE", help="at its peak")
    several("--batch", type=int, metavar="N", help="contexts in a step")

    add = parser.add_argument_group("the data").add_argument
    add("--data", type=Path, action="append", metavar="FILE", help="train on this file's games")
    add("--columns", metavar="LIST", help="that file's columns of moves, such as m1,m2,m3 or 2-6")
    add("--skip-bad", action="store_true", help="leave out a few of its rows that are not games")
    text = "train a character model on these UTF-8 texts"
    add("--text", type=Path, nargs="+", action="extend", metavar="FILE", help=text)
    holdout = "never label this fraction of the positions (0.2 if no fraction is given)"
    add("--holdout", type=float, nargs="?", const=0.2, metavar="FRACTION", help=holdout)

    add = parser.add_argument
    add("--name", help="of the run's files (the variant's)")
    add("--out", type=Path, default=Path("runs"), metavar="DIR", help="the run folder (runs)")
    add_device_option(parser)
    add_restart_options(parser)

    for name, default in added_fields().items():  # those that a user has added to `ModelConfig`
        option, kind = f"--{name.replace('_', '-')}", str if isinstance(default, str) else _literal
        try:
            model.add_argument(option, nargs="+", action="extend", type=kind, help="your own field")
        except argparse.ArgumentError:
            sys.exit(f"error: train already has {option}. Rename that field.")


def _literal(text: str) -> object:
    """A number, a bool or None if `text` spells one. Otherwise the text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
