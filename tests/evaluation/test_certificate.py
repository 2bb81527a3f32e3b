"""The certificate, tried on players built to pass it or to fail in one way each."""

from functools import cache

import numpy as np
import pytest

from tictacformer import TOKEN_NAMES, FadingGame, encode, load, parse_game, solve
from tictacformer.data.labels import positions_in, token_labels
from tictacformer.data.tokenizer import encode_batch, last_pos
from tictacformer.evaluation.certificate import certify_predictor
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.evaluation.walk import walk
from tictacformer.solvers.retrograde import WIN, solution


def from_table(logits):
    def next_logits(contexts):
        boards = positions_in(contexts)[np.arange(len(contexts)), last_pos(contexts)]
        return logits[boards].astype(np.float32)

    return next_logits


@cache
def perfect_logits():
    """One best move in each position, a clear step above the others."""
    return token_labels().best * (1 + np.arange(20) / 20)


def with_one_answer(game, token, logit=9.0):
    def next_logits(contexts):
        logits = from_table(perfect_logits())(contexts)
        logits[(contexts == encode_batch([game])).all(1), TOKEN_NAMES.index(token)] = logit
        return logits

    return next_logits


def test_perfect_play_is_certified():
    certificate = certify_predictor(from_table(perfect_logits()))
    assert (certificate.certified, str(certificate)) == (True, "certified")


@pytest.mark.parametrize(
    ("moves", "token", "side", "kind"),
    [
        ("", "X4", "X", "unsafe"),
        ("X0", "O1", "O", "unsafe"),
        ("X7 O4", "X4", "X", "illegal"),
        ("X4", "X0", "O", "illegal"),
        ("X1", "PAD", "O", "illegal"),
    ],
)
def test_one_wrong_answer_is_found(moves, token, side, kind):
    certificate = certify_predictor(with_one_answer(parse_game(moves), token))
    example = certificate.counterexample
    assert (certificate.certified, certificate.mistakes) == (False, 1)
    assert (example.moves, example.token, example.side, example.kind) == (moves, token, side, kind)


def test_a_mistake_that_needs_a_full_context_is_found():
    reached = walk(from_table(perfect_logits()), "O", 10**6)
    deepest = reached.game(len(reached.keys) - 1)
    assert len(deepest.moves) > 16
    example = certify_predictor(with_one_answer(deepest, "START")).counterexample
    assert parse_game(example.moves) == deepest


@pytest.mark.parametrize(("gap", "certified"), [(0.0005, False), (0.002, True)])
def test_a_near_tie_counts_as_a_choice(gap, certified):
    top = perfect_logits()[0].max()
    assert certify_predictor(with_one_answer(FadingGame(), "X4", top - gap)).certified == certified


def test_keeping_a_win_for_ever_is_caught():
    solved, labels = solution(), token_labels()
    plies_after = np.tile(solved.plies[solved.positions.children], 3)[:, :20]
    slowest = labels.safe * (1 + plies_after + np.arange(20) / 40)
    staller = from_table(np.where((solved.value == WIN)[:, None], slowest, perfect_logits()))
    assert measure_rates(staller).safe == 1

    certificate = certify_predictor(staller)
    example, game = certificate.counterexample, parse_game(certificate.counterexample.moves)
    assert not certificate.certified
    assert (example.kind, solve(game).outcome.result) == ("stalls", "win")
    assert encode(game) in [encode(game.after(ply)) for ply in range(len(game.moves))]
    for ply in range(example.side == "O", len(game.moves), 2):
        assert staller(encode_batch([game.after(ply)])).argmax() % 9 == game.moves[ply]


@pytest.mark.parametrize("cut_short", "XO")
def test_a_walk_that_is_cut_short_on_either_side_certifies_nothing(monkeypatch, cut_short):
    def limited(predict, side, limit):
        return walk(predict, side, 50 if side == cut_short else limit)

    monkeypatch.setattr("tictacformer.evaluation.certificate.walk", limited)
    assert str(certify_predictor(from_table(perfect_logits()))) == "undecided"


def test_a_walk_that_once_ran_out_of_room_stays_incomplete():
    whole = len(walk(from_table(perfect_logits()), "O", 10**6).keys)
    verdicts = [walk(from_table(perfect_logits()), "O", n).complete for n in (whole - 1, whole)]
    assert verdicts == [False, True]


def test_the_mistakes_of_both_sides_are_counted():
    as_x, as_o = with_one_answer(FadingGame(), "X4"), with_one_answer(parse_game("X0"), "O1")
    certificate = certify_predictor(lambda contexts: np.maximum(as_x(contexts), as_o(contexts)))
    assert (certificate.mistakes, certificate.counterexample.moves) == (2, "")


def test_nan_is_a_mistake():
    assert certify_predictor(from_table(perfect_logits() * np.nan), 500).mistakes > 0


def test_the_walk_reaches_what_a_plain_search_reaches():
    next_logits = predictor(load("imitation/1-head"))
    seen, mistakes, layer = set(), 0, [FadingGame()]
    while layer := [game for game in layer if not game.is_over]:
        layer = [g for g in layer if (key := tuple(encode(g))) not in seen and not seen.add(key)]
        games, layer = layer, []
        for game, logits in zip(games, next_logits(encode_batch(games)), strict=True):
            chosen, safe = set(np.flatnonzero(logits >= logits.max() - 1e-3)), set(solve(game).safe)
            mistakes += bool(chosen - safe)
            after = [game.play(square) for square in chosen & safe]
            layer += [one.play(reply) for one in after for reply in one.legal_moves]
    reached = walk(next_logits, "X", 10**6)
    assert (len(reached.keys), reached.unsafe.any(1).sum()) == (len(seen), mistakes)
