"""`page`: write the offline page."""

import argparse
from pathlib import Path

from tictacformer.cli.common import MODEL_HELP, Commands, add_command
from tictacformer.formatting import count
from tictacformer.storage.files import check_free, write_bytes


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
        help=f"{MODEL_HELP} (the six variants, and those that the story uses)",
    )
    add("--out", type=Path, required=True, metavar="FILE", help="where to write it")
    add("--overwrite", action="store_true", help="replace the file if it exists")


def run(options: argparse.Namespace) -> None:
    from tictacformer.offline import open_models, page_html

    check_free(options.out, overwrite=options.overwrite)
    models = open_models(options.models)
    page = page_html(models).encode()
    write_bytes(options.out, page)
    print(
        f"Wrote {options.out} ({len(page) / 1e6:.1f} MB) with {count(len(models), 'model')}: "
        f"{', '.join(models)}. Open it in a browser."
    )
