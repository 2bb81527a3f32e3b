"""Ultimate's board, and the drawings beside it that change with every move."""

from collections.abc import Mapping, Sequence

from tictacformer.formatting import signed, whole_percent
from tictacformer.ui.components import mount
from tictacformer.ui.components.board import mount_board
from tictacformer.ui.table import Table
from tictacformer.ultimate import Opinion, UltimateGame


def ultimate_board(table: Table[UltimateGame], opinion: Opinion | None) -> None:
    """81 buttons, shaded by an agent's `opinion` of each legal move."""
    game, shades = table.game, opinion.shades() if opinion else {}
    shown = {
        "results": game.board_results,
        "allowed": game.allowed_boards,
        "winning": game.winning_boards,
        "kind": opinion and opinion.kind,
        "shades": shades,
        "texts": {move: preference_text(opinion, move) for move in shades} if opinion else {},
    }
    mount_board("ultimate", table, shown)


def preference_text(opinion: Opinion, move: int) -> str:
    if opinion.kind == "probability":
        return whole_percent(opinion.preferences[move])
    all_small = max(map(abs, opinion.preferences.values())) < 0.1
    return signed(opinion.preferences[move], 3 if all_small else 2)


def share_boards(
    game: UltimateGame, shares: Mapping[str, Mapping[int, float]], ringed: int, about: str
) -> None:
    """For each title, the 81 cells in miniature. The darkest has the largest share."""
    boards = {"moves": game.moves, "shares": shares, "ringed": ringed, "about": about}
    mount("ultimate_figures", "ultimate_search", boards)


def lead_lines(leads: Mapping[str, Sequence[float]]) -> None:
    """The result that one or two agents expected after each move, from −1 to +1."""
    mount("ultimate_figures", "ultimate_leads", {"leads": list(leads.items())})
