import gc
import os
import sys
from contextlib import nullcontext

# One thread in each worker, and in each program that it starts. NumPy reads this on import.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
import torch
from huggingface_hub import constants as hub_settings

torch.set_num_threads(1)


def pytest_collection_finish():
    gc.freeze()  # Every full collection would otherwise go through all that has been imported.


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder, so none sees or leaves a `runs/`."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def seeded_torch():
    """A layer's initial weights and `torch.randn` are the same in every run of a test."""
    torch.default_generator.manual_seed(0)


@pytest.fixture(autouse=True)
def real_main_module(monkeypatch, main=sys.modules["__main__"]):
    """Streamlit's `AppTest` leaves app.py as `__main__`, which a spawned worker would then run."""
    monkeypatch.setitem(sys.modules, "__main__", main)


@pytest.fixture(scope="session", autouse=True)
def users_hub_settings(tmp_path_factory):
    """Tests, and the programs that they start, find the Hub offline and nothing downloaded."""
    settings = {"HF_HUB_OFFLINE": True, "HF_HUB_CACHE": str(tmp_path_factory.mktemp("hub"))}
    users = {name: getattr(hub_settings, name) for name in settings}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setattr(hub_settings, name, value)
            patch.setenv(name, str(value))
        yield users


@pytest.fixture
def real_hub(users_hub_settings, monkeypatch):
    """The real GPT-2, downloaded into the user's own cache. Only in CI must that succeed."""
    from tictacformer import InputError
    from tictacformer.language import hub

    for name, value in users_hub_settings.items():
        monkeypatch.setattr(hub_settings, name, value)
    try:
        return hub.cached_folder(hub.GPT2) or hub.download(hub.GPT2)
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty cache, and in it the folder where a download of GPT-2 would end up."""
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", str(tmp_path / "hub"))
    repository = tmp_path / "hub" / "models--openai-community--gpt2"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text("0" * 40)
    (repository / "snapshots" / ("0" * 40)).mkdir(parents=True)
    return repository / "snapshots" / ("0" * 40)


@pytest.fixture
def one_core(monkeypatch):
    """Sweeps and comparisons stay in this process, which has its patches, and torch imported."""
    for module in ("runs.workers", "training.sweep"):
        monkeypatch.setattr(f"tictacformer.{module}.cores", lambda: 1)


@pytest.fixture
def rough_history(monkeypatch):
    """A run takes its history's rates on few positions, for tests that do not read them."""
    monkeypatch.setattr("tictacformer.training.records.MEASURED", 50)


@pytest.fixture
def gpu():
    """A CUDA device: the real one if there is one, and otherwise an imitation."""
    import imitated_gpu

    with imitated_gpu.imitated_gpu() if imitated_gpu.IS_NEEDED else nullcontext():
        yield torch.device("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs a test on the CPU, and again on `gpu`."""
    return request.getfixturevalue("gpu") if request.param == "cuda" else torch.device("cpu")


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
