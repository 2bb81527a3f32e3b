"""The measures, tried on players built to pass them or to fail in one way each."""

from dataclasses import asdict
from functools import cache

import numpy as np
import pytest
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import (
    TOKEN_NAMES,
    FadingGame,
    InputError,
    encode,
    load,
    parse_game,
    predict,
    solve,
)
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import encode_batch, last_pos
from tictacformer.evaluation.certificate import certify_predictor
from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.matches import RandomPlayer, Score, play_games, random_openings
from tictacformer.evaluation.players import PerfectPlayer, RefereedGame, TopTokenPlayer
from tictacformer.evaluation.predictions import Prediction, predictor
from tictacformer.evaluation.rates import Rates, measure_rates
from tictacformer.evaluation.temperature import temperature_figures
from tictacformer.evaluation.walk import walk
from tictacformer.formatting import percent
from tictacformer.solvers.positions import all_positions
from tictacformer.solvers.retrograde import WIN, solution


def positions_of(contexts):
    """From each context's last six moves, and whose the last was."""
    last = last_pos(contexts)
    codes = np.zeros(len(contexts), np.int64)
    for back in range(5, -1, -1):
        token = contexts[np.arange(len(contexts)), (last - back).clip(0)].astype(np.int64)
        codes = codes * 10 + np.where((last >= back) & (token < 18), token % 9 + 1, 0)
    return all_positions()._numbers[codes + 10**6 * (token < 9)]


def from_table(logits):
    return lambda contexts: logits[positions_of(contexts)].astype(np.float32)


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


def test_rates_of_perfect_and_hopeless_players():
    assert measure_rates(from_table(perfect_logits()), "long") == Rates(1, 1, 1)
    assert measure_rates(lambda contexts: np.eye(20)[[19] * len(contexts)]) == Rates(0, 0, 0)
    labels = token_labels()
    worst = measure_rates(from_table(labels.legal * 2 - labels.safe))
    assert (worst.safe, worst.legal) == (0, 1)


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
    assert (certificate.certified, example.kind, solve(game).outcome.result) == (
        False,
        "stalls",
        "win",
    )
    assert encode(game) in [encode(game.after(ply)) for ply in range(len(game.moves))]
    for ply in range(example.side == "O", len(game.moves), 2):
        assert staller(encode_batch([game.after(ply)])).argmax() % 9 == game.moves[ply]


def test_the_walk_is_bounded_and_then_certifies_nothing():
    certificate = certify_predictor(from_table(token_labels().best), max_contexts=500)
    assert certificate.contexts <= 1000
    assert (certificate.certified, str(certificate)) == (False, "undecided")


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


def test_temperature_figures_of_a_player_whose_odds_are_known():
    solved, labels = solution(), token_labels()
    unfinished = solved.positions.unfinished
    logits = np.where(labels.legal, 2.0 * labels.safe, -1)[unfinished].astype(np.float32)
    safe, legal = (moves[unfinished].sum(1) for moves in (labels.safe, labels.legal))

    def on_safe(temperature):
        return 1 / (1 + (legal - safe) / safe * np.exp(-2 / temperature))

    illegal = (20 - legal) / np.e
    assert asdict(temperature_figures(logits)) == pytest.approx(
        {
            "safe_at_default": on_safe(0.42)[safe < legal].mean(),
            "safe_at_1": on_safe(1)[safe < legal].mean(),
            "safe_at_2": on_safe(2)[safe < legal].mean(),
            "moved": (on_safe(0.42) - on_safe(2) > 0.1).mean(),
            "illegal_at_1": (illegal / (illegal + safe * np.e**2 + legal - safe)).mean(),
        }
    )


def test_names_and_text_stand_for_models_and_games():
    assert (predict("2-head", "X5 O6").logits == predict(load("2-head"), [5, 6]).logits).all()


def test_nan_is_a_mistake():
    assert (
        certify_predictor(lambda contexts: np.full((len(contexts), 20), np.nan), 500).mistakes > 0
    )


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


@pytest.mark.parametrize("name", ["2-head", "no-causal"])
def test_a_batch_gives_what_single_games_give(name):
    model, games = load(name), [FadingGame(), MID_GAME, LONG_GAME]
    singly = np.stack([predict(model, game).logits for game in games])
    for hook in ((), (lambda name, tensor: tensor,)):
        assert predictor(model, *hook)(encode_batch(games)) == pytest.approx(singly, abs=5e-4)


def test_sampling_is_legal_and_the_illegal_share_is_reported():
    logits = np.log(np.array([0.05] * 20, np.float32))
    logits[[5, 1]] += np.log([13, 9])  # X5 is taken; X1 is free
    prediction, rng = Prediction(MID_GAME, logits, 1), np.random.default_rng(0)
    assert prediction.illegal_probability == pytest.approx(29 / 40)
    assert prediction.move_probabilities == pytest.approx({1: 9 / 11, 2: 1 / 11, 7: 1 / 11})
    assert {prediction.sample(rng) for _ in range(200)} == {1, 2, 7}
    greedy = Prediction(MID_GAME, logits, 0)
    assert (greedy.move_probabilities, greedy.illegal_probability) == ({1: 1, 2: 0, 7: 0}, 1)
    assert Prediction(MID_GAME, logits, 1e-320).move_probabilities[1] == 1
    with pytest.raises(InputError, match="over"):
        Prediction(FINISHED, logits, 1).sample(rng)


def test_matches_follow_the_game_s_value():
    perfect = PerfectPlayer(0)
    assert {len(g.moves) for g in play_games(perfect, perfect, [FadingGame()] * 20)} == {13}
    drawn = play_games(perfect, perfect, [parse_game("X4")], cap=50)
    assert (Score.of("X", drawn), len(drawn[0].moves)) == (Score(0, 1, 0), 50)
    assert len({game.moves for game in random_openings(FadingGame(), 50, 3, seed=0)}) == 50


def test_an_illegal_top_token_forfeits():
    always_x0 = TopTokenPlayer(lambda contexts: np.eye(20)[[0] * len(contexts)])
    assert Score.of("X", play_games(always_x0, RandomPlayer(0), [RefereedGame()] * 9)).losses == 9
    assert Score.of("O", play_games(RandomPlayer(0), always_x0, [RefereedGame()] * 9)).losses == 9


def test_elo_recovers_known_odds_and_narrows_with_more_games():
    few, many = (
        elo_ratings({("a", "b"): Score(10 * n, 0, n), ("b", "c"): Score(n, n, n)}, anchor="c")
        for n in (10, 10_000)
    )
    assert [many[name].elo for name in "abc"] == pytest.approx([400, 0, 0], abs=1)
    assert few["a"].low < many["a"].low < 400 < many["a"].high < few["a"].high
    assert np.isfinite(elo_ratings({("a", "b"): Score(50, 0, 0)}, anchor="b")["a"].high)


def test_a_rate_is_never_rounded_up_to_perfect():
    assert [percent(share) for share in (1, 0.999999, 0.5)] == ["100%", "99.99%", "50.00%"]
