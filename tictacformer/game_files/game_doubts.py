"""Files that would pass for legal games, but probably mean something else."""

import re

from tictacformer.errors import InputError
from tictacformer.game_files.game_columns import Entry
from tictacformer.game_files.game_forms import HEADER_LINES, Form

_NAME_THEM = "Add a header that names the columns, such as game,move1,move2,winner."

_ONE_MOVE = re.compile(r"\W*[XO]?\d(?:\.0)?\W*", re.IGNORECASE)
_FIRST_CELL = re.compile(r'\s*"?(\d{1,9})"?\s*[,;\t]\s*(.*\w.*)')
_TWO_SQUARES = re.compile(r"\W*(\d) *[,;\t] *\d\W*")
_ODD_LAST_CELL = re.compile(r'(?:[XO]\d|\d \d)"?[,;\t]+ ?"?\d(?:\.0)?\W*$', re.IGNORECASE)
_PRINTED_HEADER = re.compile(r" +0  +1(  +\d+)*")
_LONE_RESULT = re.compile(r"\s*(1-0|0-1)\s*")
_BOARD = re.compile(
    r"""
      (?:^|[,;\t ])(?=[^x\n]{0,50}x) (?: (?:["']?[xob_.-]?["']?\ ?[,;\t]\ ?){8} ["']?[xob_.-]?
                                      | ["']?[xob_.-]{9} ) ["']?(?:[,;\t ]|$)
    | ^\W?(?:(?:-1|[012])(?:\.0)?[,;\t ]+){8}(?:-1|[012])(?:\.0)?(?:[,;\t ]+\S+)?\W*$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_doubt(games: list[Entry], form: Form) -> list[Entry]:
    """The games, less what is plainly no move. Where that is not plain, refuse."""
    if len(games) < 2:
        return games
    singles = (_ONE_MOVE.fullmatch(text) for _, text in games)
    if all(singles) and not all("X" in text.upper() for _, text in games):
        raise InputError(
            "Each row holds one move, and it is unclear whether a row is a move or a game. Write "
            "each game on one line, or head two columns game and square."
        )
    if form.named:
        return games
    if _PRINTED_HEADER.fullmatch(games[0][1]):
        raise InputError("It is a table as pandas prints it. Save it with to_csv instead.")
    if all(_ODD_LAST_CELL.search(text[-60:]) for _, text in games):
        raise InputError(
            f"It is unclear whether the last column is a move or a result. {_NAME_THEM}"
        )
    if len(games) > 3 and all(_TWO_SQUARES.fullmatch(text) for _, text in games):
        firsts = [re.findall(r"\d", text)[0] for _, text in games]
        if firsts == sorted(firsts) and len(set(firsts)) <= len(games) / 2:
            raise InputError(
                "It is unclear whether a row is a game of two moves, or a game's number and one "
                "move. Add the header move1,move2 or game,square."
            )
    _refuse_shifted(games)
    return _without_lone_results(_without_index(games, form), form)


def _without_index(games: list[Entry], form: Form) -> list[Entry]:
    """A first column that counts the rows is no move once it passes 8, or if X's move follows."""
    rest = []
    start = 0 if games[0][1].lstrip(' "').startswith("0") else 1
    for count, (number, text) in enumerate(games, start):
        cells = _FIRST_CELL.fullmatch(text)
        if not cells or int(cells[1]) != count:
            return games
        rest.append((number, cells[2]))
    if start + len(games) <= 9 and not all(re.match(r'"?X', text, re.I) for _, text in rest):
        raise InputError(
            f"The first column counts the rows, so it is unclear whether it is a move. {_NAME_THEM}"
        )
    form.skipped.append("the first column, which counts the rows")
    return rest


def _refuse_shifted(games: list[Entry]) -> None:
    """A tab before every line is a margin. Before only some, it is a first move left out."""
    indented = [number for number, text in games if text[0] == "\t" and re.match(r"\t\d\t", text)]
    if indented and not all(text[0] == "\t" for _, text in games):
        raise InputError(f"Line {indented[0]}, move 1 is an empty cell. Fill it in, or remove it.")


def _without_lone_results(games: list[Entry], form: Form) -> list[Entry]:
    """`1-0` on a line of its own, unless the file joins its moves with dashes."""
    kept = [game for game in games if not _LONE_RESULT.fullmatch(game[1])]
    if len(kept) == len(games) or not kept or all(re.search(r"\d-\d", text) for _, text in kept):
        return games
    form.skipped.append(f"results on lines of their own ({len(games) - len(kept):,})")
    return kept


def explain_boards(text: str) -> str | None:
    """Why a file of boards, such as the UCI endgame set, is of no use. None for any other file."""
    lines = [line for line in text[:10_000].splitlines()[:HEADER_LINES] if re.search(r"\w", line)]
    if 2 * sum(bool(_BOARD.search(line)) for line in lines) < max(len(lines), 1):
        return None
    return (
        "It holds boards, which lack the order of the moves. A model learns from that order, so "
        "give it games, such as X5 O6 X4: `tictacformer generate` writes some."
    )
