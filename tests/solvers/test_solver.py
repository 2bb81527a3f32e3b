from pathlib import Path

import numpy as np
import pytest

from tictacformer import ClassicGame, FadingGame, InputError, solve
from tictacformer.games.base import LINES
from tictacformer.solvers.outcome import Outcome
from tictacformer.solvers.positions import SYMMETRIES
from tictacformer.solvers.retrograde import solution


def test_known_counts():
    solved = solution()
    table, unfinished = solved.positions, solved.positions.unfinished
    assert (len(table), len(unfinished)) == (128_170, 116_074)
    assert len(np.unique(table.symmetry_class)) == 16_030
    assert np.bincount(solved.value[unfinished] + 1).tolist() == [24_268, 13_193, 78_613]
    assert solved.critical.sum() == 87_314
    assert solved.plies.max() == 17
    by_chance = solved.safe[solved.critical].sum(1) / table.legal[solved.critical].sum(1)
    assert round(by_chance.mean(), 3) == 0.413


def test_known_numbers_of_move_sequences():
    table = solution().positions
    ways, counts = np.eye(1, len(table))[0], []
    parents, squares = np.nonzero(table.legal)
    for _ in range(10):
        ways = np.bincount(table.children[parents, squares], ways[parents], len(table))
        counts.append(ways.sum())
    assert counts == [9, 72, 504, 3024, 15120, 54720, 148176, 396576, 1059984, 2830752]


def test_only_an_edge_wins_and_it_takes_13_plies():
    verdict = solve(FadingGame())
    assert verdict.outcome == Outcome("win", 13)
    assert verdict.best == verdict.safe == [1, 3, 5, 7]
    assert {verdict.moves[square] for square in (0, 2, 4, 6, 8)} == {Outcome("draw", None)}


def test_turning_or_mirroring_the_board_changes_nothing():
    solved = solution()
    assert len({tuple(symmetry) for symmetry in SYMMETRIES}) == 8
    for symmetry in SYMMETRIES:
        image = solved.positions.images(symmetry)
        assert (solved.value[image] == solved.value).all()
        assert (solved.plies[image] == solved.plies).all()
        assert (solved.best[image][:, symmetry] == solved.best).all()


def test_plain_minimax_with_a_depth_limit_agrees():
    solved = solution()
    marks = [tuple(s for s in row if s >= 0) for row in solved.positions.marks.tolist()]
    index = {position: at for at, position in enumerate(dict.fromkeys(marks))}
    children = [
        [index[(*position, s)[-6:]] for s in range(9) if s not in position]
        if tuple(sorted(position[::-2])) not in LINES
        else []
        for position in index
    ]
    # A score is above 0 if the side to move wins within the depth: the more, the sooner.
    scores = [0 if later else -1 for later in children]
    for depth in range(1, 18):
        scores = [-min((scores[at] for at in later), default=depth + 1) for later in children]
    expected = solved.value * (18 - solved.plies.astype(int))
    assert [scores[index[position]] for position in marks] == expected.tolist()


def test_changed_rules_stop_every_command_before_it_writes(refused, monkeypatch):
    monkeypatch.setattr(FadingGame, "MARKS_KEPT", 8)
    for line in ("solve X0", "train --steps 1", "evaluate 2-head"):
        assert "MARKS_KEPT is 8" in refused(*line.split())
    with pytest.raises(InputError, match="MARKS_KEPT is 4"):
        solve(type("Other", (ClassicGame,), {"MARKS_KEPT": 4})((0, 3, 1, 4)))
    assert not [path for path in Path().rglob("*") if path.is_file()]


def test_a_lost_classic_game_is_drawn_out():
    assert solve(ClassicGame((4, 1, 0))).outcome == Outcome("loss", 4)  # O blocks, and X forks.
