import base64
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from app_support import (
    address,
    choose,
    click,
    components,
    heatmaps,
    open_app,
    problems,
    rerun,
    widget,
)
from support import FIXTURES, ROOT

from tictacformer import InputError, ModelConfig, load, parse_game
from tictacformer.model.config import VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.runs.folder import Run
from tictacformer.training.config import TrainConfig
from tictacformer.training.one_step import Step
from tictacformer.ui import background, hosting

OLD, FIRST = Run(Path("runs/old"), "2-head"), Run(Path("runs/run-1"), "2-head")


def state(app):
    return app.subheader[-1].value


def buttons(app):
    return {button.label for button in app.button if not button.disabled}


def start(app, **fields):
    for name, value in fields.items():
        app.get_by_key(f"new_{name}").set_value(value)
    return click(app, "Start training")


def fake_command(monkeypatch, code):
    """For the `train` command, whose start takes seconds."""
    monkeypatch.setattr(background, "COMMAND", (sys.executable, "-c", code))


def options_given(run):
    """Those of the command that the app started, which is now stopped."""
    background.stop(run)
    return background.processes()[run].process.args[len(background.COMMAND) :]


@pytest.fixture(autouse=True)
def own_server(monkeypatch):
    fake_command(monkeypatch, "import time; time.sleep(120)")
    monkeypatch.setattr(background, "_processes", {})
    monkeypatch.setattr(background, "MAX_RUNNING", 2)
    monkeypatch.setattr(hosting, "_writable", True)
    yield
    background.stop_all()


@pytest.fixture
def old_run():
    """One that 1.0 stopped."""
    shutil.copytree(FIXTURES / "run-v1", OLD.folder)


def test_the_form_s_options_reach_the_trained_model_and_its_curves_are_shown(cli):
    shape = {"heads": 4, "width": 16, "positions": "rotary", "norm": "after", "mlp_width": 20}
    training = {"optimiser": "sgd", "learning_rate": 0.05, "batch": 8, "seed": 7}
    app = start(open_app("train"), **shape, **training, without=["residual"], folder="mine")
    assert state(app) == "Training"
    run = Run(Path("runs/mine"), "2-head")
    cli("train", *options_given(run), "--steps=6")
    assert load(run.checkpoint).config == ModelConfig(**shape, residual=False)
    assert training.items() <= run.history().settings.items()
    assert state(rerun(app)) == "Finished"
    (curve,) = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert curve["y"] == run.history().column("loss")


def test_what_cannot_start_is_refused_and_no_run_is_replaced(old_run):
    app, before = open_app("train"), OLD.checkpoint.read_bytes()
    assert "3 heads" in problems(start(app, heads=3))
    assert "name" in problems(start(app, heads=4, folder="../up"))
    assert "exists" in problems(start(app, folder="old"))
    assert not background.processes() and OLD.checkpoint.read_bytes() == before
    assert not problems(start(start(app, folder=""))), "a double click"
    assert list(background.processes()) == [FIRST]
    assert "at most 2" in problems(start(start(app, seed=1), seed=2))


def test_a_run_stopped_before_its_first_step_can_start_again():
    app = start(open_app("train"), seed=5)
    assert "Stop it anyway" in buttons(open_app("train")), "another visitor is asked first"
    assert state(click(app, "Stop")) == "Unfinished" and not problems(app)
    assert state(click(app, "Resume")) == "Training"
    assert "--seed=5" in options_given(FIRST)


def test_a_run_that_fails_says_why(monkeypatch):
    fake_command(monkeypatch, "raise SystemExit('error: The disk is full.')")
    app = start(open_app("train"))
    background.processes()[FIRST].process.wait()
    assert problems(rerun(app)) == "The disk is full."


def test_a_run_that_blew_up_says_so_after_a_restart_and_offers_a_lower_rate(monkeypatch, refused):
    start(open_app("train"), optimiser="sgd", learning_rate=10.0, batch=8, norm="none")
    refused("train", *options_given(FIRST))
    monkeypatch.setattr(background, "_processes", {})
    app = open_app("train")
    assert state(app) == "Blew up" and "Resume" not in buttons(app)
    click(app, "Start a new run at a tenth of the rate")
    ((run, process),) = background.processes().items()
    assert (run.folder.name, process.config.learning_rate, process.config.batch) == ("run-2", 1, 8)


def test_a_run_from_elsewhere_is_stopped_and_a_gpu_s_resumes_on_the_cpu(old_run, monkeypatch, cli):
    history = json.loads(OLD.history_file.read_text())
    OLD.history_file.write_text(json.dumps({**history, "device": "cuda:1"}))
    OLD.checkpoint.write_bytes(b"damaged")
    with OLD.locked():
        app = click(open_app("train"), "Stop it anyway")
        assert state(app) == "Stopping" and OLD.stop_file.exists()
    assert "runs/old/2-head.safetensors" in problems(app)
    for gpus, offered in {2: {"Resume", "Resume on the CPU"}, 0: {"Resume on the CPU"}}.items():
        monkeypatch.setattr(torch.cuda, "device_count", lambda gpus=gpus: gpus)
        assert buttons(rerun(app)) - {"Start training"} == offered
    click(app, "Resume on the CPU")
    cli("train", *options_given(OLD))
    assert (state(rerun(app)), problems(app), OLD.history().device) == ("Finished", "", "cpu")


def test_an_upload_is_checked_and_replaces_nothing():
    def upload(content):
        app = open_app("train")
        app.file_uploader[0].upload("mine.safetensors", content)
        return rerun(app)

    one, two = ((ROOT / f"checkpoints/{n}-head.safetensors").read_bytes() for n in (1, 2))
    refusal = problems(upload(one[:-1] + bytes([one[-1] ^ 1])))
    assert "mine.safetensors" in refusal and "/" not in refusal and not Path("runs").exists()
    assert address(upload(one))["model"] == "runs/uploads/mine"
    assert widget(upload(two), "selectbox", "Run").value == "runs/uploads/mine-2"
    assert Path("runs/uploads/mine.safetensors").read_bytes() == one


def test_read_only_refuses_even_a_button_that_is_still_on_show(monkeypatch, old_run):
    form, resume = open_app("train"), open_app("train")
    monkeypatch.setattr(hosting, "_writable", False)
    start(form)
    assert "read-only" in problems(click(resume, "Resume"))
    assert not background.processes() and not resume.button and not resume.file_uploader
    with OLD.locked(), pytest.raises(InputError, match="read-only"):
        background.stop(OLD)
    with pytest.raises(InputError, match="read-only"):
        background.start(FIRST, TrainConfig(), "cpu")


def test_one_step_shows_the_real_gradient_and_quotes_train_py_in_order():
    app = open_app("train", view="One step", example="block", rate="0.03", steps_taken="2")
    step = Step(untrained(VARIANTS["2-head"]), parse_game("X0 O4 X1")).taken(0.03).taken(0.03)
    choose(app, "segmented_control", "Matrix", "embedding")
    slopes = step.weight_gradients["embed.weight"]
    np.testing.assert_allclose(heatmaps(app)["The gradient of the embedding"], slopes, atol=1e-6)
    assert components(app, "picture")[1]["spec"]["labels"] == {"3": "O2"}
    drawn = components(app, "picture")[1]["spec"]["gradients"]["embed"]["values"]
    expected = step.tensor_gradients()["embed"].ravel()
    np.testing.assert_allclose(np.frombuffer(base64.b64decode(drawn), "<f4"), expected, atol=1e-6)
    loss, old, rate, slope, new = (float(metric.value) for metric in app.metric)
    assert (loss, new) == pytest.approx((step.loss, old - rate * slope), abs=1e-3)

    source = (ROOT / "train.py").read_text("utf-8")
    places = [source.index(code.value) for code in app.code if "\n" not in code.value]
    assert len(places) == 5 and places == sorted(places)
