"""Start train.py's loop: one run here, or several at once with a process for each core."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from tictacformer.errors import InputError, check_flag, check_path, quote
from tictacformer.model.config import ModelConfig
from tictacformer.runs.devices import choose_device
from tictacformer.runs.folder import Run
from tictacformer.runs.workers import cores, on_all_cores, worker_number
from tictacformer.script.train import train_model
from tictacformer.torch_helpers import check_has_weights, torch_defaults
from tictacformer.training.config import TrainConfig
from tictacformer.training.game_run import GameRun
from tictacformer.training.run import TrainingRun
from tictacformer.training.sweep import Plan
from tictacformer.training.text_run import TextRun

# A step is too small to fill a GPU, and the examples are made on the CPU, so runs share it.
RUNS_ON_A_GPU = 4

Loop = Callable[[TrainConfig, TrainingRun], None]


def train(
    config: TrainConfig | ModelConfig | str,
    out: str | os.PathLike[str] = "runs",
    *,
    model: nn.Module | None = None,
    device: str | torch.device = "auto",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Path:
    """Train one model into `out/NAME.safetensors`, and return that path.

    `config` is a `TrainConfig`, a `ModelConfig` or a variant's name, and `settings` are fields of
    `TrainConfig` to go with it. A `model` of your own is trained in place, from the weights it has.
    """
    config = _as_train_config(config, settings)
    if model is not None:
        _check_trainable(model)
    return _train_one(
        train_model,
        config,
        check_path("out", out),
        model=model,
        device=choose_device(device),
        resume=check_flag("resume", resume),
        overwrite=check_flag("overwrite", overwrite),
        progress=check_flag("progress", progress),
    )


def train_many(
    plans: Sequence[Plan],
    *,
    device: str | torch.device = "auto",
    resume: bool = False,
    overwrite: bool = False,
    loop: Loop | None = None,
) -> list[Path]:
    """Train every plan. The weights are the same as if each had been trained alone.

    A script that is run, such as a copy of train.py, gives its own `loop`.
    """
    if not resume and not overwrite:  # Find out now, rather than after the first runs.
        for config, folder in plans:
            Run(folder, config.run_name).refuse_overwrite()
    chosen = choose_device(device)
    one = partial(_train_one, device=chosen, resume=resume, overwrite=overwrite)
    workers = cores() if chosen.type == "cpu" else min(cores(), RUNS_ON_A_GPU)
    tasks = [partial(one, loop or train_model, *plan) for plan in plans]
    return on_all_cores(tasks, "training", workers)


@torch_defaults()
def _train_one(
    loop: Loop,
    config: TrainConfig,
    out: Path,
    *,
    model: nn.Module | None = None,
    device: torch.device,
    resume: bool,
    overwrite: bool,
    progress: bool = True,
) -> Path:
    files = Run(out, config.run_name)
    if resume and (begun := files.settings()):
        config = replace(config, edition=begun.get("edition", 1))
    run = (GameRun if config.text is None else TextRun)(
        config=config,
        files=files,
        device=device,
        own_model=model,
        resume=resume,
        overwrite=overwrite,
        bar_line=worker_number() if progress else None,
    )
    with run.in_progress():
        loop(config, run)
    return files.checkpoint


def _check_trainable(model: object) -> None:
    if not isinstance(model, nn.Module):
        raise InputError(f"model must be a torch.nn.Module, not {quote(model)}.")
    for weight in check_has_weights(model).parameters():
        if weight.dtype in (torch.float16, torch.bfloat16):
            raise InputError(
                f"This model's weights are {weight.dtype}, in which small steps would be lost to "
                "rounding. Call model.float() first."
            )
        if weight.is_inference():
            raise InputError(
                "This model was made under torch.inference_mode(), so its weights can have no "
                "gradients. Make it outside that block."
            )


def _as_train_config(config: object, settings: dict[str, Any]) -> TrainConfig:
    if isinstance(config, TrainConfig):
        return config.changed(**settings)
    if isinstance(config, ModelConfig):
        return TrainConfig.of(config).changed(**settings)
    if isinstance(config, str):
        return TrainConfig(variant=config).changed(**settings)
    raise InputError(
        f"train takes a TrainConfig, a ModelConfig or a variant's name, not {quote(config)}. "
        "For a module of your own, call train(TrainConfig(), model=yours)."
    )
