"""`compare`"""

import argparse
import sys
from pathlib import Path

from tictacformer.cli.common import MODEL_HELP, Commands, add_command, print_json, print_table
from tictacformer.cli.measure import add_measuring_options
from tictacformer.model.config import VARIANTS
from tictacformer.storage.files import check_free, write_bytes
from tictacformer.storage.shipped import SHIPPED

FILES = {
    "csv": "write the table as CSV",
    "markdown": "write the table as Markdown",
    "figure": "write the training curves and results as an HTML page",
}


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "compare",
        run,
        "measure several models in one table; by default, the six shipped variants",
        "compare",
        "compare 2-head imitation/2-head runs/2-head.safetensors",
        "compare runs/widths --csv widths.csv --figure widths.html",
    )
    parser.add_argument(
        "models",
        nargs="*",
        default=[name for name in VARIANTS if name in SHIPPED],
        metavar="MODEL",
        help=f"{MODEL_HELP}; or a sweep's folder, for the mean and range of each setting",
    )
    add_measuring_options(parser)
    for kind, purpose in FILES.items():
        parser.add_argument(f"--{kind}", type=Path, metavar="FILE", help=purpose)
    parser.add_argument("--overwrite", action="store_true", help="replace those files")


def run(options: argparse.Namespace) -> None:
    from tictacformer.cli.compare_files import WRITERS
    from tictacformer.cli.compare_tables import compare

    files = {kind: path for kind in FILES if (path := getattr(options, kind))}
    check_free(*files.values(), overwrite=options.overwrite)
    results = compare(options.models, options.seed)
    if options.json:
        print_json(results.as_json)
        for note in results.notes:
            print(f"warning: {note}", file=sys.stderr)
    else:
        for title, rows in results.tables.items():
            print(f"{title}\n")
            print_table(list(rows[0]), [list(row.values()) for row in rows])
            print()
        print(*results.notes, results.footer, sep="\n\n")
    for kind, path in files.items():
        write_bytes(path, WRITERS[kind](results).encode(errors="backslashreplace"))
