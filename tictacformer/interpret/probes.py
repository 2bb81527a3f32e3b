"""Linear probes that read the board from the residual stream, and steering along them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from tictacformer.data.labels import held_out
from tictacformer.data.tokenizer import square_of
from tictacformer.errors import (
    InputError,
    check_choice,
    check_flag,
    check_number,
    check_whole,
    plain,
    quote,
)
from tictacformer.evaluation.predictions import Floats, is_top, predictor
from tictacformer.games.base import SIDES, SQUARES, Side
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import Moves, as_game
from tictacformer.interpret.interventions import Push, intervene
from tictacformer.interpret.sample import lab_sample, last_activations
from tictacformer.interpret.tracing import as_transformer, stream_stages, trace
from tictacformer.model.config import START
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.storage.checkpoint import ModelName
from tictacformer.storage.model_files import model_file_of, new_model
from tictacformer.torch_helpers import torch_defaults

# What a probe can say of a square. "Mine" belongs to the side to move; age 0 is the last move.
CLASSES = {
    "owner": ("empty", "theirs", "mine"),
    "age": ("empty", "0", "1", "2", "3", "4", "5"),
}
# One of those two, or your own question about a game, with one answer or a list of them.
Target = str | Callable[[FadingGame], Any]
TEST_SHARE = 0.5
MAX_CLASSES = 32
MAX_STRENGTH = 1e6


@dataclass(frozen=True)
class Probe:
    """A linear classifier for each square, reading the last token's stream at one stage.

    A model may store the board one way on X's turn and another way on O's, which no single
    classifier can read. So `by_side` holds one probe for each, and `decode` and the accuracies use
    those. `weight`, `bias` and `class_means` belong to one classifier for both sides.

    With a target of your own, read "answer" for "square".
    """

    tensor: str
    target: Target
    weight: Floats = field(repr=False)  # [9, classes, width]
    bias: Floats = field(repr=False)  # [9, classes]
    class_means: Floats = field(repr=False)  # like `weight`: the mean stream in each class
    # Fractions of squares, in positions whose symmetry class the probe never saw:
    accuracy: float
    untrained_accuracy: float  # the same probe, fitted to a model with random weights
    guess_accuracy: float  # always answering with the square's commonest class
    pooled_accuracy: float  # of `weight` and `bias`
    classes: tuple[Any, ...] = field(repr=False)
    by_side: dict[Side, "Probe"] = field(default_factory=dict, repr=False)  # by the side to move

    def decode(self, model: Transformer | ModelName, game: Moves) -> Any:
        """The board as the probe reads it from the model's stream, in the form of `truth`."""
        game = as_game(game)
        probe, stream = self.by_side.get(game.to_move, self), self._stream(model, game)
        answers = [self.classes[index] for index in (probe.weight @ stream + probe.bias).argmax(1)]
        return answers if np.ndim(self.truth(game)) else answers[0]

    def truth(self, game: Moves) -> Any:
        """The class of each square, or what your own target says."""
        game = as_game(game)
        if callable(self.target):
            return self.target(game)
        newest_first = game.marks[::-1]
        ages = np.array([newest_first.index(s) if s in newest_first else -1 for s in SQUARES])
        return [self.classes[index] for index in _board_classes(self.target, ages)]

    def push(
        self,
        square: int,
        away_from: Any,
        towards: Any,
        strength: float = 1.0,
        *,
        side: Side | None = None,
    ) -> Push:
        """The steering vector from one class of a square to another, when `side` is to move.

        At strength 1 it covers the distance, along that direction, between the two classes' means.
        Without a side it follows the classifier for both.
        """
        probe = self
        if side is not None:
            check_choice("side", side, SIDES)
            probe = self.by_side.get(side, self)
        square = check_whole("square", square, 0, len(self.weight) - 1)
        strength = check_number("strength", strength, -MAX_STRENGTH, MAX_STRENGTH)
        old, new = self._index(away_from), self._index(towards)
        weight, means = probe.weight[square], probe.class_means[square]
        direction = weight[new] - weight[old]
        direction = direction / max(np.linalg.norm(direction), 1e-12)
        distance = abs((means[new] - means[old]) @ direction)
        return Push(self.tensor, tuple((strength * distance * direction).tolist()))

    def _index(self, name: Any) -> int:
        spelled = [str(one) for one in self.classes]
        return spelled.index(check_choice("class", str(plain(name)), spelled))

    def _stream(self, model: Transformer | ModelName, game: FadingGame) -> Floats:
        tensors = trace(as_transformer(model), game).tensors
        if self.tensor not in tensors or tensors[self.tensor].shape[-1] != self.weight.shape[-1]:
            raise InputError("This probe was fitted to a model of another shape.")
        return np.asarray(tensors[self.tensor][-1])


def fit_probes(
    model: Transformer | ModelName, target: Target = "owner", *, by_side: bool = True
) -> dict[str, Probe]:
    """A probe for each stage of the stream.

    `target` is "owner", "age", or a function from a game to its class or to a list of classes.
    `by_side=False` fits one classifier to both sides' turns, and no others.
    """
    model, by_side = as_transformer(model), check_flag("by_side", by_side)
    sample, stages, test = lab_sample(), stream_stages(model), _test_rows()
    classes, labels = _labels(target)
    untrained = new_model(model.config, 0, model_file_of(model))  # the same code, random weights
    streams, control = (last_activations(each, stages.values()) for each in (model, untrained))

    def fit(name: str, rows: Flags, *, controlled: bool = True) -> Probe:
        train, scored = rows & ~test, rows & test
        weight, bias = _fit(streams[name][train], labels[train], len(classes))
        accuracy = _accuracy(weight, bias, streams[name][scored], labels[scored])
        untrained_accuracy = np.nan
        if controlled:
            blind = _fit(control[name][train], labels[train], len(classes))
            untrained_accuracy = _accuracy(*blind, control[name][scored], labels[scored])
        members = np.eye(len(classes), dtype=np.float32)[labels[train]]  # [n, 9, classes]
        sums, counts = np.tensordot(members, streams[name][train], axes=(0, 0)), members.sum(0)
        return Probe(
            tensor=name,
            target=target,
            weight=weight,
            bias=bias,
            class_means=sums / counts[..., None].clip(1),
            accuracy=accuracy,
            untrained_accuracy=untrained_accuracy,
            guess_accuracy=float((labels[scored] == counts.argmax(1)).mean()),
            pooled_accuracy=accuracy,
            classes=classes,
        )

    everything = np.ones(len(test), bool)
    if not by_side:
        return {stage: fit(name, everything) for stage, name in stages.items()}
    probes, fractions = {}, [rows[test].mean() for rows in sample.rows_by_side().values()]
    for stage, name in stages.items():
        sides = {side: fit(name, rows) for side, rows in sample.rows_by_side().items()}
        scores: dict[str, Any] = {
            score: float(np.dot(fractions, [getattr(probe, score) for probe in sides.values()]))
            for score in ("accuracy", "untrained_accuracy", "guess_accuracy")
        }
        probes[stage] = replace(fit(name, everything, controlled=False), by_side=sides, **scores)
    return probes


def steering_effect(
    model: Transformer | ModelName, probe: Probe, strength: float = 1.0
) -> dict[str, float]:
    """Make the square that the model wants look taken. How often does its top token then change?

    There are two rates: for the steering vector of the classifier for both sides, and for a random
    vector of the same length. They are over the probe's held-out positions, less those in which
    the top tokens tie, since any push would settle a tie.
    """
    if not isinstance(probe, Probe) or callable(probe.target):
        raise InputError(
            'This needs one probe of the board, such as fit_probes(model, "age")["attention"].'
        )
    model, contexts = as_transformer(model), lab_sample().windows[_test_rows()]
    logits = predictor(model)(contexts)
    wanted = logits.argmax(1)
    wants_a_square = (is_top(logits).sum(1) == 1) & (wanted < START)
    if not wants_a_square.any():
        raise InputError("This model never prefers one square, so it has no choice to steer.")
    rng, changed = np.random.default_rng(0), {"probe": 0, "random": 0}
    for square in SQUARES:
        rows = wants_a_square & (square_of(wanted) == square)
        push = probe.push(square, "empty", probe.classes[1], strength)
        noise = rng.normal(size=len(push.vector))
        noise *= np.linalg.norm(push.vector) / np.linalg.norm(noise)
        for kind, change in (("probe", push), ("random", Push(push.name, tuple(noise)))):
            after = predictor(model, intervene(model, change))(contexts[rows]).argmax(1)
            changed[kind] += int((after != wanted[rows]).sum())
    return {kind: count / int(wants_a_square.sum()) for kind, count in changed.items()}


def _labels(target: Target) -> tuple[tuple[Any, ...], Ints]:
    """The classes, and for each game of the sample the class of each answer, [n, answers]."""
    sample = lab_sample()
    if not callable(target):
        if not isinstance(target, str) or target not in CLASSES:
            raise InputError(
                f"Unknown probe target {quote(target)}. Choose from {', '.join(CLASSES)}, or give "
                "a function of a game, such as `lambda game: 4 in game.legal_moves`."
            )
        return CLASSES[target], _board_classes(target, sample.ages)
    index_of: dict[Any, int] = {}
    labels = []
    for row in range(len(sample.games)):
        said = target(sample.games[row])
        answers = said if isinstance(said, list | tuple) or np.ndim(said) else [said]
        try:
            labels.append([index_of.setdefault(plain(one), len(index_of)) for one in answers])
        except TypeError:
            raise InputError(f"A class is a name, a number or a flag, not {quote(said)}.") from None
        if len(labels[-1]) != len(labels[0]) or len(index_of) > MAX_CLASSES:
            raise InputError(
                f"A probe's target must give as many answers for every game, out of at most "
                f"{MAX_CLASSES} classes, and it gave {quote(said)}. Round or group its answers."
            )
    if len(index_of) < 2:
        raise InputError("This target says the same of every game, so there is nothing to read.")
    return tuple(index_of), np.array(labels)


def _board_classes(target: str, ages: Ints) -> Ints:
    return ages + 1 if target == "age" else np.where(ages < 0, 0, 1 + ages % 2)


def _test_rows() -> Flags:
    return held_out(TEST_SHARE, seed=0)[lab_sample().positions]


@torch_defaults()
def _fit(streams: Floats, labels: Ints, classes: int) -> tuple[Floats, Floats]:
    """Logistic regression: its weight and its bias."""
    # Whitened inputs let a few steps do. The whitening is folded back into the weights at the end.
    mean = streams.mean(0)
    variances, axes = np.linalg.eigh(np.cov(streams.T))
    whiten = (axes / np.sqrt(variances.clip(0) + 1e-5 * variances.max() + 1e-12)).astype(np.float32)
    inputs = torch.from_numpy((streams - mean) @ whiten).T
    answers = torch.from_numpy(labels.T.copy())
    weight = inputs.new_zeros(len(answers), classes, len(mean), requires_grad=True)
    bias = inputs.new_zeros(len(answers), classes, 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = cross_entropy(weight @ inputs + bias, answers) + 1e-6 * weight.square().sum()
        torch.autograd.backward(value)
        return value

    with torch.enable_grad():
        optimiser.step(loss)  # type: ignore[no-untyped-call]
    raw_weight = weight.detach().numpy() @ whiten.T
    return raw_weight, bias.detach().numpy()[..., 0] - raw_weight @ mean


def _accuracy(weight: Floats, bias: Floats, streams: Floats, labels: Ints) -> float:
    return float((labels == (weight @ streams.T + bias[..., None]).argmax(1).T).mean())
