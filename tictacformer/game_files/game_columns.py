"""Which columns of a table hold the moves, going by their names, and the games that they make."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tictacformer.errors import InputError, quote

Row = tuple[int, Sequence[str]]  # where it stands in the file, and its cells
Entry = tuple[int, str]  # where a game starts in the file, and its moves

# Names are compared in lower case, with everything but letters and digits left out. Where a table
# has several of one kind, the first here wins: beside `square`, `move` is the move's number.
WHOLE_GAME = ("moves", "movelist", "movesequence", "sequence", "history", "squares", "actions")
ONE_MOVE = ("square", "cell", "action", "position", "pos", "move")
GAME = ("gameid", "game", "gamenumber", "gameno", "gamenum", "matchid", "match", "episode", "id")
ORDER = ("ply", "movenumber", "moveno", "movenum", "moveindex", "move", "turn", "step", "order")
SIDE = ("side", "player", "mark", "symbol", "turn")
ROW, COLUMN = ("row", "r"), ("column", "col", "c")
_NOT_MOVES = re.compile(
    r"|index|idx|n|no|nr|num|number|unnamed\d*|name|date|time(stamp)?|seed|length|plies|class|label"
    r"|.*(winner|wins?|won|result|outcome|score|reward|note|remark|comment|player|count)s?\d*"
)
_NUMBERED = re.compile(r"(\D*)(\d{1,4})(?:st|nd|rd|th)?(\D*)")
_MOVE_WORD = re.compile(
    rf"(?P<before>[xo]?)(?P<word>|m|mv|ply|turn|step|{'|'.join(ONE_MOVE)})(?P<after>[xo]?)(rowcol)?"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
# What programs fill a row with, once its game has ended.
_PADDING = frozenset(("", "-", "--", "---", "?", "-1", "-1.0", "nan", "NaN", "NA", "null", "None"))
# Many spreadsheets write 5.0 as 5,0. With no number above 2, those may be rows and columns.
_DECIMAL_COMMAS = re.compile(r"(?=.*[3-8])\d(,0+)?(;\d(,0+)?)+")


class Numbered(NamedTuple):
    """Where a pair of moves shares a number, as in `X1,O1`, X's sorts first."""

    number: int
    is_o: bool
    column: int


@dataclass(frozen=True)
class Columns:
    header: Sequence[str]
    moves: list[int]  # in the order of play; in a log, one square, or a row and a column
    named: bool = True  # False if they are merely what is left over
    game: int | None = None  # Only a log has these: a table with a move in each row.
    order: int | None = None
    side: int | None = None

    @property
    def ignored(self) -> list[str]:
        used = {*self.moves, self.game, self.order, self.side}
        return [name for column, name in enumerate(self.header) if column not in used]


def plain_name(name: str) -> str:
    name = re.sub(r"[\W_]", "", name.lower())
    return re.sub("|".join(_ORDINALS), lambda word: str(_ORDINALS.index(word[0]) + 1), name)


def numbered_moves(header: Sequence[str], *, any_word: bool = False) -> list[Numbered]:
    """The columns with names such as `move 1`, or with `any_word`, any run such as `V1`, `V2`."""
    families = defaultdict(list)
    for column, name in enumerate(map(plain_name, header)):
        if (parts := _NUMBERED.fullmatch(name)) and not _NOT_MOVES.fullmatch(name):
            word = parts[1] + parts[3]
            if known := _MOVE_WORD.fullmatch(word):
                is_o = "o" in (known["before"], known["after"])
                families[known["word"]].append(Numbered(int(parts[2]), is_o, column))
            elif any_word:
                families[word].append(Numbered(int(parts[2]), False, column))
    if any_word and len(families) > 1:
        raise InputError(
            f"It is unclear which of the columns {quote(list(header), 80)} hold the moves. Give "
            "each square one column, named move1, move2 and so on."
        )
    longest = max(families.values(), key=len, default=[])
    return sorted(longest) if len(longest) > 1 else []


def names_moves(header: Sequence[str]) -> bool:
    names = set(map(plain_name, header))
    by_cell = names & set(ROW) and names & set(COLUMN)
    return bool(names & {*WHOLE_GAME, *ONE_MOVE} or by_cell or numbered_moves(header))


def says_no_move(name: str) -> bool:
    return bool(_NOT_MOVES.fullmatch(plain_name(name))) or plain_name(name) in GAME


def find_columns(header: Sequence[str], first: Sequence[str]) -> Columns:
    """`first` is the first row, which shows whether `game` is a number or `turn` a side."""
    names = list(map(plain_name, header))
    cells = [cell.strip() for cell in first] + [""] * len(header)

    def find(words: Sequence[str], like: str = ".*") -> list[int]:
        for word in words:
            found = [at for at, name in enumerate(names) if name == word]
            if found and re.fullmatch(like, cells[found[0]], re.IGNORECASE | re.DOTALL):
                return found
        return []

    if numbered := numbered_moves(header):
        return Columns(header, _in_order(numbered, header))
    if whole := find(WHOLE_GAME, r"(?!\d+(\.0)?$).*"):
        return Columns(header, whole)
    cell = find(ROW)[:1] + find(COLUMN)[:1]
    moves = cell if len(cell) == 2 else find(ONE_MOVE)
    if not moves and (whole := find(["game"], r"\W*(1\.\s*)?(X\d|\d[^\w.]+\d\b).*")):
        return Columns(header, whole)
    if moves := moves or find(WHOLE_GAME):
        if len(moves) > 1 and moves != cell:  # move,move,move
            return Columns(header, moves)
        if game := find(GAME):
            order = find([word for word in ORDER if word != names[moves[0]]], r"\d+(\.0)?")
            side = find(SIDE, "[XO]")
            return Columns(header, moves, game=game[0], order=_first(order), side=_first(side))
        if moves == cell:
            raise InputError("Its rows are single moves. Add a column named game, to group them.")
        return Columns(header, moves)
    if numbered := numbered_moves(header, any_word=True):
        return Columns(header, _in_order(numbered, header))
    rest = [at for at, name in enumerate(header) if not says_no_move(name)]
    return Columns(header, rest, named=False)


def _first(found: list[int]) -> int | None:
    return found[0] if found else None


def _in_order(numbered: list[Numbered], header: Sequence[str]) -> list[int]:
    numbers = sorted({number for number, _, _ in numbered})
    repeats = len({(number, side) for number, side, _ in numbered}) < len(numbered)
    if repeats or numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers):
        names = [header[column] for _, _, column in numbered]
        raise InputError(
            f"The columns {quote(names, 80)} skip or repeat a move. Number them from 1, in order."
        )
    return [column for _, _, column in numbered]


def games_in(columns: Columns, rows: Iterable[Row], unit: str) -> Iterator[Entry]:
    """`unit` is what the rows' numbers count, such as "Line". A row without moves gives ""."""
    rows = _fitted(columns, rows, unit)
    if columns.game is not None:
        yield from _logged_games(columns, columns.game, rows, unit)
        return
    ids = [at for at, name in enumerate(columns.header) if plain_name(name) in GAME][:1]
    last_id = None
    for number, row in rows:
        if not columns.named and ids:
            if row[ids[0]] == last_id:
                raise InputError(
                    f"{unit} {number} has the same game as the row above. If each row is a move, "
                    "name its column square, or its columns row and column."
                )
            last_id = row[ids[0]]
        yield number, joined([row[column] for column in columns.moves], unit, number)


def joined(cells: Iterable[str], unit: str, number: int) -> str:
    """The text of a game whose moves are in `cells`, with padding only at its end."""
    moves = list(map(str.strip, cells))
    while moves and moves[-1] in _PADDING:
        moves.pop()
    if "" in moves:
        raise InputError(
            f"{unit} {number}, move {moves.index('') + 1} is an empty cell. Fill it in, or end the "
            "game before it."
        )
    text = ";".join(moves)
    return re.sub(",0+", "", text) if "," in text and _DECIMAL_COMMAS.fullmatch(text) else text


def _fitted(columns: Columns, rows: Iterable[Row], unit: str) -> Iterator[Row]:
    """Rows as wide as the header. Moves in its last column may run on, as in `id,moves`."""
    width = len(columns.header)
    for number, row in rows:
        if len(row) < width:
            yield number, [*row, *[""] * (width - len(row))]
        elif len(row) == width or not "".join(row[width:]).strip():
            yield number, row
        elif columns.moves[-1:] == [width - 1]:
            yield number, [*row[: width - 1], joined(row[width - 1 :], unit, number)]
        else:
            raise InputError(
                f"{unit} {number} has {len(row)} cells, and the header names {width}. Put quotes "
                "round any cell that holds the separator, or name every column."
            )


def _logged_games(columns: Columns, game: int, rows: Iterable[Row], unit: str) -> Iterator[Entry]:
    logs: dict[str, list[tuple[int, int, str]]] = defaultdict(list)  # game: (turn, line, move)
    for number, row in rows:
        name, turn = row[game].strip(), "0" if columns.order is None else row[columns.order]
        turn = turn.strip().removesuffix(".0")
        if not name or not turn.isdecimal() or len(turn) > 9:
            lacking = "move number" if name else "game"
            raise InputError(f"{unit} {number} has no {lacking}. Fill it in, or remove the row.")
        move = "-".join([row[column].strip().removesuffix(".0") for column in columns.moves])
        if columns.side is not None and move[:1].isdecimal():
            move = row[columns.side].strip() + move
        logs[name].append((int(turn), number, move))
    written = ([move.lstrip("XO") for _, _, move in log] for log in logs.values())
    longest = max(map(len, logs.values()), default=0)
    if columns.ignored and longest > 2 and all(map(_are_counts, written)):
        raise InputError(
            f"The column {quote(columns.header[columns.moves[0]])} only counts the moves. Name "
            "the one that holds them square, or two of them row and column."
        )
    for name, log in logs.items():
        turns, numbers, moves = zip(*sorted(log), strict=True)
        if columns.order is not None and not _counts_up(turns):
            raise InputError(
                f"{unit} {numbers[0]}: game {quote(name)} has moves numbered {quote(turns, 60)}. "
                "Number them from 1, with none left out or repeated."
            )
        if "" in moves:
            raise InputError(f"{unit} {numbers[moves.index('')]} has an empty cell for its move.")
        yield numbers[0], joined(moves, unit, numbers[0])


def _are_counts(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"\d{1,4}", cell) for cell in cells) and _counts_up([*map(int, cells)])


def _counts_up(turns: Sequence[int]) -> bool:
    """From 0 or 1, by moves or by pairs of them."""
    return turns[0] < 2 and any(
        all(turn == turns[0] + ply // step for ply, turn in enumerate(turns)) for step in (1, 2)
    )
