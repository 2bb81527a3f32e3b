"""Common files that do not hold fading games, and what to tell their owners."""

import re

from tictacformer.data.games import Games
from tictacformer.game_files.tables import SAMPLE
from tictacformer.games import ClassicGame
from tictacformer.games.notation import is_legal

_BOARD = re.compile(
    r"""
      (?:^|[,;\t \[])(?=[^x\n]{0,50}x) (?: (?:[xobe_. -]?\ ?[,;\t]\ ?){8} [xobe_. -]?
                                        | [xobe_.-]{9} ) (?:[,;\t \]}]|$)
    | ^\W*(?:(?:-1|[012])[,;\t ]+){8}(?:-1|[012])(?:[,;\t ]+\S+)?\W*$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def why_not_games(text: str) -> str | None:
    """Why the whole file is of no use, where its first bad row alone would mislead."""
    top = re.sub(r"""["']|\.0|(?<=[\[{,])\n +|\n *(?=[\]}])""", "", text[:10_000])  # JSON's too
    rows = [row for row in re.split(r"\n|(?<=[\]}]), ?(?=[\[{])", top) if re.search(r"\w", row)]
    if 2 * sum(bool(_BOARD.search(row)) for row in rows) >= max(len(rows), 1):
        return (
            "It holds boards, which lack the order of the moves. A model learns from that order, "
            "so give it games, such as X5 O6 X4: `tictacformer generate` writes some."
        )
    for start, pad in ((9, 10), (10, 9), (18, 19)):
        if 2 * sum(bool(re.match(rf"\W*{start}\b.*\b{pad}\W*$", row)) for row in rows) > len(rows):
            return f"{start} and {pad} look like start and padding tokens. Write only the squares."
    if len(re.findall(r"(?i)\b[XO]?9\b", top)) > 1 and not re.search(r"(?i)\b[XO]?0\b", top):
        return "It has a square 9 and no square 0. Number the squares from 0 to 8, row by row."
    return None


def classic_note(games: Games) -> str:
    """Every classic game is a legal fading game too, so nothing else would give it away."""
    top = games[:SAMPLE]
    ended = [g for g in top if is_legal(g, ClassicGame) and ClassicGame(g.moves).is_over]
    if 2 * len(ended) <= len(top) or all(game.is_over for game in ended):
        return ""
    return " Note: they end as classic games do, but were read as unfinished fading games."
