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
    """What an agent makes of the moves in one position."""

    move: int  # the one it would play
    kind: Literal["probability", "Q-value"]
    preferences: dict[int, float]  # of that kind, for each legal move, the favourite first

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
        is_q = self.algorithm in Q_LEARNERS
        scores = output.scores[0].tolist()
        numbers = (output.q_values() if is_q else output.scores.softmax(1))[0].tolist()
        ranked = sorted(game.legal_moves, key=lambda move: -scores[move])
        preferences = {move: numbers[move] for move in ranked}
        return Opinion(ranked[0], "Q-value" if is_q else "probability", preferences)

    @torch.no_grad()
    def x_leads(self, game: UltimateGame) -> list[float]:
        """The result it expects, from +1 (X wins) to -1 (O wins), at the start and after each move.

        The last number of a finished game is its real result.
        """
        games = [game.after(ply) for ply in range(len(game.moves) + (not game.is_over))]
        output = evaluate(self.network, states_of(games))
        values = output.q_values().amax(1) if self.algorithm in Q_LEARNERS else output.values
        values[1::2] *= -1  # O is to move
        result = [{"X": 1.0, "O": -1.0, None: 0.0}[game.winner]] if game.is_over else []
        return [*values.clamp(-1, 1).tolist(), *result]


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
