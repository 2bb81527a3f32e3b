"""Prioritised replay: the boards that the model gets wrong come up more often."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from tictacformer.data.histories import mixed_histories
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import Tokens, last_pos
from tictacformer.evaluation.certificate import failing_contexts
from tictacformer.evaluation.predictions import Floats, Predictor
from tictacformer.evaluation.walk import walk
from tictacformer.games.base import SIDES
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.solvers.positions import Flags, Ints

UNIFORM = 0.3  # the fraction that is drawn from all boards alike, so that none is forgotten
WALK_LIMIT = 20_000  # contexts on each side


class Sample(NamedTuple):
    """Contexts with one example in each."""

    contexts: Tokens  # [n, 16]
    pos: Ints  # [n] the token position whose logits are trained
    targets: Ints  # [n] the number of the board there; in imitation, the next token


class Replay:
    def __init__(self, allowed: Flags) -> None:
        """`allowed` says which of the solver's boards may be trained on."""
        self.allowed = allowed
        # For each board, the probability that the model has lately put on other than best moves.
        self.error = np.ones(len(allowed), np.float32)

    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        """Boards drawn by their error, each at the end of a new random game."""
        allowed = np.flatnonzero(self.allowed)
        odds = (1 - UNIFORM) * _priorities(self.error[allowed]) + UNIFORM / len(allowed)
        boards = rng.permutation(np.repeat(allowed, rng.multinomial(count, odds)))
        games = mixed_histories(boards, rng)
        return Sample(games.last_contexts(), games.lengths.clip(max=CONTEXT_LENGTH - 1), boards)

    def update(self, boards: Ints, losses: Floats) -> None:
        """Move each board's error halfway to what these losses show."""
        errors = (1 - np.exp(-losses)).clip(0)
        visits = np.bincount(boards, minlength=len(self.error))
        met = visits > 0
        lately = np.bincount(boards, errors, len(self.error))[met] / visits[met]
        self.error[met] = (self.error[met] + lately) / 2

    def hard_examples(
        self, predict: Predictor, temperature: float, count: int, rng: np.random.Generator
    ) -> Sample:
        """Contexts that an opponent can steer the model into, drawn by how it errs in them."""
        parts = []
        for side in SIDES:
            # Ten contexts for each that we keep, so that looking costs less than learning.
            reached = walk(predict, side, min(WALK_LIMIT, 10 * count))
            probabilities = torch.from_numpy(reached.logits / temperature).softmax(1).numpy()
            error = (probabilities * ~token_labels().best[reached.positions]).sum(1)
            usable = np.flatnonzero(self.allowed[reached.positions])
            weakness = (error + failing_contexts(reached)) ** 2
            parts.append((reached.contexts(usable), reached.positions[usable], weakness[usable]))
        contexts, boards, weakness = map(np.concatenate, zip(*parts, strict=True))
        if not len(boards):
            return self.sample(count, rng)
        picks = rng.choice(len(boards), count, p=_priorities(weakness))
        return Sample(contexts[picks], last_pos(contexts[picks]), boards[picks])


def _priorities(error: Floats) -> NDArray[np.float64]:
    """They sum to 1. The square root keeps a few hopeless cases from filling every batch."""
    weights = np.sqrt(error.astype(np.float64)) + 1e-9
    return np.asarray(weights / weights.sum())
