"""What the four learning algorithms have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tictacformer.runs.folder import Metrics
from tictacformer.ultimate.arena import Arena
from tictacformer.ultimate.network import Network, Output, evaluate
from tictacformer.ultimate.optimisers import Optimiser, section, sections
from tictacformer.ultimate.recipes import Recipe
from tictacformer.ultimate.rules import States


class Method(ABC):
    """A network, and a way of improving it one round at a time."""

    def __init__(self, network: Network, recipe: Recipe) -> None:
        self.network = network
        self.recipe = recipe
        self.optimiser = Optimiser(network, recipe)

    @abstractmethod
    def train_round(self, arena: Arena, progress: float, rng: np.random.Generator) -> Metrics:
        """Play `recipe.horizon` moves in every game of the arena, and learn."""

    def state(self) -> dict[str, Tensor]:
        return sections({"network": self.network.state_dict(), "optimiser": self.optimiser.state()})

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(section(state, "network"))
        self.optimiser.restore(section(state, "optimiser"))

    def _evaluate(self, states: States) -> Output:
        return evaluate(self.network, states, bfloat16=self.recipe.bfloat16)

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.network.place.device)


def of_moves(table: Tensor, moves: Tensor) -> Tensor:
    """[batch, moves] -> [batch]: each row's entry for its own move."""
    return table.gather(1, moves[:, None]).squeeze(1)


def average(rows: list[Metrics]) -> Metrics:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
