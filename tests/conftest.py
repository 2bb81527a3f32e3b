import os

import pytest
import torch

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder, so none sees or leaves a `runs/`."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return what it printed."""
    from tictacformer.cli import main

    def run(*arguments):
        capsys.readouterr()
        main([os.fspath(a) if isinstance(a, os.PathLike) else str(a) for a in arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail, and return its message."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            cli(*arguments)
        assert str(exit_info.value.code).startswith("error: ")
        return exit_info.value.code

    return run
