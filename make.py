"""`python make.py app` and `python make.py test`: what the Makefile does, on any system.

Both first install into .venv, at the versions in constraints.txt. This file needs only the
standard library, and runs on an older Python far enough to say that it is too old.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CONSTRAINTS = ROOT / "constraints.txt"
VENV = ROOT / ".venv"
# Windows allows a folder 247 characters by default, and PyTorch's deepest takes up 175 of them.
if platform.system() == "Windows" and len(str(VENV)) > 247 - 175:
    VENV = Path.home() / ".tictacformer" / hashlib.sha256(bytes(ROOT)).hexdigest()[:8]
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")

# PyTorch's own builds: without CUDA, and with the CUDA that older GPUs and drivers can run.
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
CUDA_12_INDEX = "https://download.pytorch.org/whl/cu126"
COMMANDS = {
    "app": ["tictacformer", "app"],
    "test": ["pytest", "--numprocesses", "2", "--dist", "loadfile"],
    "install": [],
    "install-dev": [],
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Install into .venv, and run the app or tests.")
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("more", nargs=argparse.REMAINDER, help="passed on to the app or to pytest")
    options = parser.parse_args()
    try:
        install(dev=options.command in ("test", "install-dev"))
        if command := COMMANDS[options.command]:
            sys.exit(run(BIN / "python", "-m", *command, *options.more))
    except KeyboardInterrupt:
        sys.exit(130)


def install(*, dev: bool) -> None:
    """Bring .venv up to date. An empty file in it marks the last install that finished."""
    marks = [VENV / "installed-dev", VENV / "installed"] if dev else [VENV / "installed"]
    changed = max(path.stat().st_mtime for path in (ROOT / "pyproject.toml", CONSTRAINTS))
    if marks[0].exists() and marks[0].stat().st_mtime >= changed:
        return
    if not shutil.which("pip", path=BIN):
        create_venv()
    say("2 of 3: installing PyTorch")
    install_torch()
    say("3 of 3: installing tictacformer and the rest")
    pip_or_stop("--editable", ".[dev]" if dev else ".")
    for mark in marks:
        mark.touch()


def create_venv() -> None:
    if problem := why_unsupported():
        sys.exit(
            f"error: {problem}\nThe story needs only a browser: open docs/index.html. "
            "docs/install.md lists the supported systems."
        )
    say(f"1 of 3: creating {VENV}")
    if run(sys.executable, "-m", "venv", VENV):
        sys.exit("error: Python could not create .venv. On Debian or Ubuntu, install python3-venv.")


def why_unsupported() -> str | None:
    """Why the pinned versions have no wheels for this Python on this system, or None."""
    python = ".".join(platform.python_version_tuple()[:2])
    if python not in ("3.11", "3.12", "3.13", "3.14"):
        return (
            f"This is Python {python}, and the pinned versions need 3.11 to 3.14. "
            "Run make.py with one of those, or tell make: make app PYTHON=python3.13."
        )
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        if machine != "arm64":
            return "PyTorch has no build for Intel Macs. On Apple silicon, use an arm64 Python."
        # Some Pythons see every newer macOS as 10.16, which says nothing.
        if "11" <= (release := platform.mac_ver()[0]) < "14":
            return f"PyTorch needs macOS 14 or newer, and this is {release}."
    elif system == "Windows":
        if sysconfig.get_platform() != "win-amd64":
            return "PyTorch has no build for Windows on Arm, or for a 32-bit Python."
    elif system != "Linux" or machine not in ("x86_64", "aarch64"):
        return f"PyTorch has no build for {system} on {machine}."
    else:
        library, version = platform.libc_ver()
        if library != "glibc" or [int(part) for part in version.split(".")[:2]] < [2, 28]:
            return "PyTorch needs a Linux with glibc 2.28 or newer."
    return None


def install_torch() -> None:
    """TORCH_INDEX names where PyTorch comes from. If it is empty, that is pip's usual index."""
    if index := os.environ.get("TORCH_INDEX", torch_index()):
        say(f"Taking it from {index}")
        # Only PyTorch itself comes from there, and a dead index costs half a minute at most.
        impatient = ("--retries", "1", "--timeout", "15")
        if pip("--no-deps", "--index-url", index, *impatient, "torch") == 0:
            return
        say("That index is out of reach, so ignore the error. Taking the usual build")
    pip_or_stop("torch")


def torch_index() -> str:
    """Where the build for this machine is, or "" for the usual one.

    On Linux that brings gigabytes of CUDA 13, which only a recent GPU and driver can use.
    """
    if platform.system() != "Linux":
        return ""
    driver, capability = nvidia_gpu()
    if driver >= 580 and capability >= 7.5:
        return ""
    return CUDA_12_INDEX if driver >= 525 and 5 <= capability < 10 else CPU_INDEX


def nvidia_gpu() -> tuple[int, float]:
    """The driver's major version and the first GPU's compute capability, or zeros for no GPU."""
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True).stdout if shutil.which(query[0]) else b""
    found = re.match(rb"(\d+)[\d.]*, (\d+\.\d)", answer)
    return (int(found[1]), float(found[2])) if found else (0, 0.0)


def pip(*arguments: str) -> int:
    return run(BIN / "python", "-m", "pip", "install", "--constraint", CONSTRAINTS.name, *arguments)


def pip_or_stop(*arguments: str) -> None:
    if pip(*arguments):
        sys.exit("error: pip failed, and says why above. Run the same command to go on from there.")


def run(*command: str | Path) -> int:
    return subprocess.call([str(part) for part in command], cwd=ROOT)


def say(message: str) -> None:
    print(f"==> {message}", flush=True)


if __name__ == "__main__":
    main()
