"""Weight tying that makes the network equivariant: a rotated position gets the rotated output.

Read a hidden vector as groups of eight numbers, one for each symmetry (the regular representation),
so that a rotation or reflection of the board only permutes each group. The network is then
equivariant if each weight equals its images under all eight permutations. Weights that start equal
stay equal if they share their gradient, so one position trains all eight of its symmetries.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tictacformer.ultimate.game.symmetries import DESTINATIONS, SYMMETRY_COUNT
from tictacformer.ultimate.network.layers import Network
from tictacformer.ultimate.network.observations import CELL_PLANES, FEATURE_COUNT

Permutations = NDArray[np.int64]  # [symmetry, index]: where each index of one axis goes

# [first, second]: the one symmetry that does what `second` and then `first` do.
_PRODUCTS = (DESTINATIONS[:, DESTINATIONS][:, :, None] == DESTINATIONS).all(3).argmax(2)


class Ties:
    """Which of a network's weights are images of each other."""

    def __init__(self, network: Network) -> None:
        axes = _axis_permutations(network.config.width)
        self._weights = dict(network.named_parameters())
        self._images: dict[str, Tensor] = {}  # [symmetry, weight]: indices into the flat tensor
        for name, weight in self._weights.items():
            layer = name.removesuffix(".weight").removesuffix(".bias").split(".")[-1]
            rows, columns = axes[layer]
            images = _pairs(rows, columns) if weight.dim() == 2 else rows
            self._images[name] = torch.from_numpy(images).to(weight.device)
        self._first_images = {name: images.amin(0) for name, images in self._images.items()}

    @torch.no_grad()
    def tie_weights(self) -> None:
        """Give every weight the value of the first of its images."""
        for name, weight in self._weights.items():
            weight.copy_(weight.take(self._first_images[name]).view_as(weight))

    def share_gradients(self) -> None:
        for name, weight in self._weights.items():
            assert weight.grad is not None
            weight.grad = weight.grad.take(self._images[name]).mean(0).view_as(weight)


def _axis_permutations(width: int) -> dict[str, tuple[Permutations, Permutations]]:
    """For each layer, how the symmetries permute its outputs and its inputs."""
    hidden = _pairs(_identity(width // SYMMETRY_COUNT), _PRODUCTS)
    summary = _pairs(_identity(2), hidden)
    all_boards = _pairs(DESTINATIONS, hidden)
    features, move_scores = _identity(FEATURE_COUNT), _identity(9 + 1)
    features[:, : 9 * CELL_PLANES] = _pairs(_identity(CELL_PLANES), DESTINATIONS)
    move_scores[:, :9] = DESTINATIONS
    return {
        "embed": (hidden, features),
        "place": (DESTINATIONS, hidden),
        "summarise": (summary, all_boards),
        "broadcast": (hidden, summary),
        "read": (hidden, hidden),
        "write": (hidden, hidden),
        "move_head": (move_scores, hidden),
        "value_hidden": (hidden, all_boards),
        "value_head": (_identity(1), hidden),
    }


def _identity(size: int) -> Permutations:
    return np.tile(np.arange(size), (SYMMETRY_COUNT, 1))


def _pairs(outer: Permutations, inner: Permutations) -> Permutations:
    """The permutations of two axes that have been flattened into one."""
    pairs: Permutations = outer[:, :, None] * inner.shape[1] + inner[:, None, :]
    return pairs.reshape(SYMMETRY_COUNT, -1)
