import numpy as np
import pytest
import torch
from support import MID_GAME

from tictacformer import InputError, ModelConfig, load
from tictacformer.interpret import gradients, trace
from tictacformer.interpret.tracing import activation_in, departures
from tictacformer.model.transformer import untrained


def test_every_gradient_foretells_what_a_small_change_does():
    model, rng = untrained(ModelConfig(depth=2, heads=2)).double(), np.random.default_rng(0)

    def loss(logits):
        return -logits[-1].log_softmax(0)[2]

    with torch.no_grad():
        found = gradients(model, MID_GAME, loss)
    seen = trace(model, MID_GAME)
    assert list(found) == list(seen.tensors)
    for name, gradient in found.items():
        change = 1e-6 * torch.from_numpy(rng.normal(size=seen[name].shape))

        def nudge(at, tensor, name=name, change=change):
            return tensor + change if at == name else tensor

        before, after = (
            loss(torch.from_numpy(each["logits"])) for each in (seen, trace(model, MID_GAME, nudge))
        )
        assert float(after - before) == pytest.approx((gradient * change.numpy()).sum(), rel=0.01)
    assert all(weight.grad is None for weight in model.parameters())


def test_a_token_stands_for_its_last_logit():
    model = load("2-head")
    found = gradients(model, MID_GAME, 2)
    assert found["ln_final"][-1] == pytest.approx(model.unembed.weight[2].detach().numpy())
    assert not found["ln_final"][:-1].any()


def test_a_trace_takes_names_and_text_and_switches_dropout_off():
    assert trace("2-head", "X5 O6").labels == ["START", "X5", "O6"]
    model = load("2-head").train()
    model.block(0).mlp.activation = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Dropout(0.5))
    assert (trace(model, "X5")["logits"] == trace("2-head", "X5")["logits"]).all()
    assert model.training
    with pytest.raises(InputError, match="'pos_embed'"):
        trace(untrained(ModelConfig(positions="rotary")), "X5")["pos_embed"]


def test_an_edit_that_contradicts_the_picture_is_noticed():
    usual = trace("2-head", MID_GAME)
    assert (departures(usual), activation_in(usual, 0)) == ([], "relu")
    edited = trace("2-head", MID_GAME, lambda name, x: x * 2 if name.endswith("_post") else x)
    assert (len(departures(edited)), activation_in(edited, 0)) == (1, None)
