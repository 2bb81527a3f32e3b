import io
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from support import COMMAND, ROOT

import tictacformer
from tictacformer.ui.launch import SETTINGS

COMMANDS = [
    "app",
    "train",
    "generate",
    "solve",
    "predict",
    "explain",
    "evaluate",
    "compare",
    "study",
    "play",
    "export",
    "prove",
    "page",
    "complete",
    "ultimate",
]


def test_solve(cli):
    answer = json.loads(cli("solve", "", "--json"))
    assert [answer[key] for key in ("to_move", "result", "plies", "best")] == [
        "X",
        "win",
        13,
        [1, 3, 5, 7],
    ]
    assert answer["moves"]["4"] == {"result": "draw", "plies": None}
    assert json.loads(cli("solve", "X0", "--game", "classic", "--json"))["best"] == [4]
    assert "O is to move, and with perfect play loses in 10" in cli("solve", "X5", "O6", "X4")
    assert "X has won" in cli("solve", "0 3 1 4 2")


def test_predict(cli):
    answer = json.loads(cli("predict", "X5 O6", "--temperature", "1", "--json"))
    assert answer["move"] in answer["best"]
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert "on illegal tokens" in cli("predict", "X5 O6", "--model", "no-pos")


def test_evaluate_gives_a_game_to_paste_and_says_what_it_covers(cli):
    text = cli("evaluate", "no-MLP")
    game = tictacformer.parse_game(text.split('"')[1])
    assert tictacformer.predict(tictacformer.load("no-MLP"), game).top_token % 9 not in (
        tictacformer.solve(game).safe
    )
    assert "temperature 0" in text


@pytest.mark.usefixtures("one_core")
def test_the_docs_print_what_compare_and_evaluate_print(cli):
    # Only the perfect models: another processor may round the others' near ties the other way.
    results = " ".join((ROOT / "docs" / "results.md").read_text("utf-8").split())
    rates, games = (
        table.splitlines()[1] for table in cli("compare", "2-head").split("\n\n")[1:4:2]
    )
    assert rates.endswith(" certified")
    assert " ".join(rates.split()) in results
    assert " ".join(games.split()[:-1]) in results
    assert " ".join(cli("evaluate", "2-head").split("\n\n")[3].splitlines()[:3]) in results


def test_generate_then_train_then_evaluate(cli):
    cli("generate", "--games", 50, "--out", "games.txt")
    assert len(Path("games.txt").read_text().splitlines()) == 50
    printed = cli(
        "train", "--data", "games.txt", "--steps", 2, "--variant", "NO-mlp", "--out", "mine"
    )
    assert printed.startswith(str(Path("mine", "no-MLP.safetensors")))
    (report,) = json.loads(cli("compare", "mine/no-MLP.safetensors", "--json"))
    assert report["certificate"]["certified"] is False
    assert 0 < report["short"]["legal"] < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve X5,O5", "move 2 .'O5'.: square 5 is taken"),
        ("predict 0,3,1,4,2", "game is over"),
        ("predict 5 --temperature -1", "temperature must be a number from 0 to 2"),
        ("predict 5 --temperature nan", "not nan"),
        ("evaluate 2-head nothing", "no model or checkpoint file 'nothing'"),
        ("evaluate 2-head --seed -1", "seed must be"),
        ("train --steps 0", "steps must be"),
        ("train --seed -1", "seed must be"),
        ("train --heads 5", "5 heads do not divide a width of 32"),
        ("train --width 100000", "width must be"),
        ("train --holdout 1", "holdout must be"),
        ("train --variant 3-head", "Unknown variant"),
        ("train --without attention", "Unknown part"),
        ("train --without norm --norm after", "both 'after' and taken away"),
        ("train --positions rotary --width 6", "in pairs"),
        ("train --name ../up", "A run's name"),
        ("train --learning-rate 0", "learning rate must be"),
        ("train --width 8 9", "2 heads do not divide a width of 9"),
        ("train --device tpu", "Unknown device"),
        ("compare .", "no model or checkpoint"),
        ("train --data missing.txt", "Cannot read missing.txt"),
        ("train --data .", "not a file"),
        ("train --steps 1 --out taken/below", "Cannot write"),
        ("generate --games 0 --out new.txt", "--games must be"),
        ("generate --games 5 --out new.txt --random-moves 2", "random moves must be"),
        ("generate --games 5 --out taken", "--overwrite"),
        ("generate --games 5 --out taken/below", "Cannot write"),
        ("export no-causal --out new", "always hides the future"),
        ("export no-res --out new", "residual connections"),
        ("export 2-head --out .", "exists"),
        ("play --game classic --model 2-head", "only the fading game"),
        ("app --port 70000", "--port must be"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(refused, arguments, message):
    Path("taken").write_text("mine")
    assert re.search(message, refused(*arguments.split()))
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("taken", "mine")]


def test_cuda_without_a_gpu(refused, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "--device cpu" in refused("train", "--device", "cuda")


def test_terminal_play_takes_squares_or_rows_and_asks_again(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\nwhat\n0\n9\n4 4\n2 1\nx1\n2,2\n1 3\n"))
    printed = cli("play", "--game", "classic", "--opponent", "human")
    assert "square 0 is taken by X. Try again." in printed
    assert printed.endswith("X wins.\nX0 O3 X1 O4 X2\n")


@pytest.mark.parametrize("opponent", [(), ("--model", "2-head")])
def test_terminal_play_against_the_computer(cli, monkeypatch, opponent):
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\n1\n2\n3\n4\n5\n6\n7\n8\n" * 9))
    assert "X wins." in cli("play", "--side", "o", "--seed", 0, *opponent)
    monkeypatch.setattr(sys, "stdin", io.StringIO("4\n"))
    assert "Stopped after: X4 O" in cli("play", *opponent)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_examples(command, capsys):
    from tictacformer.cli import main

    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    assert f"  tictacformer {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        ("--help", "numpy"),
        ("solve 4 --game classic", "torch"),
        ("solve 4", "torch"),
        ("play", "torch"),
    ],
)
def test_light_commands_load_nothing_heavy(arguments, heavy):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True, input="4\n")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert heavy not in imported


def test_every_public_name_exists_and_is_documented():
    from tictacformer import interpret, language, study, ultimate

    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    for package in (tictacformer, interpret, language, study, ultimate):
        for name in package.__all__:
            assert getattr(package, name) is not None
            assert f"`{name}" in reference


def test_both_ways_to_start_the_app_have_the_same_settings():
    def flattened(table, prefix=""):
        for key, value in table.items():
            yield from (
                flattened(value, f"{prefix}{key}.")
                if isinstance(value, dict)
                else [(prefix + key, value)]
            )

    assert dict(flattened(tomllib.loads((ROOT / ".streamlit/config.toml").read_text()))) == SETTINGS
