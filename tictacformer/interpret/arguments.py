"""The model that a lab tool is given."""

from torch import nn

from tictacformer.errors import InputError
from tictacformer.model.checkpoint import ModelName, as_model
from tictacformer.model.transformer import Transformer


def as_transformer(model: nn.Module | ModelName) -> Transformer:
    """A `Transformer` as it is, or the one that a name or a path stands for."""
    network = as_model(model)
    if not isinstance(network, Transformer):
        raise InputError(
            f"The lab reads the named tensors of a Transformer, and a {type(network).__name__} has "
            "none. Make it a subclass, or measure it with `evaluate`."
        )
    return network
