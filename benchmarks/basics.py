"""The solver, the generator, game files and the commands: `python benchmarks/basics.py`."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import median

from tictacformer import ClassicGame, solve
from tictacformer.data.generator import generate_games
from tictacformer.game_files.reader import read_games, write_games
from tictacformer.solvers.retrograde import solution


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*arguments: str) -> float:
    line = [sys.executable, "-m", "tictacformer", *arguments]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def read_file(count: int) -> tuple[float, float]:
    """The seconds and the peak megabytes that reading so many games takes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.txt")
        write_games(path, [generate_games(count)])
        taken = seconds(lambda: read_games(path, progress=False))
        tracemalloc.start()
        read_games(path, progress=False)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return taken, peak


def main() -> None:
    print(f"Solving the fading game: {seconds(solution):.2f} s (target 1)")
    reply = seconds(lambda: solve(ClassicGame()))
    print(f"First classic reply, on an empty board: {1000 * reply:.0f} ms (target 200)")
    rate = 500_000 / seconds(lambda: generate_games(500_000))
    print(f"Generating: {rate:,.0f} games/s (target 100,000)")
    (usual_time, usual_peak), (large_time, large_peak) = read_file(100_000), read_file(1_000_000)
    print(
        f"Reading 100,000 games: {usual_time:.2f} s and {usual_peak:.0f} MB. Ten times as many: "
        f"{large_time / usual_time:.1f} times the time, {large_peak / usual_peak:.1f} the memory"
    )
    print(f"--help: {median(command('--help') for _ in range(5)):.2f} s (target 0.3)")


if __name__ == "__main__":
    main()
