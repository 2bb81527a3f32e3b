"""Does the model keep a board in its head? Linear probes read one out of the residual stream."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from tictacformer.data.labels import held_out
from tictacformer.data.tokenizer import square_of
from tictacformer.errors import check_choice, check_whole
from tictacformer.evaluation.predictions import Floats, predictor
from tictacformer.games.base import SQUARES
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.interventions import Push, intervene
from tictacformer.interpret.sample import lab_sample, last_activations
from tictacformer.interpret.tracing import stream_stages, trace
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.solvers.positions import Flags, Ints

# What a probe can say of a square. "Mine" belongs to the side to move; age 0 is the last move.
CLASSES = {
    "owner": ("empty", "theirs", "mine"),
    "age": ("empty", "0", "1", "2", "3", "4", "5"),
}
TEST_SHARE = 0.5


@dataclass(frozen=True)
class Probe:
    """One linear classifier for each square, reading the last token's stream at one stage."""

    tensor: str
    target: str
    weight: Floats  # [9, classes, width]
    bias: Floats  # [9, classes]
    class_means: Floats  # [9, classes, width] the mean stream where a square is of a class
    # Shares of squares, in positions whose symmetry class the probe never saw:
    accuracy: float
    untrained_accuracy: float  # the same probe, fitted to a model with random weights
    guess_accuracy: float  # always answering with the square's commonest class

    def decode(self, model: Transformer, game: FadingGame) -> list[str]:
        """The board as the probe reads it from the model's stream."""
        scores = self.weight @ trace(model, game)[self.tensor][-1] + self.bias
        return [CLASSES[self.target][index] for index in scores.argmax(1)]

    def truth(self, game: FadingGame) -> list[str]:
        newest_first = game.marks[::-1]
        ages = np.array([newest_first.index(s) if s in newest_first else -1 for s in SQUARES])
        return [CLASSES[self.target][index] for index in _classes(self.target, ages)]

    def push(self, square: int, away_from: str, towards: str, strength: float = 1.0) -> Push:
        """A push along the probe's direction between two classes of one square.

        At strength 1 it covers the distance, along that direction, between the two classes' means.
        """
        check_whole("square", square, 0, 8)
        for name in (away_from, towards):
            check_choice("class", name, CLASSES[self.target])
        old, new = map(CLASSES[self.target].index, (away_from, towards))
        direction = self.weight[square, new] - self.weight[square, old]
        direction = direction / max(np.linalg.norm(direction), 1e-12)
        distance = abs((self.class_means[square, new] - self.class_means[square, old]) @ direction)
        return Push(self.tensor, tuple((strength * distance * direction).tolist()))


def fit_probes(model: Transformer, target: str = "owner") -> dict[str, Probe]:
    """A probe for each stage of the stream. `target` is "owner" or "age"."""
    check_choice("probe target", target, CLASSES)
    sample, stages = lab_sample(), stream_stages(model)
    labels, test = _classes(target, sample.ages), _test_rows()
    streams, control = (
        last_activations(network, stages.values()) for network in (model, untrained(model.config))
    )
    members = np.eye(len(CLASSES[target]), dtype=np.float32)[labels[~test]]  # [n, 9, classes]
    commonest = members.sum(0).argmax(1)
    probes = {}
    for stage, name in stages.items():
        weight, bias, accuracy = _fit(streams[name], labels, len(CLASSES[target]), test)
        sums = np.tensordot(members, streams[name][~test], axes=(0, 0))
        probes[stage] = Probe(
            tensor=name,
            target=target,
            weight=weight,
            bias=bias,
            class_means=sums / members.sum(0)[..., None].clip(1),
            accuracy=accuracy,
            untrained_accuracy=_fit(control[name], labels, len(CLASSES[target]), test)[2],
            guess_accuracy=float((labels[test] == commonest).mean()),
        )
    return probes


def steering_effect(model: Transformer, probe: Probe, strength: float = 1.0) -> dict[str, float]:
    """Make the square that the model wants look taken. How often does it then play elsewhere?

    The shares are over the probe's held-out positions: for a push along the probe's direction,
    and for a push as long in a random direction.
    """
    windows = lab_sample().windows[_test_rows()]
    wanted = predictor(model)(windows).argmax(1)
    rng, changed = np.random.default_rng(0), {"probe": 0, "random": 0}
    for square in SQUARES:
        rows = (square_of(wanted) == square) & (wanted < 18)
        push = probe.push(square, "empty", CLASSES[probe.target][1], strength)
        noise = rng.normal(size=len(push.vector))
        noise *= np.linalg.norm(push.vector) / np.linalg.norm(noise)
        for kind, change in (("probe", push), ("random", Push(push.name, tuple(noise.tolist())))):
            after = predictor(model, intervene(model, change))(windows[rows]).argmax(1)
            changed[kind] += int((after != wanted[rows]).sum())
    return {kind: count / len(windows) for kind, count in changed.items()}


def _classes(target: str, ages: Ints) -> Ints:
    return ages + 1 if target == "age" else np.where(ages < 0, 0, 1 + ages % 2)


def _test_rows() -> Flags:
    return held_out(TEST_SHARE, seed=0)[lab_sample().positions]


def _fit(streams: Floats, labels: Ints, classes: int, test: Flags) -> tuple[Floats, Floats, float]:
    """Logistic regression: its weight, its bias and its accuracy on the test rows."""
    # Whitened inputs let a few steps do. The whitening is folded back into the weights at the end.
    mean = streams[~test].mean(0)
    variances, axes = np.linalg.eigh(np.cov(streams[~test].T))
    whiten = (axes / np.sqrt(variances.clip(0) + 1e-5 * variances.max() + 1e-12)).astype(np.float32)
    inputs = torch.from_numpy((streams[~test] - mean) @ whiten).T
    answers = torch.from_numpy(labels[~test].T.copy())
    weight = torch.zeros(9, classes, len(mean), requires_grad=True)
    bias = torch.zeros(9, classes, 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = cross_entropy(weight @ inputs + bias, answers) + 1e-6 * weight.square().sum()
        torch.autograd.backward(value)
        return value

    with torch.enable_grad():
        optimiser.step(loss)  # type: ignore[no-untyped-call]
    raw_weight = weight.detach().numpy() @ whiten.T
    raw_bias = bias.detach().numpy()[..., 0] - raw_weight @ mean
    guesses = (raw_weight @ streams[test].T + raw_bias[..., None]).argmax(1).T
    return raw_weight, raw_bias, float((guesses == labels[test]).mean())
