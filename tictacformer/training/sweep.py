"""From the command's options to its runs, side by side, and a closing line for each.

Options with several values make a sweep: a run for each combination.
"""

import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import torch

from tictacformer.errors import InputError
from tictacformer.evaluation.certificate import certify_predictor, context_limit
from tictacformer.evaluation.predictions import predictor
from tictacformer.formatting import percent
from tictacformer.language.characters import read_character_model
from tictacformer.model.config import VARIANTS, added_fields
from tictacformer.runs.devices import choose_device, repeatable
from tictacformer.runs.folder import History, Run
from tictacformer.runs.workers import cores, on_all_cores
from tictacformer.storage.checkpoint import TEXT_FORMAT, load, read_info
from tictacformer.storage.snapshots import files_beside
from tictacformer.storage.tensors import read_fields
from tictacformer.training.config import TrainConfig, describe, shape_settings

MAX_RUNS = 1_000
RUNS_ON_A_GPU = 4  # A step is too small to fill a GPU, so runs share it.
# Contexts times parameters: enough for the closing line to certify a model of the usual size.
CERTIFICATE_BUDGET = 10**9

Plan = tuple[TrainConfig, Path]  # what to train, and into which folder


def plan_runs(options: Namespace) -> list[Plan]:
    """A setting with several values goes into the runs' names, and a seed into their folders'."""
    values = _values(options)
    if prod(map(len, values.values())) > MAX_RUNS:
        raise InputError(f"That sweep has over {MAX_RUNS:,} runs. Give fewer values.")
    varied = [name for name, several in values.items() if len(several) > 1]
    plans: dict[Path, Plan] = {}
    for combination in product(*values.values()):
        config = TrainConfig.of(TrainConfig(), **dict(zip(values, combination, strict=True)))
        settings = {**vars(config), **config.added}
        own = {name: settings[name] for name in varied if name not in ("variant", "seed")}
        name = config.run_name
        if (config.name or config.text) and "variant" in varied:
            name += f"-{config.variant}"
        folder = options.out / f"seed-{config.seed}" if "seed" in varied else options.out
        config = replace(config, name=describe(name, own))
        plans[Run(folder, config.run_name).checkpoint] = config, folder
    options.checkpoints = list(plans)
    if options.data and any(config.recipe == "solver" for config, _ in plans.values()):
        print(
            "The solver will label this file's positions. To learn the file's own moves, add "
            "--recipe imitation.",
            file=sys.stderr,
        )
    return list(plans.values())


def train_many(
    train: Callable[..., Path],
    plans: Sequence[Plan],
    *,
    device: str | torch.device = "auto",
    resume: bool = False,
    overwrite: bool = False,
) -> list[Path]:
    """Call `train` for every plan. The weights are the same as if each had been trained alone."""
    if not resume and not overwrite:  # Find out now, rather than after the first runs.
        for run in (Run(folder, config.run_name) for config, folder in plans):
            run.refuse_overwrite(*files_beside(run.checkpoint))
    chosen = choose_device(device)
    one = partial(train, device=chosen, resume=resume, overwrite=overwrite)
    workers = cores() if chosen.type == "cpu" else min(cores(), RUNS_ON_A_GPU)
    return on_all_cores([partial(one, *plan) for plan in plans], "training", workers)


def print_results(checkpoints: Sequence[Path]) -> None:
    for path in checkpoints:
        history = Run.of(path).history()
        try:
            with repeatable(torch.device("cpu")):  # one thread, which at these sizes is the fastest
                print(f"{path}: {_result(path, history)}")
        except InputError as error:  # as when the model's code was edited while it trained
            print(f"{path}: not measured. {error}")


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


def _values(options: Namespace) -> dict[str, list[Any]]:
    """For each setting that was given, the values to try."""
    names = [*(field.name for field in fields(TrainConfig)), *added_fields()]
    given = {name: getattr(options, name, None) for name in names}
    if len(options.model_file or []) > 1:
        raise InputError("train takes one --model-file. Train each file with a --name of its own.")
    if len(options.data or []) > 1:
        raise InputError("train takes one --data file. Put the games together in one.")
    if options.text and "solver" in (options.recipe or []):
        raise InputError("A text has no solver. Leave out --recipe.")
    given["text"] = options.text and tuple(options.text)
    given["without"] = options.without and ",".join(options.without)
    given["variant"] = options.variant and [
        variant
        for name in options.variant
        for variant in (VARIANTS if name.lower() == "all" else [name])
    ]
    return {
        name: list(dict.fromkeys(value)) if isinstance(value, list) else [value]
        for name, value in given.items()
        if value is not None
    }


def _result(path: Path, history: History) -> str:
    if not history.finished:
        return f"stopped at step {history.step:,}. Add --resume to go on."
    if "text" in history.settings:
        step = read_fields(path, TEXT_FORMAT)["training"]["steps"]
        kept = history.rows[history.column("step").index(step)]
        sample = "".join(read_character_model(path).generate("", 400, temperature=0.8, seed=0))
        return (
            f"the weights of step {step:,} of {history.step:,}; {_losses(kept)} (a bigram model's "
            f"is {kept['bigram_loss']:.2f}). A sample:\n\n{sample}\n"
        )
    # A short check, sized to the model. `evaluate` makes the full one.
    model, last = load(path), history.rows[-1]
    certificate = certify_predictor(predictor(model), context_limit(model, CERTIFICATE_BUDGET))
    verdict = certificate.verdict.replace("undecided", "undecided until `evaluate`")
    result = f"safe rate {percent(last['safe'])} on a sample, {verdict}"
    return f"{result}; {_losses(last)}" if "validation_loss" in last else result


def _losses(row: dict[str, float]) -> str:
    return f"training loss {row['loss']:.2f}, validation loss {row['validation_loss']:.2f}"
