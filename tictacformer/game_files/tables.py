"""Cut text or JSON into rows of cells, and find the header. A game a line is a table too."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tictacformer.errors import InputError, quote
from tictacformer.games.notation import COMMENT, count_moves, is_legal, is_title, move_lines

Row = tuple[int, list[str]]  # its number in the file, and its cells

SAMPLE = 200  # how many rows are looked at, to find a header or to judge a reading
# What programs fill a row with, once its game has ended.
PADDING = {"", "-", "---", "?", "-1", "-1.0", "-1,0", "nan", "NaN", "NA", "n/a", "null", "None"}
# Names of columns, as patterns. Where a table has several of one kind, the first here wins.
WHOLE_GAME = ("moves", "movelist", "(move)?sequence", "history", "squares", "actions")
ONE_MOVE = ("square", "cell", "action", "pos(ition)?", "move")

_COMMENT_LINE = re.compile(r"#(?![,;\t\d]|N/A|[A-Z/0]+[!?])")  # not a cell such as #7 or #REF!
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
# Only in JSON does a line open an object, a list of lists or strings, or a list that runs on.
_SIGN_OF_JSON = re.compile(r"""(?m)^ *(\{|\[ *[\[{"]|\[[^\]\n]*$)""")


@dataclass
class Table:
    form: str
    header: list[str]
    rows: list[Row]
    skipped: list[str]  # the title lines

    def where(self, number: int) -> str:
        return f"{'Item' if self.form == 'JSON' else 'Line'} {number}"


def find(header: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns with one of these names, whatever their case, spaces and punctuation."""
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    return [at for p in patterns for at, name in enumerate(names) if re.fullmatch(p, name)]


def unpadded(cells: list[str]) -> list[str]:
    while cells and cells[-1] in PADDING:
        cells.pop()
    return cells


def counts_up(cells: Sequence[object], repeat: int = 1) -> bool:
    """Whether they are the whole numbers from 0 or 1, each written `repeat` times."""
    numbers = [re.sub(r"[.,]0+$", "", str(cell)) for cell in cells]
    return any(numbers == [str(n + at // repeat) for at in range(len(cells))] for n in (0, 1))


def cut_table(text: str, columns: str) -> Table:
    """The file's table. `columns` settles whether a line such as 0,1,2 is a header or a game."""
    text = re.sub(r"\r\n?", "\n", text)
    text = re.sub(r"(?m)^```.*", "", text)  # less Markdown's fences
    if _SIGN_OF_JSON.search(text):
        return _json_table(text)
    lines = text.splitlines()
    if lines and re.fullmatch(r'"[^"]*"', lines[0]):  # A spreadsheet took each row for one cell.
        lines = [line[1:-1].replace('""', '"') if line[:1] == '"' else line for line in lines]
    at = _find_header(lines, columns)
    return _without_header(lines) if at is None else _with_header(lines, at)


def _find_header(lines: list[str], columns: str) -> int | None:
    """The last line of names above the moves, or a line such as 0,1,2 or X1,O1,X2."""
    found = None
    for at, line in enumerate(lines[:SAMPLE]):
        separator, names = _separator(line), _names_in(line)
        below = next((row for row in lines[at + 1 : at + 9] if re.search(r"\w", row)), "")
        fits = len(_cut(below, separator)) == len(names) or line[:2] == "  "  # as pandas prints
        moves = [name.lstrip("XOxo") for name in names if count_moves(name) or name.isdecimal()]
        numbered = (moves[:1] == ["0"] or moves[2:]) and (counts_up(moves) or counts_up(moves, 2))
        if numbered and found is None:
            is_game = separator == " " or (all(names) and is_legal(line))
            if not is_game or columns == ",".join(names):
                return at
            if fits and names == moves and not columns:
                raise InputError(
                    f"Line {at + 1} may be a header or a game. Choose one:\n"
                    f"  --columns {','.join(names)} reads a header\n  --columns 1- reads a game"
                )
        # A word or a sentence is a title, unless it names the moves below it.
        is_title_like = not names[1:] or separator == " " or re.search("[,;] ", line)
        has_name = separator != " " and find(names, [*ONE_MOVE, *WHOLE_GAME, "row"])
        is_named = has_name or find(names, [r"\D+\d"])[1:]
        is_asked_for = columns and re.split("[,/]| by ", columns)[0] in names
        is_words = not moves and re.search(r"[^\W\d]", line) and not _COMMENT_LINE.match(line)
        if is_words and (not is_title_like or ((is_named or is_asked_for) and fits)):
            found = at
        elif any(move_lines(line)) and not is_title(line):
            break
    return found


def _with_header(lines: list[str], at: int) -> Table:
    """Comments, repeats of the header, and rows that are empty or only dashes are left out."""
    header, separator, number = lines[at], _separator(lines[at]), at + 2
    table = Table("a table", _names_in(header), [], _titles(lines[:at]))
    below = ("" if r == header or _COMMENT_LINE.match(r) else f"{r}\n" for r in lines[at + 1 :])
    reader = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if "".join(row).strip(" -:"):
                table.rows.append((number, [cell.strip() for cell in row]))
            number = at + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {number} is not CSV: {error}. Check its quotes.") from None
    return table


def _without_header(lines: list[str]) -> Table:
    found = list(move_lines("\n".join(lines)))
    if not all(re.search(r"\d-\d", line) for _, line in found):  # Then 1-0 alone is a result.
        found = [(number, line) for number, line in found if line.strip() not in ("1-0", "0-1")]
    separator = _separator("\n".join(line for _, line in found[:SAMPLE]))
    rows = [(number, _cut(line, separator)) for number, line in found]
    return Table("a game a line", [], rows, _titles(lines[: found[0][0] - 1] if found else []))


def _names_in(line: str) -> list[str]:
    return _cut(line.rstrip(",;\t| "), _separator(line))


def _separator(text: str) -> str:
    """The commonest of the four, or else a space. A single word heads one whole column."""
    unquoted = re.sub(r'"[^"\n]*"|,0+(?=;)', "", text)  # The comma of `5,0;` is a decimal point.
    return max("\t;|,", key=unquoted.count) if re.search(r"[,;\t|]|^\w*$", unquoted) else " "


def _cut(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.replace(" - ", "-").replace('"', "").split()
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _titles(lines: list[str]) -> list[str]:
    worded = (pair for pair in enumerate(lines, 1) if re.search(r"\w", COMMENT.sub("", pair[1])))
    return [f"line {number} ({quote(line)})" for number, line in worded]


def _json_table(text: str) -> Table:
    """A list of games, perhaps under a key, or a game a line. An object's keys are columns."""
    try:
        form, value = "JSON", _JSON.decode(text)
        if isinstance(value, dict) and not find(list(value), WHOLE_GAME):
            lists = [one for one in value.values() if isinstance(one, list)]
            value = value.get("games", lists[0] if len(lists) == 1 else [])
        items = list(enumerate(value if isinstance(value, list) else [value], 1))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"Line {error.lineno} is not JSON: {error.msg}. Mend it.") from None
        lines = (pair for pair in enumerate(text.splitlines(), 1) if pair[1].strip())
        form, items = "JSON Lines", [(number, _decoded(line)) for number, line in lines]
    keys = list(dict.fromkeys(key for _, item in items if isinstance(item, dict) for key in item))
    if not keys:
        return Table(form, [], [(number, _cells(item)) for number, item in items], [])
    if len(keys) > SAMPLE:
        raise InputError(f'Its objects have {len(keys):,} keys. Put each game under "moves".')
    objects = ((n, one if isinstance(one, dict) else dict.fromkeys(keys, one)) for n, one in items)
    rows = [(n, ["\t".join(unpadded(_cells(one.get(key)))) for key in keys]) for n, one in objects]
    return Table(form, keys, rows, [])


def _decoded(line: str) -> Any:
    try:
        return _JSON.decode(line)
    except json.JSONDecodeError:
        return "not-JSON"  # and so a bad row


def _cells(game: Any) -> list[str]:
    return list(map(str, game)) if isinstance(game, list) else [str(game)]
