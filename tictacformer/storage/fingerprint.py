"""A checkpoint's checksum and reference logits, with which loading detects a changed model.

The checksum covers the weights and the config. The code is not in the file, so the checkpoint also
holds the logits that weights and code gave together, for a few games.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tictacformer.model.config import VOCAB_SIZE
from tictacformer.storage.tensors import damaged
from tictacformer.torch_helpers import device_of, evaluating, logits_of

# An opening, a full board, and a game long enough to have lost its START.
GAMES = (
    (18, 5, 15),
    (18, 5, 15, 4, 12, 0, 17, 2),
    (4, 9, 1, 16, 2, 12, 5, 17, 4, 9, 1, 16, 2, 12, 5, 17),
)
ROUNDING = 2e-3  # another processor differs by far less than this


class ChangedModelWarning(UserWarning):
    """A loaded model does not have the weights, or give the logits, that it was saved with."""


@dataclass(frozen=True)
class Reference:
    """What a checkpoint records of its model, apart from the weights and the config."""

    class_name: str
    sha256: str
    logits: Tensor  # [3, 20]

    def as_json(self) -> dict[str, Any]:
        logits = [[round(logit, 5) for logit in row] for row in self.logits.tolist()]
        return {"class": self.class_name, "sha256": self.sha256, "logits": logits}

    @classmethod
    def read(cls, fields: Mapping[str, Any], path: Path) -> "Reference | None":
        """From a checkpoint's metadata. A version 1 file has none."""
        if fields["format_version"] == 1:
            return None
        try:
            saved = fields["reference"]
            logits = torch.tensor(saved["logits"], dtype=torch.float32).view(len(GAMES), VOCAB_SIZE)
            return cls(str(saved["class"]), saved["sha256"], logits)
        except (KeyError, TypeError, ValueError, RuntimeError, OverflowError) as error:
            raise damaged(path, "its reference logits are missing") from error


def reference_logits(model: nn.Module) -> Tensor:
    """[3, 20] for the next move in each of `GAMES`."""
    with evaluating(model):
        contexts = (torch.tensor([game], device=device_of(model)) for game in GAMES)
        return torch.stack([logits_of(model, tokens)[0, -1] for tokens in contexts]).float().cpu()


def digest(tensors: Mapping[str, Tensor], config: Any) -> str:
    """The SHA-256 of a checkpoint's weights and config."""
    total = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(tensors):
        total.update(name.encode())
        total.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return total.hexdigest()


def class_name(model: nn.Module) -> str:
    return type(model).__qualname__


def logit_change(model: nn.Module, saved_logits: Tensor) -> float | None:
    """The most that a reference logit has moved, or None if that is only rounding."""
    logits = reference_logits(model)
    if torch.allclose(logits, saved_logits, rtol=1e-4, atol=ROUNDING):
        return None
    return float((logits - saved_logits).abs().max())
