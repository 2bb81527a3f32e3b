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
        "app --host 0.0.0.0",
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
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="answer to this host name too, such as a proxy's",
    )
    access = parser.add_mutually_exclusive_group()
    access.add_argument(
        "--read-only",
        action="store_false",
        dest="writable",
        default=None,
        help="visitors cannot train or upload; the default if others can reach the app",
    )
    access.add_argument(
        "--writable", action="store_true", default=None, help="let every visitor train and upload"
    )


def run(options: argparse.Namespace) -> None:
    from tictacformer.ui.launch import launch

    launch(
        options.host,
        options.port,
        open_browser=not options.no_browser,
        writable=options.writable,
        allowed_hosts=options.allow_host,
    )
