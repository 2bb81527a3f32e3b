"""The `tictacformer` command.

A command imports what it needs only when it runs, so that `--help` answers at once.
"""

import argparse
import os
import sys
import time
import warnings
from collections.abc import Sequence

from tictacformer import __version__
from tictacformer.cli import (
    app,
    compare,
    complete,
    export,
    generate,
    measure,
    page,
    play,
    position,
    prove,
    study,
    train,
    ultimate,
)
from tictacformer.cli.common import add_model_file_option, with_model_files
from tictacformer.cli.exits import (
    abandon_output,
    explain_system_error,
    how_to_go_on,
    survive_any_encoding,
)
from tictacformer.errors import InputError, is_out_of_memory

EXAMPLES = """examples:
  tictacformer app                       play a model, and look inside it
  tictacformer train --variant 2-head    train your own into runs/
  tictacformer evaluate 2-head           check it against perfect play
  tictacformer solve "X5 O6 X4"          ask the solver

`tictacformer COMMAND --help` has more.
"""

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
    for module in (
        app,
        train,
        generate,
        position,
        measure,
        compare,
        prove,
        study,
        play,
        export,
        page,
        complete,
        ultimate,
    ):
        module.add_parser(commands)
    for name, command in commands.choices.items():
        if name not in WITHOUT_MODEL_FILES:
            add_model_file_option(command)
    parser.set_defaults(run=lambda _: parser.print_help())
    return parser


def main(arguments: Sequence[str] | None = None, *, loop: object = None) -> None:
    """Run one command. train.py passes its own `loop`, so that a copy of it runs its own code."""
    # Our tensors are too small to gain from threads, and on a busy machine threads that wait for
    # each other are ten times slower than one.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    options, started = argparse.Namespace(loop=loop), time.time()
    survive_any_encoding()
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        try:
            build_parser().parse_args(arguments, options)
            with with_model_files(options):
                options.run(options)
        finally:
            print(end="", flush=True)  # Whatever is wrong with the output shows now, not at exit.
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print(f"\nStopped.{how_to_go_on(arguments, options, started)}", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:  # as under `| head`
        abandon_output()
        sys.exit(1)
    except OSError as error:
        sys.exit(f"error: {explain_system_error(error)}")
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        sys.exit("error: This ran out of memory. Use a smaller model, or close other programs.")
