"""Whatever is done to a model, every measure goes by its own `forward`."""

import pytest
import torch
from support import MID_GAME
from torch import nn

from tictacformer import InputError, certify, encode, evaluate, load, predict, save
from tictacformer.model.transformer import Attention


def bigram():
    """No transformer at all, with no hook and no config."""
    return nn.Sequential(nn.Embedding(20, 20), nn.Dropout(0.5))


def test_an_edit_to_attention_reaches_every_figure(monkeypatch):
    model, usual = load("2-head"), Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda *arguments: 0 * usual(*arguments))
    report = evaluate(model)
    assert max(report.short.safe, report.long.safe) < 0.5
    assert not report.certificate.certified
    assert report.matches["perfect"]["X"].wins == 0
    assert report.temperature.safe_at_default < 0.7


def test_a_hook_is_measured():
    assert not certify("2-head", lambda name, t: 0 * t if name.endswith("mlp_out") else t).certified


def test_any_module_is_measured_in_eval_mode_and_opens_into_its_own_class():
    model = bigram()
    expected = model[0].weight[encode(MID_GAME)[-1]].detach().numpy()
    assert predict(model, MID_GAME).logits == pytest.approx(expected)
    assert evaluate(model).parameters == 400
    save(model, "mine")
    assert model.training
    assert torch.equal(load("mine", into=bigram())[0].weight, model[0].weight)
    with pytest.raises(InputError, match=r"'Sequential'.*into="):
        load("mine")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda out: nn.functional.dropout(out, 0.01), "different logits"),
        (lambda out: out - out.mean(0) / 100, "different logits"),
        (lambda out: out[:, -1], "logits of shape"),
    ],
)
def test_a_model_that_no_walk_can_vouch_for_is_refused(change, message):
    model = load("2-head")
    model.unembed.register_forward_pre_hook(lambda _, inputs: (change(inputs[0]),))
    with pytest.raises(InputError, match=message):
        certify(model)
