"""Helpers for any model, ours or yours: a `torch.nn.Module` from tokens to logits."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor, nn

from tictacformer.errors import InputError
from tictacformer.model.config import VOCAB_SIZE, ModelConfig, check_for_the_game

# PyTorch's wrappers that leave a model's logits as they are, and the attribute that holds it.
WRAPPERS = {
    "OptimizedModule": "_orig_mod",  # from torch.compile
    "DataParallel": "module",
    "DistributedDataParallel": "module",
    "AveragedModel": "module",
}

AnyModule = TypeVar("AnyModule", bound=nn.Module)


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


def unwrap(model: nn.Module) -> nn.Module:
    """The model inside any of `WRAPPERS`. One with a forward hook of its own is left on."""
    while (kind := type(model)).__name__ in WRAPPERS and kind.__module__.startswith("torch."):
        if model._forward_hooks or model._forward_pre_hooks:
            break
        model = getattr(model, WRAPPERS[kind.__name__])
    return model


def in_float32(model: AnyModule) -> AnyModule:
    """The model itself if its weights are float32, and otherwise a copy whose weights are."""
    if all(p.dtype == torch.float32 for p in model.parameters() if p.is_floating_point()):
        return model
    with torch_defaults():
        return copy.deepcopy(model).float()


def check_has_weights(model: AnyModule) -> AnyModule:
    if device_of(model).type == "meta":
        raise InputError(
            "This model is on the meta device, where a tensor has no values. Build it under "
            '`with torch.device("cpu")`, or call its to_empty(device="cpu") and load weights.'
        )
    return model


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Suspend the caller's default dtype, default device, autocast and inference mode.

    Our results must not depend on them. `@torch_defaults()` also works as a decorator.
    """
    with ExitStack() as stack:
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        if (dtype := torch.get_default_dtype()) != torch.float32:
            stack.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        yield


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Eval mode, no gradients and `torch_defaults`. Afterwards each layer has its old mode."""
    in_training = [module for module in model.modules() if module.training]
    if in_training:
        model.eval()
    try:
        with torch_defaults(), torch.no_grad():
            yield
    finally:
        for module in in_training:
            module.training = True
