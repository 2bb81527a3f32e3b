"""A trained network as a player, and the file that holds it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import torch

from tictacformer import __version__
from tictacformer.errors import InputError, quote
from tictacformer.storage.files import Format, shipped_folder
from tictacformer.storage.tensors import damaged, read_fields, read_network, write_tensors
from tictacformer.ultimate.game import UltimateGame, states_of
from tictacformer.ultimate.network import Network, evaluate, greedy_moves
from tictacformer.ultimate.recipes import (
    AGENT_NAMES,
    ALGORITHMS,
    Q_LEARNERS,
    Algorithm,
    NetworkConfig,
    Recipe,
)

AGENT_FORMAT = Format("ultimate-agent", 1)


@dataclass(frozen=True)
class Opinion:
    """What an agent makes of one position."""

    move: int  # the one it would play
    kind: Literal["probability", "Q-value"]
    preferences: dict[int, float]  # of that kind, for each legal move, the favourite first
    x_lead: float  # the result it expects: +1 if X is sure to win, -1 if O is

    def shades(self) -> dict[int, float]:
        """The preferences stretched to run from 0 to 1, for drawing."""
        high = max(self.preferences.values())
        low = 0.0 if self.kind == "probability" else min(self.preferences.values())
        return {
            move: (number - low) / (high - low) if high > low else 1.0
            for move, number in self.preferences.items()
        }


@dataclass(frozen=True)
class Agent:
    """Plays its network's top legal move, with no search."""

    network: Network
    algorithm: Algorithm
    training: dict[str, Any]  # the recipe, the steps taken and the package version

    @property
    def is_tied(self) -> bool:
        recipe = self.training.get("recipe")
        return isinstance(recipe, dict) and recipe.get("tied") is True

    def choose(self, moves: Iterable[int]) -> int:
        """The move to play after `moves`. A move is 9 * board + cell."""
        return self.choose_moves([UltimateGame.from_moves(moves)])[0]

    def choose_moves(self, games: Sequence[UltimateGame]) -> list[int]:
        _refuse_finished(games)
        return greedy_moves(self.network, states_of(games)).tolist() if games else []

    @torch.no_grad()
    def opinion(self, game: UltimateGame) -> Opinion:
        _refuse_finished([game])
        output = evaluate(self.network, game.state)
        ranked = sorted(game.legal_moves, key=lambda move: -float(output.scores[0, move]))
        kind: Literal["probability", "Q-value"]
        if self.algorithm in Q_LEARNERS:
            kind, numbers = "Q-value", output.q_values()[0]
            value = float(numbers.max().clamp(-1, 1))
        else:
            kind, numbers = "probability", output.scores.softmax(1)[0]
            value = float(output.values[0])
        preferences = {move: float(numbers[move]) for move in ranked}
        return Opinion(ranked[0], kind, preferences, value if game.to_move == "X" else -value)


def agents_folder() -> Path:
    """Where the shipped agents, their histories and their results are."""
    return shipped_folder() / "ultimate"


def load_agent(name: str | PathLike[str]) -> Agent:
    """A shipped agent by name, in any letter case, or the agent in a checkpoint. On the CPU."""
    path = Path(name)
    if isinstance(name, str) and name.lower() in AGENT_NAMES:
        path = agents_folder() / f"{name.lower()}.safetensors"
    elif not (path.suffix or len(path.parts) > 1):
        raise InputError(
            f"Unknown agent {quote(str(name))}. Choose {', '.join(AGENT_NAMES)}, "
            "or give the path of a .safetensors checkpoint."
        )
    fields = read_fields(path, AGENT_FORMAT)
    algorithm, training = fields.get("algorithm"), fields.get("training")
    try:
        config = NetworkConfig(**fields["network"])
    except (KeyError, TypeError, InputError) as error:
        raise damaged(path, "its metadata does not describe a network") from error
    if algorithm not in ALGORITHMS or not isinstance(training, dict):
        raise damaged(path, "its metadata does not say how it was trained")
    return Agent(read_network(path, lambda: Network(config)), algorithm, training)


def save_agent(path: Path, network: Network, recipe: Recipe, step: int) -> None:
    fields = {
        "algorithm": recipe.algorithm,
        "network": asdict(network.config),
        "training": {"recipe": asdict(recipe), "steps": step, "version": __version__},
    }
    write_tensors(path, AGENT_FORMAT, network.state_dict(), fields)


def _refuse_finished(games: Sequence[UltimateGame]) -> None:
    if any(game.is_over for game in games):
        raise InputError("The game is over, so there is no move to choose. Take back a move.")
