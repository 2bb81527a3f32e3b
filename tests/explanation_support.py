"""Random games, sorted by what the rules say of them, to hold `explain` against."""

from functools import cache

import numpy as np

from tictacformer.data.histories import HISTORY_MOVES, games_reaching
from tictacformer.games.base import LINES
from tictacformer.solvers.positions import all_positions


def tactic(game):
    """("win" or "block", the two marks, the move), or ("deep", (), None) if there is neither."""
    newest = game.marks[::-1]
    for kind, pair in (("win", newest[1:4:2]), ("block", newest[0:3:2])):
        for move in game.legal_moves:
            if tuple(sorted((*pair, move))) in LINES:
                return kind, pair[::-1], move
    return "deep", (), None


@cache
def games_by_tactic(count, history="long", full_board=True):
    """`count` games of each kind, with six marks on the board, or else three to five."""
    table = all_positions()
    marks = (table.marks[table.unfinished] >= 0).sum(1)
    positions = table.unfinished[marks == 6 if full_board else (marks >= 3) & (marks < 6)]
    drawn = np.random.default_rng(1).choice(positions, 10 * count + 50, replace=False)
    games = games_reaching(drawn, HISTORY_MOVES[history])
    found = {"win": [], "block": [], "deep": []}
    for index in range(len(drawn)):
        found[tactic(games[index])[0]].append(games[index])
    assert all(len(some) >= count for some in found.values())
    return {kind: some[:count] for kind, some in found.items()}
