"""The layers that a config can choose between. The first in each function is the usual one.

Where a config has no such layer, it gets `nn.Identity`, which hands its input straight back.
"""

import torch
from torch import Tensor, nn

from tictacformer.model.config import ModelConfig


def activation(config: ModelConfig) -> nn.Module:
    layers = {
        "relu": nn.ReLU(),
        "gelu": nn.GELU(),
        "gelu-tanh": nn.GELU(approximate="tanh"),  # GPT-2's approximation of GELU
        "tanh": nn.Tanh(),
        "none": nn.Identity(),
    }
    return layers[config.activation]


def layer_norm(config: ModelConfig, where: str = "before") -> nn.Module:
    """Pre-norm, as in GPT-2, or post-norm, after each addition, as in the first transformer."""
    return nn.LayerNorm(config.width) if config.norm == where else nn.Identity()


def position_table(config: ModelConfig) -> "nn.Embedding | Sinusoids | None":
    """A vector for each token position, to add to the stream. Rotary positions add none."""
    if config.position_kind == "learned":
        return nn.Embedding(config.context_length, config.width)
    return Sinusoids(config) if config.position_kind == "sinusoidal" else None


def rotation(config: ModelConfig) -> nn.Module:
    return Rotary() if config.position_kind == "rotary" else nn.Identity()


class Sinusoids(nn.Module):
    """A fixed table: the sine and cosine of each token position, at high to low frequencies."""

    weight: Tensor  # [context_length, width], named as in `nn.Embedding`

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        angles = _angles(torch.arange(config.context_length), config.width)
        table = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, : config.width]
        self.register_buffer("weight", table, persistent=False)

    def forward(self, pos: Tensor) -> Tensor:
        return self.weight[pos]


class Rotary(nn.Module):
    """Turn each pair of numbers in a query or a key by an angle that grows with its position.

    The product of a query and a key then depends only on how far apart they stand.
    """

    def forward(self, x: Tensor) -> Tensor:
        """[..., seq, d] -> the same. Numbers 0 and 1 are a pair, then 2 and 3, and so on."""
        angles = _angles(torch.arange(x.shape[-2], device=x.device), x.shape[-1]).to(x.dtype)
        cos, sin, first, second = angles.cos(), angles.sin(), x[..., 0::2], x[..., 1::2]
        turned = [first * cos - second * sin, first * sin + second * cos]
        return torch.stack(turned, dim=-1).flatten(-2)


def _angles(pos: Tensor, width: int) -> Tensor:
    """[seq, pairs] pos / 10000^(2i / width) for pair i."""
    rates: Tensor = 10_000 ** -(torch.arange(0, width, 2, device=pos.device) / width)
    return pos[:, None] * rates
