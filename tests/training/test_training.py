import errno
import json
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
from support import COMMAND, FIXTURES, ROOT
from training_support import batches_of, stop_at

from tictacformer import InputError, TrainConfig, evaluate, load, parse_game, predict, train
from tictacformer.data.labels import held_out, positions_in, token_labels
from tictacformer.data.tokenizer import encode_batch, last_pos
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import VARIANTS
from tictacformer.model.losses import cross_entropy, nll, one_hot
from tictacformer.runs.folder import Run
from tictacformer.script.train import solver_loss
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.checkpoint import read_info
from tictacformer.storage.snapshots import list_snapshots
from tictacformer.training import edition_1
from tictacformer.training.config import RECIPES
from tictacformer.training.labels import SAFE, solver_labels
from tictacformer.training.optimiser import Soap
from tictacformer.training.replay import Replay

TINY = TrainConfig(width=8, steps=12, batch=300)


def gpu_is_full():
    raise torch.OutOfMemoryError("CUDA out of memory")


def test_the_default_run_ends_certified(cli):
    assert cli("train", "--device", "cpu").endswith(", certified\n")
    run = Run(Path("runs"), "2-head")
    assert run.history().rows[-1]["safe"] > 0.99
    assert list(list_snapshots(run.checkpoint))[:7] == [0, 5, 10, 20, 40, 80, 160]
    assert run.history().finished and not run.resume_file.exists()


@pytest.mark.parametrize(("recipe", "forward"), [("solver", True), ("imitation", False)])
def test_training_learns(recipe, forward, device):
    batch = 200 if forward else 1000
    train(TrainConfig(recipe=recipe, forward=forward, steps=100, batch=batch), device=device)
    first, *_, last = Run(Path("runs"), "2-head").history().rows
    assert last["loss"] < 0.7 * first["loss"]
    assert last["safe"] > first["safe"] + 0.3
    if recipe == "imitation":
        assert last["validation_loss"] == pytest.approx(last["loss"], rel=0.2)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.usefixtures("rough_history")
def test_a_seed_gives_one_file_whether_or_not_the_run_was_stopped(recipe, device):
    config = replace(TINY, recipe=recipe)
    whole = train(config, "whole", device=device).read_bytes()
    assert not stop_at(5, config, "broken", device=device).history().finished
    assert train(config, "broken", device=device, resume=True).read_bytes() == whole
    other = load(train(replace(config, seed=1), "other", device=device))
    assert not torch.equal(other.embed.weight, load("whole/2-head").embed.weight)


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


def test_the_loss_of_1_0_accepts_any_best_move_and_prefers_them_even():
    def losses(probabilities):
        logits = torch.full((1, 20), -30.0)
        logits[0, list(probabilities)] = torch.tensor(list(probabilities.values())).log()
        return [float(loss) for loss in edition_1.loss(logits, solver_labels(torch.tensor([0])))]

    even, one = losses(dict.fromkeys([1, 3, 5, 7], 0.25)), losses({1: 1.0})
    assert (even[1], one[1]) == pytest.approx((0, 0), abs=1e-6)
    assert even[0] < one[0]
    assert losses({1: 0.5, 4: 0.5})[1] == pytest.approx(np.log(2))


def test_the_cross_entropy_is_pytorch_s():
    logits = torch.randn(9, 20, generator=torch.Generator().manual_seed(0))
    tokens = torch.arange(9) * 2
    expected = torch.nn.functional.cross_entropy(logits, tokens, reduction="none")
    torch.testing.assert_close(cross_entropy(logits, one_hot(tokens, 20)), expected)
    torch.testing.assert_close(nll(logits, one_hot(tokens, 20)), expected)


def test_the_solver_s_loss_ranks_best_then_safe_then_unsafe_then_illegal():
    labels = token_labels()
    kinds = labels.best.astype(int) + labels.safe + labels.legal
    board = np.flatnonzero([len(set(row)) == 4 for row in kinds[:2000]])[0]
    logits = torch.zeros(1, 20, requires_grad=True)
    optimiser = torch.optim.Adam([logits], 0.1)
    for _ in range(400):
        optimiser.zero_grad()
        solver_loss(logits, solver_labels(torch.tensor([board])))[0].backward()
        optimiser.step()
    illegal, unsafe, safe, best = (logits[0, kinds[board] == kind] for kind in range(4))
    assert illegal.max() + 1 < unsafe.min() <= unsafe.max() < safe.min() - 1
    assert (best.min() - safe.max()).item() == pytest.approx(-SAFE, abs=0.3)


def test_replay_draws_the_boards_with_a_high_loss_and_forgets_none():
    replay, boards = Replay(all_positions().legal.any(1)), all_positions().unfinished
    for _ in range(12):
        replay.update(boards, np.where(boards % 10 == 0, 5.0, 0.0))
    drawn = replay.sample(20_000, np.random.default_rng(0)).targets
    assert 0.5 < (drawn % 10 == 0).mean() < 0.8


def test_a_context_that_an_opponent_can_exploit_is_drawn():
    def wrong_once(contexts):
        boards = positions_in(contexts)[range(len(contexts)), last_pos(contexts)]
        logits = 9.0 * token_labels().best[boards]
        logits[(contexts == encode_batch([parse_game("X4")])).all(1), 19] = 99
        return logits.astype(np.float32)

    replay = Replay(all_positions().legal.any(1))
    drawn = replay.hard_examples(wrong_once, 0.25, 100, np.random.default_rng(0)).targets
    assert (drawn == all_positions().number_of(parse_game("X4"))).mean() > 0.9


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_whole_forward_pass_gets_the_right_target_at_every_position(recipe):
    (batch,) = batches_of(replace(TINY, depth=2, recipe=recipe, holdout=0.5), 1)
    contexts, row, pos, targets = (tensor.numpy() for tensor in batch)
    boards = positions_in(contexts)[row, pos]
    assert len({*zip(row, pos, strict=True)}) > 3 * len(contexts)
    assert not held_out(0.5, 0)[boards].any()
    if recipe == "solver":
        assert (targets == boards).all()
    else:
        assert token_labels().legal[boards, targets].all()
        assert (targets == contexts[row, (pos + 1).clip(max=15)])[pos < 15].all()


def test_soap_solves_a_problem_whose_weights_only_matter_together():
    def final_loss(kind):
        torch.manual_seed(0)
        mixing = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -2.5, 8)
        layer, target = torch.nn.Linear(8, 4, bias=False), torch.randn(4, 8)
        optimiser = kind(layer.parameters(), lr=0.05)
        for _ in range(300):
            optimiser.zero_grad()
            ((layer.weight - target) @ mixing @ torch.randn(8, 64)).square().mean().backward()
            optimiser.step()
        return (layer.weight - target).square().mean()

    assert final_loss(Soap) < final_loss(torch.optim.Adam) / 3


def test_soap_takes_a_scheduler_a_closure_and_weights_of_any_shape():
    weights = [torch.ones(shape, requires_grad=True) for shape in ((), (3,), (3, 2), (2, 3, 4))]
    unused = torch.ones(2, 3, requires_grad=True)
    optimiser = Soap([*weights, unused], lr=0.1)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, 1, gamma=0)

    def closure():
        optimiser.zero_grad()
        (loss := sum(weight.square().sum() for weight in weights)).backward()
        return loss.item()

    first = optimiser.step(closure)
    schedule.step()
    assert first > optimiser.step(closure) == optimiser.step(closure)
    assert all((weight < 1).all() for weight in weights)
    assert (unused == 1).all()


@pytest.mark.parametrize("edition", [1, 2])
def test_held_out_positions_get_no_label_and_their_own_rate(edition):
    config = replace(TINY, holdout=0.5, seed=4, edition=edition)
    unseen = held_out(0.5, 4, swap_sides=edition > 1)
    assert not any(unseen[batch.targets].any() for batch in batches_of(config, 20))
    path, positions = (
        train(config),
        np.intersect1d(np.flatnonzero(unseen), all_positions().unfinished),
    )
    assert evaluate(path, seed=7).holdout == measure_rates(predictor(path), "short", 7, positions)


def test_a_game_file_decides_what_is_learned():
    Path("mine.txt").write_text("My games\nx4 o8 x0\n")
    mine = TrainConfig(data=Path("mine.txt"), steps=30, width=16)
    model = load(train(replace(mine, recipe="imitation")))
    assert [predict(model, parse_game(text)).top_move for text in ("", "4", "4 8")] == [4, 8, 0]

    (batch,) = batches_of(mine, 1)
    assert set(batch.targets.tolist()) == {
        all_positions().number_of(parse_game(t)) for t in ("", "4", "4 8")
    }


def test_imitation_validates_on_games_of_the_file_that_it_does_not_train_on():
    Path("mine.txt").write_text(("x4 o8 x0\n" * 19 + "x1 o2 x3\n") * 2)
    config = TrainConfig(data=Path("mine.txt"), recipe="imitation", steps=30, width=16, batch=100)
    assert set(batches_of(config, 1)[0].targets.tolist()) == {4, 17, 0}
    assert 11 in batches_of(replace(config, edition=2, batch=2000), 1)[0].targets
    train(config)
    last = Run(Path("runs"), "2-head").history().rows[-1]
    assert last["validation_loss"] > 2 * last["loss"]


def test_the_options_of_a_game_file_reach_its_reader(cli, refused):
    Path("mine.txt").write_text("x4 o8 x0\nx4 o4\nx5 o6\n")
    command = ("train", "--data=mine.txt", "--steps=1", "--width=2")
    assert "--skip-bad" in refused(*command)
    cli(*command, "--skip-bad")
    Path("mine.txt").write_text("a,b,c\n4,8,0\n")
    cli(*command, "--columns=b,c", "--name=two", "--recipe=imitation")
    assert read_info("runs/2-head").training["data"].startswith("2 games")
    config = TrainConfig(data=Path("mine.txt"), columns="b,c", recipe="imitation", batch=50)
    assert set(batches_of(config, 1)[0].targets.tolist()) == {8, 9}


@pytest.mark.parametrize(
    "fail",
    [lambda: torch.empty(2**60, dtype=torch.uint8), lambda: np.empty(2**60, np.uint8), gpu_is_full],
)
def test_running_out_of_memory_names_the_batch(refused, monkeypatch, fail):
    monkeypatch.setattr(Soap, "step", lambda _: fail())
    assert "out of memory on cpu. Use a smaller --batch" in refused("train", "--device=cpu")
    monkeypatch.setattr("tictacformer.cli.generate.check_whole", lambda *_: fail())
    assert "out of memory" in refused("generate", "--games=1", "--out=games.txt")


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


def test_a_run_stops_when_asked_and_evaluate_says_that_it_is_unfinished(cli):
    run = stop_at(5, TINY, "runs")
    assert (run.history().step, run.history().device, run.is_training) == (5, "cpu", False)
    assert "unfinished: these are the weights at step 5 of 12" in cli("evaluate", run.checkpoint)
    train(TINY, resume=True)
    assert run.history().finished


def test_a_solver_run_that_1_0_stopped_ends_with_the_loss_it_began_with():
    shutil.copytree(FIXTURES / "run-v1-solver", "runs")
    config = TrainConfig(width=4, steps=10)
    with pytest.raises(InputError, match="started with optimiser"):
        train(config, resume=True, optimiser="sgd")
    path = train(config, resume=True)
    assert (read_info(path).training["batch"], "edition" in read_info(path).training) == (
        6000,
        False,
    )
    loss = json.loads(Path("runs/finished-by-1.0.json").read_text())["loss"]
    assert Run(Path("runs"), "2-head").history().rows[-1]["loss"] == pytest.approx(loss, rel=0.01)


@pytest.mark.parametrize("edition", [2, 3])
def test_without_the_shortcut_each_edition_keeps_its_own_batches(edition):
    (batch,) = batches_of(replace(TINY, forward=True, edition=edition), 1)
    examples = [*zip(batch.row.tolist(), batch.pos.tolist(), strict=True)]
    assert len(examples) == (16 * 300 if edition == 2 else len(set(examples)))


def test_the_version_2_run_folder_resumes():
    shutil.copytree(FIXTURES / "run-v2", "runs")
    run = Run(Path("runs"), "mine")
    train(TrainConfig.from_settings(run.settings()), resume=True)
    assert run.history().column("step") == [5, 10]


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
        [*COMMAND, "train", "--width", "8"],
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
