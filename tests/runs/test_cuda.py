"""Device handling: on a real GPU where there is one, and otherwise on the imitated one."""

import copy
import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import imitated_gpu
import numpy as np
import pytest
import torch
from support import MID_GAME, ROOT
from training_support import stop_at

from tictacformer import (
    InputError,
    ModelConfig,
    TrainConfig,
    encode,
    evaluate,
    interpret,
    load,
    predict,
    save,
    train,
)
from tictacformer.interpret import sample
from tictacformer.model.transformer import untrained
from tictacformer.runs import devices, workers
from tictacformer.runs.folder import Run
from tictacformer.study import conduct

pytestmark = pytest.mark.usefixtures("rough_history")

TINY = TrainConfig(width=8, steps=7, batch=30)
CPU = torch.device("cpu")


def layer_on(device):
    return torch.nn.Linear(3, 3).to(device)


def gradient_of(layer, x):
    layer(x).sum().backward()
    return layer.weight.grad


def deterministic_put(x):
    with devices.repeatable(x.device):
        x.clone().put_(x.long(), x)


# Each takes a tensor on the GPU, and one on the CPU.
REFUSED = {
    "a sum": lambda gpu, cpu: gpu + cpu,
    "a concatenation": lambda gpu, cpu: torch.cat([gpu, cpu]),
    "a CPU condition": lambda gpu, cpu: torch.where(cpu > 0, gpu, gpu),
    "writing into a CPU scalar": lambda gpu, cpu: cpu[0].add_(gpu[0]),
    "a GPU index into a CPU tensor": lambda gpu, cpu: cpu[gpu.long()],
    "index_select by a CPU index": lambda gpu, cpu: gpu.index_select(0, cpu.long()),
    "a CPU input to a layer": lambda gpu, cpu: layer_on(gpu.device)(cpu),
    "and to its copy": lambda gpu, cpu: copy.deepcopy(layer_on(gpu.device))(cpu),
    "NumPy": lambda gpu, cpu: np.asarray(gpu),
    "NumPy, of a view": lambda gpu, cpu: gpu[:2].detach().numpy(),
    "NumPy, of a gradient": lambda gpu, cpu: gradient_of(layer_on(gpu.device), gpu).numpy(),
    "a CPU generator": lambda gpu, cpu: gpu.clone().normal_(generator=torch.Generator()),
    "an integer product": lambda gpu, cpu: gpu.long()[None] @ gpu.long()[:, None],
    "a kernel that is not deterministic": lambda gpu, cpu: deterministic_put(gpu),
    "a GPU that is not there": lambda gpu, cpu: gpu.to(f"cuda:{torch.cuda.device_count()}"),
}
ALLOWED = {
    "a CPU scalar": lambda gpu, cpu: gpu + cpu[0],
    "a CPU index": lambda gpu, cpu: gpu[cpu.long()],
    "a list or an array as the index": lambda gpu, cpu: gpu[[0, 1]] + gpu[np.array([0, 1])],
    "copy_": lambda gpu, cpu: gpu.clone().copy_(cpu),
    "numbers in where": lambda gpu, cpu: torch.where(gpu > 0, 1.0, 0.0) + gpu,
    "a layer's copy": lambda gpu, cpu: copy.deepcopy(layer_on(gpu.device)).double()(gpu.double()),
    "a round trip": lambda gpu, cpu: torch.from_numpy(gpu.cpu().numpy()).cuda(),
}


def test_the_gpu_refuses_and_allows_what_cuda_does(gpu):
    on_gpu, on_cpu = torch.ones(3, device=gpu), torch.ones(3)
    for name, attempt in REFUSED.items():
        with pytest.raises((RuntimeError, TypeError)):
            attempt(on_gpu, on_cpu)
            pytest.fail(f"{name} was allowed")
    assert [name for name, attempt in ALLOWED.items() if not attempt(on_gpu, on_cpu).is_cuda] == []


@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_moves_between_devices(gpu, first, second):
    run = stop_at(5, TINY, "runs", device=first)
    stopped = load(run.checkpoint).embed.weight
    finished = load(train(TINY, device=second, resume=True)).embed.weight
    assert (run.history().device, run.history().column("step")) == (second, [5, 7])
    assert 0 < (finished - stopped).abs().max() < 0.05


@pytest.mark.parametrize(("home", "away"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_model_of_your_own_ends_on_the_device_that_it_came_from(gpu, home, away):
    mine = untrained(ModelConfig(width=8)).to(home)
    path = train(TINY, model=mine, device=away, steps=1)
    assert {weight.device.type for weight in mine.parameters()} == {home}
    assert torch.equal(load(path).embed.weight, mine.embed.weight.cpu())
    with pytest.raises(InputError, match="--overwrite"):
        train(TINY, model=mine, device=away)
    assert mine.device.type == home


@pytest.mark.parametrize(
    ("recipe", "shape"), [("solver", {}), ("imitation", {"depth": 2, "positions": "rotary"})]
)
def test_the_gpu_takes_the_same_steps_as_the_cpu(gpu, recipe, shape):
    config = replace(TINY, recipe=recipe, optimiser="sgd", learning_rate=1, steps=5, **shape)
    here, there = (load(train(config, name=str(d), device=d)).embed.weight for d in (CPU, gpu))
    assert (here - there).abs().max() < 1e-4
    assert (here - untrained(config.model_config()).embed.weight).abs().max() > 1e-2


def test_a_text_trains_on_the_gpu(gpu):
    train(TrainConfig(text=ROOT / "LICENSE", width=8, steps=10), device=gpu)
    first, last = Run(Path("runs"), "LICENSE").history().column("validation_loss")
    assert last < first


def test_a_model_on_the_gpu_is_evaluated_and_saved(gpu):
    model = load("2-head").to(gpu)
    report = evaluate(model)
    assert (report.short.best, report.long.best, report.certificate.certified) == (1, 1, True)
    assert report.matches["perfect"]["X"].wins == 500
    save(model, "again.safetensors")
    assert torch.equal(load("again").embed.weight, load("2-head").embed.weight)


def test_the_lab_gives_the_same_logits_on_the_gpu(gpu, monkeypatch):
    small = interpret.labelled_positions(400)
    monkeypatch.setattr(sample, "lab_sample", lambda: small)
    changes = (
        interpret.HeadOff(0, to="mean"),
        interpret.NeuronOff(1, to="mean"),
        interpret.Patch("blocks.0.pattern", "X1 O4", head=1),
        interpret.Push("blocks.0.resid_mid", np.ones(32)),
    )

    def figures(model):
        return np.hstack(
            [
                predict(model, MID_GAME, hook=interpret.intervene(model, *changes)).logits,
                interpret.gradients(model, MID_GAME, 3)["embed"].ravel(),
                interpret.attribute(model, MID_GAME, 3).by_move.ravel(),
                interpret.explain(model, "X0 O4 X1").marks,
            ]
        )

    assert figures(load("2-head").to(gpu)) == pytest.approx(figures(load("2-head")), abs=1e-2)


def test_loading_and_training_ignore_cuda_as_the_default_device(gpu):
    usual = train(TINY, "usual", device="cpu", steps=3).read_bytes()
    with torch.device("cuda"):
        model = load("2-head")
        top_move = predict(model, "X0 O4 X1").top_move
        trained = train(TINY, device="cpu", steps=3).read_bytes()
    assert (model.device, top_move, trained) == (CPU, 2, usual)
    assert model(torch.tensor([encode(MID_GAME)])).shape == (1, 7, 20)


def test_spawned_workers_train_on_the_gpu(gpu, cli, monkeypatch):
    monkeypatch.setattr("tictacformer.training.sweep.cores", lambda: 2)
    monkeypatch.setattr(workers, "cores", lambda: 1)
    if imitated_gpu.IS_NEEDED:
        monkeypatch.setattr(workers, "_start", imitated_gpu.start_worker)
    cli("train", "--seed", 0, 1, "--width", 8, "--steps", 3, "--batch", 30, "--device", "cuda")
    assert Run(Path("runs/seed-1"), "2-head").history().device == "cuda"
    alone = train(TrainConfig(seed=1, width=8, steps=3, batch=30), "alone", device=gpu)
    assert alone.read_bytes() == Path("runs/seed-1/2-head.safetensors").read_bytes()


@pytest.mark.usefixtures("one_core")
def test_the_study_trains_on_the_gpu_and_measures_what_it_saved(gpu, monkeypatch):
    """With one model, and without the parts that only read the shipped weights."""
    monkeypatch.setattr(conduct, "MODELS", ["2-head"])
    monkeypatch.setattr(conduct, "TrainConfig", partial(TrainConfig, width=2, batch=20))
    monkeypatch.setattr(conduct, "measure_run", lambda run: asdict(run.history()))
    for name in ("measure_shipped", "find_examples"):
        monkeypatch.setattr(conduct, name, dict)
    monkeypatch.setattr(conduct, "read_study", lambda path: json.loads(path.read_text()))
    study = conduct.run_study("study", seeds=1, steps=1, openings=1, device="cuda")
    assert [run["device"] for run in study["models"]["2-head"]] == ["cuda"]
    assert "2-head" in study["tournament"]["elo"]


def test_auto_falls_back_from_a_gpu_that_cannot_compute(gpu, monkeypatch, capsys):
    def no_kernel(device):
        raise RuntimeError("CUDA error: no kernel image is available\nand much more")

    assert devices.choose_device("auto") == gpu
    with pytest.raises(InputError, match=r"cuda:99.*--device cpu"):
        devices.choose_device("cuda:99")
    monkeypatch.setattr(devices, "_tiny_step", no_kernel)
    assert devices.choose_device("auto") == devices.choose_device(CPU) == CPU
    assert capsys.readouterr().err.endswith("image is available), so this runs on the CPU.\n")
