"""Finding the games in a file's text, which is JSON, a table with a header, or a game a line."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from tictacformer.errors import InputError, quote
from tictacformer.game_files import game_columns as columns
from tictacformer.game_files.game_columns import Entry, Row
from tictacformer.games.notation import COMMENT, MAX_GAME_CHARACTERS, is_title, move_lines

HEADER_LINES = 100  # how far down a header is looked for
_ONE_MOVE = re.compile(r"\s*[XO]?\d(\.0+)?\s*", re.IGNORECASE)


@dataclass
class Form:
    """The games of a file, still as text."""

    name: str
    entries: Iterator[Entry]
    unit: str = "Line"  # what an entry's number counts
    named: bool = True  # whether the file itself says which numbers are the moves
    skipped: list[str] = field(default_factory=list)


def form_of(text: str) -> Form:
    text = re.sub(r"(?m)^```.*", "", text) if "```" in text else text  # as pasted from Markdown
    lines = text.splitlines()
    return _as_json(text) or _as_table(lines) or _as_lines(text, lines)


def _as_lines(text: str, lines: list[str]) -> Form:
    first = next(move_lines("\n".join(lines[:HEADER_LINES])), (1, ""))[0]
    entries = _unwrapped(move_lines(text))
    return Form("a game a line", entries, named=False, skipped=_titles(lines[: first - 1]))


def _titles(lines: Sequence[str]) -> list[str]:
    return [
        f"line {number} ({quote(line)})"
        for number, line in enumerate(lines, 1)
        if re.search(r"\w", COMMENT.sub("", line))
    ]


def _unwrapped(lines: Iterator[Entry]) -> Iterator[Entry]:
    """NumPy prints a long game over several lines, with one pair of brackets round it."""
    for number, line in lines:
        parts, last = [line], line
        while line.rfind("[") > line.rfind("]") and "]" not in last[last.rfind("[") + 1 :]:
            _, last = next(lines, (0, ""))
            if not last or "[" in last:
                raise InputError(f"Line {number} opens a bracket that is not closed.")
            parts.append(last)
        yield number, " ".join(parts)


def _as_table(lines: list[str]) -> Form | None:
    if lines and re.fullmatch(r'"[^"]*"', lines[0]):  # A spreadsheet took each row for one cell.
        lines = [line[1:-1].replace('""', '"') if line[:1] == '"' else line for line in lines]
    if not (found := _find_header(lines)):
        return None
    at, delimiter, header = found
    rows = _rows(lines, at, delimiter)
    if not (top := list(islice(rows, 1))):
        return Form("a table", iter(())) if columns.names_moves(header) else None
    first = top[0][1]
    if "".join(first[len(header) :]).strip() and not _is_surely_header(header):
        return None  # It was a title with a comma in it.
    form = _from_rows("a table", header, chain(top, rows), first, "Line")
    form.skipped[:0] = _titles(lines[:at])
    if not form.named or not re.search(r"[^\W\dXOxo]", lines[at]):  # It might have been a game.
        form.skipped.append(f"line {at + 1} ({quote(lines[at])}), as a header")
    if repeats := lines.count(lines[at]) - 1:
        form.skipped.append(f"repeats of the header ({repeats:,})")
    return form


def _from_rows(
    name: str, header: Sequence[str], rows: Iterator[Row], first: Sequence[str], unit: str
) -> Form:
    found = columns.find_columns(header, first)
    ignored = [f"the column {quote(one)}" if one else "a nameless column" for one in found.ignored]
    name += " with a move a row" if found.game is not None else ""
    return Form(name, columns.games_in(found, rows, unit), unit, found.named, ignored)


def _is_surely_header(cells: Sequence[str]) -> bool:
    others = [cell for cell in cells if columns.says_no_move(cell)]
    return bool(others) and (columns.names_moves(cells) or len(cells) > 2)


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The last line above the moves that names them. Failing that, the last line above them."""
    named = last = None
    for at, line in enumerate(lines[:HEADER_LINES]):
        if len(line) > MAX_GAME_CHARACTERS:
            break
        if not re.search(r"\w", line):
            continue
        is_comment = COMMENT.match(line.lstrip()) and not re.match("#[,;\t]", line)
        delimiter, cells = _split(line.lstrip("# ") if is_comment else line)
        numbered = columns.numbered_moves(cells)
        if is_comment:  # NumPy writes its header as one.
            named = (at, delimiter, cells) if numbered and not _is_game(cells) else named
        elif _numbers_its_columns(cells) and delimiter != " " and not named:
            return (at, delimiter, cells) if _heads_the_rest(lines, at, delimiter) else last
        elif _is_game(cells):
            if _is_move_line(line):  # and not a title with a date in it
                break
        elif delimiter == " ":  # Any title has spaces, so only plain cases count.
            is_log = cells[0].lower() == "game" and cells[-1].lower() in ("square", "col", "column")
            if numbered or is_log:
                named = at, delimiter, cells
            elif _is_move_line(line):
                break
            last = None
        elif columns.names_moves(cells):
            named = at, delimiter, cells
        elif _is_move_line(line) and not all(re.match(r"[^\W\d]|$", cell) for cell in cells):
            break
        else:
            last = at, delimiter, cells
    return named or last


def _split(line: str) -> tuple[str, list[str]]:
    """The separator that gives the most cells, or else a space, and the cells."""

    def cells(delimiter: str) -> list[str]:
        found = [c.strip() for c in next(csv.reader([line], "excel", **_dialect(delimiter)), [])]
        while found and not found[-1]:
            found.pop()
        return found

    delimiter = max(",;\t|", key=lambda delimiter: len(cells(delimiter)))
    if len(found := cells(delimiter)) > 1:
        return delimiter, found
    return " ", "".join(found).split() or [""]


def _dialect(delimiter: str) -> dict[str, Any]:
    return {"delimiter": delimiter, "skipinitialspace": True}


def _is_move_line(line: str) -> bool:
    return any(move_lines(line)) and not is_title(line)


def _is_game(cells: Sequence[str]) -> bool:
    """Whether these are a game's cells. No game begins `X1,O1` or `X1,X2,X3`, but a header may."""
    sided = [cell.upper() for cell in cells if re.fullmatch(r"[XOxo]\d", cell)]
    if sorted(sided[:2]) == ["O1", "X1"] or sided[:3] == ["X1", "X2", "X3"]:
        return False
    return any(re.fullmatch(r"[\WXOxo]*\d[\W\dXOxo]*", cell) for cell in cells)


def _numbers_its_columns(cells: Sequence[str]) -> bool:
    """As pandas does when they have no names: `0,1,2,3`, perhaps between other columns."""
    numbers = [int(cell) for cell in cells if re.fullmatch(r"\d{1,4}", cell)]
    others = [cell for cell in cells if not cell.isdecimal()]
    return (
        len(numbers) > 2
        and numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
        and all(map(columns.says_no_move, others))
    )


def _heads_the_rest(lines: list[str], at: int, delimiter: str) -> bool:
    """Such a line may be a game too. It is not if it is too long, or as wide as the widest row."""
    widest = max((line.count(delimiter) for line in lines[at + 1 :]), default=0)
    return widest == lines[at].count(delimiter) or len(_split(lines[at])[1]) > 7


def _rows(lines: list[str], header: int, delimiter: str) -> Iterator[Row]:
    def below() -> Iterator[str]:
        for line in islice(lines, header + 1, None):
            is_comment = "#" in line and COMMENT.match(line.lstrip())
            yield "" if is_comment or line == lines[header] else line + "\n"

    reader = csv.reader(below(), strict=True, **_dialect(delimiter))
    number = header + 2
    try:
        for row in reader:
            if "".join(row).strip(" -:"):  # Markdown rules a line under the header.
                yield number, row
            number = header + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {number} is not a row of a table: {error}. Check its quotes."
        ) from None


def _as_json(text: str) -> Form | None:
    start = re.match(r'(?:\s*+(?:#|//).*+)*+\s*+(\{|\[\s*+[\[{"\d\]])', text)
    if not start:
        return None
    text = "\n" * text.count("\n", 0, start.start(1)) + text[start.start(1) :]  # less its comments
    try:
        return _from_json("JSON", list(enumerate(_games_of(_loaded(text)), 1)), "Item")
    except json.JSONDecodeError as error:
        several = error.msg == "Extra data"
        if several and "{" in start[1]:
            lines = enumerate(text.splitlines(), 1)
            items = [(n, _line_of_json(line, n)) for n, line in lines if line.strip()]
            return _from_json("JSON Lines", items, "Line")
        if "{" in start[1] or (not several and re.match(r"\s*\[(\s*\n|\[[^\]]*\], *\[)", text)):
            raise _not_json(error.lineno, error) from None
    return None  # Lists on lines of their own are read as lines.


def _loaded(text: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except RecursionError:
        raise InputError("Its JSON is nested too deeply to be a list of games.") from None


def _line_of_json(line: str, number: int) -> Any:
    try:
        return _loaded(line)
    except json.JSONDecodeError as error:
        raise _not_json(number, error) from None


def _not_json(number: int, error: json.JSONDecodeError) -> InputError:
    return InputError(f"Line {number} is not JSON: {error.msg}. Mend it, or save the file again.")


def _games_of(value: Any) -> list[Any]:
    """A list of games may stand under a key, and a single game may stand alone."""
    if isinstance(value, dict):
        if "games" in value:
            return _games_of(value["games"])
        if any(columns.plain_name(key) in columns.WHOLE_GAME for key in value):
            return [value]
        lists = [item for item in value.values() if isinstance(item, list | dict)]
        if len(lists) != 1 and all(isinstance(item, list | str) for item in value.values()):
            return list(value.values())
        if len(lists) != 1:
            raise InputError(
                'Its JSON has no list of games. Write [[5, 6], [4, 0]], or use "games".'
            )
        return _games_of(lists[0])
    if not isinstance(value, list):
        return [value]
    is_one_game = all(isinstance(item, str) and _ONE_MOVE.fullmatch(item) for item in value)
    return [value] if is_one_game else value


def _from_json(name: str, items: list[tuple[int, Any]], unit: str) -> Form:
    if not items or not all(isinstance(item, dict) for _, item in items):
        return Form(name, ((n, _text_of(item, unit, n)) for n, item in items), unit)
    keys = list(dict.fromkeys(key for _, item in items for key in item))
    moves = {key for key in keys if columns.plain_name(key) in (*columns.WHOLE_GAME, "game")}

    def cells(number: int, item: dict[str, Any]) -> list[str]:
        return [
            _text_of(value, unit, number) if key in moves or value is None else str(value)
            for key, value in zip(keys, map(item.get, keys), strict=True)
        ]

    rows = ((number, cells(number, item)) for number, item in items)
    return _from_rows(name, keys, rows, cells(*items[0]), unit)


def _text_of(game: Any, unit: str, number: int) -> str:
    if isinstance(game, list):
        return columns.joined(map(_move_of, game), unit, number)
    return "" if game is None else str(game)


def _move_of(move: Any) -> str:
    """A square, a row and a column, or an object that names them."""
    if isinstance(move, dict):
        fields = {columns.plain_name(key): value for key, value in move.items()}
        row, column, square = (
            next((fields[word] for word in words if word in fields), None)
            for words in (columns.ROW, columns.COLUMN, columns.ONE_MOVE)
        )
        side = next((fields[word] for word in columns.SIDE if fields.get(word) in ("X", "O")), "")
        text = _move_of([row, column] if row and column else square or str(move))
        return side + text if text[:1].isdecimal() else text
    if isinstance(move, list):
        return "-".join(map(str, move)) if len(move) == 2 else f"list:{len(move)}"
    return "" if move is None else str(move)
