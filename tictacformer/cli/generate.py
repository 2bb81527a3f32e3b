"""The `generate` command: solver-played games, written to a file."""

import argparse
from pathlib import Path

from tictacformer.cli.common import Commands, add_command
from tictacformer.errors import MAX_SEED, check_whole

MAX_GAMES = 2_000_000  # at the usual settings, a file that `train --data` still accepts
BATCH_GAMES = 50_000


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "generate",
        run,
        "write solver-played games to a text file, one a line",
        "generate --games 100000 --out games.txt",
        "generate --games 100 --random-moves 0 --out perfect.txt",
    )
    add = parser.add_argument
    add("--games", type=int, required=True, metavar="N", help="how many")
    add("--out", type=Path, required=True, metavar="FILE", help="where to write them")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same file (0)")
    add("--random-moves", type=float, metavar="FRACTION", help="from 0, perfect play, to 1 (0.3)")
    add("--max-moves", type=int, metavar="N", help="where a game without a winner stops (40)")
    add("--overwrite", action="store_true", help="replace an existing file")


def run(options: argparse.Namespace) -> None:
    import numpy as np

    from tictacformer.data.generator import generate_games
    from tictacformer.game_files.reader import write_games
    from tictacformer.storage.files import check_free

    check_whole("--games", options.games, 1, MAX_GAMES)
    check_whole("--seed", options.seed, 0, MAX_SEED)
    check_free(options.out, overwrite=options.overwrite)
    rng = np.random.default_rng(options.seed)
    given = {"random_moves": options.random_moves, "max_moves": options.max_moves}
    style = {name: value for name, value in given.items() if value is not None}
    sizes = (min(BATCH_GAMES, left) for left in range(options.games, 0, -BATCH_GAMES))
    write_games(options.out, (generate_games(size, rng, **style) for size in sizes))
    print(f"Wrote {options.games:,} games to {options.out}.")
