"""Would the page compute what a model does? Its code may have been edited, unlike the page's.

Writing a page needs no JavaScript engine. So this file repeats the arithmetic of
web/model/transformer.js, from the config and the weights alone, and compares it with the model's
own forward pass.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from tictacformer.model.config import PAD, ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.storage.fingerprint import GAMES
from tictacformer.torch_helpers import evaluating

TOLERANCE = 1e-3  # as a fraction of a tensor's largest number
_CONTEXTS = (*GAMES, GAMES[0][:1], (*GAMES[0], PAD, PAD), tuple(range(3, 19)))
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu": functional.gelu,
    "gelu-tanh": partial(functional.gelu, approximate="tanh"),
    "tanh": torch.tanh,
    "none": torch.clone,
}


def why_not_reproduced(model: Transformer) -> str | None:
    if not isinstance(model, Transformer):
        return f"it is a {type(model).__name__}, and the page knows only the Transformer"
    weights = {name: weight.cpu().float() for name, weight in model.state_dict().items()}
    for context in _CONTEXTS:
        tokens = torch.tensor(context)
        try:
            expected = page_tensors(model.config, weights, tokens)
        except (KeyError, RuntimeError):
            return "its layers are not those that its config describes"
        with evaluating(model):
            batch = tokens[None].to(model.device)
            found = model.run_with_cache(batch) | {"logits": model(batch)}
        for name, tensor in expected.items():
            if name in found and not _agree(tensor, found[name][0].cpu().float()):
                return f"its code computes {name} otherwise than the page's forward pass does"
    return None


def page_tensors(
    config: ModelConfig, weights: dict[str, Tensor], tokens: Tensor
) -> dict[str, Tensor]:
    """The main tensors of the page's forward pass, in order. `tokens` [seq] may end in PAD."""
    seen, pos = {}, torch.arange(len(tokens))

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
        x = linear(name, x).view(len(x), config.heads, -1).transpose(0, 1)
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
    hidden = (tokens == PAD) & (pos != pos[:, None])
    hidden |= (pos > pos[:, None]) & config.causal

    for at in (f"blocks.{block}." for block in range(config.depth)):
        seen[at + "resid_pre"] = stream
        x = seen[at + "ln1"] = norm(at + "ln1", "before", stream)
        q = seen[at + "q"] = by_head(at + "attention.query", x, turn=True)
        k = seen[at + "k"] = by_head(at + "attention.key", x, turn=True)
        v = seen[at + "v"] = by_head(at + "attention.value", x, turn=False)
        scores = (q @ k.mT / config.head_width**0.5).masked_fill(hidden, -torch.inf)
        pattern = seen[at + "pattern"] = scores.softmax(-1)
        mixed = (pattern @ v).transpose(0, 1).flatten(1)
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


def _agree(expected: Tensor, found: Tensor) -> bool:
    return expected.shape == found.shape and bool(
        (expected - found).abs().max() <= TOLERANCE * expected.abs().max()
    )
