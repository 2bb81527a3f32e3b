import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import COMMAND, FIXTURES, ROOT
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tictacformer import InputError, TrainConfig, evaluate, load, parse_game, predict, train
from tictacformer.data.labels import held_out
from tictacformer.model.checkpoint import read_info
from tictacformer.model.config import VARIANTS
from tictacformer.model.snapshots import list_snapshots
from tictacformer.runs.folder import Run
from tictacformer.runs.keeper import run_learner
from tictacformer.solvers.positions import all_positions
from tictacformer.training.config import RECIPES
from tictacformer.training.learner import TransformerLearner
from tictacformer.training.optimiser import Soap
from tictacformer.training.recipes import SolverLabels

CPU = torch.device("cpu")
TINY = TrainConfig(width=8, steps=12)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def stop_at(step, config, folder, device="cpu"):
    learner, run = (
        TransformerLearner(config, torch.device(device)),
        Run(Path(folder), config.variant),
    )
    run_learner(learner, run, bar_line=None, should_stop=lambda: learner.step >= step)
    return run


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("recipe", RECIPES)
def test_training_learns(recipe, device):
    path = train(TrainConfig(recipe=recipe, steps=100), device=device)
    history = Run(Path("runs"), "2-head").history()
    assert (path, history.finished) == (Path("runs/2-head.safetensors"), True)
    assert history.rows[-1]["loss"] < 0.7 * history.rows[0]["loss"]
    assert history.rows[-1]["safe"] > history.rows[0]["safe"] + 0.3
    assert list(list_snapshots(path)) == [0, 5, 10, 20, 40, 80, 100]
    assert not Path("runs/2-head.resume").exists()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_seed_gives_one_file_whether_or_not_the_run_was_stopped(recipe, device):
    config = replace(TINY, recipe=recipe, steps=25)
    whole = train(config, "whole", device=device).read_bytes()
    assert not stop_at(10, config, "broken", device).history().finished
    assert train(config, "broken", device=device, resume=True).read_bytes() == whole
    other = load(train(replace(config, seed=1), "other", device=device))
    assert not torch.equal(other.embed.weight, load("whole/2-head").embed.weight)


@needs_gpu
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_moves_between_devices(first, second):
    stop_at(5, TINY, "runs", first)
    model, game = load(train(TINY, device=second, resume=True)), parse_game("X5 O6")
    on_cpu = predict(model, game).logits
    assert predict(model.cuda(), game).logits == pytest.approx(on_cpu, abs=1e-4)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("shape", [{}, {"variant": "no-pos"}, {"depth": 2}])
def test_no_step_uses_a_stray_cpu_tensor(recipe, shape):
    """The meta device stands in for a GPU. It holds no data, so a read-back would fail too."""
    config, operations = replace(TINY, recipe=recipe, **shape), []
    on_cpu = TransformerLearner(config, CPU)
    lessons = on_cpu.recipe.lessons(on_cpu.model, 2, np.random.default_rng(0))

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
            operations.append((func.__name__, any(t.is_cpu and t.ndim for t in tensors)))
            return func(*args, **(kwargs or {}))

    learner = TransformerLearner(config, torch.device("meta"))
    learner.take_steps(lessons)  # The first step also tries out the CPU's arithmetic.
    with Watch():
        assert learner.take_steps(lessons).is_meta
    on_the_cpu = [name for name, is_cpu in operations if is_cpu and "lift_fresh" not in name]
    assert on_the_cpu == ["_to_copy.default"] * 3  # the interval's one upload of three arrays
    assert len(operations) > 500


def test_the_solver_s_loss_accepts_any_best_move_and_prefers_them_even():
    recipe = SolverLabels(None, 1, CPU)

    def losses(chances):
        logits = torch.full((1, 20), -30.0)
        logits[0, list(chances)] = torch.tensor(list(chances.values())).log()
        return [float(loss) for loss in recipe.loss(logits, torch.tensor([0]))]

    even, one = losses(dict.fromkeys([1, 3, 5, 7], 0.25)), losses({1: 1.0})
    assert (even[1], one[1]) == pytest.approx((0, 0), abs=1e-6)
    assert even[0] < one[0]
    assert losses({1: 0.5, 4: 0.5})[1] == pytest.approx(np.log(2))


def test_soap_solves_a_problem_whose_weights_only_matter_together():
    def final_loss(make_step):
        torch.manual_seed(0)
        mixing = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -2.5, 8)
        layer, target = torch.nn.Linear(8, 4, bias=False), torch.randn(4, 8)
        step = make_step(layer)
        for number in range(1, 301):
            ((layer.weight - target) @ mixing @ torch.randn(8, 64)).square().mean().backward()
            step(number, 0.05)
        return (layer.weight - target).square().mean()

    def adam(layer):
        optimiser = torch.optim.Adam(layer.parameters(), 0.05)
        return lambda *_: (optimiser.step(), optimiser.zero_grad())

    assert final_loss(lambda layer: Soap(layer).step) < final_loss(adam) / 3


def test_held_out_positions_get_no_label_and_their_own_rate():
    config = replace(TINY, holdout=0.5, seed=4)
    learner = TransformerLearner(config, CPU)
    taught = learner.recipe.lessons(learner.model, 20, np.random.default_rng(0)).targets
    assert not held_out(0.5, 4)[taught].any()
    report = evaluate(train(config))
    assert report.holdout is not None
    assert report.holdout != report.short


def test_a_game_file_decides_what_is_learned():
    Path("mine.txt").write_text("My games\nx4 o8 x0\n")
    mine = TrainConfig(data=Path("mine.txt"), steps=30, width=16)
    model = load(train(replace(mine, recipe="imitation")))
    assert [predict(model, parse_game(text)).top_move for text in ("", "4", "4 8")] == [4, 8, 0]

    learner = TransformerLearner(mine, CPU)
    taught = learner.recipe.lessons(learner.model, 2, np.random.default_rng(0)).targets
    assert set(taught.ravel()) == {
        all_positions().number_of(parse_game(t)) for t in ("", "4", "4 8")
    }


def test_a_run_is_replaced_only_when_asked():
    path = train(TINY)
    before = path.read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        train(replace(TINY, seed=1))
    with pytest.raises(InputError, match="started with seed 0, not 1"):
        train(replace(TINY, seed=1), resume=True)
    assert train(TINY, resume=True).read_bytes() == before
    train(replace(TINY, steps=3), overwrite=True)
    assert (read_info(path).training["steps"], list(list_snapshots(path))) == (3, [0, 3])


def test_two_runs_cannot_share_their_files():
    with Run(Path("runs"), "2-head").locked(), pytest.raises(InputError, match="Another process"):
        train(TINY)


def test_a_damaged_resume_file_is_refused():
    run = stop_at(5, TINY, "runs")
    run.resume_file.write_bytes(run.resume_file.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"2-head\.resume cannot be opened"):
        train(TINY, resume=True)


def test_the_version_1_run_folder_resumes():
    shutil.copytree(FIXTURES / "run-v1", "runs")
    run = Run(Path("runs"), "2-head")
    first_rows = run.history().rows
    train(TrainConfig(recipe="imitation", width=4, steps=10), resume=True)
    assert (run.history().column("step"), run.history().rows[:1]) == ([5, 10], first_rows)
    assert list(list_snapshots(run.checkpoint)) == [0, 5, 10]


def test_all_variants_train_at_once_to_the_weights_that_they_get_alone():
    command = [
        sys.executable,
        ROOT / "train.py",
        "--variant",
        "all",
        "--steps",
        "3",
        "--width",
        "8",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == [
        str(Path("runs", f"{variant}.safetensors")) for variant in VARIANTS
    ]
    alone = train(TrainConfig(variant="no-res", steps=3, width=8), "alone")
    assert alone.read_bytes() == Path("runs/no-res.safetensors").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_says_how_to_go_on():
    process = subprocess.Popen(
        [*COMMAND, "train", "--width", "8"], stderr=subprocess.PIPE, text=True
    )
    while not Path("runs/2-head.safetensors").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    assert (process.returncode, "--resume" in errors, "Traceback" in errors) == (130, True, False)
    assert load("runs/2-head").config.width == 8


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare twenty imports of torch")
def test_a_run_killed_at_twenty_random_moments_ends_like_an_unbroken_one():
    result = subprocess.run(
        [sys.executable, ROOT / "tests" / "kill_repeatedly.py"], capture_output=True, text=True
    )
    assert result.stdout.split() == ["20", "kills,", "same", "weights"], result.stderr
