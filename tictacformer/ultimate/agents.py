"""A trained network as a player, and the file that holds it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

import torch
from torch import Tensor

from tictacformer import __version__
from tictacformer.errors import InputError, check_choice, check_path, check_whole, quote
from tictacformer.storage.files import Format, shipped_folder
from tictacformer.storage.tensors import damaged, read_fields, read_network, write_tensors
from tictacformer.ultimate.game import GameLike, UltimateGame, as_ultimate, states_of
from tictacformer.ultimate.network import Network, NetworkConfig, Output, greedy_moves, run_network
from tictacformer.ultimate.rules import Floats, States
from tictacformer.ultimate.search import MAX_SIMULATIONS, Search, search

_NETWORK = {"width": int, "blocks": int, "residual": bool}
AGENT_FORMAT = Format(
    "ultimate-agent",
    1,
    {"algorithm": str, "network": _NETWORK, "training": dict},
    remedy="Copy it again, or train it again.",
)
AGENT_NAMES = ("dqn", "ddqn", "a2c", "ppo", "ddqn-refined", "champion")
RANDOM = "random"  # the name of random play, which no agent may take

Algorithm = Literal["dqn", "ddqn", "ddqn-lambda", "a2c", "ppo"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
PLAIN_Q_LEARNERS = ("dqn", "ddqn")  # scores on the scale of Q-values; the others' are logits
LAST_TEMPERATURE = 0.02  # of the refined Q-learner's exploration, on which its Q-values are centred

# A trained policy is so sure of itself that a search would hardly try a second move.
PRIOR_TEMPERATURE = 4.0
Q_PRIOR_TEMPERATURE = 0.1  # Q-values lie between -1 and 1, far closer together than logits


@dataclass(frozen=True)
class Opinion:
    """An agent's probabilities or Q-values for the moves in one position."""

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
    """Plays its network's top legal move, or searches first if it is given `simulations`.

    A game may be given as an `UltimateGame`, as its moves or as their text.
    """

    network: Network
    algorithm: Algorithm
    training: dict[str, Any]  # the settings (as "recipe"), the steps taken and the package version

    @property
    def is_tied(self) -> bool:
        settings = self.training.get("recipe")
        return isinstance(settings, dict) and settings.get("tied") is True

    def choose(self, moves: GameLike, simulations: int = 0) -> int:
        """The move to play after `moves`. A move is 9 * board + cell."""
        return self.choose_moves([moves], simulations)[0]

    def choose_moves(self, games: Sequence[GameLike], simulations: int = 0) -> list[int]:
        simulations = check_whole("simulations", simulations, 0, MAX_SIMULATIONS)
        if isinstance(games, str) or not isinstance(games, Iterable):
            raise InputError(f"Give a list of games, not {quote(games)}. For one, use `choose`.")
        checked = [_unfinished(game) for game in games]
        if simulations or not checked:
            return [self.search(game, simulations).move for game in checked]
        return [int(move) for move in greedy_moves(self.network, states_of(checked))]

    def with_search(self, simulations: int) -> "Searcher":
        """A player for tournaments, which searches before every move."""
        return Searcher(self, check_whole("simulations", simulations, 0, MAX_SIMULATIONS))

    def search(self, game: GameLike, simulations: int) -> Search:
        """The move that a search finds, with its priors, visits and values."""
        simulations = check_whole("simulations", simulations, 1, MAX_SIMULATIONS)
        return search(self.priors_and_values, _unfinished(game).state, simulations)

    @torch.inference_mode()
    def priors_and_values(self, states: States) -> tuple[Floats, Floats]:
        """For the search: a prior for each move, and each position's value."""
        output = run_network(self.network, states)
        temperature = Q_PRIOR_TEMPERATURE if self.is_q_learner else PRIOR_TEMPERATURE
        priors = (self.q_values_or_logits(output) / temperature).softmax(1)
        return priors.cpu().numpy(), self._values(output).cpu().numpy()

    @torch.no_grad()
    def opinion(self, game: GameLike) -> Opinion:
        game = _unfinished(game)
        output = run_network(self.network, game.state)
        scores = output.scores[0].tolist()
        raw = self.q_values_or_logits(output)[0]
        numbers = (raw if self.is_q_learner else raw.softmax(0)).tolist()
        ranked = sorted(game.legal_moves, key=lambda move: -scores[move])
        preferences = {move: numbers[move] for move in ranked}
        return Opinion(ranked[0], "Q-value" if self.is_q_learner else "probability", preferences)

    @torch.no_grad()
    def x_leads(self, game: GameLike) -> list[float]:
        """The result it expects, from +1 (X wins) to -1 (O wins), at the start and after each move.

        The last number of a finished game is its real result.
        """
        game = as_ultimate(game)
        games = [game.after(ply) for ply in range(len(game.moves) + (not game.is_over))]
        values = self._values(run_network(self.network, states_of(games)))
        values[1::2] *= -1  # O is to move
        result = [{"X": 1.0, "O": -1.0, None: 0.0}[game.winner]] if game.is_over else []
        return [*values.tolist(), *result]

    @property
    def is_q_learner(self) -> bool:
        return self.algorithm not in ("a2c", "ppo")

    def q_values_or_logits(self, output: Output) -> Tensor:
        """[batch, 81] A Q-learner's Q-values, or a policy's logits."""
        if self.algorithm == "ddqn-lambda":
            return output.values[:, None] + output.advantages(LAST_TEMPERATURE)
        return output.q_values() if self.is_q_learner else output.scores

    def _values(self, output: Output) -> Tensor:
        return (
            self.q_values_or_logits(output).amax(1).clamp(-1, 1)
            if self.is_q_learner
            else output.values
        )


@dataclass(frozen=True)
class Searcher:
    agent: Agent
    simulations: int

    def choose_moves(self, games: Sequence[UltimateGame]) -> list[int]:
        return self.agent.choose_moves(games, self.simulations)


def agents_folder() -> Path:
    """Where the shipped agents, their histories and their results are."""
    return shipped_folder() / "ultimate"


def load_agent(name_or_path: str | PathLike[str]) -> Agent:
    """A shipped agent by name, in any letter case, or the agent in a checkpoint. On the CPU."""
    path = check_path("An agent", name_or_path)
    if isinstance(name_or_path, str) and name_or_path.lower() in AGENT_NAMES:
        path = agents_folder() / f"{name_or_path.lower()}.safetensors"
    elif not (path.suffix or len(path.parts) > 1):
        raise InputError(
            f"Unknown agent {quote(str(name_or_path))}. Choose {', '.join(AGENT_NAMES)}, "
            "or give the path of a .safetensors checkpoint."
        )
    fields = read_fields(path, AGENT_FORMAT)
    try:
        config = NetworkConfig(**fields["network"])
        check_choice("algorithm", fields["algorithm"], ALGORITHMS)
    except InputError as error:
        raise damaged(path, str(error).rstrip(".")) from error
    network = read_network(path, lambda: Network(config))
    return Agent(network, fields["algorithm"], fields["training"])


def load_agents(sources: Sequence[str]) -> dict[str, Agent]:
    """The agents by their short names. A file whose short name is taken gets a number."""
    agents: dict[str, Agent] = {}
    for source in sources:
        if source.lower() in AGENT_NAMES:
            name, taken = source.lower(), {*agents}
        else:
            name, taken = Path(source).stem, {*agents, *AGENT_NAMES, RANDOM}
        names = chain([name], (f"{name}-{number}" for number in count(2)))
        agents[next(name for name in names if name not in taken)] = load_agent(source)
    return agents


def save_agent(path: Path, network: Network, settings: dict[str, Any], step: int) -> None:
    fields = {
        "algorithm": settings["algorithm"],
        "network": asdict(network.config),
        "training": {"recipe": settings, "steps": step, "version": __version__},
    }
    write_tensors(path, AGENT_FORMAT, network.state_dict(), fields)


def _unfinished(game: GameLike) -> UltimateGame:
    game = as_ultimate(game)
    if game.is_over:
        raise InputError("The game is over, so there is no move to choose. Take back a move.")
    return game
