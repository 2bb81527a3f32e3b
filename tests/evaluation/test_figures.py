"""Each reported figure, against a value worked out by another route."""

import math
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest
from support import FINISHED, MID_GAME

from tictacformer import FadingGame, InputError, evaluate, load, predict, save, solve
from tictacformer.data.labels import held_out, token_labels
from tictacformer.evaluation.curves import training_curves
from tictacformer.evaluation.defeats import find_defeat
from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.matches import Score, play_games, play_match, random_openings
from tictacformer.evaluation.mistakes import find_mistakes
from tictacformer.evaluation.players import PerfectPlayer
from tictacformer.evaluation.predictions import Prediction, predictor
from tictacformer.evaluation.rates import Rates, measure_rates
from tictacformer.evaluation.reference_players import (
    epsilon_greedy,
    rate,
    score_of_x,
    top_token_policy,
)
from tictacformer.evaluation.report import TemperatureFigures
from tictacformer.solvers.positions import all_positions


def test_rates_of_slow_blundering_and_illegal_players():
    labels, positions = token_labels(), all_positions().unfinished
    slow = (labels.safe & ~labels.best)[positions]
    rates = Rates.of(positions, (2 * slow + labels.safe[positions]).argmax(1))
    assert (rates.safe, rates.best) == (1, pytest.approx(1 - slow.any(1).mean()))
    worst = Rates.of(positions, (2 * labels.legal - labels.safe)[positions].argmax(1))
    assert (worst.safe, worst.legal) == (0, 1)
    assert Rates.of(positions, np.full(len(positions), 19)) == Rates(0, 0, 0)


def test_temperature_figures_of_a_player_whose_odds_are_known():
    labels, unfinished = token_labels(), all_positions().unfinished
    logits = np.where(labels.legal, 2.0 * labels.safe, -1)[unfinished].astype(np.float32)
    safe, legal = (moves[unfinished].sum(1) for moves in (labels.safe, labels.legal))
    cool, warm, hot = (1 / (1 + (legal - safe) / safe * np.exp(-2 / t)) for t in (0.42, 1, 2))
    illegal = (20 - legal) / np.e
    assert asdict(TemperatureFigures.of(logits)) == pytest.approx(
        {
            "safe_at_default": cool[safe < legal].mean(),
            "safe_at_1": warm[safe < legal].mean(),
            "safe_at_2": hot[safe < legal].mean(),
            "moved": (cool - hot > 0.1).mean(),
            "illegal_at_1": (illegal / (illegal + safe * np.e**2 + legal - safe)).mean(),
        }
    )


@pytest.mark.parametrize("later_method", [{}, {"edition": 2}])
def test_a_checkpoint_is_scored_on_its_own_held_out_set(later_method):
    save(load("no-MLP"), "mine.safetensors", {"holdout": 0.1, "seed": 3, **later_method})
    report, kept_out = evaluate("mine"), held_out(0.1, 3, swap_sides=bool(later_method))
    unseen = np.flatnonzero(kept_out & all_positions().legal.any(1))
    assert report.holdout == measure_rates(predictor("no-MLP"), positions=unseen) != report.short
    first = predict("no-MLP", "", temperature=1).token_probabilities
    assert report.openings == pytest.approx({n: first[n] for n in (1, 3, 5, 7)})


def test_sampling_is_legal_and_follows_the_logits():
    logits = np.zeros(20, np.float32)
    logits[[5, 1]] = np.log([13, 9])  # X5 is taken; X1 is free
    prediction, rng = Prediction(MID_GAME, logits, 1), np.random.default_rng(0)
    assert prediction.illegal_probability == pytest.approx(29 / 40)
    assert prediction.move_probabilities == pytest.approx({1: 9 / 11, 2: 1 / 11, 7: 1 / 11})
    drawn = Counter(prediction.sample(rng) for _ in range(1_000))
    assert drawn.keys() == {1, 2, 7} and drawn[1] / 1_000 == pytest.approx(9 / 11, abs=0.04)
    for temperature in (0, 1e-320):
        assert Prediction(MID_GAME, logits, temperature).move_probabilities == {1: 1, 2: 0, 7: 0}
    with pytest.raises(InputError, match="over"):
        Prediction(FINISHED, logits, 1).sample(rng)


@pytest.mark.parametrize(("lead", "top"), [(0.0005, (2, 7)), (0.002, (7,))])
def test_legal_moves_that_tie_are_all_top_moves(lead, top):
    logits = np.zeros(20, np.float32)
    logits[[5, 2, 7]] = 9, 1, 1 + lead
    assert Prediction(MID_GAME, logits, 0).top_moves == top
    assert Prediction(FINISHED, logits, 0).top_moves == ()


def test_a_match_is_played_from_both_sides_and_stops_after_100_moves():
    perfect = PerfectPlayer(0)
    assert play_match(perfect, perfect, [FadingGame()] * 3) == Score(3, 0, 3)
    assert len(play_games(perfect, perfect, [FadingGame((4,))])[0].moves) == 100
    assert set(perfect.choose_moves([FadingGame()] * 50)) == {1, 3, 5, 7}
    assert len({game.moves for game in random_openings(FadingGame(), 50, 3, seed=0)}) == 50


def test_games_on_arrays_end_as_they_do_by_the_rules():
    models = {"X": load("no-pos"), "O": load("no-MLP")}

    def winner(game):
        while not game.is_over and len(game.moves) < 100:
            prediction = predict(models[game.to_move], game)
            if prediction.top_token not in prediction.legal_tokens:
                return "XO"[game.to_move == "X"]
            game = game.play(prediction.top_token % 9)
        return game.winner

    openings = random_openings(FadingGame(), 40, 3, seed=0)
    won = Counter(map(winner, openings))
    policies = (top_token_policy(predictor(model)) for model in models.values())
    assert score_of_x(*policies, openings) == Score(won["X"], won[None], won["O"])
    perfect = epsilon_greedy(0, np.random.default_rng(0))
    assert score_of_x(perfect, perfect, [FadingGame((1,)), FadingGame((4,))]) == Score(1, 1, 0)


def test_elo_recovers_known_odds_with_an_interval_of_1_96_standard_errors():
    rating = elo_ratings({("a", "b"): Score(6_000, 0, 4_000)}, anchor="b")["a"]
    standard_error = 400 / math.log(10) / math.sqrt(10_000 * 0.6 * 0.4)
    widths = [rating.elo - rating.low, rating.high - rating.elo]
    assert widths == pytest.approx([1.96 * standard_error] * 2, rel=0.12)
    # A draw counts half, and each pair gets one more.
    chain = elo_ratings({("a", "b"): Score(3, 2, 0), ("b", "c"): Score(1, 0, 1)}, anchor="c")
    assert [chain[n].elo for n in "abc"] == pytest.approx([400 * math.log10(3), 0, 0], abs=1e-6)


def test_elo_against_the_reference_players_ranks_models_by_their_play():
    strong, weak, illegal = (rate(load(n)) for n in ("2-head", "no-MLP", "imitation/no-causal"))
    assert strong.low > weak.high > weak.low > 0 > illegal.high


def test_a_deep_mistake_is_named_after_what_it_gives_away():
    examples = find_mistakes("no-pos", limit=5).examples
    for kind, result in (("lost a deeper win", "win"), ("lost a draw", "draw")):
        assert {solve(mistake.game).outcome.result for mistake in examples[kind]} == {result}


def test_a_defeat_names_the_model_s_own_losing_move():
    defeat = find_defeat(load("no-MLP"))
    before, move = defeat.game.after(defeat.mistake), defeat.game.moves[defeat.mistake]
    assert predict("no-MLP", before).top_move == move
    assert solve(before).moves[move].result == "loss" != solve(before).outcome.result
    assert defeat.game.winner not in (None, before.to_move)


def test_curves_give_the_mean_and_range_at_the_steps_that_all_seeds_have():
    band, mean = training_curves({"<b>": [{1: 0, 2: 4, 3: 9}, {1: 2, 2: 2}]}, "Loss").data
    assert (band.x, band.y) == ((1, 2, 2, 1), (2, 4, 2, 0))
    assert (mean.name, mean.x, mean.y) == ("&lt;b&gt;", (1, 2), (1, 3))
