"""What repeats the forward pass: the check of the stock arithmetic, and the KV cache."""

import numpy as np
import pytest
import torch
from model_support import scrambled

from tictacformer import ModelConfig, load
from tictacformer.data.histories import games_reaching
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.stock import why_not_stock
from tictacformer.solvers.positions import all_positions


@pytest.fixture(scope="module")
def contexts():
    positions = all_positions().unfinished[::97]
    return games_reaching(positions, np.arange(len(positions)) % 17).last_contexts()


def mixes_tokens(layer, inputs, output):
    return output + output.mean(1, keepdim=True)


@pytest.mark.parametrize(
    "shape",
    [
        {"depth": 2, "heads": 4, "positions": "rotary", "activation": "gelu-tanh"},
        {"norm": "after", "activation": "gelu", "positions": "sinusoidal", "causal": False},
        {"norm": "none", "residual": False, "positions": False, "mlp": False},
    ],
)
def test_every_option_is_stock_and_a_small_edit_is_not(shape):
    model = scrambled(ModelConfig(**shape))
    assert why_not_stock(model) is None
    assert why_not_stock(model, load("no-pos").state_dict())
    model.block(0).attention.key.register_forward_hook(lambda *call: call[2] * 1.001)
    assert "blocks.0.k" in why_not_stock(model)


@pytest.mark.parametrize("name", ["2-head", "no-pos", "no-causal", "no-MLP", "no-res", "by-hand"])
def test_the_cache_gives_the_logits_and_the_very_top_tokens(name, contexts):
    model, seen = load(name), []
    cached, expected = cached_predictor(model), predictor(model)(contexts)
    model.ln_final.register_forward_hook(lambda _, x, y: seen.append(y[..., 0].numel()))
    logits = cached(contexts)
    assert logits == pytest.approx(expected, abs=2e-4)
    assert (logits.argmax(1) == expected.argmax(1)).all()
    assert sum(seen) < (contexts != 19).sum() / 5 or name == "by-hand"  # Ties are asked again.


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: scrambled(ModelConfig(positions="rotary")),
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
