"""Take a model's weights out for a checkpoint, and put a checkpoint's weights into a model."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from tictacformer.errors import InputError, quote
from tictacformer.torch_helpers import WRAPPERS


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The `state_dict`, under the names that it would have if no layer were compiled."""
    return without_wrappers(model.state_dict())


def without_wrappers(tensors: Mapping[str, Tensor], saved_class: str = "") -> dict[str, Tensor]:
    """Drop what `torch.compile` adds to names, and what a wrapper of `saved_class` puts first."""
    prefix = f"{WRAPPERS[saved_class]}." if saved_class in WRAPPERS else ""
    return {_plain(name.removeprefix(prefix)): tensor for name, tensor in tensors.items()}


def put_weights(model: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Copy in each of `tensors` whose name the model has."""
    names = (name for name in model.state_dict() if _plain(name) in tensors)
    # A model that was built in inference mode can be written to only in that mode.
    with torch.inference_mode(any(weight.is_inference() for weight in model.parameters())):
        model.load_state_dict({name: tensors[_plain(name)] for name in names}, strict=False)


def check_fit(model: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Refuse a tensor of another shape than the model's, or two that the model would merge."""
    by_memory: dict[tuple[int, torch.Size, tuple[int, ...]], str] = {}
    for name, own in weights_of(model).items():
        if (saved := tensors.get(name)) is None:
            continue
        if saved.shape != own.shape:
            raise InputError(
                f"{path} has {quote(name, 80)} of shape {list(saved.shape)}, and the model has "
                f"{list(own.shape)}. Open it with the config and the code that it was saved from."
            )
        first = by_memory.setdefault((own.data_ptr(), own.shape, own.stride()), name)
        if not torch.equal(saved, tensors[first]):
            raise InputError(
                f"This model ties {quote(first, 80)} to {quote(name, 80)}, and in {path} the two "
                "differ. Load it into a model that does not tie them."
            )


def _plain(name: str) -> str:
    return name.replace("_orig_mod.", "")
