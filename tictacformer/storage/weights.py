"""Put stored weights into a model, and check that it is then the model that was saved."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tictacformer.errors import InputError, quote
from tictacformer.model.config import VOCAB_SIZE, ModelConfig
from tictacformer.storage.tensors import damaged
from tictacformer.torch_helpers import (
    WRAPPERS,
    device_of,
    evaluating,
    in_float32,
    logits_of,
    torch_defaults,
)

# An opening, a full board, and a game long enough to have lost its START.
GAMES = (
    (18, 5, 15),
    (18, 5, 15, 4, 12, 0, 17, 2),
    (4, 9, 1, 16, 2, 12, 5, 17, 4, 9, 1, 16, 2, 12, 5, 17),
)
ROUNDING = 2e-3  # another processor's logits differ by far less than this
MAX_WEIGHT = 1e3  # far above any trained weight, and too low for a forward pass to overflow


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The `state_dict`, under the names that it would have if no layer were compiled."""
    return {_plain(name): tensor for name, tensor in model.state_dict().items()}


def within_bounds(model: nn.Module) -> bool:
    return all(bool((weight.abs() <= MAX_WEIGHT).all()) for weight in model.parameters())


def class_name(model: nn.Module) -> str:
    return type(model).__qualname__


def reference_logits(model: nn.Module) -> Tensor:
    """[3, 20] after each of `GAMES`. A model of text takes their tokens as its own."""
    config = getattr(model, "config", None)
    with evaluating(model), _full_precision():
        contexts = [torch.tensor([game], device=device_of(model)) for game in GAMES]
        if isinstance(config, ModelConfig) and not config.is_for_the_game:
            logits = [model(c[:, : config.context_length] % config.vocab_size) for c in contexts]
        else:
            logits = [logits_of(model, tokens) for tokens in contexts]
        return torch.stack([each[0, -1, :VOCAB_SIZE] for each in logits]).float().cpu()


@torch_defaults()
def load_weights(
    model: nn.Module, tensors: Mapping[str, Tensor], reference: Mapping[str, Any] | None, path: Path
) -> str | None:
    """Copy `tensors` into `model`. If its logits then differ from the reference, say why.

    The model may have other tensors too, provided that the logits show that they do not matter.
    After an error, it is as it was.
    """
    saved_class = reference["class"] if reference else class_name(model)
    prefix = f"{WRAPPERS[saved_class]}." if saved_class in WRAPPERS else ""  # in files from 1.1
    tensors = {_plain(name.removeprefix(prefix)): tensor for name, tensor in tensors.items()}
    before = {name: tensor.clone() for name, tensor in weights_of(model).items()}
    if reference is None and tensors.keys() != before.keys():
        raise damaged(path, "its tensors are not those that its config and the model's code give")
    tensors, unfilled = _fitted(model, tensors, path), sorted(before.keys() - tensors)
    try:
        trial = in_float32(model)  # so that rounding to another dtype does not count as a change
        _put(trial, tensors)
        if not within_bounds(trial):
            raise damaged(path, f"it has weights that are NaN, or beyond ±{MAX_WEIGHT:g}")
        differs = not tensors or (reference and not _gives(trial, reference["logits"]))
        if differs and unfilled:
            raise InputError(
                f"{path} fills only {len(tensors)} of this model's {len(before)} tensors: it has "
                f"no {quote(unfilled[0], 80)}. {_cause(model, saved_class)}"
            )
    except BaseException:
        _put(model, before)
        raise
    _put(model, tensors)
    if differs:
        return f"{path} does not give the logits it was saved with. {_cause(model, saved_class)}"
    return None


def _fitted(model: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> dict[str, Tensor]:
    """Those of `tensors` that the model has. Refuse any that it could not hold as they are."""
    fitted: dict[str, Tensor] = {}
    by_memory: dict[tuple[int, torch.Size, tuple[int, ...]], str] = {}
    for name, own in weights_of(model).items():
        if (saved := tensors.get(name)) is None:
            continue
        if own.is_complex() and not saved.is_complex() and saved.equal(own.real.to(saved)):
            saved = own  # A version 1 character model holds only a buffer's real part.
        if saved.shape != own.shape or saved.is_complex() != own.is_complex():
            raise InputError(
                f"{path} has {quote(name, 80)} as {saved.dtype} {list(saved.shape)}, and the model "
                f"as {own.dtype} {list(own.shape)}. Open it with the code that it was saved from."
            )
        fitted[name] = saved
        first = by_memory.setdefault((own.data_ptr(), own.shape, own.stride()), name)
        if first != name and not saved.equal(fitted[first]):
            raise InputError(
                f"This model ties {quote(first, 80)} to {quote(name, 80)}, and in {path} the two "
                "differ. Load it into a model that does not tie them."
            )
    return fitted


def _put(model: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    names = (name for name in model.state_dict() if _plain(name) in tensors)
    # A model that was built in inference mode can be written to only in that mode.
    with torch.inference_mode(any(weight.is_inference() for weight in model.parameters())):
        model.load_state_dict({name: tensors[_plain(name)] for name in names}, strict=False)


def _gives(model: nn.Module, saved_rows: list[list[float]]) -> bool:
    logits = reference_logits(model).flatten()
    saved = torch.tensor([logit for row in saved_rows for logit in row], dtype=torch.float32)
    tolerance = ROUNDING + 1e-4 * float(saved.abs().max())
    return saved.shape == logits.shape and logits.allclose(saved, rtol=0, atol=tolerance)


def _cause(model: nn.Module, saved_class: str) -> str:
    if saved_class != class_name(model):
        return (
            f"It was saved from the class {quote(saved_class)}, and this is "
            f"{quote(class_name(model))}. Use load(path, into=an instance of that class)."
        )
    return (
        "It was saved from other code: model/transformer.py has been edited, or the model had "
        "other layers or a hook. Train a model with this code, or restore the original and keep "
        "your edit in a copy, for --model-file. load(path, into=model) runs it with any code."
    )


@contextmanager
def _full_precision() -> Iterator[None]:
    """A user's loop may round to TF32 or bfloat16, which would look like a change of code."""
    with ExitStack() as stack:
        with suppress(RuntimeError):  # PyTorch will not say, if it was set for each backend.
            if (precision := torch.get_float32_matmul_precision()) != "highest":
                stack.callback(torch.set_float32_matmul_precision, precision)
                torch.set_float32_matmul_precision("highest")
        yield


def _plain(name: str) -> str:
    return name.replace("_orig_mod.", "")
