"""The rows of `compare`: for each setting, the mean and range over its seeds."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from tictacformer.formatting import percent, with_range

Measured = dict[str, Any]  # one model, as `compare --json` gives it
Group = dict[str, Any]  # one setting, as `compare FOLDER --json` gives it
FIGURES: dict[str, Callable[[Measured], float]] = {
    "safe": lambda run: run["short"]["safe"],
    "safe_long": lambda run: run["long"]["safe"],
    "best": lambda run: run["short"]["best"],
    "legal": lambda run: run["short"]["legal"],
    "elo": lambda run: run["elo"]["elo"],
}


def summarise(measured: Mapping[str, Measured]) -> list[Group]:
    """One entry for each group of runs that differ only in their seed."""
    from tictacformer.storage.checkpoint import locate
    from tictacformer.training.sweep import group_by_setting

    by_path: dict[Path, Measured] = {locate(name): run for name, run in measured.items()}
    return [
        group_of(paths[0].stem, settings, [by_path[path] for path in paths])
        for settings, paths in group_by_setting(list(by_path))
    ]


def group_of(name: str, settings: dict[str, Any], runs: list[Measured]) -> Group:
    figures = {key: [figure(run) for run in runs] for key, figure in FIGURES.items()}
    return {
        "name": name,
        "settings": settings,
        "parameters": runs[0]["parameters"],
        **{k: {"mean": mean(v), "low": min(v), "high": max(v)} for k, v in figures.items()},
        "certified": sum(run["certificate"]["certified"] for run in runs),
        "runs": runs,
    }


def labels(groups: Sequence[Group]) -> list[str]:
    """Each group's name, or if another group has that name too, the path of its first run."""
    uses = Counter(group["name"] for group in groups)
    return [g["name"] if uses[g["name"]] == 1 else g["runs"][0]["model"] for g in groups]


def summary_table(groups: Sequence[Group]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, as text."""
    # A setting that the names already give needs no column.
    columns = [
        setting
        for setting in groups[0]["settings"]
        if not all(f"-{setting.replace('_', '-')}-" in group["name"] for group in groups)
        and setting not in ("name", "variant")
    ]
    rates = {"safe": "safe, short", "safe_long": "safe, long", "best": "best"}
    rows = [
        [
            label,
            *(_cell(group["settings"][setting]) for setting in columns),
            f"{group['parameters']:,}",
            *(with_range(**group[rate], show=percent) for rate in rates),
            f"{group['certified']}/{len(group['runs'])}",
            with_range(**group["elo"], show="{:.0f}".format),
        ]
        for label, group in zip(labels(groups), groups, strict=True)
    ]
    return ["run", *columns, "parameters", *rates.values(), "certified", "Elo"], rows


def _cell(value: object) -> str:
    return "-" if value is None else str(value)
