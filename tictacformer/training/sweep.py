"""A sweep: a run for each combination of some settings, and its runs grouped over their seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from tictacformer.errors import InputError
from tictacformer.model.config import added_fields
from tictacformer.storage.checkpoint import read_info
from tictacformer.training.config import TrainConfig, describe, shape_settings

MAX_RUNS = 1_000

Plan = tuple[TrainConfig, Path]  # what to train, and into which folder


def plan_sweep(values: Mapping[str, Sequence[Any]], out: Path) -> list[Plan]:
    """A run for each combination. A setting with several values goes into the runs' names.

    Several seeds go into folders of their own instead.
    """
    varied = [name for name, options in values.items() if len(options) > 1]
    plans: dict[tuple[Path, str], Plan] = {}
    for combination in product(*values.values()):
        config = TrainConfig().changed(**dict(zip(values, combination, strict=True)))
        settings = {**vars(config), **config.added}
        own = {name: settings[name] for name in varied if name not in ("variant", "seed")}
        name = config.run_name
        if config.name and "variant" in varied:
            name += f"-{config.variant}"
        folder = out / f"seed-{config.seed}" if "seed" in varied else out
        config = replace(config, name=describe(name, own))
        plans[folder, config.run_name] = config, folder
        if len(plans) > MAX_RUNS:
            raise InputError(f"That sweep has over {MAX_RUNS:,} runs. Give fewer values.")
    return list(plans.values())


def group_by_setting(checkpoints: Sequence[Path]) -> list[tuple[dict[str, Any], list[Path]]]:
    """The runs that differ only in their seed, each group with what sets it apart from the rest."""
    groups = defaultdict(list)
    for path in checkpoints:
        info = read_info(path)
        settings = {**info.training, **shape_settings(info.config), **added_fields(info.config)}
        if file := info.model_file:
            settings["model_file"] = f"{file['name']} ({file['digest'][:6]})"
        settings = {k: v for k, v in settings.items() if k not in ("seed", "planned_steps")}
        # Two runs of one seed and settings differ in something unrecorded, such as an edit.
        groups[path.stem, repr(sorted(settings.items()))].append((settings, path))
    firsts = [group[0][0] for group in groups.values()]
    names = dict.fromkeys(name for settings in firsts for name in settings)
    varied = [n for n in names if any(s.get(n) != firsts[0].get(n) for s in firsts)]
    found = [
        ({name: group[0][0].get(name) for name in varied}, [path for _, path in group])
        for group in groups.values()
    ]
    return sorted(found, key=lambda group: [_order(value) for value in group[0].values()])


def _order(value: object) -> tuple[float, str]:
    """Width 8 comes before width 16."""
    return (value, "") if isinstance(value, int | float) else (0, str(value))
