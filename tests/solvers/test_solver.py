from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support import PERFECT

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


def test_a_known_perfect_game():
    assert all(move in solve(PERFECT.after(ply)).best for ply, move in enumerate(PERFECT.moves))
    assert solve(PERFECT).outcome == Outcome("loss", 2)


def test_turning_or_mirroring_the_board_changes_nothing():
    solved = solution()
    assert len({tuple(symmetry) for symmetry in SYMMETRIES}) == 8
    for symmetry in SYMMETRIES:
        image = solved.positions.images(symmetry)
        assert (solved.value[image] == solved.value).all()
        assert (solved.plies[image] == solved.plies).all()
        assert (solved.best[image][:, symmetry] == solved.best).all()


def test_plain_minimax_with_a_depth_limit_agrees():
    @cache
    def minimax(marks, depth):
        """Above 0 if the side to move wins within `depth`: the more, the sooner."""
        if tuple(sorted(marks[::-2])) in LINES:
            return -(depth + 1)
        if depth == 0:
            return 0
        return max(-minimax((*marks, s)[-6:], depth - 1) for s in range(9) if s not in marks)

    solved, depth = solution(), 17
    for position in range(0, len(solved.positions), 7):
        marks = tuple(square for square in solved.positions.marks[position].tolist() if square >= 0)
        expected = solved.value[position] * (depth + 1 - solved.plies[position])
        assert minimax(marks, depth) == expected


@pytest.mark.parametrize("rules", [FadingGame, ClassicGame])
@pytest.mark.parametrize("kept", [4, 8])
def test_a_game_that_keeps_another_number_of_marks_is_refused(rules, kept):
    with pytest.raises(InputError, match=f"MARKS_KEPT is {kept}, and the solver is only for"):
        solve(type("Other", (rules,), {"MARKS_KEPT": kept})((0, 3, 1, 4)))


def test_changed_rules_stop_every_command_before_it_writes(refused, monkeypatch):
    monkeypatch.setattr(FadingGame, "MARKS_KEPT", 8)
    for line in ("solve X0", "train --steps 1", "evaluate 2-head"):
        assert "MARKS_KEPT is 8" in refused(*line.split())
    assert not [path for path in Path().rglob("*") if path.is_file()]


def test_a_lost_classic_game_is_drawn_out():
    assert solve(ClassicGame((4, 1, 0))).outcome == Outcome("loss", 4)  # O blocks, and X forks.
