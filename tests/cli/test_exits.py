"""A command that its terminal, its disk or Ctrl-C does not let finish."""

import io
import shlex
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from support import COMMAND

from tictacformer.cli import main
from tictacformer.runs import checkpointing


def test_a_path_that_the_output_cannot_show_is_spelled_out(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", output)
    main(["generate", "--games", "2", "--out", "я.txt"])
    assert rb"Wrote 2 games to \u044f.txt" in output.buffer.getvalue()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no full device.")
def test_a_full_output_device(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*COMMAND, "--help"], stdout=full, stderr=PIPE, text=True)
    (message,) = result.stderr.splitlines()
    assert message.startswith("error: Cannot write the output: No space left")
    assert result.returncode == 1


@pytest.fixture
def advice(cli, capsys, monkeypatch):
    """Run a command with Ctrl-C just before or after its first save, and return what it advises."""

    def run(command, *, saved):
        def interrupt(*arguments, publish=checkpointing._publish):
            if saved:
                publish(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
            patch.setattr(checkpointing, "_publish", interrupt)
            cli(*shlex.split(command))
        words = shlex.split(capsys.readouterr().err.splitlines()[-1])
        return words[words.index(command.split()[0]) :]

    return run


@pytest.mark.parametrize(
    "command",
    [
        "train --variant no-MLP --steps 1 --out 'my runs'",
        "ultimate train --agent a2c --width 4 --blocks 1 --steps 1 --out 'my runs'",
    ],
)
def test_the_command_advised_after_ctrl_c_works(cli, advice, command):
    first = advice(command, saved=True)
    assert first == [*shlex.split(command), "--resume"]
    early = advice(f"{command} --seed 1 --overwrite", saved=False)
    assert early[-3:] == ["--seed", "1", "--overwrite"]
    late = advice(f"{command} --overwrite --seed 2", saved=True)
    assert late[-3:] == ["--seed", "2", "--resume"]
    assert "my runs" in cli(*late)
