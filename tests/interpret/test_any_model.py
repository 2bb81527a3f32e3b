"""The lab's tools take a model in any dtype and under any of torch's modes, or say why not."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from model_support import default_dtype
from support import MID_GAME

from tictacformer import InputError, ModelConfig, interpret, predict
from tictacformer.model.transformer import untrained

pytestmark = pytest.mark.usefixtures("small_samples")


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


REFUSED = {
    "has no MLP": lambda: interpret.fit_circuit("no-MLP"),
    "has 2 blocks": lambda: interpret.fit_circuit(untrained(ModelConfig(depth=2))),
    "no neurons": lambda: interpret.survey_neurons("no-MLP"),
    "no snapshots": lambda: interpret.learning_timeline("no-pos"),
    "shown every position": lambda: interpret.seen_and_unseen("2-head"),
    "list of games": lambda: interpret.activations("2-head", "X5 O6", "logits"),
    "blocks.0.resid_mid": lambda: interpret.activations("2-head", ["X5"], "resid_mid"),
    "one number": lambda: interpret.gradients("2-head", "X5", lambda logits: logits[-1]),
    "as many answers": lambda: interpret.fit_probes("no-MLP", lambda game: game.marks),
    "Round or group": lambda: interpret.fit_probes("no-MLP", lambda game: hash(game.marks) / 7),
    "A class is": lambda: interpret.fit_probes("no-MLP", lambda game: {}),
    "says the same": lambda: interpret.fit_probes("no-MLP", lambda game: None),
    "2 games and 3": lambda: interpret.patching_sweep("2-head", ["0 1"] * 2, ["2 3"] * 3),
    "each pair": lambda: interpret.patching_sweep("2-head", "0", ["2 3"] * 2, metric=[torch.sum]),
    "finite number": lambda: interpret.patching_sweep("2-head", "0", "1", metric=torch.exp),
    "alike": lambda: interpret.patching_sweep("2-head", MID_GAME, MID_GAME),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_tool_that_does_not_apply_says_why(reason):
    with pytest.raises(InputError, match=reason):
        REFUSED[reason]()
