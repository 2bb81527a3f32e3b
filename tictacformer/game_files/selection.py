"""The `columns` option, and the games that it selects from a table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, groupby, zip_longest

from tictacformer.errors import InputError, quote
from tictacformer.game_files import names
from tictacformer.game_files.tables import PADDING, SAMPLE, Row, Table
from tictacformer.games.notation import format_game, is_legal

# Many spreadsheets write 5.0 as 5,0. With no number above 2, those may be rows and columns.
_DECIMAL_COMMAS = re.compile(r"(?=.*[3-8])\d(,0+)?(\t\d(,0+)?)+")


class Selection:
    """`a,b,4-6` is those columns in turn, `a/b` is X's moves and O's, `a by b` is a move a row."""

    def __init__(self, table: Table, option: str) -> None:
        self.table, self.option, self.width = table, option, len(table.header)
        moves, _, game = (option, "", "") if option in table.header else option.partition(" by ")
        parts = [moves] if moves in table.header else re.split("[,/]", moves)
        self.by_side = len(parts) == 2 and "/" in moves
        self.slices = list(map(self._slice, parts))
        self.is_closed = all(0 < (part.stop or 0) <= self.width for part in self.slices)
        self.used = {column for part in self.slices for column in range(self.width)[part]}
        self.game = self._slice(game) if game else None
        self.ply, self.side = self._use(names.PLY, r"\d+(\.0)?"), self._use(names.SIDE, "[XOxo]")
        self.used |= {self.game.start} if self.game else set()

    def games(self, limit: int | None = None) -> tuple[dict[int, str], dict[int, str]]:
        """The moves of each game as text, and what is wrong with the rest, by where they start."""
        games, bad, rows = {}, {}, self.table.rows[:limit]
        for log in self._grouped(rows, self.game) if self.game else ([row] for row in rows):
            number, row = log[0]
            try:
                cells = self._logged(log) if self.game else self._cells(number, row)
                games[number] = _joined(cells, self.table.where(number))
            except InputError as error:
                bad[number] = str(error)
        return games, bad

    @cached_property
    def sample(self) -> tuple[str, ...]:
        """The first games, with "" for each that is not legal."""
        games, bad = self.games(SAMPLE)
        spelled = (format_game(game) if is_legal(game) else "" for game in games.values() if game)
        return (*spelled, *[""] * len(bad))

    @property
    def legal_rate(self) -> float:
        return sum(map(bool, self.sample)) / max(len(self.sample), 1)

    def ignored(self) -> list[str]:
        if not self.width:
            return [f"the cells outside columns {self.option}"] * (self.option != "1-")
        left = (name for at, name in enumerate(self.table.header) if at not in self.used)
        return [f"the column {quote(name)}" if name else "a nameless column" for name in left]

    def _slice(self, part: str) -> slice:
        header, part = [name.lower() for name in self.table.header], part.strip()
        if part and part.lower() in header:
            return slice(header.index(part.lower()), header.index(part.lower()) + 1)
        if span := re.fullmatch(r"([1-9]\d{0,5})(-(-?[1-9]\d{0,5})?)?", part):
            first, last = int(span[1]), int(span[3] or (-1 if span[2] else span[1]))
            if last < 0 or last >= first:  # A negative end counts from the end of each row.
                return slice(first - 1, last if last > 0 else last + 1 or None)
        choices = f"names from {quote(self.table.header, 80)}, or " * bool(header)
        raise InputError(f"There is no column {quote(part)}. Give {choices}numbers such as 2-6.")

    def _use(self, words: Sequence[str], like: str) -> slice:
        """The column, if any, in which a table with a move a row has such names and cells."""
        for at in names.find(self.table.header, words) if self.game and self.table.rows else ():
            if at not in self.used and re.fullmatch(like, "".join(self.table.rows[0][1][at:][:1])):
                self.used.add(at)
                return slice(at, at + 1)
        return slice(0)

    def _cells(self, number: int, row: list[str]) -> list[str]:
        if self.is_closed and any(row[self.width :]):
            raise InputError(
                f"{self.table.where(number)} has {len(row)} cells, and the header names "
                f"{self.width}. Put quotes round any cell that holds the separator."
            )
        if len(row) < self.width:
            row = row + [""] * (self.width - len(row))
        if self.by_side:
            sides = (re.findall(r"[^\s,;|\[\]']+", " ".join(row[part])) for part in self.slices)
            return list(chain.from_iterable(zip_longest(*sides, fillvalue="")))
        return [cell for part in self.slices for cell in row[part]]

    def _grouped(self, rows: list[Row], game: slice) -> list[list[Row]]:
        logs = defaultdict(list)
        for number, row in rows:
            if (name := "".join(row[game])) in PADDING:  # Skipping it would drop some game's move.
                raise InputError(f"{self.table.where(number)} has no game. Fill it in.")
            logs[name].append((number, row))
        return list(logs.values())

    def _logged(self, log: list[Row]) -> list[str]:
        turns = sorted((whole("".join(row[self.ply])), number, row) for number, row in log)
        if self.ply.stop and not counts_up(plies := tuple(turn[0] for turn in turns)):
            raise InputError(
                f"{self.table.where(log[0][0])}: its game has moves numbered {quote(plies, 60)}. "
                "Number them from 1, with none left out or repeated."
            )
        moves = []
        for _, number, row in turns:
            if not (move := "-".join([c.removesuffix(".0") for c in self._cells(number, row)])):
                raise InputError(f"{self.table.where(number)} has an empty cell for its move.")
            moves.append("".join(row[self.side]) + move if move[0].isdecimal() else move)
        return moves


def spell(columns: Sequence[int]) -> str:
    """The option for these columns. It holds only ranges, because a number may be a name."""
    runs = (list(run) for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0][1] + 1}-{run[-1][1] + 1}" for run in runs)


def whole(cell: str) -> int:
    """The cell's whole number, or −1 if it holds none."""
    digits = cell.removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else -1


def counts_up(numbers: Sequence[int], repeats: Sequence[int] = (1, 2)) -> bool:
    """From 0 or 1, with every number written as often as one of `repeats`."""
    runs = ([numbers[0] + at // repeat for at in range(len(numbers))] for repeat in repeats)
    return numbers[0] in (0, 1) and list(numbers) in runs


def _joined(cells: list[str], where: str) -> str:
    while cells and cells[-1] in PADDING:
        cells.pop()
    if not PADDING.isdisjoint(cells):
        gap = [cell in PADDING for cell in cells].index(True) + 1
        raise InputError(f"{where}, move {gap} is an empty cell. Fill in the gap, or end the game.")
    text = "\t".join(cells)
    return re.sub(",0+", "", text) if "," in text and _DECIMAL_COMMAS.fullmatch(text) else text
