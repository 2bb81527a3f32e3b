import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import ROOT

LINKED = ("model", "data", "checkpoints")
USE_IT = """
import importlib, pkgutil, sys, tictacformer
assert tictacformer.__file__.startswith(sys.argv[1]), tictacformer.__file__
for module in pkgutil.walk_packages(tictacformer.__path__, "tictacformer."):
    assert importlib.import_module(module.name).__file__.startswith(sys.argv[1])
from tictacformer.study.conduct import read_study
from tictacformer.ultimate import load_agent
read_study(), load_agent("champion").choose([40, 36])
tictacformer.train("2-head", width=2, steps=1, progress=False)
assert callable(tictacformer.train)
model = tictacformer.load("imitation/2-head")
print(tictacformer.predict(model, tictacformer.FadingGame()).top_move)
"""


def source_files():
    for folder, inside in (
        ("tictacformer", "tictacformer"),
        *((n, f"tictacformer/{n}") for n in LINKED),
    ):
        for parent, _, names in os.walk(ROOT / folder):
            if "__pycache__" not in parent:
                relative = Path(inside, Path(parent).relative_to(ROOT / folder))
                yield from ((relative / name).as_posix() for name in names if name[0] != ".")


@pytest.fixture
def clone():
    """The project as Git checks it out on Windows: each symlink is a file with its target in it."""
    shutil.copytree(ROOT / "tictacformer", "source/tictacformer", symlinks=True)
    for name in LINKED:
        Path("source/tictacformer", name).unlink()
        Path("source/tictacformer", name).write_text(f"../{name}")
        shutil.copytree(ROOT / name, Path("source", name))
    Path("source/tictacformer/script/train.py").unlink()
    Path("source/tictacformer/script/train.py").write_text("../../train.py")
    for file in ("pyproject.toml", "README.md", "LICENSE", "train.py", "app.py"):
        shutil.copy(ROOT / file, "source")
    return Path("source").resolve()


def test_a_clone_without_symlinks_runs_its_own_files(clone):
    def python(*arguments):
        result = subprocess.run([sys.executable, *arguments], cwd=clone, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode()

    # An installed copy of the project must not be what makes this pass.
    for name in LINKED:
        with (clone / name / "__init__.py").open("a") as file:
            file.write(f"print('own {name}')\n")
    assert "own model" in python("train.py", "--help")
    with (clone / "train.py").open("a") as file:
        file.write("print('own loop')\n")
    assert "own loop" in python("-m", "tictacformer", "train", "--steps=1", "--width=2")
    printed = python("-m", "tictacformer", "predict", "X5")
    assert all(f"own {name}" in printed for name in LINKED)


def test_a_wheel_built_from_the_sdist_is_whole_and_works_beside_a_user_s_own_files(clone):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", clone]
    subprocess.run(build, check=True, capture_output=True)

    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        wheel.extractall("site")
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == set(source_files()) - {f"tictacformer/{name}" for name in LINKED}

    Path("mine/data").mkdir(parents=True)
    for own in ("mine/model.py", "mine/train.py", "mine/data/__init__.py"):
        Path(own).write_text("raise SystemExit('imported the user file')")
    site = str(Path("site").resolve())
    result = subprocess.run(
        [sys.executable, "-c", USE_IT, site],
        cwd="mine",
        env={**os.environ, "PYTHONPATH": site},
        capture_output=True,
        text=True,
    )
    assert result.stdout.strip().isdigit(), result.stderr


def test_each_dependency_admits_its_pinned_version_and_not_the_next_major_one():
    """An install from a wheel or from Git ignores constraints.txt, and takes the newest."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pinned = dict(line.split("==") for line in lines if "==" in line)
    needed = project["dependencies"] + project["optional-dependencies"]["pettingzoo"]
    for requirement in map(Requirement, needed):
        version = pinned[requirement.name]
        next_major = str(int(version.split(".")[0]) + 1)
        assert list(requirement.specifier.filter([version, next_major])) == [version], requirement
