"""What we ask of a model, ours or yours: it is a `torch.nn.Module` from tokens to logits."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor, nn

from tictacformer.errors import InputError, quote
from tictacformer.model.config import VOCAB_SIZE, ModelConfig, check_for_the_game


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


def logits_of(model: nn.Module, tokens: Tensor, *hook: object) -> Tensor:
    """`model(tokens)`, once it is seen to have the game's 20 logits after each token."""
    if isinstance(config := getattr(model, "config", None), ModelConfig):
        check_for_the_game(config)
    logits = model(tokens, *hook)
    expected = [*tokens.shape, VOCAB_SIZE]
    if not isinstance(logits, Tensor) or list(logits.shape) != expected:
        found = list(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise InputError(
            f"For tokens of shape {list(tokens.shape)}, a model must return logits of shape "
            f"{expected}. {type(model).__name__}.forward returned {found}."
        )
    return logits


def device_of(model: nn.Module) -> torch.device:
    tensors = chain(model.parameters(), model.buffers())
    return next((tensor.device for tensor in tensors), torch.device("cpu"))


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


@contextmanager
def answering(model: nn.Module) -> Iterator[None]:
    """No gradients and no dropout. Afterwards each layer is in the mode that it was in."""
    learning = [module for module in model.modules() if module.training]
    if learning:
        model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module in learning:
            module.training = True
