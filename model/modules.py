"""The checks that `Transformer` makes of its arguments, so that a slip gets a clear message."""

import torch
from torch import Tensor

from tictacformer.errors import InputError, quote
from tictacformer.model.config import ModelConfig


def check_config(config: ModelConfig) -> ModelConfig:
    if not isinstance(config, ModelConfig):
        raise InputError(
            f"A Transformer is built from a config, such as ModelConfig(heads=2), not "
            f"{quote(config)}. For trained weights, call load."
        )
    return config


def check_hook(hook: object) -> None:
    if not callable(hook):
        raise InputError(f"A hook is a function of a name and a tensor, not {quote(hook)}.")


def check_inputs(config: ModelConfig, tokens: Tensor, hook: object) -> None:
    check_hook(hook)
    if not isinstance(tokens, Tensor) or tokens.dtype not in (torch.int64, torch.int32):
        raise InputError(
            f"A model reads a tensor of int64 tokens, such as torch.tensor([encode(game)]), "
            f"not {quote(getattr(tokens, 'dtype', tokens))}."
        )
    longest, highest = config.context_length, config.vocab_size - 1
    if tokens.ndim != 2 or not 1 <= tokens.shape[1] <= longest:
        raise InputError(
            f"A model reads tokens of shape [batch, 1 to {longest}], not {list(tokens.shape)}."
        )
    # Looking at the values would make a GPU wait, and a tracer has none to look at.
    if tokens.is_cpu and type(tokens) is Tensor and not torch.compiler.is_compiling():
        outside = tokens[(tokens < 0) | (tokens > highest)]
        if len(outside):
            raise InputError(f"Tokens run from 0 to {highest}, and there is no {int(outside[0])}.")
