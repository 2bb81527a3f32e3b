"""A checkpoint: one safetensors file with the weights, the config and how it was trained."""

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, overload

import torch
from torch import Tensor, nn

from tictacformer import __version__
from tictacformer.errors import InputError, check_path, quote
from tictacformer.model.config import (
    DEFAULT_VARIANT,
    ModelConfig,
    check_for_the_game,
    check_limits,
    config_from,
)
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import Format, shipped_folder
from tictacformer.storage.fingerprint import (
    ChangedModelWarning,
    Reference,
    class_name,
    digest,
    logit_change,
    reference_logits,
)
from tictacformer.storage.model_files import (
    RECORD_SHAPE,
    ModelFile,
    file_for,
    import_model_file,
    model_file_of,
    new_model,
)
from tictacformer.storage.shipped import SHIPPED
from tictacformer.storage.state import check_fit, put_weights, weights_of, without_wrappers
from tictacformer.storage.tensors import damaged, read_fields, read_tensors, write_tensors
from tictacformer.torch_helpers import (
    AnyModule,
    check_has_weights,
    in_float32,
    torch_defaults,
    unwrap,
)

# Version 2 adds the reference. Version 3 adds the model file, and is written only if there is one.
FORMAT = Format("checkpoint", 3, {"model_file": RECORD_SHAPE}, older={1: {}, 2: {}})
SUFFIX = ".safetensors"
# Far above any trained weight, and low enough that a forward pass cannot overflow.
MAX_WEIGHT = 1e3

ModelName = str | os.PathLike[str]  # a shipped name, or a checkpoint's path


@dataclass(frozen=True)
class CheckpointInfo:
    config: ModelConfig
    training: dict[str, Any]  # recipe, seed, steps and so on; whatever `save` was given
    package_version: str
    model_file: dict[str, str] | None = None  # its `name` and `digest`, if it was trained with one

    @property
    def steps(self) -> int | None:
        """All the steps behind the weights, those of a repair too. None if it does not say."""
        steps, repair = self.training.get("steps"), self.training.get("repair_steps", 0)
        return steps + repair if isinstance(steps, int) and isinstance(repair, int) else None


@dataclass(frozen=True)
class Checkpoint:
    """A model as it was at one moment, ready to be written."""

    tensors: dict[str, Tensor]
    fields: dict[str, Any]
    model_file: ModelFile | None = None

    @classmethod
    @torch_defaults()
    def of(cls, model: nn.Module) -> "Checkpoint":
        if not isinstance(model, nn.Module):
            raise InputError(f"Give a model to save, and then a path, not {quote(model)}.")
        model = in_float32(as_model(model))
        tensors = {name: t.detach().to("cpu", copy=True) for name, t in weights_of(model).items()}
        logits = reference_logits(model)
        if not (within_bounds(model) and logits.isfinite().all()):
            raise InputError(
                f"This model has blown up: its weights are beyond ±{MAX_WEIGHT:g}, or its logits "
                "are not numbers. Train it again, with a lower learning rate."
            )
        config = _config_fields(model.config) if isinstance(model, Transformer) else None
        reference = Reference(class_name(model), digest(tensors, config), logits)
        fields = {"config": config, "reference": reference.as_json()}
        return cls(tensors, fields, model_file_of(model))

    def write(self, path: Path, training: Mapping[str, Any], *, keep_source: bool = True) -> None:
        """Write the file, and beside it the source of its model file, for the record."""
        fields = {**self.fields, "training": dict(training), "package_version": __version__}
        if self.model_file is None:
            write_tensors(path, replace(FORMAT, version=2), self.tensors, fields)
            return
        write_tensors(path, FORMAT, self.tensors, {**fields, "model_file": self.model_file.record})
        if keep_source:
            self.model_file.keep_beside(path)


def save(
    model: nn.Module, path: str | os.PathLike[str], training: Mapping[str, Any] | None = None
) -> None:
    """Write `model` in float32, from any device. The file appears whole or not at all."""
    checkpoint = Checkpoint.of(model)
    if not isinstance(training, Mapping | None):
        raise InputError(f"training is a dict of notes to keep, not {quote(training)}.")
    checkpoint.write(check_path("path", path), training or {})


@overload
def load(model: ModelName, *, model_file: str | os.PathLike[str] | None = None) -> Transformer: ...
@overload
def load(model: ModelName, into: AnyModule) -> AnyModule: ...
def load(
    model: ModelName,
    into: nn.Module | None = None,
    *,
    model_file: str | os.PathLike[str] | None = None,
) -> nn.Module:
    """A shipped model by name, or a checkpoint by path: on the CPU, in eval mode.

    For a class of your own, give a new instance as `into`. `model_file` is a copy of
    transformer.py, used only if the checkpoint was trained with it. If the weights or the logits
    are not those that were saved, this warns, and still returns the model.
    """
    if into is None:
        file = None if model_file is None else import_model_file(model_file)
        into, warning = load_checked(model, file)
    elif not isinstance(into, nn.Module):
        raise InputError(f"into is a torch.nn.Module to put the weights in, not {quote(into)}.")
    elif model_file is not None:
        raise InputError("Give into or model_file, not both: each says which code to use.")
    else:
        warning = load_into(into, locate(model))
    if warning:
        warnings.warn(warning, ChangedModelWarning, stacklevel=2)
    return into


def load_checked(model: ModelName, file: ModelFile | None = None) -> tuple[Transformer, str | None]:
    """As `load`, but the warning is returned."""
    path, info = locate(model), read_info(model)
    file = file_for(info.model_file, path, file) if info.model_file else None
    network = new_model(info.config, file=file)
    return network, load_into(network, path, may_have_grown=True)


@torch_defaults()
def load_into(network: nn.Module, path: Path, *, may_have_grown: bool = False) -> str | None:
    """Put the file's weights into `network`. Return a warning if it is not the saved model.

    It is an error to leave out a weight that the logits depend on, unless `may_have_grown` allows
    for parameters that an edit has added to the code. After an error, `network` is as it was.
    """
    fields, tensors = read_fields(path, FORMAT), read_tensors(path)
    reference = Reference.read(fields, path)
    intact = reference is not None and reference.sha256 == digest(tensors, fields.get("config"))
    tensors = without_wrappers(tensors, reference.class_name if reference else "")
    inner = as_model(network)
    before = {name: tensor.clone() for name, tensor in weights_of(inner).items()}
    if not intact and not _all_fit(tensors, before):
        raise damaged(
            path,
            "its tensors are not the float32 weights that its metadata describes, or the model's "
            "code has changed their shapes",
        )
    check_fit(inner, tensors, path)
    unfilled, unused = sorted(before.keys() - tensors), sorted(tensors.keys() - before)
    try:
        trial = in_float32(inner)  # so that rounding to another dtype does not count as a change
        put_weights(trial, tensors)
        if not within_bounds(trial):
            raise damaged(path, f"it has weights beyond ±{MAX_WEIGHT:g}")
        is_empty = len(unfilled) == len(before)
        moved = logit_change(trial, reference.logits) if reference and not is_empty else None
        if is_empty or (moved and unfilled and (unused or not may_have_grown)):
            remedy = (
                "Restore model/transformer.py, and keep your edit in a copy, for --model-file."
                if may_have_grown
                else "Give a model like the saved one, or the one inside your wrapper."
            )
            raise InputError(
                f"{path} fills only {len(before) - len(unfilled)} of this model's {len(before)} "
                f"tensors: it has no {quote(unfilled[0], 80)}. {remedy}"
            )
    except BaseException:
        put_weights(inner, before)
        raise
    if trial is not inner:
        put_weights(inner, tensors)
    network.eval()

    if reference is None:
        return _warn_of_edited_code(path) if type(inner) is Transformer else None
    if not intact:
        return (
            f"{path} does not match its SHA-256: its weights or its config were changed after it "
            "was saved. Copy it again."
        )
    return _warn_of_logits(path, moved, reference, inner, unfilled + unused) if moved else None


def read_info(model: ModelName) -> CheckpointInfo:
    """What a checkpoint says about itself, without reading its weights."""
    path = locate(model)
    fields = read_fields(path, FORMAT)
    if fields.get("config") is None and (reference := Reference.read(fields, path)):
        raise InputError(
            f"{path} holds the weights of the class {quote(reference.class_name)}, but not its "
            "code. Open it in Python, with load(path, into=an instance of that class)."
        )
    if not all(isinstance(fields.get(key), dict) for key in ("config", "training")):
        raise damaged(path, "its metadata does not describe a model")
    try:
        config = check_limits(check_for_the_game(config_from(fields["config"])))
    except InputError as error:
        raise InputError(f"{path} cannot be opened. {error}") from error
    model_file = fields["model_file"] if fields["format_version"] >= 3 else None
    return CheckpointInfo(
        config, fields["training"], str(fields.get("package_version")), model_file
    )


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
    """A module without its wrappers, or the one that a name or a path stands for."""
    return check_has_weights(unwrap(model)) if isinstance(model, nn.Module) else load(model)


def within_bounds(model: nn.Module) -> bool:
    return all(bool((weight.abs() <= MAX_WEIGHT).all()) for weight in model.parameters())


def _all_fit(saved: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> bool:
    def fits(name: str) -> bool:
        dtypes = own[name].dtype, torch.float32 if own[name].is_floating_point() else None
        return saved[name].shape == own[name].shape and saved[name].dtype in dtypes

    return saved.keys() == own.keys() and all(map(fits, own))


def _warn_of_logits(
    path: Path, moved: float, reference: Reference, model: nn.Module, unmatched: list[str]
) -> str:
    if reference.class_name != class_name(model):
        cause = (
            f"It was saved from the class {quote(reference.class_name)}, whose code is not in the "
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


def _warn_of_edited_code(path: Path) -> str | None:
    """A version 1 file has no reference logits, so a shipped model's tell if the code is edited."""
    shipped = locate(DEFAULT_VARIANT)
    with suppress(InputError):
        if path == shipped or load_checked(shipped)[1] is None:
            return None
    return (
        f"{path} was saved by version 1.0, and model/transformer.py has been edited since: the "
        "shipped models no longer give their logits. Restore it, or train this model again."
    )


def _config_fields(config: ModelConfig) -> dict[str, Any]:
    usual = config.mlp_width == 4 * config.width
    fields = {**asdict(config), "mlp_width": None if usual else config.mlp_width}
    del fields["vocab_size"], fields["context_length"]  # always the game's
    return fields
