"""Whatever is done to a model, training and every measure go by its own `forward`."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import LONG_GAME, MID_GAME, ROOT
from torch import nn
from training_support import stop_at

from tictacformer import (
    InputError,
    ModelConfig,
    TrainConfig,
    Transformer,
    certify,
    encode,
    evaluate,
    load,
    predict,
    save,
    train,
)
from tictacformer.data.tokenizer import encode_batch
from tictacformer.evaluation.predictions import predictor
from tictacformer.model.transformer import Attention, untrained
from tictacformer.runs.checkpointing import Checkpointer
from tictacformer.storage.checkpoint import load_checked, read_info
from tictacformer.storage.fingerprint import ChangedModelWarning
from tictacformer.training.shortcut_check import why_no_shortcut

pytestmark = pytest.mark.usefixtures("rough_history")

SMALL = ModelConfig(width=8, heads=2)
BRIEF = TrainConfig(width=8, steps=7, batch=64)


class Silent(Transformer):
    def forward(self, tokens):
        return 0 * super().forward(tokens)


class Bigram(nn.Module):
    """No transformer at all, with no hook and no config."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 20)
        self.dropout = nn.Dropout(0.5)

    def forward(self, tokens):
        return self.dropout(self.table(tokens))


def wrap(monkeypatch, layer, change):
    """As if `layer.forward` had been edited to pass its result through `change`."""
    usual = layer.forward
    monkeypatch.setattr(layer, "forward", lambda self, *args: change(self, usual(self, *args)))


def test_a_subclass_that_says_nothing_is_not_certified():
    silent = load("2-head", into=untrained(ModelConfig(heads=2)))
    assert certify(silent).certified
    silent.__class__ = Silent
    assert not certify(silent).certified


def test_an_edit_to_attention_reaches_every_figure(monkeypatch):
    model = load("2-head")
    wrap(monkeypatch, Attention, lambda _, out: 0 * out)
    report = evaluate(model)
    assert max(report.short.safe, report.long.safe) < 0.5
    assert not report.certificate.certified
    assert report.matches["perfect"]["X"].wins == 0
    assert report.temperature.safe_at_default < 0.7


def test_a_replaced_layer_and_a_hook_are_measured():
    model = load("2-head")
    assert not certify(model, lambda name, t: 0 * t if name.endswith("mlp_out") else t).certified
    model.block(0).ln1 = nn.Identity()
    tokens = torch.tensor([encode(MID_GAME)])
    assert predict(model, MID_GAME).logits == pytest.approx(model(tokens)[0, -1].detach().numpy())


def test_any_module_is_measured_in_eval_mode_and_left_in_its_own():
    model = Bigram()
    logits = predictor(model)(encode_batch([MID_GAME, LONG_GAME]))
    assert logits[0] == pytest.approx(model.table.weight[encode(MID_GAME)[-1]].detach().numpy())
    assert evaluate(model).parameters == 400
    assert model.dropout.training


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, out: nn.functional.dropout(out, 0.01), "different logits for the same tokens"),
        (lambda _, out: out - out.mean(0) / 100, "different logits for the same tokens"),
        (lambda _, out: out[:, -1], "must return logits of shape"),
    ],
)
def test_a_model_that_no_walk_can_vouch_for_is_refused(change, message):
    model = load("2-head")
    model.unembed.register_forward_pre_hook(lambda layer, inputs: (change(layer, inputs[0]),))
    with pytest.raises(InputError, match=message):
        certify(model)


EDITS = {
    "slightly scaled": lambda self, out: out * 1.0001,
    "dropout": lambda self, out: nn.functional.dropout(out, 0.1, self.training),
    "the same logits, other gradients": lambda self, out: 2 * out - out.detach(),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_trained(monkeypatch, capsys, edit):
    train(BRIEF, "shortcut", progress=False)
    plain = load(train(BRIEF, "plain", progress=False, forward=True))
    assert capsys.readouterr().err == ""
    wrap(monkeypatch, Attention, EDITS[edit])
    edited = load(train(BRIEF, "edited", progress=False))
    assert capsys.readouterr().err.count("trains through its own forward") == 1
    assert not torch.equal(plain.embed.weight, edited.embed.weight)
    assert load(train(BRIEF, "asked", forward=True)).embed.weight.equal(edited.embed.weight)


def test_a_new_parameter_is_trained_and_saved(monkeypatch):
    usual = Attention.__init__

    def with_a_gate(self, config):
        usual(self, config)
        self.gate = nn.Parameter(torch.ones(()))
        self.register_buffer("unsaved", torch.ones(1), persistent=False)

    monkeypatch.setattr(Attention, "__init__", with_a_gate)
    wrap(monkeypatch, Attention, lambda self, out: out * self.gate * self.unsaved)
    model, warning = load_checked(train(BRIEF))
    assert (model.block(0).attention.gate.item() != 1, warning) == (True, None)
    assert certify("2-head").certified  # The shipped weights still open, with the gate left at 1.


def test_a_pytorch_hook_is_called_at_every_step():
    model, calls = untrained(SMALL), []
    model.block(0).attention.register_forward_hook(lambda layer, *_: calls.append(layer.training))
    train(BRIEF, model=model)
    assert sum(calls) == 7


def test_the_shortcut_is_checked_in_every_interval(monkeypatch):
    batches, usual = [], Checkpointer.save

    def negated(attention, out):
        batches.append((attention.training, len(out)))
        return -out

    def save_and_edit(self, metrics):
        usual(self, metrics)
        wrap(monkeypatch, Attention, negated)

    monkeypatch.setattr(Checkpointer, "save", save_and_edit)
    train(replace(BRIEF, batch=None))
    assert batches.count((True, 512)) == 2


@pytest.mark.parametrize("config", [SMALL, replace(SMALL, norm="after", positions="sinusoidal")])
def test_the_plain_model_keeps_the_shortcut(config):
    assert why_no_shortcut(untrained(config), np.random.default_rng(0)) is None


def test_a_module_of_your_own_trains_resumes_and_reopens():
    def fresh():
        torch.manual_seed(0)
        return Bigram()

    config, model = replace(BRIEF, name="bigram", optimiser="adamw"), fresh()
    whole = train(config, "whole", model=model)
    assert not torch.equal(model.table.weight, fresh().table.weight)
    assert torch.equal(load(whole, into=Bigram()).table.weight, model.table.weight)
    with pytest.raises(InputError, match=r"class 'Bigram'.*into="):
        load(whole)

    stop_at(1, config, "runs", model=fresh())
    assert train(config, model=fresh(), resume=True).read_bytes() == whole.read_bytes()


def test_loading_warns_of_changed_code_and_still_loads(monkeypatch):
    with monkeypatch.context() as edited:
        edited.setattr("tictacformer.model.transformer.activation", lambda _: nn.Tanh())
        path = train(BRIEF)
        assert load_checked(path)[1] is None
    with pytest.warns(ChangedModelWarning, match="weights are intact.*transformer.py"):
        assert load(path).config == read_info(path).config


def test_loading_names_changed_weights_and_another_class():
    path = Path("model.safetensors")
    save(Silent(SMALL), path)
    assert "class 'Silent'" in load_checked(path)[1]
    save(untrained(SMALL), path)
    path.write_bytes(path.read_bytes()[:-4] + np.float32(5).tobytes())
    assert "weights or its config were changed" in load_checked(path)[1]


@pytest.mark.parametrize("positions", ["learned", "sinusoidal", "rotary"])
def test_no_hook_or_cache_can_change_the_weights(positions):
    model = untrained(replace(SMALL, positions=positions, norm="none"))
    tokens = torch.tensor([encode(LONG_GAME)])
    before = model(tokens)
    with torch.no_grad():
        model(tokens, lambda name, tensor: tensor.add_(1))
    for tensor in model.run_with_cache(tokens).values():
        tensor.add_(1)
    assert torch.equal(model(tokens), before)


def test_an_edit_in_place_with_a_field_of_its_own():
    """Edit a copy of the package, sweep the new field, and see both runs beside `2-head`."""
    shutil.copytree(ROOT / "tictacformer", "tictacformer")
    shutil.copy(ROOT / "train.py", ".")
    edits = {
        "config": ("    # Add a field", "    swiglu: bool = False\n    # Add a field"),
        "transformer": ("= activation(config)", "= nn.SiLU() if config.swiglu else nn.Tanh()"),
    }
    for name, (old, new) in edits.items():
        source = Path(f"tictacformer/model/{name}.py")
        assert source.read_text("utf-8").count(old) == 1
        source.write_text(source.read_text("utf-8").replace(old, new), "utf-8")
    Path("check.py").write_text(CHECK)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([".", str(ROOT / "tests")])}
    done = subprocess.run(
        [sys.executable, "check.py"], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["evaluated"] == pytest.approx(seen["by hand"], abs=1e-3)
    assert seen["fields"] == [False, True, True]
    assert seen["groups"] == [False, True]
    assert "started with swiglu True" in seen["resumed without it"]
    assert "does not give the logits" in seen["2-head"]
    assert "runs/edited-swiglu-True" in seen["page"]
    with pytest.raises(InputError, match="field 'swiglu', which ModelConfig lacks"):
        load("runs/edited-swiglu-True")  # Here the code is as it was.


CHECK = """
import json, runpy, sys, torch, tictacformer.training.launch
from pathlib import Path
from app_support import open_app, text_of
from tictacformer.data.histories import games_reaching
from tictacformer.data.tokenizer import last_pos
from tictacformer.evaluation.rates import Rates
from tictacformer.storage.checkpoint import load_checked
from tictacformer.solvers.positions import all_positions
from tictacformer.training.sweep import group_by_setting

tictacformer.training.launch.cores = tictacformer.runs.workers.cores = lambda: 1
sys.argv = "train.py --name edited --swiglu false true --width 8 --steps 20 --batch 64".split()
runpy.run_path("train.py", run_name="__main__")
paths = sorted(Path("runs").glob("*.safetensors"))
brief = {"name": "own", "steps": 1, "batch": 8}
own = tictacformer.train(tictacformer.ModelConfig(width=4, swiglu=True), "other", **brief)
try:
    tictacformer.train(tictacformer.ModelConfig(width=4), "other", resume=True, **brief)
except tictacformer.InputError as error:
    refusal = str(error)
model, positions = tictacformer.load(paths[1]), all_positions().unfinished
contexts = games_reaching(positions, 0).last_contexts()
with torch.no_grad():
    logits = torch.cat([model(part) for part in torch.tensor(contexts[:, :8]).long().split(512)])
top = logits[torch.arange(len(contexts)), last_pos(contexts)].argmax(1).numpy()
print(json.dumps({
    "by hand": Rates.of(positions, top).safe,
    "evaluated": tictacformer.evaluate(paths[1]).short.safe,
    "fields": [tictacformer.load(path).config.swiglu for path in (*paths, own)],
    "groups": [settings["swiglu"] for settings, _ in group_by_setting(paths)],
    "resumed without it": refusal,
    "2-head": load_checked("2-head")[1],
    "page": text_of(open_app(model="runs/edited-swiglu-True", moves="X5O6")),
}))
"""
