"""The Train page, without a browser: the demo, and then full runs."""

import base64
import json
import shutil
import sys
import threading
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch
from app_support import act, address, heatmaps, nodes, open_app, picture_of, rerun, text_of
from support import FIXTURES, ROOT

from tictacformer import InputError, ModelConfig, encode, load, save, solve
from tictacformer.cli import build_parser
from tictacformer.interpret import trace
from tictacformer.model.transformer import Attention, untrained
from tictacformer.runs.folder import Run
from tictacformer.storage.checkpoint import read_info
from tictacformer.training.config import TrainConfig
from tictacformer.training.demo import Demo
from tictacformer.ui import background, hosting
from tictacformer.ui.views.train.many_steps import WATCHED_GAME
from tictacformer.ui.views.train.one_step import EXAMPLES, IN_TRAIN_PY, STAGES
from tictacformer.ui.views.train.plots import BOTTOM, LEFT, RIGHT, TOP, Axis, Dot, Line, Plot

WIN = EXAMPLES["win"][0]
OLD = Run(Path("runs/old"), "2-head")


def session_of(app):
    return app.session_state["visit"].get("demo session", None)


def train_demo(app, steps):
    act(app, f"train {steps}")
    while session_of(app).training:
        act(app, f"train from {session_of(app).demo.step}")
    return text_of(app)


def headings(app):
    return [node[2] for node in nodes(app) if node[0] == "h2"]


def buttons(app):
    live = (node for node in nodes(app) if node[0] == "button" and "data-action" in node[1])
    return [node[2] for node in live if isinstance(node[2], str)]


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
    monkeypatch.setattr(background, "MAX_RUNNING", 1)
    yield
    background.stop_all()


@pytest.fixture
def old_run():
    """One that 1.0 stopped."""
    shutil.copytree(FIXTURES / "run-v1", OLD.folder)


def test_each_example_has_one_best_move_and_the_one_that_its_words_describe():
    assert [solve(game).best for game, _ in EXAMPLES.values()] == [[2], [2], [7]]
    fade = EXAMPLES["fade"][0]
    assert fade.play(7).winner == WIN.play(2).winner == "X" != fade.play(2).winner


def test_the_single_step_shows_the_real_numbers_and_is_only_a_trial():
    app, fresh = open_app("train"), Demo()
    step = fresh.examine(WIN)
    assert "START X0 O3 X1 O4 the input → X2 the label" in text_of(app)
    assert f"{step.example.loss:.2f}" in text_of(act(act(app, "on to guess"), "on to loss"))

    act(app, "on to gradient")
    spec = picture_of(app)
    assert spec["tokens"] == encode(WIN)
    assert {"embed", "blocks.0.z", "logits"} < spec["gradients"].keys()
    for name, packed in spec["gradients"].items():
        drawn = np.frombuffer(base64.b64decode(packed["values"]), "<f4")
        np.testing.assert_allclose(
            drawn, step.activation_gradients[name].ravel(), atol=1e-7, err_msg=name
        )

    act(act(act(app, "on to nudge"), "Matrix MLP"), "weight of MLP", 3, 100)
    table = "blocks.0.mlp.contract.weight"
    drawn = heatmaps(app)["The gradient of each weight: MLP"]
    np.testing.assert_allclose(drawn, step.gradient(table), atol=1e-7)
    promised = [node[2] for node in nodes(app) if node[1].get("class") == "amount"][3]

    after = step.taken(0.03)
    moved = after.model.get_parameter(table)[3, 100].item()
    assert float(promised.replace("−", "-")) == round(moved, 4)
    assert f"loss {after.example.loss:.2f}" in text_of(act(app, "on to again"))
    assert "the loss rose" not in text_of(app)
    assert f"loss {after.taken(0.03).example.loss:.2f}" in text_of(act(app, "repeat the step"))
    assert text_of(open_app("train", **address(app))) == text_of(app)
    assert "the loss rose" in text_of(act(app, "Learning rate of this step 3.0"))

    # Neither that step nor drawing its result again, as Back does, touches Many steps.
    train_demo(app, 10)
    fresh.train(10, 0.3)
    app.session_state["visit"].open({"lesson_stage": "again", "lesson_rate": "3"})
    assert session_of(rerun(app)).demo.curve[-1] == fresh.curve[-1]
    assert session_of(app).rates == [0.3]


def test_the_stages_quote_train_py_in_its_own_order():
    source = (ROOT / "train.py").read_text("utf-8")
    assert list(IN_TRAIN_PY) == list(STAGES)[:-1]
    found = [source.index(line) for line in IN_TRAIN_PY.values()]
    assert found == sorted(found)


def test_the_visitor_breaks_the_model_starts_again_trains_it_and_plays_it():
    app = open_app("train", learning_rate="3", lesson_stage="again")
    assert "It blew up after" in train_demo(app, 100)
    for stage in STAGES:  # Even a broken model can be looked at, and played.
        act(app, f"Stage {stage}")
    assert len(session_of(act(app, "move 0 to 4")).table.game.moves) == 2

    act(act(app, "start again"), "Learning rate 0.3")
    shown, control = train_demo(app, 10), Demo()
    control.train(10, 0.3)
    assert f"After 10 steps: a loss of {control.curve[-1].loss:.2f}" in shown
    assert "rate 3" in shown
    pattern = trace(control.model, WATCHED_GAME)["blocks.0.pattern"][1]
    np.testing.assert_allclose(heatmaps(app)["Attention of head 1"], pattern, atol=1e-6)
    assert "Untrained" in text_of(open_app("train")), "another visitor has another model"
    assert not list(Path().iterdir())


def test_each_example_of_a_game_is_shown_with_what_the_mask_hides():
    shown = text_of(open_app("train", lesson_place="2"))
    assert "It reads START X5 O6, and should answer X4. The mask hides X4 O3 X0 O8." in shown


def test_a_plot_puts_values_where_its_axes_say():
    plot = Plot(Axis.by_tens("steps", 99), Axis.between("loss", 0, 4))
    assert (list(plot.x.ticks), list(plot.y.ticks)) == ([0, 10], [0, 1, 2, 3, 4])
    assert plot.at(9, 1) == ((LEFT + RIGHT) / 2, BOTTOM - (BOTTOM - TOP) / 4)
    assert plot.at(0, 1e9) == (LEFT, TOP)


def test_labels_of_dots_at_one_spot_are_written_apart():
    plot = Plot(Axis.between("steps", 0, 1), Axis.between("loss", 0, 1))
    for x, y in ((0, 0), (1, 1), (0.5, 0.5), (1, 0)):
        dots = [Dot(x, y, label) for label in ("rate 0.003", "rate 0.03", "rate 0.3, 3", "2.80")]
        marks = plot.draw("", [Line([0, x], [1, y])], dots)[-4:]
        spots = [(mark[3][1]["x"], mark[3][1]["y"]) for mark in marks]
        assert all(
            LEFT < across < RIGHT + 16 and TOP - 13 < down < BOTTOM for across, down in spots
        )
        for one, other in combinations(spots, 2):
            assert abs(one[1] - other[1]) >= 16 or abs(one[0] - other[0]) >= 55
    for gap in (-0.01, 0.01):  # The higher of two close dots gets the higher label.
        dots = [Dot(1, 0.5, "rate 0.003"), Dot(1, 0.5 + gap, "rate 0.03")]
        first, second = (mark[3][1]["y"] for mark in plot.draw("", [], dots)[-2:])
        assert (first - second) * gap > 0


def test_a_run_s_validation_loss_is_drawn_beside_its_training_loss(old_run):
    app = open_app("train")
    assert "validation" not in text_of(app)
    history = json.loads(OLD.history_file.read_text())
    history["rows"][-1]["validation_loss"] = 3.5
    OLD.history_file.write_text(json.dumps(history))
    assert f"training {history['rows'][-1]['loss']:.3f} validation 3.500" in text_of(rerun(app))
    assert "Set by hand, with no training" in headings(act(app, "Run", "by-hand"))


def test_the_page_opens_on_the_shipped_curves_or_else_on_an_unfinished_run():
    history = Run(ROOT / "checkpoints", "2-head").history()
    app = open_app("train")
    assert "Shipped" in headings(app)
    assert f"Step {history.step:,} of {history.step:,}: loss {history.rows[-1]['loss']:.3f}" in (
        text_of(app)
    )
    shutil.copytree(FIXTURES / "run-v1", OLD.folder)
    for name in ("safetensors", "history.json"):  # a later run, and a finished one
        shutil.copy(ROOT / f"checkpoints/1-head.{name}", "runs")
    assert "Unfinished" in headings(rerun(app))
    assert "Finished" in headings(act(app, "Run", "runs/1-head"))
    assert address(app)["run"] == "runs/1-head"


def test_the_form_s_options_reach_the_trained_model(cli):
    app = open_app("train")
    form = {"Heads": "4", "Width": "16", "Positions": "rotary", "LayerNorm": "after"}
    form |= {"Activation": "tanh", "MLP width": "20", "Optimiser": "sgd", "Learning rate": "0,05"}
    form |= {"Batch": "8", "Seed": "7", "Device": "cpu", "Name": "mine", "Recipe": "imitation"}
    for label, text in form.items():
        act(app, label, text)
    act(act(app, "Residuals True"), "start run 0")
    run = Run(Path("runs/mine"), "2-head")
    cli("train", *options_given(run), "--steps=2")
    assert "runs/mine/2-head" in rerun(app).session_state["visit"].catalogue.listed("2-head")
    assert read_info(run.checkpoint).config == ModelConfig(
        heads=4,
        width=16,
        positions="rotary",
        norm="after",
        activation="tanh",
        mlp_width=20,
        residual=False,
    )
    config, device = background.how_to_resume(run)
    assert (config.optimiser, config.learning_rate, config.batch) == ("sgd", 0.05, 8)
    assert (config.seed, config.recipe, device) == (7, "imitation", "cpu")
    assert "optimiser" in text_of(app)
    assert "0.05" in text_of(app)


@pytest.mark.parametrize(
    ("label", "wrong", "right", "message"),
    [
        ("Heads", "3", "4", "3 heads do not divide"),
        ("Batch", "many", "", "Batch must be a whole number"),
        ("Learning rate", "99", "0.1", "learning rate must be a number from"),
        ("Name", "../up", "up", "name of up to 40"),
        ("Name", "old", "new", "Give the new run another name"),
    ],
)
def test_a_complaint_lasts_only_as_long_as_its_cause(old_run, label, wrong, right, message):
    app = act(act(open_app("train"), label, wrong), "start run 0")
    assert message in text_of(app)
    assert not background.processes()
    assert message not in text_of(act(app, label, right))


def test_two_runs_train_at_once_and_a_third_waits_for_room(monkeypatch):
    monkeypatch.setattr(background, "MAX_RUNNING", 2)
    app = open_app("train")
    for started in (0, 1, 2):
        act(app, f"start run {started}")
    assert [run.folder.name for run in background.processes()] == ["run-1", "run-2"]
    assert "trains at most 2 at once" in text_of(app)
    act(app, "stop runs/run-2/2-head")
    assert "trains at most" not in text_of(app)
    assert [started.running for started in background.processes().values()] == [True, False]


def test_a_run_stopped_before_its_first_step_is_no_failure_and_can_start_again(monkeypatch):
    # As on Windows, where a terminated process exits with 1.
    fake_command(
        monkeypatch,
        "import signal, sys, time; signal.signal(signal.SIGTERM, lambda *_: sys.exit('ouch')); "
        "open('ready', 'w'); time.sleep(120)",
    )
    app = act(open_app("train", new_seed="5"), "start run 0")
    while not Path("ready").exists():
        time.sleep(0.01)
    act(app, "stop runs/run-1/2-head")
    (first,) = background.processes().values()
    assert (first.process.returncode, first.error) == (1, None)
    assert "Stopped" in headings(app)
    assert "Training" in headings(act(app, "resume runs/run-1/2-head"))
    assert [started.config for started in background.processes().values()] == [first.config]


def test_a_run_that_fails_says_why(monkeypatch):
    fake_command(monkeypatch, "raise SystemExit('error: The disk is full.')")
    app = act(open_app("train"), "start run 0")
    next(iter(background.processes().values())).process.wait()
    assert "The disk is full." in text_of(rerun(app))


def test_another_visitor_s_run_is_stopped_only_after_a_question():
    act(open_app("train"), "start run 0")
    (started,), other = background.processes().values(), open_app("train")
    act(act(other, "ask to stop runs/run-1/2-head"), "spare runs/run-1/2-head")
    assert "Stop it anyway" in buttons(act(other, "ask to stop runs/run-1/2-head"))
    assert started.running
    act(other, "stop runs/run-1/2-head")
    assert not started.running


def test_a_run_that_the_app_did_not_start_is_followed_stopped_and_resumed(old_run):
    with OLD.locked():
        app = open_app("train")
        assert "Training" in headings(app)
        assert "trains at most 1 at once" in text_of(app)
        act(act(app, "ask to stop runs/old/2-head"), "stop runs/old/2-head")
        assert OLD.stop_file.exists()
        assert "Stopping" in headings(app)
    assert "Resume" in buttons(rerun(app))


def test_a_damaged_checkpoint_is_mended_by_resuming(old_run, cli):
    OLD.checkpoint.write_bytes(b"12345678901")
    OLD.history_file.write_text("{")
    app = open_app("train")
    assert "runs/old/2-head.safetensors cannot be opened" in text_of(app)
    act(app, "resume runs/old/2-head")
    cli("train", *options_given(OLD))
    assert "Finished" in headings(rerun(app))
    assert "cannot be opened" not in text_of(app)
    assert load(OLD.checkpoint).config.heads == 2


def test_a_gpu_s_run_resumes_on_its_gpu_or_on_the_cpu(monkeypatch, old_run, cli):
    def device_given(run):
        return build_parser().parse_args(["train", *options_given(run)]).device

    def resume_buttons(gpus):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        return [label for label in buttons(rerun(app)) if label.startswith("Resume")]

    history = json.loads(OLD.history_file.read_text())
    OLD.history_file.write_text(json.dumps({**history, "device": "cuda:1"}))
    app = open_app("train")
    assert resume_buttons(gpus=2) == ["Resume", "Resume on the CPU"]
    act(app, "resume runs/old/2-head")
    assert device_given(OLD) == "cuda:1"
    act(act(app, "Device", "cuda:0"), "start run 1")
    assert device_given(replace(OLD, folder=Path("runs/run-1"))) == "cuda:0"

    act(app, "Run", "runs/old/2-head")
    assert resume_buttons(gpus=1) == resume_buttons(gpus=0) == ["Resume on the CPU"]
    act(app, "resume runs/old/2-head on the CPU")
    cli("train", *options_given(OLD))
    assert (OLD.history().finished, OLD.history().device) == (True, "cpu")


def test_a_run_that_blew_up_is_offered_a_lower_rate_and_not_a_resume(monkeypatch, refused):
    app = open_app("train", new_optimiser="sgd", new_learning_rate="10", new_batch="8")
    act(app, "start run 0")
    run = Run(Path("runs/run-1"), "2-head")
    message = refused("train", *options_given(run))
    fake_command(monkeypatch, f"raise SystemExit({message!r})")
    act(rerun(app), "resume runs/run-1/2-head")
    background.processes()[run].process.wait()
    assert "Blew up" in headings(rerun(app))
    assert not {"Resume", "Start it again"} & set(buttons(app))

    act(app, "retry runs/run-1/2-head")
    (_, first), (new_run, second) = background.processes().items()
    assert new_run == replace(run, folder=Path("runs/run-2"))
    assert second.config == replace(first.config, learning_rate=1)


def test_a_variant_sets_the_whole_shape_whatever_was_chosen_before():
    app = open_app("train", new_variant="1-head", new_heads="4", new_seed="7")
    act(act(act(app, "Blocks", "2"), "MLP width", "20"), "Residuals True")
    assert "2 blocks, width 32, 4 heads" in text_of(app)
    act(act(act(app, "Variant", "4-block"), "Batch", "2,000"), "start run 0")
    (started,) = background.processes().values()
    assert started.config.model_config() == ModelConfig(depth=4)
    assert (started.config.seed, started.config.batch) == (7, 2_000)


def test_bad_files_and_runs_of_other_kinds_break_nothing(old_run, cli):
    Path("verse.txt").write_text("to be or not to be, that is the question. " * 200)
    cli("train", "--text=verse.txt", "--steps=1", "--width=8", "--depth=1", "--batch=2")
    OLD.resume_file.unlink()
    OLD.history_file.write_text("{")
    for name in ("safetensors", "history.json"):
        shutil.copy(ROOT / f"checkpoints/ultimate/ppo.{name}", "runs")
    shown = text_of(open_app("train"))
    assert "is damaged" in shown
    assert "runs/ppo" not in shown
    assert Path("runs/verse.history.json").exists() and "runs/verse" not in shown


def test_a_model_of_changed_code_is_not_offered_as_a_page(monkeypatch):
    monkeypatch.setattr(Attention, "join_heads", lambda self, x: -x.transpose(-3, -2).flatten(-2))
    save(untrained(ModelConfig()), "runs/edited.safetensors")
    app = open_app("train", model="runs/edited")
    assert [button.proto.disabled for button in app.get("download_button")] == [False, True]
    assert "The offline page cannot play it" in text_of(app)


def test_read_only_keeps_the_demo_and_refuses_the_rest(monkeypatch, old_run):
    before = open_app("train")  # Its buttons are still there to be pressed.
    monkeypatch.setattr(hosting, "_read_only", threading.Event())
    hosting.become_read_only()
    before.session_state["run actions"]["resume runs/old/2-head"].run()
    before.session_state["new_run actions"]["start run 0"].run()
    assert not background.processes()
    with OLD.locked():
        with pytest.raises(InputError, match="read-only"):
            background.stop(OLD)
        app = open_app("train")
        assert "After 10 steps" in train_demo(app, 10)
    assert not {"Start training", "Stop training", "Resume"} & {*buttons(app), *buttons(rerun(app))}
    assert not app.get("file_uploader")
    with pytest.raises(InputError, match="read-only"):
        background.start(Run(Path("runs/new"), "2-head"), TrainConfig(), "cpu")
