"""train.py: its loop, its losses and its data."""

import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import ROOT
from training_support import stop_at

from tictacformer import InputError, ModelConfig, TrainConfig, evaluate, load, predict, train
from tictacformer.data.labels import held_out, token_labels
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.runs.fairness import check_fairness
from tictacformer.runs.folder import Run
from tictacformer.script.train import nll, solver_loss
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.checkpoint import read_info
from tictacformer.storage.snapshots import list_snapshots
from tictacformer.training.optimiser import Soap

TINY = TrainConfig(width=8, steps=12, batch=32)
RUN = Run(Path("runs"), "2-head")
SOURCE = (ROOT / "model" / "transformer.py").read_text("utf-8")


def test_the_default_run_ends_certified(cli):
    assert cli("train", "--device", "cpu").endswith(", certified\n")
    assert RUN.history().rows[-1]["safe"] > 0.99
    assert list(list_snapshots(RUN.checkpoint))[:7] == [0, 5, 10, 20, 40, 80, 160]
    assert RUN.history().finished and not RUN.resume_file.exists()


def test_a_model_that_sees_later_moves_learns_from_the_solver_too():
    train("no-causal", name=RUN.name, steps=400)
    assert RUN.history().rows[-1]["safe"] > 0.7


def test_imitation_learns():
    train(TrainConfig(recipe="imitation", steps=100))
    first, *_, last = RUN.history().rows
    assert last["loss"] < 0.7 * first["loss"] and last["safe"] > first["safe"] + 0.3
    assert last["validation_loss"] == pytest.approx(last["loss"], rel=0.1)


def test_the_learning_rate_warms_up_holds_and_falls_to_zero(monkeypatch):
    rates, usual = [], Soap.step

    def step(optimiser):
        rates.append(optimiser.param_groups[0]["lr"])
        usual(optimiser)

    monkeypatch.setattr(Soap, "step", step)
    config = TrainConfig(width=2, steps=200, batch=1, learning_rate=0.01)
    stop_at(40, config, "runs")
    train(config, resume=True)
    assert rates[:30] == pytest.approx(np.arange(1, 31) * 0.01 / 30)
    assert rates[30:60] == [0.01] * 30
    assert rates[60:] == pytest.approx(np.arange(140, 0, -1) * 0.01 / 140)


def test_the_solver_s_loss_ranks_best_then_safe_then_unsafe_then_illegal():
    ranks = torch.tensor(next(row for row in token_labels().ranks if len(set(row)) == 4))
    logits = torch.zeros(20, requires_grad=True)
    optimiser = torch.optim.Adam([logits], 0.1)
    for _ in range(400):
        optimiser.zero_grad()
        solver_loss(logits, ranks).backward()
        optimiser.step()
    illegal, unsafe, safe, best = (logits[ranks == rank] for rank in range(4))
    assert illegal.max() + 1 < unsafe.min() <= unsafe.max() < safe.min() - 1
    assert (best.min() - safe.max()).item() == pytest.approx(1.5, abs=0.3)


@pytest.mark.parametrize("scale", [1, 200])
def test_the_likelihood_and_its_gradient_are_true_however_wrong_the_model_is(scale):
    logits, right = (scale * torch.randn(50, 20)).requires_grad_(), torch.rand(50, 20) < 0.4
    found = nll(logits.log_softmax(-1), right)
    true = logits.logsumexp(-1) - logits.masked_fill(~right, -torch.inf).logsumexp(-1)
    for ours, theirs in (
        (found, true),
        [torch.autograd.grad(x.sum(), logits) for x in (found, true)],
    ):
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


@pytest.mark.usefixtures("rough_history")
def test_an_unedited_model_file_gives_the_same_weights_and_an_edited_one_others():
    original = load(train(TINY)).state_dict()
    for name, source in (
        ("same", SOURCE),
        ("other", SOURCE.replace("softmax(dim=-1)", "sigmoid()")),
    ):
        Path(f"{name}.py").write_text(source, "utf-8")
        path = train(TINY, name=name, model_file=f"{name}.py")
        weights = load(path, model_file=f"{name}.py").state_dict()
        assert all(weights[key].equal(original[key]) for key in original) == (name == "same")


def test_the_forward_of_your_own_model_is_called_at_every_step():
    model, calls = untrained(ModelConfig(width=8)), []
    model.register_forward_hook(lambda layer, *_: calls.append(layer.training))
    path = train(TINY, model=model)
    assert sum(calls) == 12 and load(path).embed.weight.equal(model.embed.weight)


def test_an_edit_to_train_py_takes_effect_and_so_does_one_to_a_copy(monkeypatch):
    assert Path(inspect.getfile(inspect.unwrap(train))).resolve() == (ROOT / "train.py").resolve()
    edit = "\nBATCH_SIZE, LEARNING_RATE, STEPS = 70, {'soap': 0.003}, {'default': 2}\nif __name__"
    Path("mine.py").write_text(
        (ROOT / "train.py").read_text("utf-8").replace("\nif __name__", edit), "utf-8"
    )
    monkeypatch.setattr(sys, "argv", ["mine.py", "--width=8"])
    runpy.run_path("mine.py", run_name="__main__")
    assert [RUN.settings()[name] for name in ("batch", "learning_rate", "steps")] == [70, 0.003, 2]


def test_held_out_positions_get_their_own_rate():
    path = train(TINY, holdout=0.5, seed=4, width=2, steps=5)
    positions = np.intersect1d(np.flatnonzero(held_out(0.5, 4)), all_positions().unfinished)
    assert evaluate(path, seed=7).holdout == measure_rates(predictor(path), "short", 7, positions)


def test_a_game_file_decides_what_is_learned():
    Path("mine.txt").write_text("x4 o8 x0\n")
    mine = TrainConfig(data=Path("mine.txt"), steps=40, width=16)
    model = load(train(mine, recipe="imitation"))
    assert [predict(model, game).top_move for game in ("", "4", "4 8")] == [4, 8, 0]
    # The solver labels the file's three boards. It has taught X to answer 4 with a corner.
    model = load(train(mine, name="solver"))
    assert predict(model, "").top_move in (1, 3, 5, 7) and predict(model, "4").top_move % 2 == 0


def test_imitation_validates_on_games_of_the_file_that_it_does_not_train_on():
    Path("mine.txt").write_text(("x4 o8 x0\n" * 19 + "x1 o2 x3\n") * 2)
    path = train(TrainConfig(data=Path("mine.txt"), recipe="imitation", steps=40, width=16))
    last = RUN.history().rows[-1]
    assert last["validation_loss"] > 3 * last["loss"]
    assert predict(path, "", temperature=1).token_probabilities[1] < 0.02


def test_the_options_of_a_game_file_reach_its_reader(cli, refused):
    Path("mine.txt").write_text("x4 o8 x0\nx4 o4\nx5 o6\n")
    command = ("train", "--data=mine.txt", "--steps=1", "--width=2")
    assert "--skip-bad" in refused(*command)
    assert "one --data" in refused(*command, "--data=other.txt")
    cli(*command, "--skip-bad")
    assert read_info("runs/2-head").training["data"].startswith("2 games")
    Path("mine.txt").write_text("a,b,c\n" + "4,8,0\n" * 2)
    options = ("--columns=b,c", "--name=two", "--recipe=imitation", "--width=16", "--steps=30")
    cli("train", "--data=mine.txt", *options)
    assert predict("runs/two", "").top_move == 8


def test_init_starts_from_a_checkpoint_s_weights_and_config(cli, refused):
    cli("train", "--init", "imitation/no-pos", "--steps", 1, "--learning-rate", 1e-6)
    first, trained = load("imitation/no-pos"), load("runs/no-pos")
    assert trained.config == first.config
    assert 0 < (trained.embed.weight - first.embed.weight).abs().max() < 1e-5
    afresh = train("no-pos", name="afresh", steps=1, learning_rate=1e-6)
    runs = {"tuned": Path("runs/no-pos.safetensors"), "afresh": afresh}
    assert list(check_fairness(runs).differences) == ["init"]

    assert "has heads 1" in refused("train", "--init", "1-head", "--variant", "2-head")
    assert "has width 32" in refused("train", "--init", "1-head", "--width", 8)
    assert "unseen" in refused("train", "--init", "1-head", "--holdout")
    assert "another --name" in refused("train", "--init", "runs/afresh", "--overwrite")
    assert "init" in refused("train", "--variant", "no-pos", "--steps", 1, "--resume")


def test_a_run_that_blows_up_says_so_in_its_history():
    with pytest.raises(InputError, match=r"blew up.*--learning-rate"):
        train(TINY, norm="none", optimiser="sgd", learning_rate=10, steps=40)
    assert RUN.history().blew_up_at > RUN.history().step
    train(TINY, steps=1, overwrite=True)
    assert RUN.history().blew_up_at is None


def gpu_is_full():
    raise torch.OutOfMemoryError("CUDA out of memory")


@pytest.mark.parametrize("fail", [lambda: np.empty(2**60, np.uint8), gpu_is_full])
def test_running_out_of_memory_names_the_batch(refused, monkeypatch, fail):
    monkeypatch.setattr(Soap, "step", lambda _: fail())
    assert "out of memory on cpu. Use a smaller --batch" in refused("train", "--device=cpu")


def test_all_variants_train_at_once_to_the_weights_that_they_get_alone():
    options = ["--variant=all", "--steps=3", "--width=8"]
    printed = subprocess.check_output([sys.executable, ROOT / "train.py", *options], text=True)
    assert [line.split(":")[0] for line in printed.splitlines()] == [
        str(Path("runs", f"{variant}.safetensors")) for variant in VARIANTS
    ]
    alone = train(TrainConfig(variant="no-res", steps=3, width=8), "alone")
    assert alone.read_bytes() == Path("runs/no-res.safetensors").read_bytes()
