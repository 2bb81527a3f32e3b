import json
import shutil
from dataclasses import replace

import pytest
import torch
from support import FIXTURES

from tictacformer.cli.ultimate import AGENTS
from tictacformer.runs.checkpointing import run_learner
from tictacformer.runs.folder import Run
from tictacformer.ultimate import AGENT_NAMES, load_agent
from tictacformer.ultimate.agents import agents_folder
from tictacformer.ultimate.exploits import ExploitTrainer, read_exploits
from tictacformer.ultimate.learners.configs import EXPLOITER
from tictacformer.ultimate.network import NetworkConfig, greedy_moves
from tictacformer.ultimate.tournament import read_tournament

QUICK = "--steps 1 --width 8 --blocks 1 --device cpu --precision float32"


@pytest.fixture
def ultimate(cli, few_openings, monkeypatch):
    monkeypatch.setattr("tictacformer.ultimate.learners.trainer.START_COUNT", 32)
    return lambda line: cli("ultimate", *line.split())


def test_train_applies_its_options_and_protects_its_files(ultimate, tmp_path):
    assert AGENTS.split(", ") == list(AGENT_NAMES)
    line = f"train --agent DQN {QUICK} --residual --augment --seed 3 --name mine"
    (report,) = json.loads(ultimate(f"{line} --json"))["runs"]
    run = Run(tmp_path / "runs" / "ultimate", "mine")
    agent, saved = load_agent(report["checkpoint"]), run.checkpoint.read_bytes()
    assert agent.network.config == NetworkConfig(width=8, blocks=1, residual=True)
    assert agent.training["recipe"].items() >= {"augment": True, "seed": 3}.items()
    assert run.history().rows[-1]["win_rate"] == report["win_rate"]

    for options, message in {
        "": "exists",
        "--seed 4 --resume": "seed 3",
        "--precision bfloat16 --resume": "bfloat16 False",
        "--agent ppo --resume": "algorithm dqn",
    }.items():
        with pytest.raises(SystemExit, match=message):
            ultimate(f"{line} {options}")
    assert "512 steps" in ultimate(f"{line} --resume")
    assert run.checkpoint.read_bytes() == saved


def test_ddqn_refined_takes_any_width(ultimate):
    for width, tied in (8, True), (6, False):
        ultimate(f"train --agent ddqn-refined {QUICK} --width {width} --overwrite")
        recipe = load_agent("runs/ultimate/ddqn-refined.safetensors").training["recipe"]
        assert (recipe["tied"], recipe["augment"]) == (tied, not tied)


@pytest.mark.parametrize(
    ("fixture", "command", "name"),
    [
        ("agent-v1", "train --agent champion", "champion"),
        ("refined-v1", "train --agent ddqn-refined --name mine", "mine"),
        ("refined-v2", "train --agent ddqn-refined --width 8 --steps 24576", "ddqn-refined"),
        ("exploiter-v1", "exploit old.safetensors --start old.safetensors", "exploiter-of-old"),
    ],
)
def test_a_stopped_run_goes_on_with_its_own_settings(fixture, command, name, ultimate, tmp_path):
    run = Run(tmp_path, name)
    shutil.copy(FIXTURES / "ultimate-agent-v1.safetensors", "old.safetensors")
    shutil.copy(FIXTURES / f"ultimate-{fixture}.resume", run.resume_file)
    stopped = run.history()
    ultimate(f"{command} --out . --resume")
    history = run.history()
    assert history.finished and history.settings == stopped.settings
    assert history.rows[: len(stopped.rows)] == stopped.rows != history.rows


@pytest.mark.parametrize(
    ("name", "fingerprint"),  # as in the files of the release that shipped those weights
    [("ddqn-refined-1.0", "0d481018ea32"), ("ddqn-refined-1.1", "0ed947bf0970")],
)
def test_an_exploiter_goes_on_against_the_weights_that_it_began_with(
    name, fingerprint, ultimate, tmp_path, monkeypatch
):
    monkeypatch.setattr("tictacformer.ultimate.exploits.look_ahead", greedy_moves)  # for speed
    old = load_agent(agents_folder() / f"{name}.safetensors")
    config = replace(EXPLOITER, steps=32, games=2, batch_size=8)
    learner = ExploitTrainer(old, old, config, torch.device("cpu"))
    run = Run(tmp_path, "exploiter-of-ddqn-refined")
    stopped = run_learner(learner, run, should_stop=lambda: learner.step > 0)
    assert stopped.settings["target"] == fingerprint and not stopped.finished
    printed = ultimate("exploit ddqn-refined --start ddqn-refined --out . --resume --json")
    (exploit,) = json.loads(printed)["exploits"]
    assert exploit["target"] == exploit["start"] == name


def test_a_tournament_prints_and_saves_the_same_results(ultimate, tmp_path):
    shutil.copy(FIXTURES / "ultimate-agent-v1.safetensors", "dqn.safetensors")
    line = "tournament dqn dqn.safetensors --simulations 0 1 --openings 1 --save t.json"
    printed = json.loads(ultimate(f"{line} --json"))
    saved = read_tournament(tmp_path / "t.json")
    assert list(printed["ratings"]) == list(saved.ratings)
    assert set(saved.ratings) == {"dqn", "dqn+1", "dqn-2", "dqn-2+1", "random"}
    assert saved.ratings["random"].elo == 0 and saved.total("dqn").games == 8
    assert str(saved.total("dqn")) in ultimate(f"{line} --overwrite")


def test_exploit_reports_held_out_games_and_resumes_only_its_own_target(ultimate, tmp_path):
    shutil.copy(FIXTURES / "ultimate-agent-v1.safetensors", "weak.safetensors")
    line = "exploit weak.safetensors --start ddqn --steps 1 --precision float32"
    text = ultimate(f"{line} --save e.json")
    (exploit,) = read_exploits(tmp_path / "e.json")
    assert (exploit.target, exploit.start, exploit.after.games) == ("weak", "ddqn", 12)
    assert exploit.before.share > 0.7
    assert f"({exploit.after})" in text and f"({exploit.sampled.itself})" in text
    shutil.copy(agents_folder() / "dqn.safetensors", "weak.safetensors")
    with pytest.raises(SystemExit, match="started with target"):
        ultimate(f"{line} --resume")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --agent alphazero", "Unknown agent"),
        ("train --agent ppo --learning-rate nan", "learning_rate must be"),
        ("train --agent ppo --name ../up", "cannot be a name"),
        ("train --agent all --name one", "names one run"),
        ("train --agent all --width 20", "multiple of 8"),
        ("train --agent ppo --out notes.txt", "Cannot write"),
        ("tournament nobody", "Unknown agent"),
        ("tournament dqn --openings 0", "openings must be"),
        ("tournament dqn --save notes.txt", "exists"),
        ("exploit dqn --save notes.txt --resume", "exists"),
        ("exploit notes.txt", "not a safetensors file"),
        ("exploit dqn --seed -1", "seed must be"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(ultimate, tmp_path, line, message):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(SystemExit, match=message):
        ultimate(line)
    assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "mine"
