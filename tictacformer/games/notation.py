"""Moves as people type them. Arguments, files, URLs and text boxes all come through here."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, TypeVar, overload

from tictacformer.errors import InputError, check_choice, quote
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
      (?P<gap>[\s,;|/+>"'`‘’“”\[\]()\ufeff\u200b→–—]+|[.-]+(?!\d)|(?<=\d)-)
    | (?P<number>\d{1,4}[.)]+(?=\s*[XO]|\s+\d))      # the "1." of "1. X5 O6"
    | (?P<side>[XO])[ :]?(?P<square>\d+)
    | (?P<bare>\d++)(?:\.0+)?(?![\d.]*\d)            # tables often save 5 as 5.0
    | (?P<other>[^\s,;|]+)
    """,  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE,
)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #N/A or #REF!
# Skipping an empty cell before a move without a side would hand that move to the other player.
_EMPTY_CELL = re.compile(r"(?:^|[,;])\s?[,;]\s?\d")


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
        moves = in_order(text)
        if moves and all(isinstance(move, str) for move in moves):
            return parse_game(",".join(moves), kind)
        return kind(tuple(moves))
    if len(text) > MAX_GAME_CHARACTERS:
        raise InputError(f"That text is too long for one game of at most {MAX_MOVES:,} moves.")
    game = kind()
    for number, line in move_lines(text):
        game = play_line(game, line, number)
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
        line = _COMMENT.sub("", unicodedata.normalize("NFKC", raw))
        if started and line[:1] in ("X", "O"):
            yield number, line
        elif not any(_pieces(line)):
            continue
        elif not started and _is_title(line):
            title = title or (number, line)
        else:
            started = True
            yield number, line
    if title and not started:
        yield title  # A title above nothing is more likely a mistyped game, so it gets its error.


def play_line(game: AnyBoardGame, line: str, line_number: int | None) -> AnyBoardGame:
    """`game` after the moves on one line."""
    for piece in _pieces(line):
        try:
            game = _play_piece(game, piece)
        except InputError as error:
            where = f"Line {line_number}, move" if line_number else "Move"
            raise InputError(
                f"{where} {len(game.moves) + 1} ({quote(piece[0], 20)}): {error}."
            ) from None
    return game


def move_name(ply: int, square: int) -> str:
    return f"{side_of(ply)}{square}"


def format_game(game: Moves) -> str:
    """The usual spelling, such as `X5 O6 X4`."""
    moves = game.moves if isinstance(game, BoardGame) else parse_game(game).moves
    return " ".join(move_name(ply, square) for ply, square in enumerate(moves))


def _pieces(line: str) -> Iterator[re.Match[str]]:
    return (piece for piece in _PIECE.finditer(line) if piece.lastgroup not in ("gap", "number"))


def _is_title(line: str) -> bool:
    """A title neither starts with a move nor has two in a row. `Z5 O6` is a typo, not a title."""
    pieces = list(islice(_pieces(line), MAX_MOVES))
    is_move = [len(piece["square"] or piece["bare"] or "") == 1 for piece in pieces]
    others = [piece["other"] for piece in pieces if piece["other"]]
    has_words = any(re.search(r"[^\W\d_]{2}|[=*_]{3}", other) for other in others)
    like_a_game = pieces[0]["side"] or any(map(all, pairwise(is_move)))
    return (has_words or len(others) == len(pieces) > 1) and not like_a_game


def _play_piece(game: AnyBoardGame, piece: re.Match[str]) -> AnyBoardGame:
    if piece["other"]:
        raise InputError("this is not a move: write a side and a square, such as X5, or just 5")
    if piece["bare"] and _EMPTY_CELL.search(piece.string, 0, piece.end("bare")):
        raise InputError("there is an empty cell before it: fill that in, or remove it")
    if len(game.moves) >= MAX_MOVES:
        raise InputError(f"a game may have at most {MAX_MOVES:,} moves")
    digits = piece["square"] or piece["bare"]
    if len(digits) > 1:
        raise InputError("a square is one digit from 0 to 8, with a space or a side before it")
    if piece["side"] and piece["side"].upper() != game.to_move and not game.is_over:
        raise InputError(f"wrong turn: it is {game.to_move}'s move")
    return game.play(int(digits))
