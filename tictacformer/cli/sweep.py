"""`compare` on a folder of runs: a row for each setting, with the mean and range of its seeds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from tictacformer.cli.common import print_table
from tictacformer.formatting import percent, with_range

Measured = dict[str, Any]  # one model, as `compare --json` gives it
FIGURES: dict[str, Callable[[Measured], float]] = {
    "safe": lambda run: run["short"]["safe"],
    "safe_long": lambda run: run["long"]["safe"],
    "best": lambda run: run["short"]["best"],
    "legal": lambda run: run["short"]["legal"],
    "elo": lambda run: run["elo"]["elo"],
}


def summarise(measured: Mapping[str, Measured]) -> list[dict[str, Any]]:
    """One entry for each group of runs that differ only in their seed."""
    from tictacformer.model.checkpoint import locate
    from tictacformer.training.sweep import group_by_setting

    by_path: dict[Path, Measured] = {locate(name): run for name, run in measured.items()}
    groups = []
    for settings, paths in group_by_setting(list(by_path)):
        runs = [by_path[path] for path in paths]
        figures = {name: [figure(run) for run in runs] for name, figure in FIGURES.items()}
        groups.append(
            {
                "name": paths[0].stem,
                "settings": settings,
                "parameters": runs[0]["parameters"],
                **{k: {"mean": mean(v), "low": min(v), "high": max(v)} for k, v in figures.items()},
                "certified": sum(run["certificate"]["certified"] for run in runs),
                "runs": runs,
            }
        )
    return groups


def print_summary(groups: Sequence[dict[str, Any]]) -> None:
    # A setting that the names already tell needs no column.
    untold = [
        setting
        for setting in groups[0]["settings"]
        if not all(f"-{setting.replace('_', '-')}-" in group["name"] for group in groups)
        and setting not in ("name", "variant")
    ]
    print("Mean (lowest to highest) over the seeds\n")
    rates = {"safe": "safe, short", "safe_long": "safe, long", "best": "best"}
    print_table(
        ("run", *untold, "parameters", *rates.values(), "certified", "Elo"),
        [
            (
                group["name"],
                *(group["settings"][setting] for setting in untold),
                f"{group['parameters']:,}",
                *(with_range(**group[rate], show=percent) for rate in rates),
                f"{group['certified']}/{len(group['runs'])}",
                with_range(**group["elo"], show="{:.0f}".format),
            )
            for group in groups
        ],
    )
