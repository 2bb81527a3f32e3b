"""Stopping, resuming and replacing a run, also one that an earlier release began."""

import errno
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import filelock
import numpy as np
import pytest
import torch
from support import FIXTURES, ROOT
from training_support import stop_at

from tictacformer import InputError, TrainConfig, load, train
from tictacformer.data.labels import held_out, kept_out_of
from tictacformer.language import load_language_model
from tictacformer.runs.fairness import check_fairness
from tictacformer.runs.folder import RESUME_FORMAT, Run
from tictacformer.script.train import BATCH_SIZE
from tictacformer.storage.checkpoint import read_info
from tictacformer.storage.model_files import using_model_files
from tictacformer.storage.snapshots import list_snapshots
from tictacformer.storage.tensors import read_fields, read_tensors, write_tensors
from tictacformer.training.config import RECIPES
from tictacformer.training.setup import config_to_resume

pytestmark = pytest.mark.usefixtures("rough_history")

TINY = TrainConfig(width=8, steps=12, batch=32)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_seed_gives_one_file_whether_or_not_the_run_was_stopped(recipe, device):
    config = replace(TINY, recipe=recipe)
    whole = train(config, "whole", device=device).read_bytes()
    assert not stop_at(5, config, "broken", device=device).history().finished
    assert train(config, "broken", device=device, resume=True).read_bytes() == whole
    other = load(train(replace(config, seed=1), "other", device=device))
    assert not torch.equal(other.embed.weight, load("whole/2-head").embed.weight)


@pytest.mark.parametrize("error", [OSError(errno.ENOLCK, "No locks"), NotImplementedError()])
def test_a_folder_without_file_locks_is_named_as_the_cause(monkeypatch, error):
    Path(".2-head.lock").touch()
    monkeypatch.setattr(filelock.FileLock, "acquire", Mock(side_effect=error))
    assert not Run(Path(), "2-head").is_training
    with pytest.raises(InputError, match="has no file locks"):
        train(TINY, ".")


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


@pytest.mark.parametrize("name", ["2-head.model.py", "2-head.snapshots/0.safetensors"])
def test_a_file_beside_the_run_is_replaced_only_when_asked(name):
    mine, code = Path("runs", name), ROOT / "model" / "transformer.py"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    for resume in (False, True):
        with pytest.raises(InputError, match="--overwrite"):
            train(TINY, model_file=code, resume=resume)
    assert mine.read_text() == "mine"


def test_a_run_resumes_only_with_its_own_code():
    shutil.copy(ROOT / "model" / "transformer.py", "mine.py")
    run = stop_at(5, replace(TINY, model_file="mine.py"), "runs")
    with pytest.raises(InputError, match=r"kept in runs.2-head\.model\.py"):
        train(TINY, resume=True)
    with pytest.raises(InputError, match="--model-file"):
        config_to_resume(run.settings())
    with using_model_files([Path("runs/2-head.model.py")]):  # as the app does
        train(config_to_resume(run.settings()), resume=True)
    assert run.history().finished


def test_two_runs_cannot_share_their_files():
    with Run(Path("runs"), "2-head").locked(), pytest.raises(InputError, match="Another process"):
        train(TINY)


def test_a_damaged_resume_file_is_refused():
    run = stop_at(5, TINY, "runs")
    run.resume_file.write_bytes(run.resume_file.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"2-head\.resume cannot be opened"):
        train(TINY, resume=True)


def test_a_finished_run_with_a_damaged_checkpoint_is_not_passed_off_as_whole():
    path = train(TINY)
    whole = path.read_bytes()
    for content in (whole[:-5], whole[:-4] + np.float32(5).tobytes()):
        path.write_bytes(content)
        with pytest.raises(InputError, match="again"):
            train(TINY, resume=True)


# Each fixture's name, the options that began it, and the batch and rate that it goes on with.
STOPPED = {
    "run-v1": ("2-head", "--recipe imitation --width 4 --steps 10", (BATCH_SIZE, 0.008)),
    "run-v1-solver": ("2-head", "--width 4 --steps 10", (BATCH_SIZE, 0.02)),
    "run-v2": (
        "mine",
        "--name mine --recipe imitation --width 4 --mlp-width 3 --activation gelu "
        "--positions rotary --batch 32 --learning-rate 0.02 --steps 10",
        (32, 0.02),
    ),
    "run-1.2-text": ("book", "--text runs/book.txt --depth 1 --width 4 --steps 10", None),
    "run-2.0-text": ("book", "--text runs/book.txt --depth 1 --width 4 --steps 10", None),
}


@pytest.mark.parametrize("fixture", STOPPED)
def test_a_stopped_run_of_each_release_goes_on_with_its_own_command(fixture, cli, refused):
    shutil.copytree(FIXTURES / fixture, "runs")
    name, options, batch_and_rate = STOPPED[fixture]
    run, command = Run(Path("runs"), name), ["train", *options.split(), "--resume"]
    opened = load_language_model if "text" in fixture else load
    first_rows, before = run.history().rows, opened(run.checkpoint)
    assert "started with optimiser" in refused(*command, "--optimiser", "sgd")
    cli(*command)
    history, after = run.history(), opened(run.checkpoint)
    assert (history.column("step"), history.rows[:1]) == ([5, 10], first_rows)
    assert history.settings["method"].endswith(", then 2.0") == ("2.0" not in fixture)
    if batch_and_rate:
        assert (history.settings["batch"], history.settings["learning_rate"]) == batch_and_rate
    else:
        before, after = before.model, after.model
    assert 0 < (after.embed.weight - before.embed.weight).abs().max() < 0.05
    finished = run.checkpoint.read_bytes()
    cli(*command)
    assert run.checkpoint.read_bytes() == finished


def test_a_run_of_1_2_keeps_its_planned_end_and_the_batch_that_was_set(capsys):
    shutil.copytree(FIXTURES / "run-1.2-model-file", "runs")
    code = Path("runs/mine.model.py")
    begun = TrainConfig(name="mine", recipe="imitation", width=4, mlp_width=3, preset="quick")
    begun = replace(begun, holdout=0.3, model_file=code)
    with pytest.raises(InputError, match="started with batch 40"):
        train(begun, resume=True)
    with using_model_files([code]):
        from_the_app = config_to_resume(Run(Path("runs"), "mine").settings())
    assert (from_the_app.steps, from_the_app.batch, from_the_app.learning_rate) == (500, 40, None)

    for step, notes in ((10, 1), (20, 0)):
        run = stop_at(step, replace(begun, batch=40), "runs", resume=True)
        assert capsys.readouterr().err.count("earlier release") == notes
        assert (run.history().step, run.history().total_steps) == (step, 500)
    assert (kept_out_of(read_info(run.checkpoint).training) == held_out(0.3, 0)).all()


def test_a_run_of_1_0_keeps_its_own_held_out_positions_and_compare_names_its_method():
    shutil.copytree(FIXTURES / "run-v1", "runs")
    run = Run(Path("runs"), "2-head")
    fields = read_fields(run.resume_file, RESUME_FORMAT)
    fields["settings"]["holdout"] = 0.5
    write_tensors(run.resume_file, RESUME_FORMAT, read_tensors(run.resume_file), fields)
    config = config_to_resume(run.settings())
    paths = {
        "old": train(config, resume=True),
        "new": train(TrainConfig.of(config, holdout_swaps_sides=True), "new"),
    }
    for name, path in paths.items():
        expected = held_out(0.5, 0, swap_sides=name == "new")
        assert (kept_out_of(read_info(path).training) == expected).all()
    assert list(check_fairness(paths).differences) == ["method"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_says_how_to_go_on():
    process = subprocess.Popen(
        [sys.executable, ROOT / "train.py", "--width", "8"],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits an order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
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
        [sys.executable, ROOT / "tests" / "training" / "kill_repeatedly.py"],
        capture_output=True,
        text=True,
    )
    assert result.stdout.split() == ["20", "kills,", "same", "weights"], result.stderr
