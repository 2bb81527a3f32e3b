"""Where each attention head looks, on average."""

from dataclasses import dataclass, field

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.games.base import Side
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.arguments import as_transformer
from tictacformer.interpret.interventions import block_tensor
from tictacformer.interpret.sample import Sample, activations, lab_sample
from tictacformer.interpret.skills import rows_by_side
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags
from tictacformer.storage.checkpoint import ModelName


@dataclass(frozen=True, repr=False)
class HeadProfile:
    """The last token's mean attention in games that fill the context. Age 0 is the last move.

    Read `by_side` first. A head may do one job on X's turn and another on O's, and the mean of
    the two, which the other fields hold, then describes neither.
    """

    by_age: Floats  # [16], adds up to 1
    by_side: dict[Side, "HeadProfile"] = field(default_factory=dict)  # by the side to move

    @property
    def theirs(self) -> float:
        """On the marks of the side that just moved."""
        return float(self.by_age[: FadingGame.MARKS_KEPT : 2].sum())

    @property
    def mine(self) -> float:
        """On the marks of the side to move."""
        return float(self.by_age[1 : FadingGame.MARKS_KEPT : 2].sum())

    @property
    def faded(self) -> float:
        """On the ten moves that have left the board."""
        return float(self.by_age[FadingGame.MARKS_KEPT :].sum())

    def __repr__(self) -> str:
        return f"HeadProfile({self})"

    def __str__(self) -> str:
        if self.by_side:
            return "; ".join(f"{side} to move, {one}" for side, one in self.by_side.items())
        live = " ".join(f"{weight:.2f}" for weight in self.by_age[: FadingGame.MARKS_KEPT])
        return f"ages 0 to 5: {live}, faded: {self.faded:.3f}"


def attention_profile(model: Transformer | ModelName, block: int = 0) -> list[HeadProfile]:
    """One profile for each head of the block."""
    model, sample = as_transformer(model), lab_sample()
    sample = sample[sample.games.lengths >= CONTEXT_LENGTH]
    by_age = attention_by_age(model, sample, block)

    def profile(head: int, rows: Flags | slice) -> Floats:
        return np.asarray(by_age[rows, head].mean(0, np.float64), np.float32)

    sides = rows_by_side(sample)
    return [
        HeadProfile(
            profile(head, slice(None)),
            {side: HeadProfile(profile(head, rows)) for side, rows in sides.items()},
        )
        for head in range(by_age.shape[1])
    ]


def attention_by_age(model: Transformer, sample: Sample, block: int) -> Floats:
    """[n, head, age] the last token's attention weights, for games that fill the context."""
    name = block_tensor(model, block, "pattern")
    return activations(model, sample, name)[name][..., ::-1]
