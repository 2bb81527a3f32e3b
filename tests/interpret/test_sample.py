import numpy as np
import pytest
from support import LONG_GAME, MID_GAME

from tictacformer import encode, load, solve
from tictacformer.data.tokenizer import encode_batch
from tictacformer.interpret import HeadOff, activations, intervene, labelled_positions, trace


def test_the_labels_are_true_of_the_games():
    sample = labelled_positions(300, seed=np.int64(3))[::-1]
    facts, games = sample.facts(), [sample.games[row] for row in range(len(sample))]
    assert (sample.windows == encode_batch(games)).all()
    for row, game in enumerate(games):
        verdict = solve(game)
        assert [{1: "X", -1: "O", 0: None}[n] for n in sample.boards[row]] == list(game.board)
        assert sample.ages[row, list(game.marks[::-1])].tolist() == list(range(len(game.marks)))
        assert ["draw", "win", "loss"][sample.values[row]] == verdict.outcome.result
        assert sample.plies[row] == (verdict.outcome.plies or 0)
        for flags, squares in (
            (sample.best, verdict.best),
            (sample.safe, verdict.safe),
            (sample.legal, game.legal_moves),
        ):
            assert np.flatnonzero(flags[row]).tolist() == list(squares)
        for fact, squares in (
            ("a win on square {}", [s for s in game.legal_moves if game.play(s).winner]),
            ("square {} is about to fade", sorted(game.fading_squares)),
            ("square {} is mine", [s for s in range(9) if game.board[s] == game.to_move]),
        ):
            assert [s for s in range(9) if facts[fact.format(s)][row]] == squares


def test_a_split_keeps_twins_together():
    sample = labelled_positions(8_000)
    fit, test = sample.split(0.25)
    assert len(fit) + len(test) == len(sample) == len(set(sample.positions))
    assert len(test) / len(sample) == pytest.approx(0.25, abs=0.03)
    assert len(set(test.symmetry_class)) < len(test)
    assert not set(fit.symmetry_class) & set(test.symmetry_class)
    assert encode(test.games[5]) == [token for token in test.windows[5] if token != 19]
    assert len(repr(sample)) < 200


def test_batched_activations_are_those_of_each_game_s_trace():
    model, games = load("2-head"), [MID_GAME, "X5", LONG_GAME]
    names, hook = ["blocks.0.z", "blocks.0.pattern", "logits"], intervene(model, HeadOff(0))
    last = activations(model, games, names, hook)
    everywhere = activations(model, games, names, hook, every_place=True)
    assert everywhere["blocks.0.pattern"].shape == (3, 2, 16, 16)
    for row, game in enumerate(games):
        for name in names:
            own = trace(model, game, hook)[name]
            expected = np.zeros_like(everywhere[name][row])
            expected[tuple(map(slice, own.shape))] = own
            assert everywhere[name][row] == pytest.approx(expected, abs=1e-4)
            assert last[name][row] == pytest.approx(expected[..., own.shape[-2] - 1, :], abs=1e-4)
