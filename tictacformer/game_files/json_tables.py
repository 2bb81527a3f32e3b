"""JSON and JSON Lines as a table. A list's items are cells, and an object's keys are columns."""

import json
import re
from typing import Any

from tictacformer.errors import InputError, quote
from tictacformer.game_files import names
from tictacformer.game_files.tables import PADDING, Table
from tictacformer.games.notation import MAX_MOVES, count_moves

_KNOWN = names.WHOLE_GAME + names.GAME + names.PLY + names.SIDE + names.ROW + names.COLUMN
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_NOT_JSON = "Line {} is not JSON: {}. Mend it, or save the file again."


def json_tables(text: str, columns: str) -> list[Table]:
    """Its one table, or none if it is not JSON, as with Python's lists, or a list on each line."""
    start = re.match(r'(?:\s*+(?:#|//).*+)*+\s*+(\{\s*+["}]|\[\s*+[\[{"\d\]])', text)
    if not start:
        return []
    text = "\n" * text.count("\n", 0, start.start(1)) + text[start.start(1) :]  # less its comments
    try:
        items = list(enumerate(_games_of(_DECODER.decode(text)), 1))
        return [_filled(Table("JSON"), items, columns)]
    except json.JSONDecodeError as error:
        is_broken = text.count("[") > text.count("]") or re.match(r"\s*\[\[[^\]]*\], *\[", text)
        if error.msg != "Extra data" and ("{" in start[1] or is_broken):
            raise InputError(_NOT_JSON.format(error.lineno, error.msg)) from None
    if "{" not in start[1]:
        return []
    table, items = Table("JSON Lines"), []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            items += [(number, _DECODER.decode(line))] if line.strip() else []
        except json.JSONDecodeError as error:
            table.bad[number] = _NOT_JSON.format(number, error.msg)
    return [_filled(table, items, columns)]


def _games_of(value: Any) -> list[Any]:
    """A list of games may stand under a key, and a single game may stand alone."""
    if isinstance(value, list):
        is_one_game = all(isinstance(item, str) and count_moves(item) == 1 for item in value)
        return [value] if is_one_game else value
    if isinstance(value, dict) and "games" in value:
        return _games_of(value["games"])
    if not isinstance(value, dict) or names.find(list(value), names.WHOLE_GAME):
        return [value]
    lists = [item for item in value.values() if isinstance(item, list | dict)]
    if len(lists) != 1 and not all(isinstance(item, list | str) for item in value.values()):
        raise InputError('Its JSON has no list of games. Write [[5, 6], [4, 0]], or use "games".')
    return _games_of(lists[0]) if len(lists) == 1 else list(value.values())


def _filled(table: Table, items: list[tuple[int, Any]], columns: str) -> Table:
    if not all(isinstance(item, dict) for _, item in items) or not any(item for _, item in items):
        table.rows, table.columns = [(number, _cells(item)) for number, item in items], "1-"
        return table
    table.header = keys = list(dict.fromkeys(key for _, item in items for key in item))
    # Keys have no order, so beside one that names the moves, only its name makes another a move.
    if names.names_moves(keys) or any(count_moves(str(i.get("game"))) > 1 for _, i in items[:1]):
        known = {key for key in keys if names.plain(key) in _KNOWN or names.Name(key).is_move}
        table.header = [key for key in keys if key in known or key in columns]
    if others := sorted(set(keys) - set(table.header)):
        table.skipped.append(f"the keys {quote(others, 200)}")
    if len(table.header) > 2 * MAX_MOVES:
        raise InputError(f'Its objects have {len(keys):,} keys. Put each game under "moves".')
    for number, item in items:
        table.rows.append((number, ["\t".join(_cells(item.get(key))) for key in table.header]))
    return table


def _cells(game: Any) -> list[str]:
    cells = list(map(_move, game)) if isinstance(game, list) else [str(game)]
    while cells and cells[-1] in PADDING:
        cells.pop()
    return cells


def _move(move: Any) -> str:
    """A square, a row and a column, or an object that names them."""
    if isinstance(move, dict):
        fields = {names.plain(key): value for key, value in move.items() if value is not None}
        row, column, square, side = (
            [fields[word] for word in words if word in fields]
            for words in (names.ROW, names.COLUMN, names.ONE_MOVE, names.SIDE)
        )
        text = _move([row[0], column[0]] if row and column else [*square, str(move)][0])
        return side[0] + text if side[:1] in (["X"], ["O"]) and text[:1].isdecimal() else text
    if isinstance(move, list):
        return "-".join(map(str, move)) if len(move) == 2 else f"list:{len(move)}"
    return str(move) or "None"
