"""Where each attention head looks on average, and which squares its values carry."""

from dataclasses import dataclass, field

import numpy as np

from tictacformer.data.tokenizer import square_of
from tictacformer.evaluation.predictions import Floats
from tictacformer.games.base import SQUARES, Side
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.sample import Sample, activations, lab_sample, labelled_positions
from tictacformer.interpret.tracing import as_transformer, block_tensor
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName

REGRESSION_SAMPLE = 2_000  # positions: half to fit on, and half to score
GOOD_FIT = 0.9  # the R² from which a regression is worth drawing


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


@dataclass(frozen=True)
class SquareReader:
    """A linear regression from one of a head's vectors to an amount on each square."""

    weight: Floats  # [9, head_width]
    bias: Floats  # [9]
    r_squared: float  # the fraction of the variance that it explains, in held-out positions

    @property
    def holds(self) -> bool:
        return self.r_squared >= GOOD_FIT


@dataclass(frozen=True)
class HeadReaders:
    value: SquareReader  # from `v`: 1 on the token's own square, and 0 on the others
    output: SquareReader  # from `z`: the attention weight that each square's moves were given


def attention_profile(model: Transformer | ModelName, block: int = 0) -> list[HeadProfile]:
    """One profile for each head of the block."""
    model, sample = as_transformer(model), lab_sample()
    sample = sample[sample.games.lengths >= CONTEXT_LENGTH]
    name, sides = block_tensor(model, block, "pattern"), sample.rows_by_side()

    def mean(attention: Floats) -> Floats:
        return np.asarray(attention.mean(0, np.float64), np.float32)

    return [
        HeadProfile(mean(head), {side: HeadProfile(mean(head[sides[side]])) for side in sides})
        for head in activations(model, sample, name)[name][..., ::-1].swapaxes(0, 1)  # [n, age]
    ]


def fit_head_readers(model: Transformer | ModelName, block: int = 0) -> list[HeadReaders]:
    """For each head of the block, the linear maps that show its vectors as boards."""
    model = as_transformer(model)
    v, pattern, z = (block_tensor(model, block, name) for name in ("v", "pattern", "z"))

    def examples(sample: Sample) -> list[tuple[Floats, Floats]]:
        """The vectors [n, head, d] and their boards [n, head, 9]: for values, then for outputs."""
        tokens = sample.windows
        squares = (square_of(tokens)[..., None] == SQUARES) & (tokens < START)[..., None]
        boards = squares.astype(np.float32)  # [n, pos, 9]; START has no square
        values = activations(model, sample, v, every_place=True)[v].swapaxes(1, 2)[tokens != PAD]
        last = activations(model, sample, [pattern, z])
        own_squares = boards[tokens != PAD, None].repeat(model.config.heads, 1)
        return [(values, own_squares), (last[z], last[pattern] @ boards)]

    fit, test = (examples(sample) for sample in labelled_positions(REGRESSION_SAMPLE).split())
    return [
        HeadReaders(
            *(
                _regress(x[:, head], y[:, head], test_x[:, head], test_y[:, head])
                for (x, y), (test_x, test_y) in zip(fit, test, strict=True)
            )
        )
        for head in range(model.config.heads)
    ]


def _regress(x: Floats, y: Floats, test_x: Floats, test_y: Floats) -> SquareReader:
    """Least squares. Directions in which `x` hardly varies are left out."""
    x_mean, y_mean = x.mean(0), y.mean(0)
    weight = np.linalg.lstsq(x - x_mean, y - y_mean, rcond=1e-3)[0].T
    bias = y_mean - weight @ x_mean
    error = np.square(test_x @ weight.T + bias - test_y).mean()
    variance = test_y.var(0, np.float64).mean()
    r_squared = float(1 - error / variance) if variance > 1e-9 else 0.0  # It only looks at START.
    return SquareReader(weight.astype(np.float32), bias.astype(np.float32), r_squared)
