"""Each reported figure, against a value worked out by another route."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from support import MID_GAME

from tictacformer import FadingGame, load, predict, solve
from tictacformer.data.labels import held_out, token_labels
from tictacformer.evaluation import reference_players, report
from tictacformer.evaluation.defeats import find_defeat
from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.matches import Score, play_games, play_match
from tictacformer.evaluation.mistakes import find_mistakes
from tictacformer.evaluation.players import PerfectPlayer
from tictacformer.evaluation.predictions import Prediction
from tictacformer.evaluation.rates import Rates
from tictacformer.evaluation.temperature import TemperatureProfile
from tictacformer.solvers.positions import all_positions
from tictacformer.solvers.retrograde import solution


def test_elo_s_interval_is_1_96_standard_errors_each_way():
    rating = elo_ratings({("a", "b"): Score(6_000, 0, 4_000)}, anchor="b")["a"]
    standard_error = 400 / math.log(10) / math.sqrt(10_000 * 0.6 * 0.4)
    widths = [rating.elo - rating.low, rating.high - rating.elo]
    assert widths == pytest.approx([1.96 * standard_error] * 2, rel=0.12)


def test_elo_counts_a_draw_as_half_and_adds_one():
    score = Score(3, 2, 0)
    assert score.share == 0.8
    elo = elo_ratings({("a", "b"): score}, anchor="b")["a"].elo
    assert elo == pytest.approx(400 * math.log10(4.5 / 1.5))


def test_the_reference_players_get_stronger_as_they_get_less_random():
    ratings = elo_ratings(reference_players._among_players(), anchor="1.0")
    elos = [ratings[str(epsilon)].elo for epsilon in reference_players.EPSILONS]
    assert elos[0] == 0 and all(np.diff(elos) > 50)


def test_a_match_is_played_from_both_sides_and_stops_after_100_moves():
    perfect = PerfectPlayer(0)
    assert play_match(perfect, perfect, [FadingGame()] * 3) == Score(3, 0, 3)
    assert len(play_games(perfect, perfect, [FadingGame((4,))])[0].moves) == 100
    assert set(perfect.choose_moves([FadingGame()] * 50)) == {1, 3, 5, 7}


def test_a_safe_move_that_is_slow_is_not_best():
    labels, positions = token_labels(), all_positions().unfinished
    slow = (labels.safe & ~labels.best)[positions]
    rates = Rates.of(positions, (2 * slow + labels.safe[positions]).argmax(1))
    assert (rates.safe, rates.best) == (1, pytest.approx(1 - slow.any(1).mean()))


def test_a_report_asks_about_what_each_field_says(monkeypatch):
    asked = []

    def measure(_, history, seed, positions=None):
        asked.append((history, positions))
        return history

    monkeypatch.setattr(report, "measure_rates", measure)
    monkeypatch.setattr(report, "kept_out_of", lambda training: held_out(0.1, 0))
    found = report.evaluate("no-pos")
    assert (found.long, found.holdout) == ("long", "short")
    assert len(asked[1][1]) > 10_000 and held_out(0.1, 0)[asked[1][1]].all()
    first = load("no-pos")(torch.tensor([[18]]))[0, 0].softmax(0).tolist()
    assert found.openings == pytest.approx({n: first[n] for n in (1, 3, 5, 7)}, abs=1e-5)


def test_a_prediction_s_samples_and_temperature_follow_its_logits():
    logits, rng = np.full(20, -99, np.float32), np.random.default_rng(0)
    logits[[1, 7]] = 1, 0
    drawn = Counter(Prediction(MID_GAME, logits, 1).sample(rng) for _ in range(1_000))
    cool, warm, hot = (1 / (1 + math.exp(-1 / temperature)) for temperature in (0.42, 1, 2))
    assert drawn[1] / 1_000 == pytest.approx(warm, abs=0.04)
    assert Prediction(MID_GAME, logits, 1).temperature_effect == pytest.approx(cool - hot)


def test_at_temperature_0_only_the_top_move_can_be_an_error():
    safe = torch.from_numpy(solution().safe[solution().critical].T).float()
    assert [TemperatureProfile(sign * safe).error_rate(0) for sign in (1, -1)] == [0, 1]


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
