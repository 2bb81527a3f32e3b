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
from tictacformer.ultimate.learners import trainer
from tictacformer.ultimate.learners.configs import REFINED_1_0
from tictacformer.ultimate.measures import best_response
from tictacformer.ultimate.measures.results import read_exploits, read_tournament
from tictacformer.ultimate.network.layers import NetworkConfig

QUICK = "--steps 1 --width 8 --blocks 1 --device cpu --precision float32"


@pytest.fixture
def ultimate(cli):
    return lambda line: cli("ultimate", *line.split())


def test_help_lists_the_shipped_agents(ultimate):
    assert AGENTS.split(", ") == list(AGENT_NAMES)
    assert "tictacformer ultimate exploit champion" in ultimate("")


def test_train_applies_its_options_and_protects_its_files(ultimate, tmp_path):
    line = f"train --agent DQN {QUICK} --residual --augment --seed 3 --name mine"
    (report,) = json.loads(ultimate(f"{line} --json"))["runs"]
    run = Run(tmp_path / "runs" / "ultimate", "mine")
    agent, saved = load_agent(report["checkpoint"]), run.checkpoint.read_bytes()
    assert agent.network.config == NetworkConfig(width=8, blocks=1, residual=True)
    assert agent.training["recipe"].items() >= {"augment": True, "seed": 3}.items()
    assert run.history().rows[-1]["win_rate"] == report["win_rate"]

    with pytest.raises(SystemExit, match="exists"):
        ultimate(line)
    with pytest.raises(SystemExit, match="started with seed 3"):
        ultimate(f"{line} --seed 4 --resume")
    assert "512 steps" in ultimate(f"{line} --resume")
    assert run.checkpoint.read_bytes() == saved


def test_a_run_that_1_0_stopped_resumes_in_its_own_precision(ultimate, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "has_fast_bfloat16", lambda _: False)
    shutil.copy(FIXTURES / "ultimate-agent-v1.resume", "champion.resume")
    line = "train --agent champion --width 8 --blocks 1 --steps 16384 --device cpu --out ."
    with pytest.raises(SystemExit, match="started with bfloat16 True"):
        ultimate(f"{line} --resume --precision float32")
    for _ in ("stopped", "finished"):
        assert "16,384 steps" in ultimate(f"{line} --resume")
    history = Run(tmp_path, "champion").history()
    assert history.settings["bfloat16"] and history.column("step") == [8192, 16384]
    ultimate(f"{line} --steps 1 --overwrite")
    assert not Run(tmp_path, "champion").history().settings["bfloat16"]


def test_ddqn_refined_takes_any_width(ultimate):
    for width, tied in (8, True), (6, False):
        ultimate(f"train --agent ddqn-refined {QUICK} --width {width} --overwrite")
        recipe = load_agent("runs/ultimate/ddqn-refined.safetensors").training["recipe"]
        assert (recipe["tied"], recipe["augment"]) == (tied, not tied)


def test_a_stopped_run_of_the_refined_learner_resumes(ultimate):
    shutil.copy(FIXTURES / "ultimate-refined-v2.resume", "ddqn-refined.resume")
    line = "train --agent ddqn-refined --width 8 --blocks 1 --steps 24576 --out . --resume"
    assert "24,576 steps" in ultimate(line)


def stop_early(learner, run):
    run_learner(learner, run, bar_line=None, should_stop=lambda: learner.step > 0)
    assert run.resume_file.exists()


def test_a_ddqn_refined_begun_as_in_1_0_finishes_as_it_began(ultimate, tmp_path):
    config = replace(REFINED_1_0, steps=6000, network=replace(REFINED_1_0.network, width=8))
    run = Run(tmp_path, "ddqn-refined")
    stop_early(trainer.Trainer(config, torch.device("cpu")), run)
    ultimate("train --agent ddqn-refined --steps 6000 --width 8 --out . --resume")
    assert run.history().finished and load_agent(run.checkpoint).algorithm == "ddqn"


@pytest.mark.parametrize(
    ("name", "fingerprint", "start"),  # each fingerprint is as in that release's files
    [
        ("ddqn-refined-1.0", "0d481018ea32", ""),
        ("ddqn-refined-1.0", "0d481018ea32", "--start ddqn-refined"),
        ("ddqn-refined-1.1", "0ed947bf0970", "--start ddqn-refined"),
    ],
)
def test_an_exploiter_of_an_earlier_ddqn_refined_finishes_against_those_weights(
    name, fingerprint, start, ultimate, tmp_path, monkeypatch
):
    monkeypatch.setattr(best_response, "START_COUNT", 200)
    monkeypatch.setattr(best_response, "HELD_OUT_OPENINGS", 2)
    old = load_agent(agents_folder() / f"{name}.safetensors")
    config = replace(REFINED_1_0, steps=24, games=2, batch_size=8)
    learner = best_response.ExploitTrainer(old, old, config, torch.device("cpu"))
    assert learner.settings()["start"] == fingerprint
    stop_early(learner, Run(tmp_path, "exploiter-of-ddqn-refined"))
    printed = ultimate(f"exploit ddqn-refined {start} --out . --resume --json")
    (exploit,) = json.loads(printed)["exploits"]
    assert exploit["target"] == exploit["start"] == name


def test_an_agent_enters_a_tournament_once_for_each_amount_of_search(ultimate):
    printed = json.loads(ultimate("tournament dqn --simulations 0 2 --openings 1 --json"))
    assert set(printed["ratings"]) == {"dqn", "dqn+2", "random"}


def test_a_tournament_prints_and_saves_the_same_results(ultimate, tmp_path):
    ultimate(f"train --agent dqn {QUICK}")
    line = "tournament dqn runs/ultimate/dqn.safetensors --openings 4 --save t.json"
    printed = json.loads(ultimate(f"{line} --json"))
    saved = read_tournament(tmp_path / "t.json")
    assert list(printed["ratings"]) == list(saved.ratings)
    assert set(saved.ratings) == {"dqn", "dqn-2", "random"}
    assert saved.ratings["random"].elo == 0 < saved.ratings["dqn"].low
    assert saved.total("dqn").games == 16
    assert str(saved.score("dqn", "random")) in ultimate(line)


def test_exploit_reports_held_out_games_and_resumes_only_its_own_target(
    ultimate, tmp_path, monkeypatch
):
    monkeypatch.setattr(best_response, "START_COUNT", 200)
    monkeypatch.setattr(best_response, "HELD_OUT_OPENINGS", 10)
    ultimate(f"train --agent dqn {QUICK} --name weak")
    line = "exploit runs/ultimate/weak.safetensors --start ddqn --steps 1 --precision float32"
    text = ultimate(f"{line} --save e.json")
    (exploit,) = read_exploits(tmp_path / "e.json")
    assert (exploit.target, exploit.start, exploit.after.games) == ("weak", "ddqn", 20)
    assert exploit.before.share > 0.7
    assert all(
        f"({s})" in text for s in (exploit.after, exploit.look_ahead, exploit.sampled.itself)
    )
    again = json.loads(ultimate(f"{line} --resume --json"))
    assert again["exploits"][0]["after"]["wins"] == exploit.after.wins

    ultimate(f"train --agent dqn {QUICK} --name weak --seed 1 --overwrite")
    with pytest.raises(SystemExit, match="started with target"):
        ultimate(f"{line} --resume")


def test_an_exploiter_that_1_0_stopped_resumes_with_its_own_settings(
    ultimate, tmp_path, monkeypatch
):
    monkeypatch.setattr(best_response, "START_COUNT", 200)
    monkeypatch.setattr(best_response, "HELD_OUT_OPENINGS", 4)
    shutil.copy(FIXTURES / "ultimate-agent-v1.safetensors", "old.safetensors")
    shutil.copy(FIXTURES / "ultimate-exploiter-v1.resume", "exploiter-of-old.resume")
    text = ultimate("exploit old.safetensors --start old.safetensors --out . --resume")
    history = Run(tmp_path, "exploiter-of-old").history()
    assert "after 96 steps" in text and history.settings["algorithm"] == "ddqn"
    assert ["best_share" in row for row in history.rows] == [False, True, True]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --agent alphazero", "Unknown agent"),
        ("train --agent ppo --steps 0", "steps must be"),
        ("train --agent ppo --name ../up", "cannot be a name"),
        ("train --agent all --name one", "names one run"),
        ("train --agent champion --width 20", "multiple of 8"),
        ("train --agent ppo --out notes.txt", "Cannot write"),
        ("tournament nobody", "Unknown agent"),
        ("tournament dqn --openings 0", "openings must be"),
        ("tournament dqn --simulations -1", "simulations must be"),
        ("tournament dqn --save notes.txt", "does not hold results"),
        ("exploit missing.safetensors", "no file"),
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
