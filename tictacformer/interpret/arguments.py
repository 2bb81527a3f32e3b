"""Taking a model as people have it: by name, on any device, in any dtype and torch mode."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats
from tictacformer.model.checkpoint import ModelName, as_model
from tictacformer.model.transformer import Transformer, untrained


def as_transformer(model: nn.Module | ModelName) -> Transformer:
    """A `Transformer` as it is, or the one that a name or a path stands for."""
    network = as_model(model)
    if not isinstance(network, Transformer):
        raise InputError(
            f"The lab reads the named tensors of a Transformer, and a {type(network).__name__} has "
            "none. Make it a subclass, or measure it with `evaluate`."
        )
    return network


def to_numpy(tensor: Tensor) -> Floats:
    """A copy on the CPU. Half precision becomes float32, since NumPy has no bfloat16."""
    dtype = torch.promote_types(tensor.dtype, torch.float32)
    return tensor.detach().to("cpu", dtype, copy=True).numpy()


@contextmanager
def with_gradients() -> Iterator[None]:
    """Exact gradients, even under the caller's `no_grad`, `inference_mode` or `autocast`."""
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


@contextmanager
def on_the_cpu() -> Iterator[None]:
    """For fitting: new tensors are ordinary ones on the CPU, whatever the caller's defaults."""
    with torch.device("cpu"), with_gradients():
        yield


@on_the_cpu()
def untrained_like(model: Transformer) -> Transformer:
    """The control for a measurement: the same config, with random weights."""
    return untrained(model.config)
