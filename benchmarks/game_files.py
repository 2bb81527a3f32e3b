"""How fast the same games are read in each form: `python benchmarks/game_files.py`."""

import json
import tempfile
import time
from pathlib import Path

from tictacformer import format_game
from tictacformer.data.generator import generate_games
from tictacformer.game_files.reader import read_games

GAMES = 100_000


def forms() -> dict[str, list[str]]:
    """The lines of a file in each form."""
    games = list(generate_games(GAMES))
    texts = [format_game(game) for game in games]
    longest = max(len(game.moves) for game in games)
    cells = [[*map(str, game.moves), *[""] * (longest - len(game.moves))] for game in games]
    names = [f"move{number + 1}" for number in range(longest)]
    return {
        "text": texts,
        "text with results": [f"{text} 1-0" for text in texts],
        "CSV, no header": [",".join(map(str, game.moves)) for game in games],
        "CSV, a move a column": [",".join(row) for row in (names, *cells)],
        "CSV, a game a cell": ["id,moves", *(f"{n},{text}" for n, text in enumerate(texts))],
        "CSV, a move a row": [
            "game,square",
            *(f"{n},{square}" for n, game in enumerate(games) for square in game.moves),
        ],
        "JSON": [json.dumps([game.moves for game in games])],
        "JSON objects": [json.dumps([{"id": n, "moves": text} for n, text in enumerate(texts)])],
        "100 games of 1,000 moves": ["4,0,1,7,2,3,5,8," * 125] * 100,
    }


def main() -> None:
    print(f"{GAMES:,} games, in CPU seconds. The target for CSV is twice the time of text.")
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games")
        for name, lines in forms().items():
            path.write_text("\n".join(lines))
            started = time.process_time()
            read_games(path, progress=False)
            seconds[name] = time.process_time() - started
            print(f"{name:26}{seconds[name]:6.2f} s{seconds[name] / seconds['text']:6.1f} × text")


if __name__ == "__main__":
    main()
