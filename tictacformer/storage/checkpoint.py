"""A checkpoint: one safetensors file with a model's weights, its config and how it was trained.

The file holds no code. Its `reference` has a checksum, by which loading detects damage, and a few
logits, by which it detects that the code has changed.
"""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, overload

from torch import Tensor, nn

from tictacformer import __version__
from tictacformer.errors import InputError, check_path, quote
from tictacformer.model.config import ModelConfig, check_for_the_game, check_limits, config_from
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import Format, check_free, shipped_folder
from tictacformer.storage.model_files import (
    KEPT_SUFFIX,
    ModelFile,
    digest_of_copy,
    file_for,
    model_file_of,
    new_model,
)
from tictacformer.storage.shipped import SHIPPED
from tictacformer.storage.tensors import damaged, digest, read_fields, read_file, write_tensors
from tictacformer.storage.weights import (
    MAX_WEIGHT,
    class_name,
    load_weights,
    reference_logits,
    weights_of,
    within_bounds,
)
from tictacformer.torch_helpers import (
    AnyModule,
    check_has_weights,
    in_float32,
    torch_defaults,
    unwrap,
)

SUFFIX = ".safetensors"
_FIELDS = {
    "config": (dict, None),  # null for a class of the user's own
    "training": ({str: object}, {}),
    "package_version": str,
    "model_file?": {"name": str, "digest": str},
}
_REFERENCE = {"class": str, "sha256": str, "logits": [[float]]}
# Version 2 adds the reference. Version 3 adds the model file, and is written only if there is one.
FORMAT = Format(
    "checkpoint",
    3,
    _FIELDS | {"reference": _REFERENCE},
    older={1: _FIELDS | {"reference?": _REFERENCE}},
)
_TEXT_FIELDS = _FIELDS | {"config": dict, "alphabet": str}
TEXT_FORMAT = Format(
    "character-model",
    2,
    _TEXT_FIELDS | {"reference": _REFERENCE},
    older={1: _TEXT_FIELDS | {"sha256": str, "reference?": _REFERENCE}},
)

ModelName = str | os.PathLike[str]  # a shipped name, or a checkpoint's path
FileName = str | os.PathLike[str]


@dataclass(frozen=True)
class CheckpointInfo:
    config: ModelConfig
    training: dict[str, Any]  # recipe, seed, steps and so on; whatever `save` was given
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
    def of(cls, model: nn.Module, alphabet: str | None = None) -> "Checkpoint":
        """Of a model of the game, or with its `alphabet`, of a character model."""
        model = in_float32(as_model(model))
        tensors = {name: t.detach().to("cpu", copy=True) for name, t in weights_of(model).items()}
        logits = reference_logits(model)
        if not (within_bounds(model) and logits.isfinite().all()):
            raise InputError(
                f"This model has blown up: its weights are beyond ±{MAX_WEIGHT:g}, or its logits "
                "are not numbers. Train it again, with a lower learning rate."
            )
        fields: dict[str, Any] = {"config": None}
        if isinstance(model, Transformer) and alphabet is not None:
            fields = {"config": asdict(model.config), "alphabet": alphabet}
        elif isinstance(model, Transformer):
            fields = {"config": _game_config_fields(model.config)}
        fields["reference"] = {
            "class": class_name(model),
            "sha256": _checksum(tensors, fields),
            "logits": [[round(logit, 5) for logit in row] for row in logits.tolist()],
        }
        return cls(tensors, fields, model_file_of(model))

    def write(self, path: Path, training: Mapping[str, Any], *, keep_source: bool = True) -> None:
        """Write the file, and beside it the source of its model file. Call `check_free` first."""
        fields = {**self.fields, "training": dict(training), "package_version": __version__}
        if self.model_file:
            fields["model_file"] = self.model_file.record
        game_format = FORMAT if self.model_file else replace(FORMAT, version=2)
        file_format = TEXT_FORMAT if "alphabet" in fields else game_format
        write_tensors(path, file_format, self.tensors, fields, add_checksum=False)
        if self.model_file and keep_source:
            self.model_file.keep_beside(path)


def save(model: nn.Module, path: FileName, training: Mapping[str, Any] | None = None) -> None:
    """Write `model` in float32, from any device. It may replace a checkpoint, and nothing else."""
    if not isinstance(model, nn.Module):
        raise InputError(f"Give a model to save, and then a path, not {quote(model)}.")
    try:
        json.dumps(notes := {**(training or {})})
    except (TypeError, ValueError):
        raise InputError(f"training is a dict of JSON values, not {quote(training)}.") from None
    checkpoint, path = Checkpoint.of(model), check_path("path", path)
    try:
        old_code = read_fields(path, FORMAT).get("model_file", {}).get("digest", "")
    except InputError:
        old_code = ""
        check_free(path, remedy="It is not a checkpoint, so choose another name.")
    if (file := checkpoint.model_file) and digest_of_copy(path) not in (file.digest, old_code):
        check_free(path.with_suffix(KEPT_SUFFIX), remedy="Choose another name for the checkpoint.")
    checkpoint.write(path, notes)


@overload
def load(model: ModelName, *, model_file: FileName | None = None) -> Transformer: ...
@overload
def load(model: ModelName, into: AnyModule) -> AnyModule: ...
def load(
    model: ModelName, into: nn.Module | None = None, *, model_file: FileName | None = None
) -> nn.Module:
    """A shipped model by name, or a checkpoint by path: on the CPU, in eval mode.

    It is the model that was saved, or an error. `model_file` is a copy of transformer.py, used
    only if the checkpoint was trained with it. To run the weights with other code, or with a class
    of your own, give an instance as `into`: logits that differ are then only a warning.
    """
    path = locate(model)
    if into is None:
        return open_model(path, FORMAT, read_info(path).config, model_file)
    if not isinstance(into, nn.Module):
        raise InputError(f"into is a torch.nn.Module to put the weights in, not {quote(into)}.")
    if model_file is not None:
        raise InputError("Give into or model_file, not both: each says which code to use.")
    if difference := load_into(into, path):
        warnings.warn(difference, stacklevel=2)
    return into


def open_model(
    path: Path, file_format: Format, config: ModelConfig, model_file: FileName | None = None
) -> Transformer:
    """Build a model with the file's own code and weights, and refuse it if its logits differ."""
    record = read_fields(path, file_format).get("model_file")
    model = new_model(config, file=file_for(record, path, model_file))
    if difference := load_into(model, path, file_format):
        raise InputError(difference)
    return model


def load_into(model: nn.Module, path: Path, file_format: Format = FORMAT) -> str | None:
    """Put the file's weights into `model`. If its logits are not the saved ones, say why."""
    fields, tensors = read_file(path, file_format)
    reference = fields.get("reference")
    checksum = (reference or fields).get("sha256")  # A version 1 checkpoint has none.
    if checksum not in (None, _checksum(tensors, fields)):
        raise damaged(path, "it is damaged, since its weights and config do not match its SHA-256")
    difference = load_weights(as_model(model), tensors, reference, path)
    model.eval()
    return difference


def read_info(model: ModelName) -> CheckpointInfo:
    """What a checkpoint says about itself, without reading its weights."""
    path = locate(model)
    fields = read_fields(path, FORMAT)
    if fields["config"] is None:
        raise InputError(
            f"{path} holds the weights of the class "
            f"{quote(fields.get('reference', {}).get('class'))}, but not its code. "
            "Open it in Python, with load(path, into=an instance of that class)."
        )
    try:
        config = check_limits(check_for_the_game(config_from(fields["config"])))
    except InputError as error:
        raise InputError(f"{path} cannot be opened. {error}") from error
    return CheckpointInfo(config, fields["training"], fields.get("model_file"))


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


def _checksum(tensors: Mapping[str, Tensor], fields: Mapping[str, Any]) -> str:
    if "alphabet" in fields:
        return digest(tensors, {"config": fields["config"], "alphabet": fields["alphabet"]})
    return digest(tensors, fields["config"])


def _game_config_fields(config: ModelConfig) -> dict[str, Any]:
    """The checksum covers these, so a proof's hash depends on their form."""
    fields = asdict(check_for_the_game(config))
    del fields["vocab_size"], fields["context_length"]
    if config.mlp_width == 4 * config.width:
        fields["mlp_width"] = None
    return fields
