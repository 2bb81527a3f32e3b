"""The lab's tools take a model in any dtype, and under any of torch's global modes."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from model_support import default_dtype
from support import MID_GAME

from tictacformer import InputError, ModelConfig, interpret, predict
from tictacformer.interpret import probes, sample
from tictacformer.interpret.circuit import fitting, groups, surrogates
from tictacformer.model.transformer import untrained


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    small = interpret.labelled_positions(400)
    for module in (sample, probes):
        monkeypatch.setattr(module, "lab_sample", lambda: small)
    for module in (fitting, groups):
        monkeypatch.setattr(module, "fitting_sample", lambda: small)
    monkeypatch.setattr(surrogates, "checking_sample", lambda: small)
    monkeypatch.setattr(groups, "STEPS", 2)


def small_model():
    return untrained(ModelConfig(width=8, heads=2, mlp_width=4))


def figures(model):
    """One result of each tool that computes with torch."""
    changes = (
        interpret.HeadOff(0, to="mean"),
        interpret.NeuronOff(1, to="mean"),
        interpret.NeuronOff(2),
        interpret.Patch("blocks.0.pattern", "X1 O4", head=1),
        interpret.Push("blocks.0.resid_mid", np.ones(8)),
    )
    circuit = interpret.fit_circuit(model)
    assert interpret.neuron_groups(circuit)
    return [
        predict(model, MID_GAME, hook=interpret.intervene(model, *changes)).logits,
        interpret.gradients(model, MID_GAME, 3)["embed"],
        interpret.logit_lens(model, MID_GAME)["attention"].logits,
        interpret.attribute(model, MID_GAME, 3).by_move,
        interpret.fit_probes(model, by_side=False)["attention"].accuracy,
        interpret.patching_sweep(model, [MID_GAME, "X1"], "X5 O6", "head").patched,
        circuit.walk(MID_GAME).summed,
        interpret.check_circuit(circuit, "sum")["the model itself"]["plays legally"],
    ]


def test_an_edited_mlp_is_taken_at_its_real_width():
    model = small_model()
    model.config = replace(model.config, mlp_width=32)
    figures(model)  # No tool raises.
    assert interpret.attribute(model, MID_GAME, 3).by_neuron.shape == (1, 4)
    with pytest.raises(InputError, match="from 0 to 3"):
        interpret.intervene(model, interpret.NeuronOff(4))


def test_every_tool_gives_the_usual_figures():
    usual = figures(small_model())
    for dtype, mode in (
        (torch.bfloat16, nullcontext),
        (torch.float64, torch.inference_mode),
        (torch.float32, lambda: default_dtype(torch.float64)),
        (torch.float32, lambda: torch.autocast("cpu")),
    ):
        model = small_model().to(dtype)
        with mode():
            found = figures(model)
        for one, expected in zip(found, usual, strict=True):
            np.testing.assert_allclose(one, expected, atol=0.06, err_msg=f"{dtype}, {mode}")
