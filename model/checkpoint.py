"""A checkpoint: one safetensors file with the weights, the config and how it was trained."""

import copy
import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

import torch
from torch import Tensor, nn

from tictacformer import __version__
from tictacformer.errors import InputError, check_path, quote
from tictacformer.model.config import (
    SHIPPED,
    VOCAB_SIZE,
    ModelConfig,
    check_for_the_game,
    check_limits,
)
from tictacformer.model.fingerprint import (
    GAMES,
    ChangedModelWarning,
    class_name,
    digest,
    drift,
    reference_logits,
)
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.storage.files import Format, shipped_folder
from tictacformer.storage.tensors import damaged, read_fields, read_tensors, write_tensors

FORMAT = Format("checkpoint", 2)
SUFFIX = ".safetensors"
# Far above any trained weight, and low enough that a forward pass cannot overflow.
MAX_WEIGHT = 1e3

ModelName = str | os.PathLike[str]  # a shipped name, or a checkpoint's path
AnyModule = TypeVar("AnyModule", bound=nn.Module)


@dataclass(frozen=True)
class CheckpointInfo:
    config: ModelConfig
    training: dict[str, Any]  # recipe, seed, steps and so on; whatever `save` was given
    package_version: str


@dataclass(frozen=True)
class Checkpoint:
    """A model as it was at one moment, ready to be written."""

    tensors: dict[str, Tensor]
    fields: dict[str, Any]

    @classmethod
    def of(cls, model: nn.Module) -> "Checkpoint":
        if not isinstance(model, nn.Module):
            raise InputError(f"Give a model to save, and then a path, not {quote(model)}.")
        if any(p.dtype != torch.float32 for p in model.parameters()):
            model = copy.deepcopy(model).float()
        tensors = {name: t.detach().to("cpu", copy=True) for name, t in model.state_dict().items()}
        logits = reference_logits(model)
        if not (within_bounds(model) and logits.isfinite().all()):
            raise InputError(
                f"This model has blown up: its weights are beyond ±{MAX_WEIGHT:g}, or its logits "
                "are not numbers. Train it again, with a lower learning rate."
            )
        config = _config_fields(model.config) if isinstance(model, Transformer) else None
        reference = {
            "class": class_name(model),
            "sha256": digest(tensors, config),
            "logits": [[round(logit, 5) for logit in row] for row in logits.tolist()],
        }
        return cls(tensors, {"config": config, "reference": reference})

    def write(self, path: Path, training: Mapping[str, Any]) -> None:
        fields = {**self.fields, "training": dict(training), "package_version": __version__}
        write_tensors(path, FORMAT, self.tensors, fields)


def save(
    model: nn.Module, path: str | os.PathLike[str], training: Mapping[str, Any] | None = None
) -> None:
    """Write `model` in float32, from any device. The file appears whole or not at all."""
    checkpoint = Checkpoint.of(model)
    if not isinstance(training, Mapping | None):
        raise InputError(f"training is a dict of notes to keep, not {quote(training)}.")
    checkpoint.write(check_path("path", path), training or {})


@overload
def load(model: ModelName) -> Transformer: ...
@overload
def load(model: ModelName, into: AnyModule) -> AnyModule: ...
def load(model: ModelName, into: nn.Module | None = None) -> nn.Module:
    """A shipped model by name, or a checkpoint by path: on the CPU, in eval mode.

    For a class of your own, give a new instance as `into`. If the model no longer answers as it did
    when it was saved, this warns, and still returns it.
    """
    if into is None:
        into, warning = load_checked(model)
    elif isinstance(into, nn.Module):
        warning = fill(into, locate(model))
    else:
        raise InputError(f"into is a torch.nn.Module to put the weights in, not {quote(into)}.")
    if warning:
        warnings.warn(warning, ChangedModelWarning, stacklevel=2)
    return into


def load_checked(model: ModelName) -> tuple[Transformer, str | None]:
    """As `load`, but the warning is returned."""
    network = untrained(read_info(model).config)
    return network, fill(network, locate(model))


def fill(network: nn.Module, path: Path) -> str | None:
    """Put the file's weights into `network`. Return a warning if it is not the saved model."""
    fields, tensors, own = read_fields(path, FORMAT), read_tensors(path), network.state_dict()
    reference = _reference(fields, path)
    intact = reference is not None and reference["sha256"] == digest(tensors, fields.get("config"))
    # Edited code may have a parameter more or less. Only a file known to be whole gets that excuse.
    unmatched = sorted(own.keys() ^ tensors.keys())
    shared = own.keys() & tensors.keys()
    if (unmatched and not intact) or not all(_fits(tensors[name], own[name]) for name in shared):
        raise damaged(
            path,
            "its tensors are not the float32 weights that its metadata describes, or the model's "
            "code has changed their shapes",
        )
    network.load_state_dict(tensors, strict=False)
    network.eval()
    if not within_bounds(network):
        raise damaged(path, f"it has weights beyond ±{MAX_WEIGHT:g}")
    if reference is None or (moved := drift(network, reference["logits"])) is None:
        return None

    if not intact:
        cause = "Its weights or its config were changed afterwards. Copy it again."
    elif reference["class"] != class_name(network):
        cause = (
            f"It was saved from the class {quote(reference['class'])}, whose code is not in the "
            "file. Open it with load(path, into=an instance of that class)."
        )
    else:
        cause = (
            "Its weights are intact, so the code has probably changed: model/transformer.py was "
            "edited, or the model had a hook or a replaced layer. Restore that, or train it again."
        )
    if unmatched:
        cause += f" Only one of the file and the code has {quote(unmatched[0], 80)}."
    return f"{path} does not give the logits that it was saved with (off by {moved:.2g}). {cause}"


def read_info(model: ModelName) -> CheckpointInfo:
    """What a checkpoint says about itself, without reading its weights."""
    path = locate(model)
    fields = read_fields(path, FORMAT)
    if fields.get("config") is None and (reference := _reference(fields, path)):
        raise InputError(
            f"{path} holds the weights of the class {quote(reference['class'])}, but not its code. "
            "Open it in Python, with load(path, into=an instance of that class)."
        )
    try:
        config = check_limits(check_for_the_game(ModelConfig(**fields["config"])))
        return CheckpointInfo(config, {**fields["training"]}, str(fields["package_version"]))
    except InputError as error:
        raise damaged(path, str(error).rstrip(".")) from error
    except (KeyError, TypeError) as error:
        raise damaged(path, "its metadata does not describe a model") from error


def locate(model: ModelName) -> Path:
    """The file of a shipped name, in any letter case, or of a path."""
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"Give a model's name, such as '2-head', or a checkpoint's path, not {quote(model)}."
        )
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


def as_model(model: nn.Module | ModelName) -> nn.Module:
    """A module as it is, or the one that a name or a path stands for."""
    return model if isinstance(model, nn.Module) else load(model)


def within_bounds(model: nn.Module) -> bool:
    return all(bool((weight.abs() <= MAX_WEIGHT).all()) for weight in model.parameters())


def _fits(saved: Tensor, own: Tensor) -> bool:
    dtype = torch.float32 if own.is_floating_point() else own.dtype
    return saved.shape == own.shape and saved.dtype in (dtype, own.dtype)


def _config_fields(config: ModelConfig) -> dict[str, Any]:
    usual = config.mlp_width == 4 * config.width
    fields = {**asdict(config), "mlp_width": None if usual else config.mlp_width}
    del fields["vocab_size"], fields["context_length"]  # always the game's
    return fields


def _reference(fields: Mapping[str, Any], path: Path) -> dict[str, Any] | None:
    """None in a version 1 file, which has none."""
    if fields["format_version"] == 1:
        return None
    try:
        saved = fields["reference"]
        logits = torch.tensor(saved["logits"], dtype=torch.float32).view(len(GAMES), VOCAB_SIZE)
        return {"class": saved["class"], "sha256": saved["sha256"], "logits": logits}
    except (KeyError, TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise damaged(path, "its reference logits are missing") from error
