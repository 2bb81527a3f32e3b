"""The batches that train.py learns the game from: by the solver's labels, or by the next move."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.games import Games
from tictacformer.data.generator import generate_games, met_by_a_perfect_player, steered_games
from tictacformer.data.labels import UNKNOWN, positions_in, token_labels
from tictacformer.data.tokenizer import Tokens
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH, PAD
from tictacformer.solvers.positions import Flags, Ints

LATE = 0.4  # the fraction of contexts from late in a game, when START has slid out
GAME_LENGTH = 22  # moves in a steered game: enough for any board to end a late context

# A board's weight in the steered games is LEAST_WEIGHT + √(its importance × the model's error).
# The square root keeps a few hopeless boards from filling every batch.
LEAST_WEIGHT = 0.15  # so that no board is forgotten
IMPORTANCE = 50  # at most, of a board that a perfect player can meet; any other has 1
ERROR_STEP = 0.6  # how far a board's error moves toward what the latest losses show

VALIDATION_EVERY = 20  # Imitation keeps one in this many of a file's games for validation.


@dataclass(frozen=True)
class Batch:
    """What every model trains on. `batch.split(size)` cuts it into one batch for each step."""

    contexts: Tensor  # [batch, seq] tokens
    targets: Tensor  # [batch, seq] the next token, or [batch, seq, 20] the solver's ranks
    mask: Tensor  # [batch, seq] the tokens whose target counts

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.contexts.to(device), self.targets.to(device), self.mask.to(device))

    def split(self, size: int) -> Iterator["Batch"]:
        parts = (torch.split(tensor, size) for tensor in (self.contexts, self.targets, self.mask))
        return map(Batch, *parts)


class SolverData:
    """Random games, with the solver's rank for every move on every board along the way.

    The games are steered through the boards that the model gets wrong, as in prioritised replay.
    """

    def __init__(self, games: Games | None, allowed: Flags) -> None:
        """Only the `allowed` boards are trained on: with `games`, those that occur in them."""
        self.games, self.allowed = games, allowed
        self.error = np.ones(len(allowed), np.float32)  # from 0, always right, to 1

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        # A weak model needs all the boards. The better it gets, the more the important ones count.
        focus = 1 / max(self.error[self.allowed].mean(), 1 / IMPORTANCE)
        importance = np.where(met_by_a_perfect_player(), focus, 1) * self.allowed
        weights = LEAST_WEIGHT + np.sqrt(importance * self.error)
        games = steered_games(count, GAME_LENGTH, weights, rng)
        skipped = rng.integers(1, GAME_LENGTH - CONTEXT_LENGTH + 2, count)
        contexts = games.pieces(games.starts + skipped * (rng.random(count) < LATE), CONTEXT_LENGTH)
        boards = positions_in(contexts)
        # A late context's first five tokens do not show the whole board, so they do not count.
        mask = (boards != UNKNOWN) & self.allowed[boards]
        ranks = token_labels().ranks.take(boards, axis=0)
        return Batch(_as_int64(contexts), torch.from_numpy(ranks), torch.from_numpy(mask))

    def steer(self, batch: Batch, losses: Tensor) -> None:
        """Note the model's error on each board of `batch`, from its loss at each token."""
        boards = positions_in(batch.contexts.numpy())[batch.mask.numpy()]
        # From 0 to 1, and cubed, so that only a wrong move counts and a rough ranking does not.
        errors = (1 - np.exp(-losses[batch.mask].numpy())).clip(min=0) ** 3
        visits = np.bincount(boards, minlength=len(self.error))
        lately = np.bincount(boards, errors, len(self.error)) / visits.clip(min=1)
        self.error += ERROR_STEP * (lately - self.error) * (visits > 0)


class ImitationData:
    """Games, with the move that came next after each token. Unless given some, always new ones."""

    def __init__(self, games: Games | None, allowed: Flags) -> None:
        self.games, self.allowed = games, allowed

    def draw(self, count: int, rng: np.random.Generator, *, validation: bool = False) -> Batch:
        games, chosen = self.games, np.arange(count)
        if games is None:
            games = generate_games(count, rng)
        else:
            is_spared = np.arange(1, len(games) + 1) % VALIDATION_EVERY == 0
            chosen = np.flatnonzero(is_spared == validation)
        pieces = games.pieces(_first_tokens(games, chosen, count, rng), CONTEXT_LENGTH + 1)
        contexts, targets = pieces[:, :-1], pieces[:, 1:]
        boards = positions_in(contexts)
        mask = (boards != UNKNOWN) & self.allowed[boards] & (targets != PAD)
        return Batch(_as_int64(contexts), _as_int64(targets), torch.from_numpy(mask))


def _first_tokens(games: Games, chosen: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Where each of `count` contexts of the chosen games begins.

    A late context is picked only for reaching its first whole board. If the moves after that had a
    say, the model would see too many long games, and learn not to end them.
    """
    starts, lengths = games.starts[chosen], games.lengths[chosen]
    first = rng.choice(starts, count)
    running_total = (lengths - FadingGame.MARKS_KEPT).clip(min=0).cumsum()  # of late contexts
    if running_total[-1]:
        late = np.flatnonzero(rng.random(count) < LATE)
        number = rng.integers(running_total[-1], size=len(late))
        game = running_total.searchsorted(number, "right")
        first[late] = starts[game] + running_total[game] - number
    return first


def _as_int64(tokens: Tokens) -> Tensor:
    return torch.from_numpy(tokens.astype(np.int64))
