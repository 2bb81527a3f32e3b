"""What a column's name suggests. Its cells have the last word."""

import re
from collections.abc import Sequence

# Where a table has several names of one kind, the first here wins.
WHOLE_GAME = ("moves", "movelist", "movesequence", "sequence", "history", "squares", "actions")
ONE_MOVE = ("square", "cell", "action", "position", "pos", "move")
GAME = ("gameid", "game", "gamenumber", "gameno", "gamenum", "matchid", "match", "episode", "id")
PLY = ("ply", "movenumber", "moveno", "movenum", "moveindex", "move", "turn", "step", "order")
SIDE = ("side", "player", "mark", "symbol", "turn")
ROW, COLUMN = ("row", "r"), ("column", "col", "c")

_MOVE_STEMS = ("", "m", "mv", "ply", "turn", "step", *ONE_MOVE)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_OTHER = re.compile(
    r"(\w*(winner|result|outcome|score|reward|note|remark|comment|player|count|length)|[xo]?"
    r"win|won|draw|id|index|idx|no?|nr|num(ber)?|plies|turns|unnamed|name|date|time(stamp)?|seed"
    r"|game(id|no|num)?|match|episode|class|label|rating|elo|level|difficulty|depth|round|duration"
    r"|seconds|version|week|day|month|table|rank|points|starter|opponent|agent|\w+moves)s?"
)


class Name:
    """`O move 2` has the stem "move" and the number 2, and is O's."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(st|nd|rd|th)|(?i:\(row.?col\))", " ", text)
        words = re.findall(r"\d{1,9}|[^\W\d_]+", text.lower())
        words = [str(_ORDINALS.index(word) + 1) if word in _ORDINALS else word for word in words]
        numbers = [int(word) for word in words if word.isdecimal()]
        self.number = numbers[0] if len(numbers) == 1 else None
        self.stem = "".join(w for w in words if not re.fullmatch(r"\d+|[xo]|last|final|winning", w))
        self.is_o = "o" in words
        self.is_move = bool(words) and self.stem in _MOVE_STEMS
        # A blank name, or one such as `id`, `result` or `total moves`, but not `X moves`
        self.is_other = not words or any(map(_OTHER.fullmatch, words))
        self.is_other |= "moves" in words and not {"x", "o"} & set(words)


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find(header: Sequence[str], words: Sequence[str]) -> list[int]:
    """The columns with one of these names, in the order of `words`."""
    names = list(map(plain, header))
    return [names.index(word) for word in words if word in names]


def find_move(header: Sequence[str]) -> list[int]:
    """The two columns named for a move's row and column, or else the one named for moves."""
    pair = find(header, ROW)[:1] + find(header, COLUMN)[:1]
    return pair if len(pair) == 2 else find(header, ONE_MOVE + WHOLE_GAME)[:1]


def numbers_moves(header: Sequence[str]) -> bool:
    return sum(name.is_move and name.number is not None for name in map(Name, header)) > 1


def names_moves(header: Sequence[str]) -> bool:
    return bool(find_move(header)) or numbers_moves(header)
