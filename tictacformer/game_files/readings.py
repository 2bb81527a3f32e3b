"""Which columns hold the moves. Names and cells suggest readings, and only one may be legal."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, zip_longest

from tictacformer.errors import InputError, check_whole, quote
from tictacformer.game_files import tables
from tictacformer.game_files.tables import PADDING, SAMPLE, Row, Table, counts_up, find, unpadded
from tictacformer.games.notation import count_moves, format_game, is_legal

_GAME = ("game(id|no|num|number)?", "match(id)?", "episode", "id")
_PLY = ("ply", "move(no|num|number|index)", "move", "turn", "step", "order")
_SIDE = ("side", "player", "mark", "symbol", "turn")
_MOVES = ("", "m|mv|ply|turn|step", *tables.ONE_MOVE, *tables.WHOLE_GAME)
_OTHER = re.compile(
    r"(\w*(winner|result|outcome|score|reward|note|player|count|length|id)|win|won|draw|index|idx"
    r"|no?|nr|num(ber)?|plies|unnamed|date|time(stamp)?|seed|game|label|rating|\w+moves)s?"
)
# Many spreadsheets write 5.0 as 5,0. With no number above 2, those may be rows and columns.
_DECIMAL_COMMAS = re.compile(r"(?=.*[3-8])\d(,0+)?(\t\d(,0+)?)+")


class Reading:
    """`a,b,4-6` is those columns in turn, `a/b` is X's moves and O's, `a by b` is a move a row."""

    def __init__(self, table: Table, option: str) -> None:
        self.table, self.option, self.width = table, option, len(table.header)
        moves, _, game = (option, "", "") if option in table.header else option.partition(" by ")
        self.moves, self.game = self._slices(moves), self._slices(game) if game else []
        self.by_side = len(self.moves) == 2 and "/" in moves
        self.is_closed = all(0 < (part.stop or 0) <= self.width for part in self.moves)
        self.used = {at for part in self.moves + self.game for at in range(self.width)[part]}
        self.ply, self.side = self._use(_PLY, r"\d+([.,]0+)?"), self._use(_SIDE, "[XOxo]")

    def games(self, rows: list[Row]) -> Iterator[tuple[int, str | InputError]]:
        """For each game, the number of its first row, and its moves or else what is wrong."""
        for runs in self._by_game(rows) if self.game else ([[row]] for row in rows):
            number, row = runs[0][0]
            try:
                cells = self._logged(runs) if self.game else unpadded(self._cells(row))
                if not PADDING.isdisjoint(cells):  # Closing the gap would swap the sides.
                    gap = [cell in PADDING for cell in cells].index(True) + 1
                    raise InputError(f"move {gap} is an empty cell. Fill in the gap.")
                text = "\t".join(cells)
                yield number, re.sub(",0+", "", text) if _DECIMAL_COMMAS.fullmatch(text) else text
            except InputError as error:
                yield number, InputError(f", {error}")

    def ignored(self) -> list[str]:
        if not self.width:
            return [f"the cells outside columns {self.option}"] * (self.option != "1-")
        left = (name for at, name in enumerate(self.table.header) if at not in self.used)
        return [f"the column {quote(name)}" for name in left]

    def _slices(self, text: str) -> list[slice]:
        header, slices = [name.lower() for name in self.table.header], []
        for part in map(str.strip, [text] if text in self.table.header else re.split("[,/]", text)):
            if part and part.lower() in header:
                slices.append(slice(at := header.index(part.lower()), at + 1))
            elif span := re.fullmatch(r"([1-9]\d{0,5})(-(-?[1-9]\d{0,5})?)?", part):
                last = int(span[3] or (-1 if span[2] else part))  # If negative, from the row's end.
                slices.append(slice(int(span[1]) - 1, last if last > 0 else last + 1 or None))
            else:
                names = f"names from {quote(self.table.header, 80)}, or " * bool(header)
                raise InputError(f"There is no column {quote(part)}. Give {names}numbers: 2-6.")
        return slices

    def _use(self, names: tuple[str, ...], cell: str) -> slice:
        """The column, if any, in which a table with a move a row has such a name and such cells."""
        for at in find(self.table.header, names) if self.game and self.table.rows else ():
            if at not in self.used and re.fullmatch(cell, "".join(self.table.rows[0][1][at:][:1])):
                self.used.add(at)
                return slice(at, at + 1)
        return slice(0)

    def _cells(self, row: list[str]) -> list[str]:
        if self.is_closed and any(row[self.width :]):
            raise InputError("a row has more cells than the header. Quote any with a separator.")
        row = row + [""] * (self.width - len(row))
        if self.by_side:
            sides = (re.findall(r"[^\s,;|\[\]']+", " ".join(row[part])) for part in self.moves)
            return list(chain.from_iterable(zip_longest(*sides, fillvalue="")))
        return [cell for part in self.moves for cell in row[part]]

    def _game_of(self, row: Row) -> str:
        names = ["".join(row[1][part]) for part in self.game]
        if names[-1] in PADDING:  # Skipping the row would drop some game's move.
            raise InputError(f"{self.table.where(row[0])} has no game. Fill it in.")
        return ", ".join(names)

    def _by_game(self, rows: list[Row]) -> Iterator[list[list[Row]]]:
        """Each game's rows, in runs of those that stand together."""
        games = defaultdict(list)
        for game, run in groupby(rows, self._game_of):
            games[game].append(list(run))
        # A damaged number, such as #REF!, would take one move out of its game and swap the sides.
        worded = [game for game in games if not re.fullmatch(r"[\d.,]+", game.split(", ")[-1])]
        for game in worded if 2 * len(worded) < len(games) else ():
            if len(own := list(chain(*games[game]))) == 1:
                where = self.table.where(own[0][0])
                raise InputError(f"{where} has {quote(game)} for its game. Give it its number.")
        return iter(games.values())

    def _logged(self, runs: list[list[Row]]) -> list[str]:
        """One game's moves. Its rows must stand together, unless their plies give their order."""
        rows = [row for run in runs for _, row in run]
        plies = ["".join(row[self.ply]) for row in rows]
        order = sorted(range(len(rows)), key=lambda at: plies[at].zfill(9))
        # A turn, unlike a ply, may be X's move and O's.
        in_pairs = not find(self.table.header[self.ply], ["ply"]) and counts_up(plies, 2)
        is_in_order = len(runs) == 1 and (in_pairs or not any(plies))
        if not is_in_order and not counts_up([plies[at] for at in order]):
            problem = f"has the plies {quote(plies)}" if any(plies) else "comes back later"
            raise InputError(
                f"game {quote(self._game_of(runs[0][0]))} {problem}. Number its moves once each, "
                "or tell the games apart, as in --columns 'square by day,game'."
            )
        return [self._move(rows[at]) for at in order]

    def _move(self, row: list[str]) -> str:
        """A square, or a row and a column, after its side if the table gives one."""
        cells = [re.sub(r"[.,]0+$", "", cell) for cell in self._cells(row)]
        move = "-".join(cells) if PADDING.isdisjoint(cells) else ""
        return "".join(row[self.side]) + move if move[:1].isdecimal() else move


def may_skip(bad: int, games: int) -> bool:
    """Whether bad games are few enough to be typos. More show that the reading is wrong."""
    return bad <= max(games / 10, 1) and bad < games


def only_reading(table: Table) -> Reading:
    """The reading whose first games are legal. If there are several, the file is refused."""
    readings = [Reading(table, option) for option in dict.fromkeys(_options(table))]
    samples: dict[tuple[str, ...], Reading] = {}
    for reading in readings if len(readings) > 1 else ():
        found = (game for _, game in reading.games(table.rows[:SAMPLE]) if game)
        games = tuple(format_game(g) if isinstance(g, str) and is_legal(g) else "" for g in found)
        if may_skip(games.count(""), len(games)):
            samples.setdefault(games, reading)
    fewest = min((games.count("") for games in samples), default=0)
    legal = [games for games in samples if games.count("") - fewest <= len(games) / 10]
    if len(legal) > 1:
        shared, choices = set(legal[0]).intersection(*legal), ""
        for games in legal:
            example = next((game for game in games if game and game not in shared), games[0])
            choices += f"\n  --columns {shlex.quote(samples[games].option)} gives {example[:60]}"
        raise InputError(f"It can be read in more than one way. Choose one:{choices}")
    return samples[legal[0]] if legal else readings[0]


class _Column:
    """A column's name and first cells. `O move 2` has the stem "move" and the number 2."""

    def __init__(self, table: Table, at: int) -> None:
        words = re.findall(r"\d{1,9}|[^\W\d_]+", "".join(table.header[at : at + 1]).lower())
        self.at, self.is_o = at, "o" in words
        self.numbers = [int(word) for word in words if word.isdecimal()]
        self.stem = "".join(word for word in words if not re.fullmatch(r"\d+|x|o", word))
        cells = ("".join(row[at : at + 1]) for _, row in table.rows[:SAMPLE])
        self.cells = [cell for cell in cells if cell not in PADDING]
        counts = [count_moves(cell) for cell in self.cells]
        self.most_moves = 1 if set(self.cells) <= {"1-0", "0-1", "1/2-1/2"} else max(counts)
        # Only a bare number can be an id or a result. `X5` and `5 6` cannot.
        self.is_bare = self.most_moves < 2 and not any(cell[0] in "XOxo" for cell in self.cells)
        by_name = self.is_bare and (not words or bool(_OTHER.fullmatch(self.stem)))
        self.is_other = by_name or 2 * sum(map(bool, counts)) < len(counts)


def _options(table: Table) -> list[str]:
    """Each `--columns` that the table's names and cells allow, the likeliest first."""
    if not any(row for _, row in table.rows[:SAMPLE]):
        return ["1-"]
    width = len(table.header) or min(max(len(row) for _, row in table.rows[:SAMPLE]), 5)
    columns = [_Column(table, at) for at in range(check_whole("Its width", width, 0, 2_000))]
    game = [columns[at] for at in find(table.header, _GAME) if columns[at].most_moves < 2][:1]
    pair = [columns[at] for at in find(table.header, ["r|row", "c|col|column"])]
    named = [columns[at] for at in find(table.header, tables.ONE_MOVE)[:1]]
    moves = pair if len(pair) == 2 else named
    if moves and sum(column.stem == moves[0].stem for column in columns) > 1:
        moves = []  # as in `move,move,move`
    ids = (game or columns)[0].cells
    # Beside `x` and `y`, a column `move` only numbers the moves. `1-2` may be one move.
    is_ply = width > 3 and any(c.stem == "move" and counts_up(c.cells[:3]) for c in moves)
    if game and moves and len(set(ids)) < len(ids) and moves[0].most_moves <= 2 and not is_ply:
        return _log_options(table, columns, moves, game)
    # Whatever its names, a row may be a move if it has only one, or is short and repeats an id.
    runs, held = [one for one, _ in groupby(ids)], [c for c in columns if not c.is_other] or columns
    repeats = 2 * len(runs) <= len(ids) and (game or (runs[1:] and counts_up(runs)))
    is_short = width < 5 and not any(c.numbers or c.most_moves > 1 for c in columns)
    has_one = any(c.most_moves == 1 for c in moves) or (len(held) == 1 and held[0].is_bare)
    if table.rows[1:] and (has_one or (is_short and repeats)):
        raise InputError(
            "It is unclear whether a row is a move or a game. If it is a move, give the columns of "
            f"its square and its game, as in --columns '{max(width, 2)} by 1' or 'row,column by "
            f"game'. If it is a game, give those of its moves, as in --columns {len(game) + 1}-."
        )
    return _named_options(columns) if table.header else _unnamed_options(table, columns)


def _log_options(
    table: Table, columns: list[_Column], moves: list[_Column], game: list[_Column]
) -> list[str]:
    """A move a row. A game's number may be used again, on another day or in another session."""
    options = [f"{_spell(moves)} by {_spell(game)}"]
    used = Reading(table, options[0]).used
    for other in (c for c in columns if c.at not in used and "time" not in c.stem):
        runs = [len(list(run)) for _, run in groupby(other.cells)]
        if runs[:-1].count(1) <= len(runs) / 10 and len(other.cells) == len(game[0].cells):
            options.append(f"{_spell(moves)} by {_spell([other])},{_spell(game)}")
    return options


def _unnamed_options(table: Table, columns: list[_Column]) -> list[str]:
    """Every cell is a move, unless the first ones are ids or the last is a result."""
    rows = [row for _, row in table.rows[:SAMPLE]]
    if len(rows) < 2 or min(map(len, rows)) < 2 or "JSON" in table.form:
        return ["1-"]
    first = next((c for c in columns if any(map(count_moves, c.cells))), columns[0])
    options = ["1-", f"{first.at + 1}-", *[f"{first.at + 2}-"] * counts_up(first.cells)]
    lasts = [row[-1] for row in rows]
    if not any(map(count_moves, lasts)) or _may_be_results(lasts, columns):
        options += [f"{option}-2" for option in options]
    return options


def _may_be_results(cells: list[str], columns: list[_Column]) -> bool:
    """Two moves may look like results by chance, unless the others are written otherwise."""
    are_small = all(re.fullmatch(r"(-1|[012])([.,]0)?", cell) for cell in cells)
    return are_small and (len(cells) > 2 or not all(column.is_bare for column in columns))


def _named_options(columns: list[_Column]) -> list[str]:
    """The columns that are surely moves, alone and with those that may be."""
    stems, held = Counter(c.stem for c in columns), [c for c in columns if not c.is_other]
    named = [c for c in columns if find([c.stem], _MOVES) and (c.numbers or not c.is_other)]
    whole = [c for c in named if c.most_moves > 1][:1] or [c for c in held if c.most_moves > 1]
    sure = (
        [c for c in named if stems[c.stem] > 1]
        or whole
        or [c for c in held or columns if stems[c.stem] > 1]
    )
    maybe = [c for c in held if c not in sure and c.cells and not (sure == whole and c.is_bare)]
    if not sure:  # No name helps, so as with no header, only the ends are in doubt.
        first, last = (held or columns)[0], (held or columns)[-1]
        maybe = [first] * counts_up(first.cells) + [last] * _may_be_results(last.cells, held)
        sure = [c for c in held if c not in maybe] or held or columns
    elif maybe[:1] == columns[:1] and counts_up(columns[0].cells):  # an index
        maybe = maybe[1:]
    numbers = sorted({column.numbers[0] for column in sure if column.numbers})
    if numbers[1:] and not counts_up(numbers):
        raise InputError(f"Its columns are numbered {quote(numbers)}. Give them in --columns.")
    choices = [sure, *([*sure, one] for one in maybe[:9]), sure + maybe]
    options = [_spell(_in_order(set(choice))) for choice in choices]
    if len(sure) == 2:  # They may be X's moves and O's.
        x, o = sorted(sure, key=lambda column: column.is_o)
        by_side = f"{_spell([x])}/{_spell([o])}"
        return [by_side] if o.is_o != x.is_o and not maybe else [*options, by_side]
    return options


def _in_order(columns: set[_Column]) -> list[_Column]:
    """In the order of the numbers in their names if that settles it, or else from left to right."""
    turns = {(c.numbers[0], c.is_o): c for c in columns if len(c.numbers) == 1}
    if len(turns) == len(columns):
        return [turns[turn] for turn in sorted(turns)]
    return sorted(columns, key=lambda column: column.at)


def _spell(columns: list[_Column]) -> str:
    """The option for these columns. It holds only ranges, because a number may be a name."""
    runs = (list(run) for _, run in groupby(enumerate(columns), lambda one: one[1].at - one[0]))
    return ",".join(f"{run[0][1].at + 1}-{run[-1][1].at + 1}" for run in runs)
