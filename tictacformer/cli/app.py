"""`app`"""

import argparse

from tictacformer.cli.common import Commands, add_command


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "app",
        run,
        "open the app in a browser",
        "app",
        "app --port 8600 --no-browser",
        "app --host 0.0.0.0 --read-only",
    )
    add = parser.add_argument
    add("--port", type=int, metavar="N", help="by default, the first free one from 8501")
    add("--no-browser", action="store_true", help="only print the address")
    add(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="where to listen (%(default)s); 0.0.0.0 opens the app to your network",
    )
    add("--read-only", action="store_true", help="visitors cannot start or stop runs, or upload")


def run(options: argparse.Namespace) -> None:
    from tictacformer.ui.launch import launch

    browser = not options.no_browser
    launch(options.host, options.port, open_browser=browser, read_only=options.read_only)
