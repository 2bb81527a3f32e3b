"""Cutting text into rows and cells, and finding its header. A game a line is a table too."""

import csv
import re
from dataclasses import dataclass, field

from tictacformer.errors import InputError, quote
from tictacformer.game_files.names import names_moves, numbers_moves
from tictacformer.games import notation
from tictacformer.games.notation import COMMENT, count_moves, move_lines

Row = tuple[int, list[str]]  # its number in the file, and its cells

SAMPLE = 200  # how many rows are looked at, to find a header or to judge a reading
# What programs fill a row with, once its game has ended.
PADDING = frozenset(("", "-", "--", "---", "?", "-1", "-1.0", "nan", "NaN", "NA", "null", "None"))


@dataclass
class Table:
    form: str
    header: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    unit: str = "Line"  # what the rows' numbers count
    skipped: list[str] = field(default_factory=list)
    bad: list[tuple[int, str]] = field(default_factory=list)  # rows that could not be cut, and why
    runs_on: bool = False  # whether any row has more cells than the header


def find_header(lines: list[str]) -> int | None:
    """The last line of words above the moves, unless it is a title. One that names them wins."""
    found, is_settled = None, False
    for at, line in enumerate(lines[:SAMPLE]):
        delimiter, names = _cut_header(line)
        is_comment = COMMENT.match(line.lstrip()) and not re.match("#[,;\t]", line)
        is_words = bool(names) and not any(map(count_moves, names))
        if is_comment or delimiter == " ":  # Any title has spaces, so only plain cases count.
            is_named = numbers_moves(names) or (names[:1] == ["game"] and names_moves(names[-2:]))
        else:
            is_named, is_numbered = names_moves(names), _numbers_its_columns(names)
            if is_numbered and not is_settled and not notation.is_title(line):
                return at
            is_words |= is_numbered and not is_settled
        if is_named and is_words:
            found, is_settled = at, not is_prose(line)
        elif any(move_lines(line)) and not notation.is_title(line):
            break
        elif is_words and not is_comment and not is_settled:
            found = at if delimiter != " " and len(names) > 1 else None
    return found


def is_prose(line: str) -> bool:
    return bool(re.search("[,;] ", line.lstrip("#").partition("#")[0]))


def _cut_header(line: str) -> tuple[str, list[str]]:
    """The delimiter, and the names. NumPy writes them as a comment, and pandas calls one 0."""
    line = re.sub(r"^#(?![,;\t]) *", "", line[: notation.MAX_GAME_CHARACTERS]).rstrip(",;\t| ")
    delimiter = "\t" if line.strip('"') == "0" else _delimiter(line)
    return delimiter, _cut(line, delimiter) if re.search(r"\w", line) else []


def with_header(lines: list[str], at: int) -> Table:
    delimiter, names = _cut_header(lines[at])
    table = Table("a table", names, skipped=_titles(lines[:at]))
    below = lines[at + 1 :]
    if repeats := below.count(lines[at]):
        table.skipped.append(f"repeats of the header ({repeats:,})")
    kept = ("" if line == lines[at] or COMMENT.match(line.lstrip()) else line for line in below)
    reader = csv.reader(
        (line + "\n" for line in kept), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = at + 2
    try:
        for row in reader:
            if "".join(row).strip(" -:"):  # Markdown rules a line under the header.
                table.rows.append((number, [cell.strip() for cell in row]))
            number = at + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {number} is not a table's row: {error}. Check its quotes."
        ) from None
    table.runs_on = any(any(row[len(names) :]) for _, row in table.rows)
    return table


def without_header(lines: list[str], *, by_spaces: bool = False) -> Table:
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
        is_cut = (by_spaces or delimiter != " ") and len(line) <= notation.MAX_GAME_CHARACTERS
        table.rows.append((number, _cut(line.lstrip(margin), delimiter) if is_cut else [line]))
    return table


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
