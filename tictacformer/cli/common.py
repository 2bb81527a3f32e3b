"""What the commands share: how they are declared, their common options, and how they print."""

import argparse
import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tictacformer.model.config import MODEL_FILES_VARIABLE

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any

MODEL_HELP = "a shipped name, such as 2-head or imitation/no-pos, or a checkpoint's path"


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], None],
    summary: str,
    *examples: str,
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="examples:\n" + "".join(f"  tictacformer {example}\n" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(run=run)
    return parser


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="auto",
        help="cpu, cuda or cuda:N; auto, the default, takes a GPU if one works",
    )


def add_model_file_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model-file",
        type=Path,
        action="append",
        metavar="FILE",
        help="a copy of model/transformer.py: train with it, or open the checkpoints that were "
        "trained with it (repeat the option for several files)",
    )


def with_model_files(options: argparse.Namespace) -> AbstractContextManager[None]:
    """While a command runs, checkpoints open with the files that it names, and with no others."""
    os.environ.pop(MODEL_FILES_VARIABLE, None)
    if not getattr(options, "model_file", None):
        return nullcontext()
    from tictacformer.storage.model_files import using_model_files

    return using_model_files(options.model_file)


def add_restart_options(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--resume", action="store_true", help="go on with a stopped run")
    either.add_argument("--overwrite", action="store_true", help="replace an existing run")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """The first column to the left, and the rest to the right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
