"""Game files. We write a game a line, and read that, tables and JSON."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tictacformer.data.games import Games
from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens, token_of
from tictacformer.errors import InputError, check_flag, check_path, quote
from tictacformer.game_files.game_columns import Entry
from tictacformer.game_files.game_doubts import explain_boards, without_doubt
from tictacformer.game_files.game_forms import Form, form_of
from tictacformer.games import coordinates
from tictacformer.games.base import SIDES, SQUARES
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import (
    COMMENT,
    MAX_GAME_CHARACTERS,
    MAX_MOVES,
    format_game,
    play_line,
    play_pairs,
    without_result,
)
from tictacformer.model.config import START
from tictacformer.solvers.positions import EMPTY_BOARD, all_positions
from tictacformer.storage.files import read_bytes, write_chunks

MAX_FILE_BYTES = 100_000_000
PATIENCE = 1  # seconds before a progress bar shows

# The commonest spellings, whose digits are their squares: `X5 O6`, `5,6` and `[5.0, 6.0]`.
_PLAIN = re.compile(
    r"""
    [\["]? (?: X[0-8] (?:G O[0-8] G X[0-8])*+ (?:G O[0-8])?
             | [0-8](?:\.0)? (?:G [0-8](?:\.0)?)*+ ) [\]",;\t ]*+
    """.replace("G", r'"?(?:[,;][ ]?|[ \t])"?'),
    re.VERBOSE | re.IGNORECASE,
)
_MOVE_NUMBER = re.compile(r"(?<!\S)\d{1,4}\. ?(?=[XO])")
_TO_SQUARES = bytes.maketrans(b"012345678", bytes(SQUARES)), b'XOxo[]",;\t '


@dataclass(frozen=True, repr=False, eq=False)
class GameFile(Games):
    """The games of a file: `len` counts them, and `[n]` gives one. It prints as what was read."""

    path: Path
    form: str
    skipped: tuple[str, ...]

    def __repr__(self) -> str:
        first = format_game(self[0].after(20)) + " ..." * int(self.lengths[0] > 20)
        return (
            f"Read {len(self):,} game{'s' * (len(self) != 1)} from {self.path}, as {self.form}. "
            f"Their mean length is {self.lengths.mean():.1f} moves, and the first is {first}. "
            f"Skipped: {'; '.join(self.skipped) or 'nothing'}."
        )


def write_games(path: Path, batches: Iterable[Games]) -> None:
    """Write the games as `X5 O6 X4`, with no header, so that line n is game n."""
    spelled = np.array([list(f"{name} ".encode()) for name in TOKEN_NAMES[:START]], np.uint8)

    def lines(games: Games) -> bytes:
        text = spelled[games.tokens[games.tokens != START]]
        text[np.cumsum(games.lengths) - 1, -1] = ord("\n")
        return bytes(text.tobytes())

    write_chunks(path, map(lines, batches))


def read_games(path: Path | str, progress: bool = True) -> GameFile:
    """Every game in the file. One bad move refuses the file, with its line and the reason."""
    path, progress = check_path("path", path), check_flag("progress", progress)
    text = unicodedata.normalize("NFKC", _decode(read_bytes(path, MAX_FILE_BYTES), path))
    try:
        form = form_of(text)
        tokens = _tokens(form, path.name if progress else None)
    except InputError as error:
        raise InputError(f"{path}: {explain_boards(text) or error}") from None
    if not tokens:
        raise InputError(f"{path} holds no games. Write one game a line, such as X5 O6 X4.")
    return GameFile(np.frombuffer(tokens, np.uint8), path, form.name, tuple(form.skipped))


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


def _tokens(form: Form, label: str | None) -> bytearray:
    def shown(entries: Iterable[Entry], doing: str) -> Iterable[Entry]:
        if label is None:
            return entries
        return tqdm(entries, f"{doing} {label}", unit=" games", leave=False, delay=PATIENCE)

    entries = list(shown(form.entries, "reading"))
    games = [entry for entry in entries if entry[1]]
    if len(games) < len(entries):
        form.skipped.append(f"rows without moves ({len(entries) - len(games):,})")
    games = without_doubt(games, form)
    pairs = _as_pairs(games)
    origin = coordinates.origin_of(pair for game in pairs.values() for pair in game)
    if origin is not None:
        form.name += f", in rows and columns counted from {origin}"
    tokens, results = bytearray(), 0
    _lookups()  # The wait for these is no sign of a long file.
    for number, text in shown(games, "checking"):
        game = None if pairs else _known_good(text)
        if game is None:
            place = f"{form.unit} {number}"
            written = _uncommented(text, place)
            moves = without_result(written)
            results += moves != written
            if pairs:
                game = all_tokens(play_pairs(FadingGame(), pairs[number], origin, place))
            else:
                game = _known_good(_MOVE_NUMBER.sub("", moves)) or _parsed(moves, place, form)
        if len(game) > 1:
            tokens.extend(game)
    if results:
        form.skipped.append(f"results ({results:,})")
    return tokens


def _uncommented(text: str, place: str) -> str:
    if len(text) > MAX_GAME_CHARACTERS:
        raise InputError(
            f"{place} ({quote(text, 20)}) is too long for a game of at most {MAX_MOVES:,} moves. "
            "Write one game a line."
        )
    return COMMENT.sub("", text)


def _as_pairs(games: list[Entry]) -> dict[int, list[coordinates.Pair]]:
    """Each game's rows and columns, if the whole file is written in them."""
    pairs = {}
    for number, text in games:
        pairs[number] = coordinates.pairs_in(without_result(text[: MAX_GAME_CHARACTERS + 1]))
        if not pairs[number]:
            return {}
    return pairs if any(len(game) > 1 for game in pairs.values()) else {}


def _parsed(moves: str, place: str, form: Form) -> list[int]:
    try:
        return all_tokens(play_line(FadingGame(), moves, place))
    except InputError as error:
        advice = coordinates.advice_for(moves)
        if not advice and not form.named and re.search("[,;\t]", moves):
            advice = " If some columns are not moves, head the others move1, move2 and so on."
        raise InputError(f"{error}{advice}") from None


def _known_good(text: str) -> list[int] | None:
    """The tokens of a legal game in a plain spelling, ten times faster than the parser."""
    if len(text) > MAX_GAME_CHARACTERS or not _PLAIN.fullmatch(text):
        return None
    squares = text.replace(".0", "").encode().translate(*_TO_SQUARES)
    if len(squares) > MAX_MOVES:
        return None
    children, ids = _lookups()
    tokens, position = [START], EMPTY_BOARD
    for ply, square in enumerate(squares):
        if (position := children[position, square]) < 0:
            return None
        tokens.append(ids[ply % 2][square])
    return tokens


@cache
def _lookups() -> tuple[memoryview, list[list[int]]]:
    ids = [[token_of(side, square) for square in SQUARES] for side in SIDES]
    return all_positions().children.data, ids
