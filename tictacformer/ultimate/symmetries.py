"""The board's eight symmetries: rotations and reflections. They move boards and cells alike.

They serve as data augmentation, or as tied weights, which make the network equivariant: a rotated
position gets the rotated output.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tictacformer.solvers.positions import SYMMETRIES
from tictacformer.ultimate.network import Network
from tictacformer.ultimate.observations import CELL_PLANES, FEATURE_COUNT
from tictacformer.ultimate.rules import ANYWHERE, CELLS, PLACE_VALUES, Moves, States

Permutations = NDArray[np.int64]  # [symmetry, index]: where each index of one axis goes

SYMMETRY_COUNT = 8

# [symmetry, square]: `SYMMETRIES` has where its content comes from, and this where it goes.
DESTINATIONS = SYMMETRIES.argsort(1)
_SENT_TO = np.column_stack([DESTINATIONS, np.full(SYMMETRY_COUNT, ANYWHERE)])
_PATTERNS = np.array([CELLS[:, source] @ PLACE_VALUES for source in SYMMETRIES])
# [first, second]: the one symmetry that does what `second` and then `first` do.
_PRODUCTS = (DESTINATIONS[:, DESTINATIONS][:, :, None] == DESTINATIONS).all(3).argmax(2)


def transform_states(states: States, symmetries: NDArray[np.int64]) -> States:
    """Each position under its own symmetry."""
    boards = np.take_along_axis(states, SYMMETRIES[symmetries], axis=1)
    transformed = np.empty_like(states)
    transformed[:, :9] = _PATTERNS[symmetries[:, None], boards]
    transformed[:, 9] = _SENT_TO[symmetries, states[:, 9]]
    return transformed


def transform_moves(moves: Moves, symmetries: NDArray[np.int64]) -> Moves:
    board, cell = np.divmod(moves, 9)
    transformed: Moves = 9 * DESTINATIONS[symmetries, board] + DESTINATIONS[symmetries, cell]
    return transformed


def augment(states: States, moves: Moves, rng: np.random.Generator) -> tuple[States, Moves]:
    """Each position and its move under a random symmetry. The move's value stays the same."""
    symmetries = rng.integers(SYMMETRY_COUNT, size=len(states))
    return transform_states(states, symmetries), transform_moves(moves, symmetries)


def symmetry_classes(states: States) -> list[bytes]:
    """A key for each position, shared by its rotations and reflections and by nothing else."""
    images = [transform_states(states, np.full(len(states), s)) for s in range(SYMMETRY_COUNT)]
    return [min(image.tobytes() for image in same) for same in zip(*images, strict=True)]


class Ties:
    """Which of a network's weights are images of each other.

    Read a hidden vector as groups of eight numbers, one for each symmetry (the regular
    representation), so that a symmetry of the board only permutes each group. The network is then
    equivariant if each weight equals its images under all eight permutations. Weights that start
    equal stay equal if they share their gradient.
    """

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
