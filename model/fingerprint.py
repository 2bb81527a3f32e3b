"""What a checkpoint remembers of its model, so that loading can tell if it is still the same one.

A checkpoint holds weights, and the code that gives them meaning is outside it. So it also holds
the logits that the two gave together, for a few games.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from tictacformer.model.modules import answering, device_of, logits_of

# An opening, a full board, and a game long enough to have lost its START.
GAMES = (
    (18, 5, 15),
    (18, 5, 15, 4, 12, 0, 17, 2),
    (4, 9, 1, 16, 2, 12, 5, 17, 4, 9, 1, 16, 2, 12, 5, 17),
)
ROUNDING = 2e-3  # another processor differs by far less than this


class ChangedModelWarning(UserWarning):
    """A loaded model does not give the logits that it gave when it was saved."""


def reference_logits(model: nn.Module) -> Tensor:
    """[3, 20] for the next move in each of `GAMES`."""
    with answering(model):
        windows = (torch.tensor([game], device=device_of(model)) for game in GAMES)
        return torch.stack([logits_of(model, tokens)[0, -1] for tokens in windows]).float().cpu()


def digest(tensors: Mapping[str, Tensor], config: Any) -> str:
    """The SHA-256 of a checkpoint's weights and config."""
    total = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(tensors):
        total.update(name.encode())
        total.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return total.hexdigest()


def class_name(model: nn.Module) -> str:
    return type(model).__qualname__


def drift(model: nn.Module, saved_logits: Tensor) -> float | None:
    """The most that a reference logit has moved, or None if that is only rounding."""
    logits = reference_logits(model)
    if torch.allclose(logits, saved_logits, rtol=1e-4, atol=ROUNDING):
        return None
    return float((logits - saved_logits).abs().max())
