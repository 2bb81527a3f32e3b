"""A checkpoint: one safetensors file with the weights, the config and how it was trained."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tictacformer import __version__
from tictacformer.errors import InputError, quote
from tictacformer.model.config import SHIPPED, ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import Format, shipped_folder
from tictacformer.storage.tensors import damaged, read_fields, read_network, write_tensors

FORMAT = Format("checkpoint", 1)
SUFFIX = ".safetensors"
# Far above any trained weight, and low enough that a forward pass cannot overflow.
MAX_WEIGHT = 1e3


@dataclass(frozen=True)
class CheckpointInfo:
    config: ModelConfig
    training: dict[str, Any]  # recipe, seed, steps and so on; whatever `save` was given
    package_version: str


def load(model: str | os.PathLike[str]) -> Transformer:
    """A shipped model by name, or a checkpoint by path: on the CPU, in eval mode."""
    path = locate(model)
    config = read_info(path).config
    network = read_network(path, lambda: Transformer(config))
    if any(weight.abs().max() > MAX_WEIGHT for weight in network.parameters()):
        raise damaged(path, f"it has weights beyond ±{MAX_WEIGHT:g}")
    return network


def save(
    model: Transformer, path: str | os.PathLike[str], training: Mapping[str, Any] | None = None
) -> None:
    """Write `model`, from any device. The file appears whole or not at all."""
    info = CheckpointInfo(model.config, dict(training or {}), __version__)
    write_tensors(Path(path), FORMAT, model.state_dict(), asdict(info))


def read_info(model: str | os.PathLike[str]) -> CheckpointInfo:
    """What a checkpoint says about itself, without reading its weights."""
    path = locate(model)
    fields = read_fields(path, FORMAT)
    try:
        config = ModelConfig(**fields["config"])
        return CheckpointInfo(config, {**fields["training"]}, str(fields["package_version"]))
    except InputError as error:
        raise damaged(path, str(error).rstrip(".")) from error
    except (KeyError, TypeError) as error:
        raise damaged(path, "its metadata does not describe a model") from error


def locate(model: str | os.PathLike[str]) -> Path:
    """The file of a shipped name, in any letter case, or of a path."""
    for name in SHIPPED:
        if isinstance(model, str) and model.lower() == name.lower():
            return shipped_folder() / f"{name}{SUFFIX}"
    # `runs/2-head` is the name that the app shows for `runs/2-head.safetensors`.
    for candidate in (os.fspath(model), os.fspath(model) + SUFFIX):
        if os.path.isfile(candidate):  # noqa: PTH113 (it also says no to an overlong name)
            return Path(candidate)
    raise InputError(
        f"There is no model or checkpoint file {quote(os.fspath(model), 200)}. Give the path of a "
        f"{SUFFIX} file, or one of: {', '.join(SHIPPED)}."
    )
