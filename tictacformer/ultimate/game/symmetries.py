"""The board's eight symmetries: rotations and reflections. They move boards and cells alike."""

import numpy as np
from numpy.typing import NDArray

from tictacformer.ultimate.game.rules import ANYWHERE, CELLS, PLACE_VALUES, Moves, States

SYMMETRY_COUNT = 8

_GRID = np.arange(9).reshape(3, 3)
# [symmetry, square]: where the square's content comes from, and where it goes. 0 changes nothing.
_SOURCE = np.array([np.rot90(grid, k).ravel() for grid in (_GRID, _GRID.T) for k in range(4)])
DESTINATIONS = _SOURCE.argsort(1)
_SENT_TO = np.column_stack([DESTINATIONS, np.full(SYMMETRY_COUNT, ANYWHERE)])
_PATTERNS = np.array([CELLS[:, source] @ PLACE_VALUES for source in _SOURCE])


def transform_states(states: States, symmetries: NDArray[np.int64]) -> States:
    """Each position under its own symmetry."""
    boards = np.take_along_axis(states, _SOURCE[symmetries], axis=1)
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
