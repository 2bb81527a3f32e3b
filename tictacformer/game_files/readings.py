"""The columns that may hold a table's moves, and the one choice that the game's rules leave."""

import re
import shlex
from collections import Counter
from itertools import islice

from tictacformer.errors import InputError, quote
from tictacformer.game_files import names
from tictacformer.game_files.json_tables import json_tables
from tictacformer.game_files.selection import Selection, counts_up, spell, whole
from tictacformer.game_files.tables import PADDING, SAMPLE, Table, text_tables
from tictacformer.games.notation import count_moves

TYPOS = 0.2  # A reading stands if its rate of legal games is this close to the best one's.


def only_reading(text: str, columns: str) -> Selection:
    """Of every choice of columns in every table that the text may be, the one with legal games."""
    text = re.sub(r"(?m)^```.*", "", text)  # less Markdown's fences
    tables = json_tables(text, columns) or text_tables(text, columns)
    readings = [one for table in tables for one in _readings(table, columns or table.columns)]
    if len(readings) == 1:
        return readings[0]
    least = max(one.legal_rate for one in readings) - TYPOS
    left = {one.sample: one for one in readings if one.legal_rate >= least and any(one.sample)}
    if len(left) < 2:
        return next(iter(left.values()), readings[0])
    choices = "".join(
        f"\n  --columns {shlex.quote(one.option)} gives {quote(games[0], 60)} as the first game, "
        f"from {one.table.where(one.table.rows[0][0]).lower()}"
        for games, one in left.items()
    )
    raise InputError(f"It can be read in more than one way. Choose one:{choices}")


def _readings(table: Table, columns: str) -> list[Selection]:
    if columns:
        return [Selection(table, columns)]
    return _by_header(table) if table.header else _by_cells(table)


class Column(names.Name):
    """A column's name, and what its first cells hold."""

    def __init__(self, table: Table, at: int, name: str) -> None:
        super().__init__(name)
        self.at = at
        self.names_game = names.plain(name) in (*names.WHOLE_GAME, "game", "move")
        self.runs_on = table.runs_on and at + 1 == len(table.header)  # as in `id,moves` and `7,5,6`
        self.runs_on &= self.names_game or not self.is_other
        cells = ("\t".join(row[at : None if self.runs_on else at + 1]) for _, row in table.rows)
        self.cells = list(islice((cell for cell in cells if cell not in PADDING), SAMPLE))
        counts = [count_moves(cell) for cell in self.cells]
        self.holds_moves = 2 * sum(map(bool, counts)) >= len(counts)  # in most of its cells
        self.most_moves = 1 if set(self.cells) <= {"1-0", "0-1", "1/2-1/2"} else max(counts)
        # Only a bare number can be an id or a result. `X5` and `5 6` cannot.
        self.is_bare = self.most_moves < 2 and not any(cell[0] in "XOxo" for cell in self.cells)
        self.counts_rows = len(counts) > 1 and counts_up(list(map(whole, self.cells)), [1])


def _by_cells(table: Table) -> list[Selection]:
    """With no header every cell is a move, unless the first counts or the last is a bare result."""
    options, rows = ["1-"], [row for _, row in table.rows[:SAMPLE]]
    if len(rows) > 1 and re.fullmatch(r" +0  +1(  +\d+)*", rows[0][0]):
        raise InputError("It is a table as pandas prints it. Save it with to_csv instead.")
    if len(rows) > 1 and all(any(row[1:]) for row in rows):
        firsts = [whole(row[0]) for row in rows]
        if counts_up(firsts, [1]):
            options = ["2-"] if firsts[-1] > 8 else ["1-", "2-"]
        if all(whole(row[-1]) >= 0 and re.search(r"[XOxo]\d|\d \d", str(row)) for row in rows):
            options += [f"{option}-2" for option in options]
        if firsts == sorted(firsts) and 1 < len(set(firsts)) <= len(rows) / 2:
            options += ["2 by 1"] if all(len(row) == 2 for row in rows) else []
    return [Selection(table, option) for option in options]


def _by_header(table: Table) -> list[Selection]:
    """The columns that the header calls moves, alone and with any others that hold moves."""
    columns = [Column(table, at, name) for at, name in enumerate(_unrenamed(table.header))]
    if log := _log(table, columns):
        return [log]
    core, held = _sort_out(columns)
    others = []
    for column in [column for column in held if column not in core and column.cells][:20]:
        if not column.is_move:
            others.append(column)
        elif 2 * _select(table, [*core, column]).legal_rate >= _select(table, core).legal_rate:
            core.append(column)  # `last move` is one more move, unless it only copies one.
    choices = [core, *([*core, other] for other in others)]
    choices += [core + others] if len(others) > 1 else []
    readings = [_select(table, choice) for choice in choices]
    if len(core) == 2 and max(column.most_moves for column in core) > 1:  # X's moves, and O's?
        sides = sorted(core, key=lambda column: column.is_o)
        readings.append(Selection(table, "/".join(spell([side.at]) for side in sides)))
    return readings


def _unrenamed(header: list[str]) -> list[str]:
    """pandas renames a repeated `move` to `move.1`."""
    known, bases = set(header), [re.sub(r"(?<=.)\.\d+$", "", name) for name in header]
    return [base if base in known else name for base, name in zip(bases, header, strict=True)]


def _sort_out(columns: list[Column]) -> tuple[list[Column], list[Column]]:
    """The columns that are surely moves, and all those that are not plainly something else."""
    stems = Counter(column.stem for column in columns)
    named = [c for c in columns if c.is_move and stems[c.stem] > 1 and (c.number or c.holds_moves)]
    named = named or [c for c in columns if c.names_game and c.most_moves > 1][:1]
    first_is_apart = stems[columns[0].stem] == 1 and (bool(named) or max(stems.values()) > 1)

    def is_plainly_other(column: Column) -> bool:
        by_name = column.is_bare and column.is_other and (bool(named) or stems[column.stem] < 3)
        may_be_index = (column.at == 0 and first_is_apart) or len(column.cells) > 9
        return by_name or (may_be_index and column.counts_rows) or not column.holds_moves

    held = [column for column in columns if not is_plainly_other(column)]
    held = held or [c for c in columns if c.names_game or c.number is not None] or columns
    numbered = [column for column in named or held if column.number is not None]
    core = numbered if len(numbered) > 1 and len({c.stem for c in numbered}) == 1 else named
    if not core or min(column.number or 0 for column in core) > 1:  # The first move is elsewhere.
        core = sorted({*core, *held}, key=lambda column: column.at)
    return core, held


def _select(table: Table, columns: list[Column]) -> Selection:
    """In the order of the numbers in their names if that settles it, or else from left to right."""
    columns = sorted(columns, key=lambda column: column.at)
    turns = {(c.number, c.is_o): c for c in columns if c.number is not None}
    if len(turns) == len(columns) > 1:
        columns = [turns[turn] for turn in sorted(turns)]
        if not counts_up(sorted({number for number, _ in turns}), [1]):
            raise InputError(
                f"The columns {quote([table.header[c.at] for c in columns], 80)} skip or repeat a "
                "move. Number them from 1, or list them in --columns."
            )
    option = spell([column.at for column in columns])
    return Selection(table, option.rstrip("0123456789") if columns[-1].runs_on else option)


def _log(table: Table, columns: list[Column]) -> Selection | None:
    """The reading of a table with a move a row, or None if it is no such table."""
    header, moves = table.header, names.find_move(table.header)
    game = [at for at in names.find(header, names.GAME) if columns[at].most_moves < 2][:1]
    ids = columns[game[0]].cells if game else []
    stems = Counter(column.stem for column in columns if column.is_move and column.stem)
    has_games = any(c.most_moves > 2 for c in columns if c.names_game or not moves)
    if has_games or max(stems.values(), default=0) > 1:
        return None
    if ids and moves:
        log = Selection(table, f"{spell(moves)} by {spell(game)}")
        games, _ = log.games(SAMPLE)
        numbers = [list(map(whole, re.findall(r"\d+", game))) for game in games.values()]
        only_counts = any(run[2:] for run in numbers) and all(map(counts_up, filter(None, numbers)))
        if not (only_counts and log.ignored()):  # as `move` may, beside `x` and `y`
            return log
    elif len(moves) < 2 and (len(header) > 4 or len(set(ids)) == len(ids)):
        return None
    raise InputError(
        "Each row seems to be a move, but no columns plainly hold both its square and its game. "
        "Name them, as in --columns 'square by game' or --columns 'row,column by game'."
    )
