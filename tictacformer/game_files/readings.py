"""The ways in which a file may be read, and the one of them that the rules of the game leave."""

import re
import shlex

from tictacformer.errors import InputError, quote
from tictacformer.game_files import names, tables
from tictacformer.game_files.columns import by_cells, by_header
from tictacformer.game_files.json_tables import json_table
from tictacformer.game_files.selection import Selection
from tictacformer.games.notation import is_legal

TYPOS = 0.2  # A reading may have this share of illegal games more than the best, and still stand.
_WRAPPED = re.compile(r"""\[[\d.,'" XO]++(?:\r?\n[\d.,'" XO]++)++\]""")  # as NumPy prints a game


def only_reading(text: str, columns: str | None) -> Selection:
    readings = _readings(re.sub(r"(?m)^```.*", "", text), columns)  # less Markdown's fences
    if len(readings) == 1:
        return readings[0]
    least = max(one.legal_share for one in readings) - TYPOS
    left = {one.sample: one for one in readings if one.legal_share >= least and any(one.sample)}
    if len(left) < 2:
        return next(iter(left.values()), readings[0])
    choices = "".join(
        f"\n  --columns {shlex.quote(one.option)} gives {quote(games[0], 60)} as the first game, "
        f"from {one.table.unit.lower()} {one.table.rows[0][0]}"
        for games, one in left.items()
    )
    raise InputError(f"It can be read in more than one way. Choose one:{choices}")


def _readings(text: str, columns: str | None) -> list[Selection]:
    if table := json_table(text, columns or ""):
        if table.header and not columns:
            return by_header(table)
        return [Selection(table, columns or "1-")]
    text = _WRAPPED.sub(lambda game: " ".join(game[0].split()) + "\n" * game[0].count("\n"), text)
    lines = text.splitlines()
    if lines and re.fullmatch(r'"[^"]*"', lines[0]):  # A spreadsheet took each row for one cell.
        lines = [line[1:-1].replace('""', '"') if line[:1] == '"' else line for line in lines]
    if (at := tables.find_header(lines)) is None:
        return by_cells(lines, columns)
    return _below(lines, at, columns)


def _below(lines: list[str], at: int, columns: str | None) -> list[Selection]:
    """The readings when the line `at` looks like a header, but may be a title or a game."""
    is_game, is_prose = is_legal(lines[at]), tables.is_prose(lines[at])  # 0,1,2 is a legal game.
    try:
        table = tables.with_header(lines, at)
    except InputError:
        if is_game or is_prose:
            return by_cells(lines, columns)
        raise
    header, rows = table.header, [row for _, row in table.rows]
    if columns:
        is_header = not is_game or columns.split(",") == header
        return [Selection(table, columns)] if is_header else by_cells(lines, columns)
    fits = not table.runs_on and any(len(row) >= len(header) for row in rows)
    names_last = names.find(header[-1:], names.WHOLE_GAME)
    is_named = names.names_moves(header) or names.find(header[:1], names.GAME)
    if is_named and not is_game and not (is_prose and table.runs_on and not names_last):
        is_unlike = is_prose and not (fits and tables.is_prose(lines[table.rows[0][0] - 1]))
        return by_header(table) + (by_cells(lines) if is_unlike and rows else [])
    if not fits:  # It is a title, or a game.
        return by_cells(lines)
    table.skipped.append(f"line {at + 1} ({quote(lines[at])}), as a header")
    if is_game:  # It is plainly no game only if the rows are written otherwise, or padded.
        for number, line in enumerate(lines[at + 1 :], at + 2):
            if line == lines[at]:
                table.bad.append((number, f"Line {number} may be a game, or the header again."))
        is_alike = all(re.match(r"\d(?!\.)", cell) for row in rows for cell in row)
        return [Selection(table, ",".join(header)), *(by_cells(lines) if is_alike else [])]
    return by_header(table) + (by_cells(lines) if is_prose else [])
