"""`python make.py app` and `python make.py test`: what the Makefile does, on any system.

Both first install into .venv, at the versions in constraints.txt. This file needs only the
standard library, and runs on an older Python far enough to say that it is too old.
"""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "constraints.txt"

# PyTorch's own builds without CUDA. TORCH_INDEX names another place, or if empty, none.
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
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
    say("1 of 3: creating .venv")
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
    """On Linux the usual build brings gigabytes of CUDA, which only an NVIDIA GPU can use."""
    index = os.environ.get("TORCH_INDEX", CPU_INDEX)
    if index and platform.system() == "Linux" and not has_nvidia_gpu():
        say("There is no NVIDIA GPU, so taking the CPU build")
        # Only PyTorch itself comes from there, and a dead index costs half a minute at most.
        impatient = ("--retries", "1", "--timeout", "15")
        if pip("--no-deps", "--index-url", index, *impatient, "torch") == 0:
            return
        say("The CPU build is out of reach, so ignore that error. Taking the usual one: 3 GB")
    pip_or_stop("torch")


def has_nvidia_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/proc/driver/nvidia").exists()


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
