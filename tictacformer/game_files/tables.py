"""Cutting text into rows and cells, and finding its header. A game a line is a table too."""

import csv
import re
from dataclasses import dataclass, field

from tictacformer.errors import InputError, quote
from tictacformer.game_files.names import GAME, WHOLE_GAME, find, names_moves, numbers_moves
from tictacformer.games import notation
from tictacformer.games.notation import COMMENT, MAX_GAME_CHARACTERS, count_moves, move_lines

Row = tuple[int, list[str]]  # its number in the file, and its cells

SAMPLE = 200  # how many rows are looked at, to find a header or to judge a reading
# What programs fill a row with, once its game has ended.
PADDING = frozenset(("", "-", "--", "---", "?", "-1", "-1.0", "nan", "NaN", "NA", "null", "None"))
_WRAPPED = re.compile(r"""\[[\d.,'" XO]++(?:\r?\n[\d.,'" XO]++)++\]""")  # as NumPy prints a game


@dataclass
class Table:
    form: str
    header: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    bad: dict[int, str] = field(default_factory=dict)  # rows that could not be cut, and why
    runs_on: bool = False  # whether any row has more cells than the header
    columns: str = ""  # those that hold the moves, if the form leaves no choice

    def where(self, number: int) -> str:
        return f"{'Item' if self.form == 'JSON' else 'Line'} {number}"


def text_tables(text: str, columns: str) -> list[Table]:
    """The table under the header, if there is one, and the one without, if it may be no header."""
    text = _WRAPPED.sub(lambda game: " ".join(game[0].split()) + "\n" * game[0].count("\n"), text)
    lines = text.splitlines()
    if lines and re.fullmatch(r'"[^"]*"', lines[0]):  # A spreadsheet took each row for one cell.
        lines = [line[1:-1].replace('""', '"') if line[:1] == '"' else line for line in lines]
    at = _find_header(lines)
    return [_without_header(lines, columns)] if at is None else _tables_from(lines, at, columns)


def _find_header(lines: list[str]) -> int | None:
    """The last line of words above the moves, unless it is a title. One that names them wins."""
    found, is_settled = None, False
    for at, line in enumerate(lines[:SAMPLE]):
        delimiter, names = _cut_header(line)
        is_comment = COMMENT.match(line.lstrip()) and not re.match("#[,;\t]", line)
        is_words = bool(names) and not any(map(count_moves, names))
        is_named = names_moves(names)
        if is_comment or delimiter == " ":  # Any title has spaces, so only plain cases count.
            is_named = numbers_moves(names) or (names[:1] == ["game"] and names_moves(names[-2:]))
        elif not is_settled and _numbers_its_columns(names):
            if not notation.is_title(line):
                return at
            is_words = True
        if is_named and is_words:
            found, is_settled = at, not _is_prose(line)
        elif any(move_lines(line)) and not notation.is_title(line):
            break
        elif is_words and not is_comment and not is_settled:
            found = at if delimiter != " " and len(names) > 1 else None
    return found


def _tables_from(lines: list[str], at: int, columns: str) -> list[Table]:
    """The line `at` looks like a header, but it may be a title, or a game such as 0,1,2."""
    is_game, is_prose = notation.is_legal(lines[at]), _is_prose(lines[at])
    try:
        table = _with_header(lines, at)
    except InputError:
        if is_game or is_prose:
            return [_without_header(lines, columns)]
        raise
    header, rows = table.header, [row for _, row in table.rows]
    fits = not table.runs_on and any(len(row) >= len(header) for row in rows)
    if columns:
        may_be_header, is_sure = not is_game or columns.split(",") == header, True
    elif not is_game and (names_moves(header) or find(header[:1], GAME)):
        may_be_header = not (is_prose and table.runs_on) or bool(find(header[-1:], WHOLE_GAME))
        is_sure = not is_prose or (fits and _is_prose(lines[table.rows[0][0] - 1]))
    else:
        may_be_header, is_sure = fits, not is_prose
        table.skipped.append(f"line {at + 1} ({quote(lines[at])}), as a header")
        if is_game:  # It is surely no game only if the rows are written otherwise, or padded.
            is_sure = not all(re.match(r"\d(?!\.)", cell) for row in rows for cell in row)
            table.columns = ",".join(header)
            repeats = (n for n, line in enumerate(lines[at + 1 :], at + 2) if line == lines[at])
            table.bad = {n: f"Line {n} may be a game, or the header again." for n in repeats}
    tables = [table] if may_be_header else []
    return tables if tables and is_sure else [*tables, _without_header(lines, columns)]


def _with_header(lines: list[str], at: int) -> Table:
    delimiter, names = _cut_header(lines[at])
    table, below = Table("a table", names, skipped=_titles(lines[:at])), lines[at + 1 :]
    if repeats := below.count(lines[at]):
        table.skipped.append(f"repeats of the header ({repeats:,})")
    kept = ("" if row == lines[at] or COMMENT.match(row.lstrip()) else row + "\n" for row in below)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = at + 2
    try:
        for row in reader:
            if "".join(row).strip(" -:"):  # Markdown rules a line under the header.
                table.rows.append((number, [cell.strip() for cell in row]))
            number = at + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {number} is not CSV: {error}. Check its quotes.") from None
    table.runs_on = any(any(row[len(names) :]) for _, row in table.rows)
    return table


def _without_header(lines: list[str], columns: str) -> Table:
    found = list(move_lines("\n".join(lines)))
    table = Table("a game a line", skipped=_titles(lines[: found[0][0] - 1] if found else []))
    delimiter = _delimiter("\n".join(line for _, line in found[:SAMPLE]))
    is_dashed = all(re.search(r"\d-\d", line) for _, line in found)
    is_floats = all(line.rstrip().endswith((".", "]")) for _, line in found[:SAMPLE])
    margin = "\t|" if all(line[0] in "\t|" for _, line in found) else ""
    for number, line in found:
        if line.strip() in ("1-0", "0-1") and not is_dashed:
            line = "*"  # It is a result, unless dashes join the moves of every game.
        elif not is_floats and re.fullmatch(r"\d+\. \d\.\s*", line):
            line = line.rstrip(". ")  # It is a numbered game of one move, and not NumPy's `2. 1.`
        is_cut = (columns or delimiter != " ") and len(line) <= MAX_GAME_CHARACTERS
        table.rows.append((number, _cut(line.lstrip(margin), delimiter) if is_cut else [line]))
    return table


def _is_prose(line: str) -> bool:
    return bool(re.search("[,;] ", line.lstrip("#").partition("#")[0]))


def _cut_header(line: str) -> tuple[str, list[str]]:
    """The delimiter, and the names. NumPy writes them as a comment, and pandas calls one 0."""
    line = re.sub(r"^#(?![,;\t]) *", "", line[:MAX_GAME_CHARACTERS]).rstrip(",;\t| ")
    delimiter = "\t" if line.strip('"') == "0" else _delimiter(line)
    return delimiter, _cut(line, delimiter) if re.search(r"\w", line) else []


def _delimiter(text: str) -> str:
    unquoted = re.sub(r'"[^"\n]*"', "", text)
    return max(",;\t|", key=unquoted.count) if re.search("[,;\t|]", unquoted) else " "


def _cut(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _numbers_its_columns(names: list[str]) -> bool:
    """As pandas does when they have no names (`0,1,2`), or R (`X1,X2,X3`), or as `X1,O1` does."""
    moves = [name.upper() for name in names if count_moves(name) or name.isdecimal()]
    from_0, from_1 = ([str(start + n) for n in range(len(moves))] for start in (0, 1))
    by_side = sorted(moves[:2]) == ["O1", "X1"] or moves[:3] == ["X1", "X2", "X3"]
    return by_side or (len(moves) > 0 and moves == from_0) or (len(moves) > 2 and moves == from_1)


def _titles(lines: list[str]) -> list[str]:
    worded = (pair for pair in enumerate(lines, 1) if re.search(r"\w", COMMENT.sub("", pair[1])))
    return [f"line {number} ({quote(line)})" for number, line in worded]
