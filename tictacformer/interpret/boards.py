"""Reading a vector as a board: a value, a head's output, and the residual stream.

Each reader is one linear map, fitted in closed form on a seeded sample and scored on positions
from other symmetry classes. Its `holds` says whether it reads this model well enough to be drawn.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tictacformer.data.tokenizer import square_of
from tictacformer.evaluation.predictions import Floats
from tictacformer.games.base import SQUARES, Side
from tictacformer.interpret.arguments import as_transformer, untrained_like
from tictacformer.interpret.interventions import block_tensor
from tictacformer.interpret.probes import CLASSES, board_classes
from tictacformer.interpret.sample import Sample, activations, labelled_positions
from tictacformer.interpret.skills import rows_by_side
from tictacformer.interpret.tracing import stream_stages
from tictacformer.model.config import PAD, START
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Ints
from tictacformer.storage.checkpoint import ModelName

Doubles = NDArray[np.float64]

SAMPLE_SIZE = 4_000
GOOD_FIT = 0.9  # the R², or the accuracy, from which a reading holds
WHOLE_BOARD = 0.98  # the accuracy from which a probe is said to read all of the board
RIDGE = 1e-4  # added to a covariance matrix's diagonal, as a fraction of the mean variance


@dataclass(frozen=True)
class SquareReader:
    """A linear regression from one of a head's vectors to an amount on each square."""

    weight: Floats  # [9, head_width]
    bias: Floats  # [9]
    r_squared: float  # the fraction of the variance that it explains, in held-out positions

    @property
    def holds(self) -> bool:
        return self.r_squared >= GOOD_FIT

    def read(self, vectors: Floats) -> Floats:
        """[..., head_width] -> [..., 9]"""
        return vectors @ self.weight.T + self.bias


@dataclass(frozen=True)
class HeadReaders:
    value: SquareReader  # from `v`: 1 on the token's own square, and 0 on the others
    output: SquareReader  # from `z`: the attention weight that each square's moves were given


@dataclass(frozen=True)
class BoardReader:
    """A linear probe for each square and side to move, fitted by linear discriminant analysis.

    It is the quick, closed-form relative of `fit_probes(model, "age")`. Its classes are "empty"
    and the ages 0 to 5, and a mark's owner follows from its age.
    """

    tensor: str
    weight: dict[Side, Floats]  # [9, 7, width], by the side to move
    bias: dict[Side, Floats]  # [9, 7]
    accuracy: float  # of the owners, over the squares of held-out positions
    untrained_accuracy: float  # the control: the same probe, fitted to random weights

    @property
    def holds(self) -> bool:
        return self.accuracy >= GOOD_FIT

    def read(self, stream: Floats, to_move: Side) -> list[str]:
        """From the last token's stream: each square is "empty", "theirs" or "mine"."""
        owners = _owners(self.weight[to_move], self.bias[to_move], stream[None])[0]
        return [CLASSES["owner"][owner] for owner in owners]


def fit_head_readers(model: Transformer | ModelName, block: int = 0) -> list[HeadReaders]:
    """For each head of the block."""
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

    fit, test = (examples(sample[: SAMPLE_SIZE // 4]) for sample in _samples())
    return [
        HeadReaders(
            *(
                _regress(x[:, head], y[:, head], test_x[:, head], test_y[:, head])
                for (x, y), (test_x, test_y) in zip(fit, test, strict=True)
            )
        )
        for head in range(model.config.heads)
    ]


def fit_board_readers(model: Transformer | ModelName) -> dict[str, BoardReader]:
    """For each stage of the residual stream, under the names that `logit_lens` gives them."""
    model = as_transformer(model)
    stages, (fit, test) = stream_stages(model), _samples()
    ages, owners = board_classes("age", fit.ages), board_classes("owner", test.ages)

    def readers(network: Transformer) -> list[BoardReader]:
        fit_streams, test_streams = (activations(network, s, stages.values()) for s in (fit, test))
        found = []
        for name in stages.values():
            weight, bias, read = {}, {}, np.empty_like(owners)
            for side, rows in rows_by_side(fit).items():
                weight[side], bias[side] = _discriminants(fit_streams[name][rows], ages[rows])
            for side, rows in rows_by_side(test).items():
                read[rows] = _owners(weight[side], bias[side], test_streams[name][rows])
            found.append(BoardReader(name, weight, bias, float((read == owners).mean()), np.nan))
        return found

    return {
        stage: replace(own, untrained_accuracy=control.accuracy)
        for stage, own, control in zip(
            stages, readers(model), readers(untrained_like(model)), strict=True
        )
    }


@cache
def _samples() -> tuple[Sample, Sample]:
    """To fit on, and to test on."""
    return labelled_positions(SAMPLE_SIZE).split()


def _regress(x: Floats, y: Floats, test_x: Floats, test_y: Floats) -> SquareReader:
    x_mean, y_mean = x.mean(0, np.float64), y.mean(0, np.float64)
    weight = np.linalg.solve(_covariance(x - x_mean), (x - x_mean).T @ (y - y_mean) / len(x)).T
    bias = y_mean - weight @ x_mean
    error = np.square(test_x @ weight.T + bias - test_y).mean()
    variance = test_y.var(0, np.float64).mean()
    r_squared = float(1 - error / variance) if variance > 1e-9 else 0.0  # It only looks at START.
    return SquareReader(weight.astype(np.float32), bias.astype(np.float32), r_squared)


def _discriminants(streams: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """For each square, the linear classifier that is best for Gaussians of one covariance."""
    weights, biases = [], []
    for labels in classes.T:
        members = np.eye(len(CLASSES["age"]))[labels]
        counts = members.sum(0)
        means = members.T @ streams / counts[:, None]
        weight = np.linalg.solve(_covariance(streams - means[labels]), means.T).T
        weights.append(weight)
        biases.append(np.log(counts) - (weight * means).sum(1) / 2)
    return np.array(weights, np.float32), np.array(biases, np.float32)


def _covariance(centred: Doubles) -> Doubles:
    """With a ridge, so that it can be inverted even where some dimensions never change."""
    covariance = centred.T @ centred / len(centred)
    ridge = RIDGE * covariance.diagonal().mean() + 1e-12
    return np.asarray(covariance + ridge * np.eye(len(covariance)))


def _owners(weight: Floats, bias: Floats, streams: Floats) -> Ints:
    """[n, 9] indices into CLASSES["owner"]."""
    ages = (np.tensordot(streams, weight, (1, 2)) + bias).argmax(2) - 1
    return board_classes("owner", ages)
