"""What a run starts from: its config, its games and its first weights."""

import sys
from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from tictacformer.data.games import Games
from tictacformer.data.labels import held_out, kept_out_of
from tictacformer.errors import InputError, check_flag, check_path, quote
from tictacformer.game_files.reader import read_games
from tictacformer.language.characters import read_character_model
from tictacformer.model.config import ModelConfig, added_fields
from tictacformer.runs.folder import Run
from tictacformer.solvers.positions import Flags, all_positions
from tictacformer.storage.checkpoint import load, locate, read_info
from tictacformer.storage.model_files import import_model_file, named_files, new_model
from tictacformer.torch_helpers import check_has_weights
from tictacformer.training.config import TrainConfig
from tictacformer.training.migration import as_begun, upgrade_settings
from tictacformer.training.text import TextData


def read_config(
    config: TrainConfig | ModelConfig | str,
    settings: Mapping[str, Any],
    out: str | PathLike[str],
    resume: bool,
) -> TrainConfig:
    """`train`'s arguments as one config."""
    config, resume = TrainConfig.of(config, **settings), check_flag("resume", resume)
    begun = Run(check_path("out", out), config.run_name).settings() if resume else None
    return as_begun(config, begun) if begun else config


def config_to_resume(settings: Mapping[str, Any]) -> TrainConfig:
    """The config that goes on with a stopped run, from its history's settings."""
    if any(settings.get(source) for source in ("data", "text", "init")):
        raise InputError("This run needs the files that it began with. Use `train --resume`.")
    if settings.get("module"):
        raise InputError("This run trains a module of your own. Resume it from Python.")
    files = {file.setting: file for file in named_files()}
    if (file := files.get(settings.get("model_file", ""))) is None and "model_file" in settings:
        raise InputError("This run trains a model file. Give it with --model-file to resume it.")

    def config_of(given: Mapping[str, Any]) -> TrainConfig:
        known = {*(field.name for field in fields(TrainConfig)), *added_fields()}
        given = {**given, "model_file": file and file.path}
        return TrainConfig.of(TrainConfig(), **{k: v for k, v in given.items() if k in known})

    config = config_of(settings)
    if "method" in settings:
        return config
    parameters = new_model(config.model_config(), file=file).parameter_count
    return config_of(upgrade_settings(settings, parameters))


def games_and_boards(config: TrainConfig, progress: bool) -> tuple[Games | None, Flags]:
    """The games of `--data`, if it was given, and the boards that `--holdout` leaves to learn."""
    kept_out = held_out(config.holdout, config.seed, swap_sides=config.holdout_swaps_sides)
    allowed = all_positions().legal.any(1) & ~kept_out
    if config.init and config.holdout:
        never_seen = kept_out_of(read_info(config.init).training)
        if never_seen is None or (kept_out & ~never_seen).any():
            raise InputError(
                f"{config.init} was trained on positions that this --holdout would count as "
                "unseen. Leave it out, or give the --holdout and --seed of that run."
            )
    if config.data is None:
        return None, allowed
    games = read_games(config.data, progress, columns=config.columns, skip_bad=config.skip_bad)
    if progress:
        print(games, file=sys.stderr)
    allowed &= np.bincount(games.positions[games.turns], minlength=len(allowed)) > 0
    if not allowed.any():
        raise InputError(f"Every position of {config.data} is held out. Lower --holdout.")
    return games, allowed


def first_model(config: TrainConfig, data: object, own: nn.Module | None) -> nn.Module:
    """The caller's own model, or else a new one from transformer.py or from `--model-file`."""
    if own is not None:
        return _checked(own, config)
    file = None if config.model_file is None else import_model_file(config.model_file)
    alphabet = data.alphabet if isinstance(data, TextData) else ""
    model = new_model(config.model_config(len(alphabet)), config.seed, file)
    if config.init:
        _copy_initial_weights(config.init, config.model_file, model, alphabet)
    return model


def _copy_initial_weights(
    init: str, model_file: Path | None, model: nn.Module, alphabet: str
) -> None:
    """What `init` lacks stays random: a layer that a model file adds, or a new character's row."""
    rows: list[int] = []
    if alphabet:
        earlier = read_character_model(locate(init), model_file)
        saved, rows = earlier.model.state_dict(), [*map(alphabet.index, earlier.alphabet or "")]
    else:
        saved = load(init, model_file=model_file).state_dict()
    own = model.state_dict()
    for name, tensor in saved.items():
        if name in own and own[name].shape == tensor.shape:
            own[name].copy_(tensor)
        elif name in own and own[name].shape == (len(alphabet), *tensor.shape[1:]):
            own[name][rows] = tensor
        else:
            raise InputError(f"{init} has {quote(name, 80)}, which does not fit this model file.")


def _checked(model: object, config: TrainConfig) -> nn.Module:
    if not isinstance(model, nn.Module):
        raise InputError(f"model must be a torch.nn.Module, not {quote(model)}.")
    for setting in ("model_file", "init", "text"):
        if getattr(config, setting):
            raise InputError(f"Give model or {setting}, not both: each decides what is trained.")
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
    return model
