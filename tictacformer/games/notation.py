"""Moves as people type them. Arguments, files, URLs and text boxes all come through here."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, TypeVar, overload

from tictacformer.errors import InputError, check_choice, quote
from tictacformer.games import coordinates
from tictacformer.games.base import side_of
from tictacformer.games.board import BoardGame, in_order
from tictacformer.games.classic import ClassicGame
from tictacformer.games.fading import FadingGame

MAX_MOVES = 1_000
MAX_GAME_CHARACTERS = 20 * MAX_MOVES

AnyBoardGame = TypeVar("AnyBoardGame", bound=BoardGame)
Moves = str | Iterable[int] | Iterable[str] | BoardGame
RULES: dict[str, type[BoardGame]] = {"fading": FadingGame, "classic": ClassicGame}

_PIECE = re.compile(
    r"""
      (?P<gap>[\s,;|/+>"'`‘’“”\[\]()\ufeff\u200b→–—]+|[.-]+(?!\d)|(?<=\d)-
        | (?:array|tensor|np\.(?:u?int|float)\d+)(?=\()|dtype=[\w.]+)     # as Python prints lists
    | (?P<number>\d{1,4})[.)]+                                          # the "1." of "1. X5 O6"
        (?=\s*[\[("']*[XO]|\s+[\[("']*(?P<before_bare>\d))
    | (?P<side>[XO])[ :]?(?P<square>\d+)
    | (?P<bare>\d++)(?:\.0+)?(?:e\+0+)?(?![\d.]*\d)                       # tables save 5 as 5.0
    | (?P<other>[^\s,;|]+)
    """,  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE,
)
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #N/A or #REF!
# Skipping an empty cell before a move without a side would hand that move to the other player.
# A dash or a dot that stands in for a missing move is such a cell too.
_EMPTY_CELL = re.compile(
    r"""
    (?: (?:^|[,;]) [\s"'.–—-]*+ [,;]
      | (?<=\d) [ "']*+ (?: \t [ "'.–—-]*+ \t++ | \| [ .–—-]*+ \| ) )
    [\s"']*+ \d
    """,
    re.VERBOSE,
)
_FLOATS = re.compile(r"[\s\[]*+(?:\d\.(?:[\s\[\]]++|$))+")  # as NumPy prints: [5. 6. 4.]
_RESULT = re.compile(
    r"""
    (?:^|[\s,;|]) ["'(\[{]*
    (?: (?:1[/⁄]2|0[.,]5) \s?[-–—:]\s? (?:1[/⁄]2|0[.,]5) | \* | [XO]\s(?:wins|won) | drawn? | tie
      | (?P<like_moves> 1\s?[-–—:]\s?0 | 0\s?[-–—:]\s?1 | 1/2 ) )
    [\s"')\]}.,;|!]* $
    """,  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE,
)


@overload
def parse_game(text: Moves) -> FadingGame: ...
@overload
def parse_game(text: Moves, rules: type[AnyBoardGame]) -> AnyBoardGame: ...
@overload
def parse_game(text: Moves, rules: str) -> BoardGame: ...
def parse_game(text: Moves, rules: type[BoardGame] | str = FadingGame) -> BoardGame:
    """The one game in `text`, which may run over several lines and have a title above it.

    `X5 O6`, `x5,o6`, `X5O6`, `5 6`, `1. X5 O6` and the list `[5, 6]` are all the same game.
    """
    kind = _rules_named(rules)
    if isinstance(text, BoardGame):
        return kind(text.moves)
    if not isinstance(text, str):
        items = in_order(text)
        if items and all(isinstance(item, str) for item in items):
            return parse_game(";".join(items), kind)
        return kind(tuple(items))
    if len(text) > MAX_GAME_CHARACTERS:
        raise InputError(f"That text is too long for one game of at most {MAX_MOVES:,} moves.")
    lines = dict(move_lines(text))
    if not lines:
        return kind()
    moves = without_result("\n".join(lines.values()))
    if len(pairs := coordinates.pairs_in(moves)) > 1:
        return _play_pairs(kind(), pairs, f"Line {min(lines)}")
    game = kind()
    try:
        for number, line in zip(lines, moves.split("\n"), strict=False):
            game = play_line(game, line, f"Line {number}")
    except InputError as error:
        raise InputError(f"{error}{coordinates.advice_for(moves)}") from None
    return game


@overload
def as_game(value: object) -> FadingGame: ...
@overload
def as_game(value: object, rules: type[AnyBoardGame]) -> AnyBoardGame: ...
def as_game(value: Any, rules: type[BoardGame] = FadingGame) -> BoardGame:
    """A function's `game` argument: a game under `rules`, its text, or its squares in order."""
    if isinstance(value, rules):
        return value
    if isinstance(value, BoardGame):
        raise InputError(f"This needs a {rules.__name__}, not a {type(value).__name__}.")
    return parse_game(value, rules)


def _rules_named(rules: object) -> type[BoardGame]:
    if isinstance(rules, type) and issubclass(rules, BoardGame):
        return rules
    return RULES[check_choice("rules", rules.lower() if isinstance(rules, str) else rules, RULES)]


def move_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold moves: not blank ones, `#` comments, or titles at the top."""
    title: tuple[int, str] | None = None
    started = False
    for number, raw in enumerate(text.splitlines(), 1):
        line = COMMENT.sub("", unicodedata.normalize("NFKC", raw))
        if started and line[:1] in ("X", "O"):
            yield number, line
        elif not any(_moves_in(line)):
            continue
        elif not started and is_title(line):
            title = title or (number, line)
        else:
            started = True
            yield number, line
    if title and not started:
        yield title  # A title above nothing is more likely a mistyped game, so it gets its error.


def without_result(text: str) -> str:
    """`text` less a closing result, such as `1-0` or `X wins`."""
    result = _RESULT.search(text, max(len(text) - 40, 0))
    if not result:
        return text
    moves = text[: result.start()]
    if result["like_moves"]:  # It is two moves in `5-6 1-0`, and alone.
        joint = "/" if "/" in result["like_moves"] else "[-–—:]"
        alone = re.fullmatch(r"\W*(\d+\.)?", moves)
        if alone or re.search(rf"\d\s*+{joint}\s*+(?:\d|$)", moves):
            return text
    return moves


def play_line(game: AnyBoardGame, line: str, where: str | None) -> AnyBoardGame:
    """`game` after the moves on one line. An error begins with `where`, such as "Line 3"."""
    # "1. 5." is no list of floats, but a numbered move with a full stop.
    ply = len(game.moves)
    numbered = [[f"{number}."] for number in (ply + 1, ply // 2 + 1)]
    if _FLOATS.fullmatch(line) and line.split()[:-1] not in numbered:
        line = line.replace(".", " ")
    empty_cell, margin = _EMPTY_CELL.search(line), len(line) - len(line.lstrip(' \t"'))
    for piece in _PIECE.finditer(line):
        if piece["gap"]:
            continue
        try:
            if piece["bare"] and empty_cell and empty_cell.end() <= piece.end():
                raise InputError("there is an empty cell before it: fill in the gap, or remove it")
            if not piece["number"]:
                game = _play_piece(game, piece)
            elif piece["before_bare"] and piece.start() > margin:  # A line may have any number.
                _check_move_number(int(piece["number"]), len(game.moves))
        except InputError as error:
            move = f"{where}, move" if where else "Move"
            raise InputError(
                f"{move} {len(game.moves) + 1} ({quote(piece[0], 20)}): {error}."
            ) from None
    return game


def _play_pairs(game: BoardGame, pairs: list[coordinates.Pair], where: str) -> BoardGame:
    """`game` after moves given as rows and columns."""
    if (origin := coordinates.origin_of(pairs)) is None:
        raise InputError(f"{where}: {coordinates.UNCLEAR}")
    try:
        return play_line(game, coordinates.as_squares(pairs, origin), where)
    except InputError as error:
        reading = f"The moves were read as rows and columns, counted from {origin}."
        raise InputError(f"{error} {reading}") from None


def move_name(ply: int, square: int) -> str:
    return f"{side_of(ply)}{square}"


def format_game(game: Moves) -> str:
    """The usual spelling, such as `X5 O6 X4`."""
    moves = game.moves if isinstance(game, BoardGame) else parse_game(game).moves
    return " ".join(move_name(ply, square) for ply, square in enumerate(moves))


def count_moves(text: str) -> int:
    """How many moves `text` is written as, legal or not. 0 if it holds anything else."""
    moves = without_result(COMMENT.sub("", text[:MAX_GAME_CHARACTERS]))
    pieces = list(_moves_in(moves.replace(".", " ") if _FLOATS.fullmatch(moves) else moves))
    if all(len(piece["square"] or piece["bare"] or "") == 1 for piece in pieces):
        return len(pieces)
    return len(coordinates.pairs_in(moves))


def is_legal(game: Moves, rules: type[BoardGame] = FadingGame) -> bool:
    try:
        return bool(parse_game(game, rules).moves)
    except InputError:
        return False


def _moves_in(line: str) -> Iterator[re.Match[str]]:
    return (piece for piece in _PIECE.finditer(line) if not (piece["gap"] or piece["number"]))


def is_title(line: str) -> bool:
    """A title neither starts with a move nor has two in a row. `Z5 O6` is a typo, not a title."""
    pieces = list(islice(_moves_in(line), MAX_MOVES))
    is_move = [len(piece["square"] or piece["bare"] or "") == 1 for piece in pieces]
    others = [piece["other"] for piece in pieces if piece["other"]]
    has_words = any(re.search(r"[^\W\d_]{2}|[=*_]{3}", other) for other in others)
    like_a_game = pieces[0]["side"] or any(map(all, pairwise(is_move)))
    return (has_words or len(others) == len(pieces) > 1) and not like_a_game


def _check_move_number(number: int, ply: int) -> None:
    """Moves or pairs of moves may be numbered, from 0 or 1. Any other number would be lost."""
    if number not in (ply, ply + 1, ply // 2, ply // 2 + 1):
        raise InputError("this is not that move's number: if it is a square, leave out its dot")


def _play_piece(game: AnyBoardGame, piece: re.Match[str]) -> AnyBoardGame:
    if piece["other"]:
        raise InputError("this is not a move: write a side and a square, such as X5, or just 5")
    if len(game.moves) >= MAX_MOVES:
        raise InputError(f"a game may have at most {MAX_MOVES:,} moves")
    digits = piece["square"] or piece["bare"]
    if len(digits) > 1:
        raise InputError("a square is one digit from 0 to 8, with a space or a side before it")
    if piece["side"] and piece["side"].upper() != game.to_move and not game.is_over:
        raise InputError(f"wrong turn: it is {game.to_move}'s move")
    return game.play(int(digits))
