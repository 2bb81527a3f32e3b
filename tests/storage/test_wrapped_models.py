"""Models as people have them: wrapped, tied, in other dtypes and under torch's global modes."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from model_support import default_dtype
from support import MID_GAME
from torch import nn
from torch.optim.swa_utils import AveragedModel

from tictacformer import InputError, ModelConfig, TrainConfig, certify, load, predict, save, train
from tictacformer.interpret import export_gpt2, trace
from tictacformer.model.transformer import untrained
from tictacformer.storage import checkpoint

pytestmark = pytest.mark.filterwarnings("error:.*does not give the logits")

TWO_HEADS = ModelConfig(heads=2)
BRIEF = TrainConfig(width=4, steps=2, batch=8)
PATH = Path("model.safetensors")
compiled = partial(torch.compile, backend="eager")


def compiled_block(model):
    model.blocks[0] = compiled(model.blocks[0])
    return model


WRAPPERS = {
    "compiled": compiled,
    "a compiled block": compiled_block,
    "parallel": nn.DataParallel,
    "averaged": AveragedModel,
    "twice": lambda model: compiled(nn.DataParallel(model)),
}


def same_weights(one, other):
    return all(map(torch.equal, one.parameters(), other.parameters()))


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_model_loads_saves_and_is_traced_as_the_model_inside(wrapper):
    shipped, wrapped = load("2-head"), WRAPPERS[wrapper](untrained(TWO_HEADS)).cpu()
    with torch.compiler.set_stance("force_eager"):
        assert load("2-head", into=wrapped) is wrapped
        save(wrapped, PATH)
        logits = trace(wrapped, MID_GAME)["logits"]
    assert same_weights(wrapped, shipped) and same_weights(load(PATH), shipped)
    assert (logits == trace(shipped, MID_GAME)["logits"]).all()


def test_a_file_with_a_wrapper_s_names_opens(monkeypatch):
    """Version 1.1 saved them so."""
    with monkeypatch.context() as old:
        old.setattr(checkpoint, "unwrap", lambda model: model)
        save(nn.DataParallel(load("2-head")).cpu(), PATH)
    assert b"module.embed.weight" in PATH.read_bytes()
    assert same_weights(load(PATH, into=untrained(TWO_HEADS)), load("2-head"))


def tied():
    model = untrained(TWO_HEADS)
    model.unembed.weight = model.embed.weight
    return model


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.Sequential(untrained(TWO_HEADS)), "fills only 0 of"),
        (lambda: untrained(replace(TWO_HEADS, depth=2)), "fills only 21 of this model's 37"),
        (lambda: untrained(replace(TWO_HEADS, width=16)), r"\[20, 32\].*\[20, 16\]"),
        (tied, "ties 'embed.weight' to 'unembed.weight'"),
    ],
)
def test_a_load_that_cannot_fill_the_model_is_an_error_and_changes_nothing(build, message):
    model = build()
    before = [weight.clone() for weight in model.parameters()]
    with pytest.raises(InputError, match=message):
        load("2-head", into=model)
    assert all(map(torch.equal, before, model.parameters()))


def test_a_model_without_values_is_refused():
    empty = untrained(TWO_HEADS).to("meta")
    for use in (partial(load, "2-head"), certify, partial(save, path=PATH)):
        with pytest.raises(InputError, match="meta device"):
            use(empty)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_dtype_loads_and_is_saved_as_float32(dtype):
    model = load("2-head", into=untrained(TWO_HEADS).to(dtype))
    assert same_weights(model, load("2-head").to(dtype))
    assert predict(model, "X0 O4 X1").top_move == 2
    save(model, PATH)
    assert model.embed.weight.dtype == dtype and same_weights(load(PATH), model.float())


@pytest.mark.parametrize("change", [compiled, nn.DataParallel, nn.Module.double, nn.Module.eval])
def test_a_wrapped_or_float64_model_with_tied_weights_trains(change):
    model = tied()
    with torch.compiler.set_stance("force_eager"):
        path = train(BRIEF, model=change(model), device="cpu", progress=False)
    for again in (load(path), load(path, into=tied())):
        assert torch.equal(again.unembed.weight, model.embed.weight.float().cpu())
        assert not torch.equal(again.embed.weight, tied().embed.weight)


MODES = {
    "bfloat16": partial(default_dtype, torch.bfloat16),
    "another device": partial(torch.device, "meta"),
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "autocast": partial(torch.autocast, "cpu"),
}


def results(folder):
    model = load("2-head")
    save(model, folder / PATH)
    return model, {
        "saved": (folder / PATH).read_bytes(),
        "exported": (export_gpt2(model, folder / "gpt2") / "model.safetensors").read_bytes(),
        "trained": train(BRIEF, folder, device="cpu", progress=False).read_bytes(),
        "predicted": predict(model, MID_GAME).logits.tobytes(),
        "traced": trace(model, MID_GAME)["blocks.0.pattern"].tobytes(),
    }


@pytest.mark.parametrize("mode", MODES)
def test_no_global_mode_changes_a_result(mode):
    with MODES[mode]():
        model, found = results(Path("under"))
    assert found == results(Path("usual"))[1]
    model(torch.tensor([[18]])).sum().backward()  # It is an ordinary model afterwards.
    assert model.embed.weight.grad.dtype == torch.float32
