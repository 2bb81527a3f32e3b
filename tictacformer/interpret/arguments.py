"""Taking a model as people have it: by name, on any device and in any dtype."""

import torch
from torch import Tensor, nn

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName, as_model
from tictacformer.storage.model_files import model_file_of, new_model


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


def untrained_like(model: Transformer) -> Transformer:
    """The control for a measurement: the same code and config, with random weights."""
    return new_model(model.config, 0, model_file_of(model))
