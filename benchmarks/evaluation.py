"""CPU seconds of `evaluate` and `compare`: `python benchmarks/evaluation.py`."""

import os
import resource
import subprocess
import sys

COMMANDS = ("evaluate 2-head", "compare 2-head", "compare")


def cpu_seconds(command: str) -> float:
    """Of the whole process and its workers, from start-up on, with one thread each."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    line = [sys.executable, "-m", "tictacformer", *command.split()]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(line, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for command in COMMANDS:
        print(f"{command:18}{cpu_seconds(command):6.1f} s")
