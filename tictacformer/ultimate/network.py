"""The one network behind every agent: a score for each move and a value for the position.

Its shape follows the game. The nine boards obey the same rules, so they share their weights, and
each keeps a vector of its own. Cell c of any board sends the opponent to board c, so a move's
score adds a term from the board it is played in to a term from the board it sends to.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tictacformer.errors import check_flag, check_whole
from tictacformer.ultimate import rules
from tictacformer.ultimate.observations import FEATURE_COUNT, observe
from tictacformer.ultimate.rules import Floats, Moves, Policy, States

# Stands in for minus infinity, which would turn 0 * log(0) into NaN.
ILLEGAL = -1e9
# A policy's logits spread far wider than Q-values do. A power of two keeps even near ties in order.
Q_TO_LOGIT = 32


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    width: int = 32  # the length of each board's vector
    blocks: int = 2
    residual: bool = False

    def __post_init__(self) -> None:
        check_whole("width", self.width, 1, 512)
        check_whole("blocks", self.blocks, 1, 32)
        check_flag("residual", self.residual)


class Block(nn.Module):
    """Pool the nine boards into one summary vector, then update each board's vector from it."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.residual = config.residual
        self.summarise = nn.Linear(9 * config.width, 2 * config.width)
        self.broadcast = nn.Linear(2 * config.width, config.width)
        self.read = nn.Linear(config.width, config.width, bias=False)
        self.write = nn.Linear(config.width, config.width, bias=False)
        if not self.residual:
            # Torch's default weights shrink the signal. That suits a small correction, but here
            # the whole signal has to pass through them.
            nn.init.kaiming_uniform_(self.read.weight, nonlinearity="relu")
            nn.init.kaiming_uniform_(self.write.weight, nonlinearity="linear")

    def forward(self, boards: Tensor) -> Tensor:  # [batch, 9, width], in and out
        summary = self.summarise(boards.flatten(1)).relu()  # [batch, 2 * width]
        hidden = (self.read(boards) + self.broadcast(summary)[:, None]).relu()
        update: Tensor = self.write(hidden)
        return boards + update if self.residual else update


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.embed = nn.Linear(FEATURE_COUNT, config.width, bias=False)
        self.place = nn.Parameter(torch.empty(9, config.width))  # a position embedding
        if not self.place.is_meta:  # loading builds on "meta", where these two take seconds
            nn.init.normal_(self.embed.weight, std=0.3)
            self.place.data = 0.3 * torch.randn(9, config.width)
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.blocks)))
        self.move_head = nn.Linear(config.width, 9 + 1, bias=False)
        self.value_hidden = nn.Linear(9 * config.width, config.width)
        self.value_head = nn.Linear(config.width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, 9, features] -> scores [batch, 81], and values [batch] from -1 to 1."""
        boards = self.embed(observations)  # [batch, 9, width]
        boards = self.blocks((boards + self.place.to(boards.dtype)).relu())

        played_in, sends_to = self.move_head(boards).float().split([9, 1], dim=2)
        scores = played_in + sends_to.transpose(1, 2)  # [batch, board, cell]
        values = self.value_head(self.value_hidden(boards.flatten(1)).relu()).float()
        return scores.flatten(1), values.squeeze(1).tanh()

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        """`array` on the device that the weights are on."""
        return torch.from_numpy(array).to(self.place.device)


class Output(NamedTuple):
    """A network's output. A2C and PPO read the scores as logits, and Q-learning as advantages."""

    scores: Tensor  # [batch, 81], ILLEGAL for an illegal move
    values: Tensor  # [batch], for the player to move
    legal: Tensor  # [batch, 81]

    def log_policy(self) -> Tensor:
        return self.scores.log_softmax(1)

    def q_values(self) -> Tensor:
        """The position's value, plus how far each move's score is above the mean (dueling)."""
        mean = (self.scores * self.legal).sum(1) / self.legal.sum(1)
        return self.scores + (self.values - mean)[:, None]

    def advantages(self, temperature: float) -> Tensor:
        """The refined learner's dueling: each score minus the mean under its softmax policy.

        Its scores have the scale of logits, so that one optimiser step is small beside their gaps.
        """
        scaled = self.scores / Q_TO_LOGIT
        policy = (scaled.detach() / temperature).softmax(1)
        return scaled - (policy * scaled).sum(1, keepdim=True)


def run_network(network: Network, states: States, *, bfloat16: bool = False) -> Output:
    """Run `network`, on its own device, on unfinished positions."""
    observations, legal = network.tensor(observe(states)), network.tensor(rules.legal_masks(states))
    with torch.autocast(legal.device.type, torch.bfloat16, enabled=bfloat16):
        scores, values = network(observations.to(torch.bfloat16 if bfloat16 else torch.float32))
    return Output(scores.where(legal, ILLEGAL), values, legal)


def gather_moves(table: Tensor, moves: Tensor) -> Tensor:
    """[batch, moves] -> [batch]: each row's entry for its own move."""
    return table.gather(1, moves[:, None]).squeeze(1)


@torch.no_grad()
def greedy_moves(network: Network, states: States, *, bfloat16: bool = False) -> Moves:
    """The top-scoring legal move: the likeliest under a policy, the best by Q-value."""
    return run_network(network, states, bfloat16=bfloat16).scores.argmax(1).cpu().numpy()


def greedy_policy(network: Network, *, bfloat16: bool = False) -> Policy:
    return partial(greedy_moves, network, bfloat16=bfloat16)


def sample_moves(probabilities: Floats, rng: np.random.Generator) -> Moves:
    cumulative = probabilities.cumsum(1)
    thresholds = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    moves: Moves = (cumulative > thresholds).argmax(1)
    return moves
