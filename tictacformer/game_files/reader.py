"""Read and write files of games. We write a game a line, and read that, tables and JSON."""

import csv
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
from tqdm import tqdm

from tictacformer.data.games import Games
from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens, token_of
from tictacformer.errors import InputError, check_flag, check_path, quote
from tictacformer.game_files.readings import Reading, may_skip, only_reading
from tictacformer.game_files.tables import SAMPLE, cut_table
from tictacformer.games import ClassicGame, coordinates
from tictacformer.games.notation import MAX_MOVES, format_game, is_legal, parse_game, without_result
from tictacformer.model.config import START
from tictacformer.solvers.positions import EMPTY_BOARD, all_positions
from tictacformer.storage.files import read_bytes, write_chunks

MAX_FILE_BYTES = 100_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_WHAT_A_GAME_IS = "A game is moves in their order, such as X5 O6 X4, and not a board or tokens."
_SPELLINGS = [  # of X's moves, and of O's
    {word: token_of(side, n) for n in range(9) for word in (f"{side}{n}", f"{n}", f"{n}.0")}
    for side in ("X", "O")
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
            f"{first}. Skipped: {'; '.join(self.skipped) or 'nothing'}."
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
    "2-6". `skip_bad` leaves out illegal games, up to one or a tenth of the file, and counts them.
    """
    path, progress = check_path("path", path), check_flag("progress", progress)
    skip_bad = check_flag("skip_bad", skip_bad)
    columns = ",".join(map(str, columns)) if isinstance(columns, list | tuple) else columns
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
        table = cut_table(text, columns or "")
        reading = Reading(table, columns) if columns else only_reading(table)
        games = _play(reading, path, progress=progress, skip_bad=skip_bad)
    except (InputError, csv.Error, RecursionError) as error:  # The last is from deeply nested JSON.
        raise InputError(f"{path}: {error}") from None
    # Every classic game is a legal fading game too, so nothing else would give it away.
    short = [games[n] for n in range(min(len(games), SAMPLE)) if games.lengths[n] <= 9]
    ended = [g for g in short if is_legal(g, ClassicGame) and ClassicGame(g.moves).is_over]
    if 2 * len(ended) > min(len(games), SAMPLE) and not all(game.is_over for game in ended):
        warnings.warn(f"{path}: these look like classic games. In ours, marks fade.", stacklevel=2)
    return games


def _play(reading: Reading, path: Path, *, progress: bool, skip_bad: bool) -> GameFile:
    """Play every game by the rules. The file is refused if any is bad and cannot be skipped."""
    table, tokens, bad = reading.table, bytearray(), []
    found, origin = reading.games(table.rows), _origin(reading)
    for number, text in tqdm(found, path.name, leave=False, delay=1, disable=not progress):
        try:
            if isinstance(text, InputError):
                raise text
            moves = text if origin is None else _as_squares(text, origin)
            game = _plain_game(moves) or _plain_game(without_result(moves))
            game = game or all_tokens(parse_game(moves))
            tokens.extend(game if game[1:] else ())
        except InputError as error:
            bad.append((str(text), table.where(number) + str(error).removeprefix("Line 1")))
    skipped = (*table.skipped, *reading.ignored(), *[f"bad rows ({len(bad):,})"] * bool(bad))
    form = table.form + " with a move a row" * bool(reading.game)
    games = GameFile(np.frombuffer(tokens, np.uint8), path, form, skipped)
    if not bad and not len(games):
        raise InputError(f"It holds no games. {_WHAT_A_GAME_IS}")
    if bad and ((advice := _why_not_skip(games, [text for text, _ in bad])) or not skip_bad):
        advice = advice or "Mend them, or leave them out with --skip-bad."
        raise InputError(
            f"{bad[0][1]}\nBad rows: {len(bad):,} of {len(bad) + len(games):,}. {advice}"
        )
    return games


def _origin(reading: Reading) -> int | None:
    """Whether the moves are rows and columns that count from 0 or from 1, by the first games."""
    top = (str(game) for _, game in reading.games(reading.table.rows[:SAMPLE]) if game)
    pairs = [coordinates.pairs_in(without_result(game)) for game in top]
    is_in_pairs = 2 * sum(map(bool, pairs)) > len(pairs) and max(map(len, pairs)) > 1
    return coordinates.origin_of(pair for game in pairs for pair in game) if is_in_pairs else None


def _as_squares(text: str, origin: int) -> str:
    pairs = coordinates.pairs_in(without_result(text))
    if text and (not pairs or coordinates.origin_of(pairs) not in (None, origin)):
        raise InputError(f" is not in rows and columns counted from {origin}, as the others are.")
    return coordinates.as_squares(pairs, origin)


def _why_not_skip(good: Games, bad: list[str]) -> str | None:
    """What shows, if anything, that the games which seem legal have been misread too."""
    squares = set(re.findall(r"(?<![\d.])\d++(?!\.\s)", " ".join(bad)))
    has_zero = np.isin(good.tokens, [token_of("X", 0), token_of("O", 0)]).any()
    if "9" in squares and squares <= set("123456789") and not has_zero:
        return "The squares seem to count from 1. Number them from 0 to 8, row by row."
    if len(set(good.lengths)) < 2 and any(re.search(r"\b0\W+0\W*$", text[-9:]) for text in bad):
        return "The games seem to be padded with 0, which is a square. Pad with -1 or nothing."
    if not may_skip(len(bad), len(bad) + len(good)):
        return f"Too many to skip. {_WHAT_A_GAME_IS} --columns says where the moves are."
    return None


def _plain_game(text: str) -> list[int] | None:
    """The tokens of a legal game in a plain spelling, ten times faster than the parser."""
    tokens, position, children = [START], EMPTY_BOARD, all_positions().children.data
    for ply, word in enumerate(text.strip("[]").replace("\t", " ").split(" ")):
        token = _SPELLINGS[ply % 2].get(word)
        if token is None or ply >= MAX_MOVES or (position := children[position, token % 9]) < 0:
            return None
        tokens.append(token)
    return tokens
