"""The `tictacformer` command.

A command imports what it needs only when it runs, so that `--help` answers at once.
"""

import argparse
from collections.abc import Sequence
from importlib import import_module

from tictacformer import __version__
from tictacformer.command_line import add_model_file_option, parsed

EXAMPLES = """examples:
  tictacformer app                       play a model, and look inside it
  tictacformer train --variant 2-head    train your own into runs/
  tictacformer evaluate 2-head           check it against perfect play
  tictacformer solve "X5 O6 X4"          ask the solver

`tictacformer COMMAND --help` has more.
"""

# The modules of this package that declare commands, in the order of `--help`.
MODULES = (
    "app train generate position measure compare prove study play export page complete ultimate"
)
# Every other command opens or trains a transformer of the user's, and so takes `--model-file`.
WITHOUT_MODEL_FILES = ("generate", "solve", "study", "ultimate")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tictacformer",
        description="A tiny GPT that plays fading tic-tac-toe, checked against perfect play.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in MODULES.split():
        import_module(f"{__name__}.{module}").add_parser(commands)
    for name, command in commands.choices.items():
        if name not in WITHOUT_MODEL_FILES:
            add_model_file_option(command)
    parser.set_defaults(run=lambda _: parser.print_help())
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    with parsed(build_parser(), arguments) as options:
        options.run(options)
