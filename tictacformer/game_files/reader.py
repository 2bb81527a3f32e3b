"""Game files. We write a game a line, and read that, tables and JSON."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
from tqdm import tqdm

from tictacformer.data.games import Games
from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens, token_of
from tictacformer.errors import InputError, check_flag, check_path, quote
from tictacformer.game_files.diagnoses import classic_note, why_not_games
from tictacformer.game_files.readings import only_reading
from tictacformer.game_files.selection import Selection
from tictacformer.game_files.tables import SAMPLE
from tictacformer.games import coordinates, notation
from tictacformer.games.base import SIDES, SQUARES
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import MAX_GAME_CHARACTERS, MAX_MOVES, format_game
from tictacformer.model.config import START
from tictacformer.solvers.positions import EMPTY_BOARD, all_positions
from tictacformer.storage.files import read_bytes, write_chunks

MAX_FILE_BYTES = 100_000_000
PATIENCE = 1  # seconds before a progress bar shows
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]

_MOVE_NUMBER = re.compile(r"(?<!\S)\d{1,4}\. ?(?=[XO])")
_SPELLINGS = [  # of X's moves, and of O's
    {word: token_of(side, n) for n in SQUARES for word in (f"{side}{n}", f"{n}", f"{n}.0")}
    for side in SIDES
]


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
            f"Their mean length is {self.lengths.mean():.1f} moves, and the first is "
            f"{first}. Skipped: {'; '.join(self.skipped) or 'nothing'}.{classic_note(self)}"
        )


def write_games(path: Path, batches: Iterable[Games]) -> None:
    """Write the games as `X5 O6 X4`, with no header, so that line n is game n."""
    spelled = np.array([list(f"{name} ".encode()) for name in TOKEN_NAMES[:START]], np.uint8)

    def lines(games: Games) -> bytes:
        text = spelled[games.tokens[games.tokens != START]]
        text[np.cumsum(games.lengths) - 1, -1] = ord("\n")
        return bytes(text.tobytes())

    write_chunks(path, map(lines, batches))


def read_games(
    path: Path | str,
    progress: bool = True,
    *,
    columns: str | Sequence[str] | None = None,
    skip_bad: bool = False,
) -> GameFile:
    """Every game in the file. It is refused if it can be read in two ways, or has a bad row.

    `columns` says which columns hold the moves, by name or by number from 1: "moves", "a,b,c" or
    "2-6". With `skip_bad`, the rows that are not legal games are left out, and counted.
    """
    path, progress = check_path("path", path), check_flag("progress", progress)
    skip_bad = check_flag("skip_bad", skip_bad)
    if isinstance(columns, list | tuple):
        columns = ",".join(map(str, columns))
    if columns is not None and not (isinstance(columns, str) and columns):
        raise InputError(f'columns must be text, such as "moves" or "2-6", not {quote(columns)}.')
    # A sample of one byte turns off the guess by letter frequencies: the first valid encoding wins.
    decoded = charset_normalizer.from_bytes(
        read_bytes(path, MAX_FILE_BYTES), 1, 1, math.inf, ENCODINGS, language_threshold=math.inf
    )
    text = unicodedata.normalize("NFKC", str(decoded.best()))
    if "\0" in text[:1000]:
        raise InputError(f"{path} is not a text file. Save it as text or CSV, with a game a line.")
    try:
        games, bad = _play(only_reading(text, columns or ""), path, progress, bool(columns))
        if not len(games) or (bad and (not skip_bad or why_not_games(text))):
            raise InputError(_refusal(bad, len(games)))
    except RecursionError:
        raise InputError(f"{path}: its JSON is nested too deeply to be a list of games.") from None
    except InputError as error:
        raise InputError(f"{path}: {why_not_games(text) or error}") from None
    return games


def _refusal(bad: dict[int, str], good: int) -> str:
    if not bad:
        return "It holds no games. Write one game a line, such as X5 O6 X4."
    advice = " Mend them, or leave them out with --skip-bad." if good else ""
    if len(bad) >= good:
        advice += " If some columns are not moves, name the others with --columns."
    return f"{bad[min(bad)]}\nBad rows: {len(bad):,} of {len(bad) + good:,}.{advice}"


def _play(
    reading: Selection, path: Path, progress: bool, is_chosen: bool
) -> tuple[GameFile, dict[int, str]]:
    """The legal games, and what is wrong with each of the others."""
    table, (found, bad) = reading.table, reading.games()
    rows = [(number, game) for number, game in found.items() if game]
    top = [game for _, game in rows[:SAMPLE]]
    is_single = len(top) > 1 and all(notation.count_moves(game) == 1 for game in top)
    if is_single and not is_chosen and not all("X" in game.upper() for game in top):
        raise InputError(
            "Each row holds one move, and it is unclear whether a row is a move or a game. Write "
            f"each game on one line, or if each row is a game, give --columns {reading.option}."
        )
    form, origin = table.form + " with a move a row" * bool(reading.game), None
    sizes = [len(_pairs_in(game)) for game in top]
    if 2 * sum(map(bool, sizes)) > len(top) and max(sizes) > 1:
        origin = coordinates.origin_of(pair for _, game in rows for pair in _pairs_in(game))
        if origin is None:
            raise InputError(coordinates.UNCLEAR)
        form += f", in rows and columns counted from {origin}"
    all_positions()  # The wait for these is no sign of a long file.
    tokens, results = bytearray(), 0
    bar = tqdm(rows, f"checking {path.name}", leave=False, delay=PATIENCE, disable=not progress)
    for number, text in bar:
        try:
            if origin is not None or not (game := _known_good(text)):
                moves = notation.without_result(written := notation.COMMENT.sub("", text))
                results += moves != written
                game = _parsed(moves, table.where(number), origin)
            tokens.extend(game if len(game) > 1 else ())
        except InputError as error:
            bad[number] = str(error)
    bad |= table.bad
    empty = len(found) - len(rows)
    counts = {"rows without moves": empty, "results": results, "bad rows": len(bad)}
    tallies = [f"{what} ({count:,})" for what, count in counts.items() if count]
    skipped = (*table.skipped, *reading.ignored(), *tallies)
    return GameFile(np.frombuffer(tokens, np.uint8), path, form, skipped), bad


def _parsed(moves: str, where: str, origin: int | None) -> list[int]:
    """The tokens of a game: in rows and columns counted from `origin`, or else in squares."""
    if len(moves) > MAX_GAME_CHARACTERS:
        raise InputError(f"{where} is too long for a game of at most {MAX_MOVES:,} moves.")
    if origin is not None and moves.strip():
        if not (pairs := coordinates.pairs_in(moves)):
            raise InputError(f"{where} is not in rows and columns, as the other games are.")
        return all_tokens(notation.play_pairs(FadingGame(), pairs, origin, where))
    try:
        game = _known_good(_MOVE_NUMBER.sub("", moves))
        return game or all_tokens(notation.play_line(FadingGame(), moves, where))
    except InputError as error:
        raise InputError(f"{error}{coordinates.advice_for(moves)}") from None


def _pairs_in(text: str) -> list[coordinates.Pair]:
    return coordinates.pairs_in(notation.without_result(text[: MAX_GAME_CHARACTERS + 1]))


def _known_good(text: str) -> list[int] | None:
    """The tokens of a legal game in a plain spelling, ten times faster than the parser."""
    words = text.strip("[]").split()
    if len(words) > MAX_MOVES or re.search(r"\t *\t", text):
        return None
    tokens, position, children = [START], EMPTY_BOARD, all_positions().children.data
    for ply, word in enumerate(words):
        token = _SPELLINGS[ply % 2].get(word)
        if token is None or (position := children[position, token % 9]) < 0:
            return None
        tokens.append(token)
    return tokens
