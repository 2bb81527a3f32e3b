"""Known games, written at random in the forms that people and programs give them."""

import csv
import io
import json

from tictacformer import FadingGame

TITLES = [
    "My games",
    "Club results, spring 2026",
    "Date, place",
    "Games; moves; notes 2026",
    "Export of 2026-12-25",
    "Week 3, 2026",
    "Parties d'été",
    "# made by hand, twice",
    "Results, spring, 2026",
    "Tic-tac-toe, fading, by Ada",
    "=== games ===",
    "Round 2",
]
ORDINALS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth", "Ninth"]
MOVE_NAMES = [  # of column `at`, out of `width`
    lambda at, width: f"move{at + 1}",
    lambda at, width: f"Move {at + 1}",
    lambda at, width: f"ply_{at}",
    lambda at, width: f"Zug {at + 1}",
    lambda at, width: f"V{at + 1}",
    lambda at, width: f"Round {at + 1}",
    lambda at, width: "move",
    lambda at, width: f"move.{at}" if at else "move",
    lambda at, width: f"Player {at % 2 + 1}",
    lambda at, width: f"Player {at % 2 + 1}" + f".{at // 2}" * (at > 1),
    lambda at, width: "XO"[at % 2],
    lambda at, width: f"{'XO'[at % 2]}{at // 2 + 1}",
    lambda at, width: f"{('white', 'black')[at % 2]} {at // 2 + 1}",
    lambda at, width: f"{ORDINALS[at] if at < width - 1 else 'Last'} move",
    lambda at, width: f"m{at + 1}" if at < width - 1 else "ending",
    lambda at, width: f"move{at + 1}" if at else "opening",
    lambda at, width: "abcdefghi"[at],
    lambda at, width: str(at),
]
OTHER_COLUMNS = {  # the cell of game number `n`
    "id": lambda n, game, rng: n + 1,
    "": lambda n, game, rng: n,
    "game_id": lambda n, game, rng: f"g{n}",
    "winner": lambda n, game, rng: rng.choice([0, 1, 2]),
    "Result": lambda n, game, rng: rng.choice(["1-0", "0-1", "1/2-1/2"]),
    "who": lambda n, game, rng: rng.choice(["Ada", "Bo"]),
    "date": lambda n, game, rng: f"{rng.randint(1, 9)}/2/2026",
    "num_moves": lambda n, game, rng: len(game),
    "notes": lambda n, game, rng: rng.choice(["", "slow, but safe", 'a "trap"']),
    "rating": lambda n, game, rng: rng.randint(1, 5),
}


def some_games(rng):
    games, length = [], rng.choice([None, None, 3, 5])
    for _ in range(rng.choice([2, 3, 12])):
        game = FadingGame()
        for _ in range(length or rng.randint(3, 9)):
            game = game if game.is_over else game.play(rng.choice(game.legal_moves))
        games.append(game.moves)
    return games


def written(games, rng):
    """The bytes of a file that holds exactly these games."""
    form = rng.choice([_lines, _lines, _move_a_column, _move_a_column, _game_a_cell, _log, _json])
    pattern = rng.choice(["{side}{square}", "{square}", "{square}"])
    moves = [
        [pattern.format(side="XO"[ply % 2], square=square) for ply, square in enumerate(game)]
        for game in games
    ]
    text = form(moves, rng)
    if form is not _json:
        text = "".join(f"{title}\n" for title in rng.sample(TITLES, rng.choice([0, 1, 2]))) + text
    text = text.replace("\n", rng.choice(["\n", "\r\n"]))
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def _lines(games, rng):
    gap = rng.choice([" ", ",", ", ", ";", "\t", "|", " - ", "\u00a0"])
    around = rng.choice(["{}", "{}", "[{}]", '"{}"', "{n}. {}", "{} # good, or not", "{}\n"])
    return "".join(around.format(gap.join(game), n=n) + "\n" for n, game in enumerate(games, 1))


def _move_a_column(games, rng):
    width, name, pad = max(map(len, games)), rng.choice(MOVE_NAMES), rng.choice(["", "", "-1"])
    rows = [game + [pad] * (width - len(game)) for game in games]
    return _table([name(at, width) for at in range(width)], rows, games, rng)


def _game_a_cell(games, rng):
    if rng.random() < 0.2:
        sides = [[" ".join(game[::2]), " ".join(game[1::2])] for game in games]
        return _table(["x_moves", "o_moves"], sides, games, rng)
    gap, name = rng.choice([" ", ",", "-"]), rng.choice(["moves", "Game", "line of play", "0"])
    return _table([name], [[gap.join(game)] for game in games], games, rng)


def _log(games, rng):
    rows = [[n, ply + 1, move] for n, game in enumerate(games) for ply, move in enumerate(game)]
    header = ["game", rng.choice(["ply", "turn", "move"]), rng.choice(["square", "action"])]
    return _csv([header, *rows], rng)


def _json(games, rng):
    games = [[int(move) if move.isdecimal() else move for move in game] for game in games]
    records = [{"id": n, "moves": game, f"tag{n}": n % 9} for n, game in enumerate(games)]
    if rng.random() < 0.3:
        return "\n".join(map(json.dumps, rng.choice([games, records])))
    value = rng.choice([games, records, {"version": 1, "games": records}])
    return json.dumps(value, indent=rng.choice([None, 2]))


def _table(header, rows, games, rng):
    for name in rng.sample(list(OTHER_COLUMNS), rng.choice([0, 0, 1, 2])):
        at = 0 if not name or rng.random() < 0.5 else len(header)
        header.insert(at, name)
        for n, row in enumerate(rows):
            row.insert(at, OTHER_COLUMNS[name](n, games[n], rng))
    return _csv([header, *rows], rng)


def _csv(rows, rng):
    text, quoting = io.StringIO(), rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",,;\t"), lineterminator="\n", quoting=quoting)
    writer.writerows(rows)
    return text.getvalue()
