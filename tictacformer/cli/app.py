"""`app`"""

import argparse

from tictacformer.cli.common import Commands, add_command


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands, "app", run, "open the app in a browser", "app", "app --port 8600 --no-browser"
    )
    add = parser.add_argument
    add("--port", type=int, metavar="N", help="by default, the first free one from 8501")
    add("--no-browser", action="store_true", help="only print the address")
    add(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="where to listen (%(default)s); whoever can reach it can train and upload",
    )


def run(options: argparse.Namespace) -> None:
    from tictacformer.ui.launch import launch

    launch(options.host, options.port, open_browser=not options.no_browser)
