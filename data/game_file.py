"""Game files: plain text, one game a line, in any spelling that the move parser reads."""

import codecs
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from tictacformer.data.games import Games
from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens, square_of
from tictacformer.errors import InputError, quote
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import MAX_GAME_CHARACTERS, MAX_MOVES, move_lines, play_line
from tictacformer.model.config import START
from tictacformer.solvers.positions import EMPTY_BOARD, all_positions
from tictacformer.storage.files import read_bytes, write_chunks

MAX_FILE_BYTES = 100_000_000


def write_games(path: Path, batches: Iterable[Games]) -> None:
    """Write the games as `X5 O6 X4`, with no header, so that line n is game n."""
    spelled = np.array([list(f"{name} ".encode()) for name in TOKEN_NAMES[:START]], np.uint8)

    def lines(games: Games) -> bytes:
        text = spelled[games.tokens[games.tokens != START]]
        text[np.cumsum(games.lengths) - 1, -1] = ord("\n")
        return bytes(text.tobytes())

    write_chunks(path, map(lines, batches))


def read_games(path: Path) -> Games:
    """Every game in the file. One bad move refuses the file, with its line and the reason."""
    text = _decode(read_bytes(path, MAX_FILE_BYTES), path)
    tokens = bytearray()
    for number, line in move_lines(text):
        try:
            tokens += _known_good(line) or _parsed(line, number)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    games = Games(np.frombuffer(tokens, np.uint8))
    if not len(games.turns):
        raise InputError(f"{path} holds no games. Write one game a line, such as X5 O6 X4.")
    return games


def _decode(content: bytes, path: Path) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content[:1000]:
        raise InputError(
            f"{path} is not a text file. Save it as plain text or CSV, with one game a line."
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")  # as Windows spreadsheets save


def _parsed(line: str, number: int) -> bytes:
    if len(line) > MAX_GAME_CHARACTERS:
        raise InputError(
            f"Line {number} ({quote(line, 20)}) is too long for a game of at most {MAX_MOVES:,} "
            "moves. Write one game a line."
        )
    return bytes(all_tokens(play_line(FadingGame(), line, number)))


def _known_good(line: str) -> bytes | None:
    """The tokens of a legal game in our own spelling, ten times faster than the parser."""
    words = line.split(maxsplit=MAX_MOVES)
    children, ids = _lookups()
    tokens, position = [START], EMPTY_BOARD
    for ply, word in enumerate(words):
        token = ids[ply % 2].get(word)
        if (
            token is None
            or ply == MAX_MOVES
            or (position := children[position, square_of(token)]) < 0
        ):
            return None
        tokens.append(token)
    return bytes(tokens)


@cache
def _lookups() -> tuple[memoryview, list[dict[str, int]]]:
    ids = [{TOKEN_NAMES[token]: token for token in range(first, first + 9)} for first in (0, 9)]
    return all_positions().children.data, ids
