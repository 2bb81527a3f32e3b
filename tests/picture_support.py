"""Models that between them have every part removed and every option chosen."""

import torch

from tictacformer import ModelConfig, load
from tictacformer.model.transformer import untrained

SIX = ("1-head", "2-head", "no-pos", "no-causal", "no-MLP", "no-res")
OPTIONS = {
    "rotary": ModelConfig(depth=2, heads=4, positions="rotary", norm="after", activation="gelu"),
    "waves": ModelConfig(width=9, heads=3, positions="sinusoidal", norm="none", activation="tanh"),
    "linear": ModelConfig(mlp_width=7, activation="none", causal=False),
    "bare": ModelConfig(depth=3, positions=False, mlp=False, residual=False, norm="after"),
}


def shaken(config):
    """Untrained, but with no bias left at 0 and no scale at 1, where a slip would go unseen."""
    model, generator = untrained(config).eval(), torch.Generator().manual_seed(1)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.15 * torch.randn(weight.shape, generator=generator)
    return model


MODELS = {name: load(name) for name in SIX} | {n: shaken(c) for n, c in OPTIONS.items()}
