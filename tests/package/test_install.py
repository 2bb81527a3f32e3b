"""make.py, with mocks of pip and for other systems, and the pins. Nothing reaches a network."""

import importlib.metadata
import importlib.util
import os
import platform
import shutil
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from support import ROOT

LINUX = {"system": "Linux", "machine": "x86_64", "libc_ver": ("glibc", "2.36")}
MAC = {"system": "Darwin", "machine": "arm64", "mac_ver": ("14.0",)}
WINDOWS = {"system": "Windows", "machine": "AMD64"}
LINES = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
PINS = [Requirement(line) for line in LINES if line[0] != "#"]


@pytest.fixture
def make(monkeypatch):
    """Runs make.py in a new project, on a pretended system. Returns the commands that it gave."""
    monkeypatch.delenv("TORCH_INDEX", raising=False)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "win-amd64")
    monkeypatch.setattr(Path, "home", lambda: Path("home").resolve())

    def call(*arguments, on=LINUX, gpu=(0, 0), failing=None, folder=Path()):
        for name, value in ({"python_version_tuple": ("3", "12", "0")} | on).items():
            monkeypatch.setattr(platform, name, lambda value=value: value)
        for name in ("make.py", "pyproject.toml", "constraints.txt"):
            shutil.copy2(ROOT / name, folder)
        spec, ran = importlib.util.spec_from_file_location("make", folder / "make.py"), []
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))

        def run(*command):
            ran.append(" ".join(map(str, command[2:])))
            module.BIN.mkdir(parents=True, exist_ok=True)
            return int(failing in command)

        module.run, module.nvidia_gpu = run, lambda: gpu
        monkeypatch.setattr(sys, "argv", ["make.py", *arguments])
        module.main()
        return "\n".join(ran)

    return call


@pytest.mark.parametrize(
    ("gpu", "on", "build"),
    [
        ((0, 0), LINUX, "cpu"),
        ((580, 7.5), LINUX, None),
        ((580, 6.1), LINUX, "cu126"),
        ((550, 8.6), LINUX, "cu126"),
        ((570, 12.0), LINUX, "cpu"),
        ((0, 0), MAC, None),
        ((0, 0), WINDOWS, None),
    ],
)
def test_torch_is_the_build_that_the_machine_can_run(make, gpu, on, build):
    ran = make("install", gpu=gpu, on=on)
    assert f"/whl/{build} " in ran if build else "--index-url" not in ran


def test_an_index_that_fails_gives_way_to_the_usual_one(make, monkeypatch):
    monkeypatch.setenv("TORCH_INDEX", "file:///mirror")
    mirror, usual = make("install", failing="file:///mirror").splitlines()[1:3]
    assert "file:///mirror" in mirror and usual.endswith("constraints.txt torch")


def test_it_installs_only_what_is_missing_and_passes_on_options_and_status(make):
    with pytest.raises(SystemExit, match="pip failed"):
        make("install", failing="--editable")
    assert make("install").endswith("--editable .") and make("install-dev").endswith("[dev]")
    assert make("install") == make("install-dev") == ""
    os.utime(".venv/installed", (0, 0))
    assert make("install").endswith("--editable .")
    with pytest.raises(SystemExit, match=r"^1$"):
        make("app", "--port", "8600", failing="8600")


def test_on_windows_a_clone_with_a_long_path_installs_elsewhere(make):
    (folder := Path("long" * 20)).mkdir()
    make("install", on=WINDOWS, folder=folder)
    assert list(Path("home").rglob("installed")) and not (folder / ".venv").exists()


@pytest.mark.parametrize(
    ("on", "cause"),
    [
        (LINUX | {"python_version_tuple": ("3", "10", "0")}, "Python 3.10"),
        (LINUX | {"libc_ver": ("", "")}, "glibc"),
        (MAC | {"machine": "x86_64"}, "Intel"),
        (MAC | {"mac_ver": ("13.6.1",)}, "macOS 14"),
    ],
)
def test_an_unsupported_system_is_told_before_anything_is_made(make, on, cause):
    with pytest.raises(SystemExit, match=cause):
        make("app", on=on)
    assert not Path(".venv").exists()


def test_no_installed_pin_excludes_a_release_of_python_that_it_is_pinned_for():
    pythons = [f"3.{minor}.{patch}" for minor in range(11, 15) for patch in range(20)]
    for pin in PINS:
        for found in importlib.metadata.distributions(name=pin.name):
            allowed = SpecifierSet(found.metadata.get("Requires-Python", ""))
            for python in pythons if found.version in pin.specifier else ():
                is_for_it = not pin.marker or pin.marker.evaluate({"python_full_version": python})
                assert python in allowed or not is_for_it, pin


def test_each_dependency_admits_its_pinned_version_and_not_the_next_major_one():
    """An install from a wheel or from Git ignores constraints.txt, and takes the newest."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pinned = {pin.name: str(pin.specifier).removeprefix("==") for pin in PINS}
    for needed in map(Requirement, project["dependencies"]):
        version = pinned[needed.name]
        next_major = str(int(version.split(".")[0]) + 1)
        assert list(needed.specifier.filter([version, next_major])) == [version], needed
