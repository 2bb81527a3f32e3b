"""CPU seconds of `evaluate` and `compare`: `python benchmarks/evaluation.py [OTHER_CHECKOUT]`.

Given another checkout, such as one of release 1.0, it runs that too, and prints the ratios.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

COMMANDS = ("evaluate 2-head", "compare 2-head", "compare")
TARGET = 1.5  # times release 1.0


def cpu_seconds(checkout: Path, command: str) -> float:
    """Of the whole process and its workers, from start-up on, with one thread each."""
    environment = {**os.environ, "PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"}
    line = [sys.executable, "-m", "tictacformer", *command.split()]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    for command in COMMANDS:
        seconds = cpu_seconds(Path(__file__).parent.parent, command)
        line = f"{command:18}{seconds:6.1f} s"
        if len(sys.argv) > 1:
            other = cpu_seconds(Path(sys.argv[1]), command)
            line += f", against {other:.1f} s: {seconds / other:.2f} times (target {TARGET})"
        print(line)


if __name__ == "__main__":
    main()
