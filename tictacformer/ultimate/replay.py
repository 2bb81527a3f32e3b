"""Q-learning's memory: the most recent moves, drawn again at random."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tictacformer.ultimate import rules
from tictacformer.ultimate.rules import Floats, Moves, States


class Transitions(NamedTuple):
    """Each move is worth `reward + carry * (the worth of next_state to its mover)`."""

    states: States
    moves: Moves
    rewards: Floats
    carries: Floats
    next_states: States


class Replay:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._added = 0
        self._ring = Transitions(
            states=rules.empty_states(capacity),
            moves=np.zeros(capacity, dtype=np.int64),
            rewards=np.zeros(capacity, dtype=np.float32),
            carries=np.zeros(capacity, dtype=np.float32),
            next_states=rules.empty_states(capacity),
        )

    def add(self, transitions: Transitions) -> None:
        """Store them, over the oldest ones once the memory is full."""
        rows = (self._added + np.arange(len(transitions.moves))) % self._capacity
        for name, column in self._ring._asdict().items():
            column[rows] = getattr(transitions, name)
        self._added += len(rows)

    def sample(self, count: int, rng: np.random.Generator) -> Transitions:
        rows = rng.integers(min(self._added, self._capacity), size=count)
        return Transitions._make(column[rows] for column in self._ring)

    def state(self) -> dict[str, Tensor]:
        columns = {name: torch.from_numpy(column) for name, column in self._ring._asdict().items()}
        return columns | {"added": torch.tensor(self._added)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, column in self._ring._asdict().items():
            torch.from_numpy(column).copy_(state[name])
        self._added = int(state["added"])
