"""The `train` command, which is train.py."""

import argparse

from tictacformer.cli.common import Commands, add_command
from tictacformer.training.options import SUMMARY, add_options


def add_parser(commands: Commands) -> None:
    examples = (
        "train --variant 2-head",
        "train --without mlp residual --activation gelu --name bare",
        "train --width 8 16 32 --seed 0 1 2 --out runs/widths",
        "train --recipe imitation --data games.txt --out runs/mine",
        "train --model-file mine.py --name mine",
        "train --init imitation/2-head --name taught-again",
        "train --text book.txt",
    )
    add_options(add_command(commands, "train", run, SUMMARY, *examples))


def run(options: argparse.Namespace) -> None:
    from tictacformer.script.train import main

    main(options)
