"""`page`: write the offline page."""

import argparse
from contextlib import suppress
from pathlib import Path

from tictacformer.cli.common import MODEL_HELP, Commands, add_command
from tictacformer.errors import InputError
from tictacformer.formatting import count
from tictacformer.storage.files import write_bytes

OUR_MARK = b'<meta name="generator" content="tictacformer">'


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "page",
        run,
        "write the story of how a model plays, as one HTML file that needs no Python or network",
        "page --out tictacformer.html",
        "page --out mine.html runs/2-head 2-head",
    )
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help=f"{MODEL_HELP} (the six variants, and three that the story uses)",
    )
    add("--out", type=Path, required=True, metavar="FILE", help="where to write it")
    add("--overwrite", action="store_true", help="replace a file that is not such a page")


def run(options: argparse.Namespace) -> None:
    from tictacformer.offline import open_models, page_html

    if not options.overwrite and _holds_something_else(options.out):
        raise InputError(f"{options.out} exists. Add --overwrite, or choose another --out file.")
    models = open_models(options.models)
    page = page_html(models).encode()
    write_bytes(options.out, page)
    print(
        f"Wrote {options.out} ({len(page) / 1e6:.1f} MB) with {count(len(models), 'model')}: "
        f"{', '.join(models)}. Open it in a browser."
    )


def _holds_something_else(path: Path) -> bool:
    with suppress(OSError):  # If it cannot be reached, writing will say why.
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(200)
            return bool(start) and OUR_MARK not in start
    return False
