"""The KV cache and the matches on arrays, held equal to the plain code that they speed up."""

import numpy as np
import pytest
import torch

from tictacformer import FadingGame, ModelConfig, load
from tictacformer.data.histories import mixed_histories
from tictacformer.evaluation import array_matches, reference_players
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.matches import RandomPlayer, Score, play_games
from tictacformer.evaluation.players import PerfectPlayer, RefereedGame, TopTokenPlayer
from tictacformer.evaluation.predictions import predictor
from tictacformer.model.transformer import untrained
from tictacformer.solvers.positions import all_positions


@pytest.fixture(scope="module")
def contexts():
    return mixed_histories(
        all_positions().unfinished[::97], np.random.default_rng(0)
    ).last_contexts()


def asked(model, contexts):
    """The logits, and the share of the tokens that the last LayerNorm had to work on."""
    predict, seen = cached_predictor(model), []
    with model.ln_final.register_forward_hook(lambda _, x, y: seen.append(y[..., 0].numel())):
        return predict(contexts), sum(seen) / (contexts != 19).sum()


@pytest.mark.parametrize("name", ["2-head", "no-pos", "no-causal", "no-MLP", "no-res", "by-hand"])
def test_the_cache_gives_the_logits_and_the_very_top_tokens(name, contexts):
    (logits, work), expected = asked(load(name), contexts), predictor(name)(contexts)
    assert logits == pytest.approx(expected, abs=2e-4)
    assert (logits.argmax(1) == expected.argmax(1)).all()
    assert work < 0.2 or name == "by-hand"  # whose many ties are asked again


def mixes_tokens(layer, inputs, output):
    return output + output.mean(1, keepdim=True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: untrained(ModelConfig(depth=2)),
        lambda model: untrained(ModelConfig(positions="rotary")),
        lambda model: model.block(0).ln1.register_forward_hook(mixes_tokens) and model,
        lambda model: model.block(0).mlp.register_forward_hook(mixes_tokens) and model,
    ],
)
def test_a_model_that_the_cache_would_get_wrong_goes_without_it(edit, contexts):
    model = edit(load("2-head"))
    assert (cached_predictor(model)(contexts) == predictor(model)(contexts)).all()


def test_an_edit_that_shows_in_one_context_is_still_seen(contexts):
    model, rare = load("2-head"), torch.from_numpy(contexts[contexts[:, -1] != 19][7]).long()

    def blunder(layer, inputs, logits):
        if inputs[0].shape[1] == 16 and (is_rare := (inputs[0] == rare).all(1)).any():
            logits[is_rare, 15, 19] = 99

    model.register_forward_hook(blunder)
    assert (cached_predictor(model)(contexts).argmax(1) == 19).sum() == 1


@pytest.mark.parametrize("name", ["2-head", "imitation/no-pos", "no-MLP"])
def test_matches_on_arrays_end_as_those_on_games_do(name):
    predict, openings = predictor(name), [RefereedGame(g.moves) for g in reference_players.OPENINGS]
    model, policy = TopTokenPlayer(predict), array_matches.top_token_policy(predict)
    as_x = Score.of("X", play_games(model, PerfectPlayer(1), openings))
    as_o = Score.of("X", play_games(RandomPlayer(2), model, [RefereedGame()] * 90))
    assert array_matches.score_of_x(policy, array_matches.perfect_policy(1), openings, 1) == as_x
    assert (
        array_matches.score_of_x(array_matches.random_policy(2), policy, [FadingGame()], 90) == as_o
    )
