"""A clone without symlinks, as on Windows, and the wheel that is built from it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import ROOT

FOLDERS = ("model", "data", "checkpoints")
LINKS = (*FOLDERS, "script/train.py", "script/app.py")
USE_IT = """
import importlib, pkgutil, sys, pathlib, tictacformer
from streamlit.components.v2.manifest_scanner import scan_component_manifests
site = pathlib.Path(sys.argv[1])
for module in pkgutil.walk_packages(tictacformer.__path__, "tictacformer."):
    if not module.name.startswith(("tictacformer.ui.", "tictacformer.script.app")):
        assert site in pathlib.Path(importlib.import_module(module.name).__file__).parents
found = [(one, root) for one, root in scan_component_manifests() if site in root.parents]
print(*(c.name for one, root in found for c in one.components if c.resolve_asset_root(root)))
tictacformer.train("2-head", width=2, steps=1, progress=False)
print(tictacformer.predict(tictacformer.load("2-head"), "X0 O4 X1").top_move)
"""


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def clone():
    """The project as Git checks it out on Windows: each symlink is a file with its target in it."""
    for name in ("tictacformer", *FOLDERS):
        ignore = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(ROOT / name, Path("source", name), symlinks=True, ignore=ignore)
    for link in (Path("source/tictacformer", name) for name in LINKS):
        link.unlink()
        link.write_text("../its/target")
    for file in ("pyproject.toml", "MANIFEST.in", "README.md", "LICENSE", "train.py", "app.py"):
        shutil.copy(ROOT / file, "source")
    return Path("source").resolve()


def test_a_clone_without_symlinks_runs_its_own_files(clone):
    # An installed copy of the project must not be what makes this pass.
    files = ("train.py", *(f"{name}/__init__.py" for name in FOLDERS))
    for name in files:
        with (clone / name).open("a") as file:
            file.write(f"print('own {name}')\n")
    program = "import tictacformer.script.train; tictacformer.load('2-head')"
    printed = python("-c", program, cwd=clone)
    assert all(f"own {name}" in printed for name in files)


def test_a_wheel_built_from_the_sdist_is_whole_and_works_beside_a_user_s_own_files(clone):
    files = (path for name in ("tictacformer", *FOLDERS) for path in (clone / name).rglob("*"))
    names = {path.relative_to(clone).as_posix() for path in files if path.is_file()}
    expected = {name.removeprefix("tictacformer/") for name in names} - set(FOLDERS)
    python("-m", "build", "--no-isolation", "--outdir", "dist", clone)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        wheel.extractall(site := Path("site").resolve())
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {f"tictacformer/{name}" for name in expected}
    for name in ("train.py", "app.py"):  # and not the stand-in for its link
        assert (site / "tictacformer/script" / name).read_bytes() == (ROOT / name).read_bytes()

    Path("mine/data").mkdir(parents=True)
    for own in ("mine/model.py", "mine/train.py", "mine/data/__init__.py"):
        Path(own).write_text("raise SystemExit('imported the user file')")
    printed = python("-c", USE_IT, site, cwd="mine", env={**os.environ, "PYTHONPATH": str(site)})
    *components, move = printed.split()
    assert {"board", "picture", "story"} <= set(components) and move == "2"
