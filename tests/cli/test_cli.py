import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, ROOT

import tictacformer
from tictacformer import interpret, language, solve, study, ultimate


def test_solve(cli):
    answer = json.loads(cli("solve", "", "--json"))
    assert (answer["to_move"], answer["result"], answer["plies"]) == ("X", "win", 13)
    assert answer["best"] == [1, 3, 5, 7]
    assert answer["moves"]["4"] == {"result": "draw", "plies": None}
    assert json.loads(cli("solve", "X0", "--game", "classic", "--json"))["best"] == [4]
    assert "loses in 10" in cli("solve", "X5", "O6", "X4")


def test_predict(cli):
    answer = json.loads(cli("predict", "X5 O6", "--temperature", "1", "--json"))
    assert answer["move"] in answer["best"]
    assert sum(answer["probabilities"].values()) == pytest.approx(1)


def test_generate_then_train_then_evaluate(cli):
    cli("generate", "--games", 50, "--out", "games.txt")
    assert len(Path("games.txt").read_text().splitlines()) == 50
    cli("train", "--data", "games.txt", "--steps", 2, "--variant", "NO-mlp", "--out", "mine")
    lost = tictacformer.parse_game(cli("evaluate", "mine/no-MLP").split('"')[1])
    top_token = tictacformer.predict("mine/no-MLP", lost).top_token
    assert top_token not in [tictacformer.encode(lost.play(s))[-1] for s in solve(lost).safe]


# A command, and what its message must name.
BAD_INPUT = {
    "solve X5,O5": "O5",
    "predict 0,3,1,4,2": "over",
    "predict 5 --temperature nan": "temperature",
    "evaluate 2-head nothing": "'nothing'",
    "evaluate 2-head --seed -1": "seed",
    "train --steps 0": "steps",
    "train --width 100000": "width",
    "train --width 8 9": "width of 9",
    "train --holdout 1": "holdout",
    "train --variant 3-head": "'3-head'",
    "train --without norm --norm after": "'after'",
    "train --name ../up": "name",
    "train --device tpu": "'tpu'",
    "train --data missing.txt": "missing.txt",
    "train --steps 1 --out taken/below": "Cannot write",
    "generate --games 0 --out new.txt": "--games",
    f"generate --games 5 --out {'a' * 300}": "too long",
    "export no-res --out new": "residual",
    "play --game classic --model 2-head": "fading",
    "app --port 70000": "--port",
    # Every writer leaves what is there.
    "generate --games 5 --out taken": "taken exists",
    "export 2-head --out .": "exists",
    "page --out taken": "taken exists",
    "compare --csv taken": "taken exists",
    "prove 2-head --out taken": "taken exists",
    "prove 2-head --repair taken": "taken exists",
    "ultimate tournament --save taken": "taken exists",
}


@pytest.mark.parametrize("command", BAD_INPUT, ids=lambda command: command[:40])
def test_bad_input_gets_a_message_and_changes_nothing(refused, command):
    Path("taken").write_text("mine")
    assert BAD_INPUT[command] in refused(*command.split())
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("taken", "mine")]


def test_terminal_play_takes_squares_or_rows_and_asks_again(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\nwhat\n0\n9\n4 4\n2 1\nx1\n2,2\n1 3\n"))
    assert cli("play", "--game", "classic", "--opponent", "human").endswith("X0 O3 X1 O4 X2\n")


@pytest.mark.parametrize("opponent", [(), ("--model", "2-head")])
def test_terminal_play_against_the_computer(cli, monkeypatch, opponent):
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\n1\n2\n3\n4\n5\n6\n7\n8\n" * 9))
    assert "X wins." in cli("play", "--side", "o", "--seed", 0, *opponent)
    monkeypatch.setattr(sys, "stdin", io.StringIO("4\n"))
    assert "Stopped after: X4 O" in cli("play", *opponent)


@pytest.mark.parametrize(("arguments", "heavy"), [("--help", "numpy"), ("play", "torch")])
def test_light_commands_load_nothing_heavy(arguments, heavy):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True, input="4\n")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert heavy not in imported


def test_every_public_name_exists_and_is_documented():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    for package in (tictacformer, interpret, language, study, ultimate):
        for name in package.__all__:
            assert getattr(package, name) is not None
            assert f"`{name}" in reference
