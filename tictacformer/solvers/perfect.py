"""Perfect play in either game.

The fading game is looked up in the table of `retrograde`. In classic tic-tac-toe marks only pile
up, so plain recursion ends, and solves it here.
"""

from functools import cache

from tictacformer.games.base import LINES, SQUARES
from tictacformer.games.classic import ClassicGame
from tictacformer.games.notation import Moves, as_game
from tictacformer.solvers.outcome import Outcome, Verdict
from tictacformer.solvers.positions import check_marks_kept
from tictacformer.solvers.retrograde import solution

# A set of squares is a number with one bit for each.
_LINES = [sum(1 << square for square in line) for line in LINES]


def solve(game: Moves) -> Verdict:
    """What perfect play makes of the position, and of each legal move."""
    if isinstance(game, ClassicGame):
        return _classic_verdict(game)
    return solution().verdict(as_game(game))


def _classic_verdict(game: ClassicGame) -> Verdict:
    check_marks_kept(type(game), len(SQUARES))
    mine, theirs = (sum(1 << s for s in marks) for marks in (game.moves[-2::-2], game.moves[::-2]))
    moves = {square: Outcome.of(*_after(mine, theirs, square)) for square in game.legal_moves}
    return Verdict(Outcome.of(*_minimax(mine, theirs)), moves)


@cache
def _minimax(mine: int, theirs: int) -> tuple[int, int]:
    """The value for the side to move (1, 0 or -1), and the plies to the end."""
    if any(theirs & line == line for line in _LINES):
        return -1, 0
    options = [_after(mine, theirs, s) for s in SQUARES if not (mine | theirs) >> s & 1]
    # The highest value. Among wins the fewest plies, and among losses the most.
    return max(options, key=lambda option: (option[0], -option[0] * option[1]), default=(0, 0))


def _after(mine: int, theirs: int, square: int) -> tuple[int, int]:
    value, plies = _minimax(theirs, mine | 1 << square)
    return -value, plies + 1
