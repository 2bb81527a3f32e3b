"""Models with random weights, and PyTorch's default dtype."""

from contextlib import contextmanager

import torch

from tictacformer.model.transformer import untrained


def scrambled(config):
    """Untrained, but with no gain left at 1 and no bias at 0, where a mistake could hide."""
    model, generator = untrained(config).eval(), torch.Generator().manual_seed(1)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    return model


@contextmanager
def default_dtype(dtype):
    """The code in this block must also leave the default as it found it."""
    torch.set_default_dtype(dtype)
    try:
        yield
        assert torch.get_default_dtype() == dtype
    finally:
        torch.set_default_dtype(torch.float32)
