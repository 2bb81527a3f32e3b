"""make.py, with mocks of pip and for other systems. Nothing here reaches a network."""

import importlib.util
import os
import platform
import re
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT

MIRROR = "file:///mirror"


@pytest.fixture
def make(monkeypatch, tmp_path):
    """make.py in an empty project on Linux. It notes its commands in `ran`, and runs none."""
    for name in ("make.py", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    spec = importlib.util.spec_from_file_location("make", tmp_path / "make.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ran, module.failing = [], set()

    def run(*command):
        module.ran.append(" ".join(map(str, command[2:])))
        if command[2] == "venv":
            module.BIN.mkdir(parents=True)
            (module.BIN / ("pip.exe" if os.name == "nt" else "pip")).touch(mode=0o755)
        return int(bool(module.failing & set(command)))

    def call(*arguments):
        module.ran.clear()
        monkeypatch.setattr(sys, "argv", ["make.py", *arguments])
        module.main()
        return [line.partition("constraints.txt ")[2] for line in module.ran if "pip" in line[:3]]

    module.run, module.call, module.has_nvidia_gpu = run, call, lambda: False
    monkeypatch.setenv("TORCH_INDEX", MIRROR)
    pretend(monkeypatch)
    return module


def pretend(
    monkeypatch,
    system="Linux",
    machine="x86_64",
    python=(3, 12),
    mac="",
    build="win-amd64",
    libc=("glibc", "2.36"),
):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (mac, (), machine))
    monkeypatch.setattr(platform, "libc_ver", lambda: libc)
    monkeypatch.setattr(platform, "python_version_tuple", lambda: (*map(str, python), "0"))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: build)


def test_linux_without_a_gpu_takes_only_torch_from_the_cpu_index(make, monkeypatch, capsys):
    monkeypatch.delenv("TORCH_INDEX")
    torch, rest = make.call("install")
    assert torch.startswith(f"--no-deps --index-url {make.CPU_INDEX} ")
    assert rest == "--editable ."
    assert re.findall(r"(\d) of 3", capsys.readouterr().out) == ["1", "2", "3"]
    assert not any("--quiet" in line for line in make.ran)


def test_an_index_that_fails_gives_way_to_the_usual_one(make, capsys):
    make.failing = {MIRROR}
    assert make.call("install")[1:] == ["torch", "--editable ."]
    assert "Taking the usual one" in capsys.readouterr().out


@pytest.mark.parametrize("reason", ["gpu", "windows", "empty index"])
def test_otherwise_the_usual_index_is_asked_at_once(make, monkeypatch, reason):
    make.has_nvidia_gpu = lambda: reason == "gpu"
    pretend(monkeypatch, system="Windows" if reason == "windows" else "Linux")
    monkeypatch.setenv("TORCH_INDEX", "" if reason == "empty index" else MIRROR)
    assert make.call("install") == ["torch", "--editable ."]


def test_it_installs_again_only_when_something_is_missing_or_has_changed(make):
    make.failing = {"--editable"}
    with pytest.raises(SystemExit, match="pip failed"):
        make.call("install")
    make.failing = set()
    assert make.call("install")[-1] == "--editable ."
    assert make.call("install") == []
    assert make.call("install-dev")[-1] == "--editable .[dev]"
    assert make.call("install") == make.call("install-dev") == []
    os.utime(make.VENV / "installed", (0, 0))
    assert make.call("install")[-1] == "--editable ."


def test_a_command_gets_its_options_and_gives_its_status(make):
    make.failing = {"8600"}
    with pytest.raises(SystemExit, match=r"^1$"):
        make.call("app", "--port", "8600")
    assert make.ran[-1] == "tictacformer app --port 8600"


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ({"python": (3, 10)}, "Python 3.10.*3.11 to 3.14"),
        ({"python": (3, 15)}, "Python 3.15"),
        ({"system": "Darwin", "mac": "15.1"}, "Intel Macs"),
        ({"system": "Darwin", "machine": "arm64", "mac": "13.6.1"}, "macOS 14 or newer"),
        ({"system": "Windows", "machine": "ARM64", "build": "win-arm64"}, "Windows on Arm"),
        ({"machine": "armv7l"}, "Linux on armv7l"),
        ({"libc": ("", "")}, "glibc"),
        ({"libc": ("glibc", "2.17")}, "glibc 2.28"),
    ],
)
def test_an_unsupported_system_is_told_before_anything_is_made(make, monkeypatch, system, message):
    pretend(monkeypatch, **system)
    with pytest.raises(SystemExit, match=f"{message}.*\n.*docs/index.html"):
        make.call("app")
    assert make.ran == []
    assert not Path(".venv").exists()


@pytest.mark.parametrize(
    "system",
    [
        {"python": (3, 11), "machine": "aarch64"},
        {"python": (3, 14), "system": "Windows", "machine": "AMD64"},
        *(
            {"system": "Darwin", "machine": "arm64", "mac": mac}
            for mac in ("14.0", "26.1", "10.16")
        ),
    ],
)
def test_supported_systems(make, monkeypatch, system):
    pretend(monkeypatch, **system)
    assert make.why_unsupported() is None
