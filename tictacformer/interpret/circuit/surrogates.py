"""A model with a surrogate, a simple function, in place of a part; and the games that test it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from torch import Tensor, nn

from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import held_out, token_labels
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.interpret.circuit.tables import Marks
from tictacformer.interpret.sample import Sample
from tictacformer.interpret.skills import Skills, skills_shown
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Ints, all_positions

FITTING_SIZE, CHECKING_SIZE = 36_000, 12_000
BEST = "plays best"
OWN = "the model itself"  # the row of every table in which nothing is replaced


@dataclass
class Pass:
    """A forward pass under way, over contexts of one length."""

    tokens: Tensor
    last: dict[str, Tensor] = field(default_factory=dict)  # the tensors so far, at the last token

    @cached_property
    def marks(self) -> Marks:
        return Marks.of(self.tokens.numpy())


# Gives a tensor's last row, or the whole of it.
Surrogate = Callable[[Pass], Tensor]


class WithSurrogates(nn.Module):
    """The model's own forward pass, with some of its block's tensors replaced."""

    def __init__(self, model: Transformer, **surrogates: Surrogate) -> None:
        super().__init__()
        self.model, self.surrogates = model, surrogates

    def forward(self, tokens: Tensor) -> Tensor:
        so_far = Pass(tokens)

        def replace(name: str, tensor: Tensor) -> Tensor:
            name = name.removeprefix("blocks.0.")
            so_far.last[name] = tensor[..., -1, :]
            if name not in self.surrogates:
                return tensor
            new = self.surrogates[name](so_far)
            return new if new.ndim == tensor.ndim else tensor.select_scatter(new, -2, -1)

        logits: Tensor = self.model(tokens, replace)
        if missing := self.surrogates.keys() - so_far.last.keys():
            raise InputError(f"This model's forward pass has no tensor {min(missing)} to replace.")
        return logits


def skills_with(model: Transformer, **surrogates: Surrogate) -> Skills:
    """The skills that remain on the checking sample, and the best rate there."""
    sample = checking_sample()
    top = predictor(WithSurrogates(model, **surrogates))(sample.windows).argmax(1)
    best = token_labels().best[sample.positions, top]
    return {**skills_shown(sample, top), BEST: float(best.mean())}


@cache
def fitting_sample() -> Sample:
    return _some(FITTING_SIZE, held=False)


@cache
def checking_sample() -> Sample:
    """None of these positions is in the fitting sample: not turned, mirrored or swapped either."""
    return _some(CHECKING_SIZE, held=True)


def by_games_of_every_length(positions: Ints) -> Sample:
    rng = np.random.default_rng(0)
    games = games_reaching(positions, rng.integers(CONTEXT_LENGTH + 1, size=len(positions)), rng)
    return Sample(positions, games, games.last_contexts())


def _some(size: int, *, held: bool) -> Sample:
    table = all_positions()
    pool = table.unfinished[held_out(0.25, seed=0)[table.unfinished] == held]
    pool = np.random.default_rng(0).permutation(pool)
    if not held:  # Openings are too few to leave to chance, and every game starts with one.
        pool = pool[np.argsort(table.depth[pool] > 2, kind="stable")]
    return by_games_of_every_length(pool[:size])
