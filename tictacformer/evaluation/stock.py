"""Does a model compute the stock arithmetic, that of model/transformer.py as it ships?

Users edit that file, while an exported GPT-2 and the story page take only the weights. So this
repeats the forward pass from the config and the weights, sharing no code with the model, and
compares the two on a sample of contexts. A sample cannot serve the proof: see proof/standard.py.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tictacformer.data.histories import games_reaching
from tictacformer.data.tokenizer import Tokens
from tictacformer.model.config import CONTEXT_LENGTH, PAD, ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import all_positions
from tictacformer.torch_helpers import evaluating, in_float32

ROUNDING = 1e-4  # as a fraction of a tensor's largest number
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu": functional.gelu,
    "gelu-tanh": partial(functional.gelu, approximate="tanh"),
    "tanh": torch.tanh,
    "none": torch.clone,
}


def why_not_stock(model: nn.Module, weights: Mapping[str, Tensor] | None = None) -> str | None:
    """How `model` differs from the stock arithmetic on `weights`, by default its own; or None."""
    if not isinstance(model, Transformer):
        return f"it is a {type(model).__name__}, and not a Transformer"
    model = in_float32(model)
    with evaluating(model):
        tokens = torch.from_numpy(trial_contexts()).long()
        weights = {name: w.cpu().float() for name, w in (weights or model.state_dict()).items()}
        try:
            expected = _stock_tensors(model.config, weights, tokens)
        except (KeyError, RuntimeError):
            return "its layers are not those that its config describes"
        found = {"logits": model(tokens.to(model.device))}
        with suppress(TypeError):  # A subclass's forward need not take a hook.
            found = model.run_with_cache(tokens.to(model.device)) | found
        for name in filter(found.__contains__, expected):
            # Padding is left out. Every tensor is [batch, ..., seq, numbers].
            pair = (
                tensors[name].cpu().movedim(-2, 1)[tokens != PAD] for tensors in (expected, found)
            )
            if expected[name].shape != found[name].shape or not agree(*pair):
                return f"its code computes {name} otherwise than the stock forward pass does"
    return None


@cache
def trial_contexts() -> Tokens:
    """The beginnings, of every length, of a hundred long games."""
    contexts = games_reaching(all_positions().unfinished[::1000], CONTEXT_LENGTH).last_contexts()
    last = np.arange(len(contexts))[:, None] % CONTEXT_LENGTH
    return np.where(np.arange(CONTEXT_LENGTH) > last, np.uint8(PAD), contexts)


def agree(expected: Tensor, found: Tensor) -> bool:
    """Whether the two differ only by rounding."""
    return bool((expected - found).abs().max() <= ROUNDING * expected.abs().max())


def _stock_tensors(
    config: ModelConfig, weights: Mapping[str, Tensor], tokens: Tensor
) -> dict[str, Tensor]:
    """The main tensors of the forward pass, in order, under their hooks' names."""
    seen, pos = {}, torch.arange(tokens.shape[1])

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name: str, where: str, x: Tensor) -> Tensor:
        if config.norm != where:
            return x
        scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return functional.layer_norm(x, scale.shape, scale, shift)

    def angles(width: int) -> Tensor:
        return pos[:, None] * torch.pow(10_000, -torch.arange(0, width, 2) / width)

    def by_head(name: str, x: Tensor, turn: bool) -> Tensor:
        x = torch.unflatten(linear(name, x), -1, (config.heads, -1)).transpose(1, 2)
        if not (turn and config.position_kind == "rotary"):
            return x
        turned = torch.complex(x[..., 0::2], x[..., 1::2]) * (1j * angles(x.shape[-1])).exp()
        return torch.view_as_real(turned).flatten(-2)

    stream = seen["embed"] = weights["embed.weight"][tokens]
    if config.position_kind == "learned":
        stream = stream + weights["pos_embed.weight"][pos]
    elif config.position_kind == "sinusoidal":
        waves = torch.stack([angles(config.width).sin(), angles(config.width).cos()], -1)
        stream = stream + waves.flatten(1)[:, : config.width]
    hidden = (tokens == PAD)[:, None, None] | ((pos > pos[:, None]) & config.causal)

    for at in (f"blocks.{block}." for block in range(config.depth)):
        seen[at + "resid_pre"] = stream
        x = seen[at + "ln1"] = norm(at + "ln1", "before", stream)
        q = seen[at + "q"] = by_head(at + "attention.query", x, turn=True)
        k = seen[at + "k"] = by_head(at + "attention.key", x, turn=True)
        v = seen[at + "v"] = by_head(at + "attention.value", x, turn=False)
        scores = (q @ k.mT / config.head_width**0.5).masked_fill(hidden, -torch.inf)
        pattern = seen[at + "pattern"] = scores.softmax(-1)
        mixed = (pattern @ v).transpose(1, 2).flatten(2)
        output = seen[at + "attn_out"] = linear(at + "attention.output", mixed)
        stream = norm(at + "ln1_after", "after", stream * config.residual + output)
        seen[at + "resid_mid"] = stream
        if config.mlp:
            sums = linear(at + "mlp.expand", norm(at + "ln2", "before", stream))
            fired = seen[at + "mlp_post"] = _ACTIVATIONS[config.activation](sums)
            output = seen[at + "mlp_out"] = linear(at + "mlp.contract", fired)
            stream = norm(at + "ln2_after", "after", stream * config.residual + output)
        seen[at + "resid_post"] = stream
    seen["logits"] = norm("ln_final", "before", stream) @ weights["unembed.weight"].T
    return seen
