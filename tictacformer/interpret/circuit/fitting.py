"""Fit the circuit's surrogates to a model's activations, and follow them through one game.

The solver has no part in this: every table imitates the model, right or wrong.
"""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.tokenizer import encode_batch, last_pos, token_of
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats, Prediction, predict
from tictacformer.games.base import SQUARES
from tictacformer.games.notation import Moves, as_game
from tictacformer.interpret.circuit.surrogates import (
    Surrogate,
    WithSurrogates,
    fitting_sample,
    skills_with,
)
from tictacformer.interpret.circuit.tables import AGES, Ages, Marks, Table
from tictacformer.interpret.sample import activations
from tictacformer.interpret.skills import Skills
from tictacformer.interpret.tracing import as_transformer, trace
from tictacformer.model.config import CONTEXT_LENGTH, DEFAULT_TEMPERATURE
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName
from tictacformer.torch_helpers import torch_defaults

SINGLES: list[Ages] = [(age,) for age in AGES]
# The mover's oldest mark fades as it moves, and the opponent's as it replies. These four stay.
MY_PAIR, THEIR_PAIR = (1, 3), (0, 2)
OTHER_PAIRS: list[Ages] = [p for p in combinations(AGES, 2) if p not in (MY_PAIR, THEIR_PAIR)]
# What the neurons do, in layers. Each table is fitted to what those before it leave.
LAYERS: dict[str, list[Ages]] = {
    "side to move": [()],
    "single marks": SINGLES,
    "my pair": [MY_PAIR],
    "their pair": [THEIR_PAIR],
    "other pairs": OTHER_PAIRS,
}
MIXED_PAIRS: list[Ages] = [(0, 1), (2, 3)]
REST = "the rest"
RECORDED = ("pattern", "resid_mid", "mlp_pre", "mlp_post")


@dataclass(frozen=True)
class Step:
    """One layer of the account of the neurons, in one game."""

    neurons: Floats  # what the layer adds to each neuron
    change: Floats  # [20] what that adds to the logits
    prediction: Prediction  # with the layers so far in place of the neurons

    @property
    def by_square(self) -> dict[int, float]:
        """The change for the side to move. Only differences count, so empty squares average 0."""
        game = self.prediction.game
        change = self.change[[token_of(game.to_move, square) for square in SQUARES]]
        return dict(enumerate((change - change[[not o for o in game.board]].mean()).tolist()))


@dataclass(frozen=True)
class Walk:
    """One game's way through the circuit. Rows by age cover the marks that are on the board."""

    attention: Floats  # [head, age] where the last token looks
    usual_attention: Floats  # [head, age] where it looks on average, for this side to move
    vectors: Floats  # [age, width] each mark's vector
    summed: Floats  # [width] their sum, and a constant for the side to move and the number of marks
    stream: Floats  # [width] the stream after attention, which `summed` explains
    steps: dict[str, Step]  # by layer, and then "the rest", which ends at the model's own logits


@dataclass(frozen=True, repr=False, eq=False)
class Circuit:
    model: Transformer
    attention: Tensor  # [kind of context, head, age] the mean pattern; see `context_kinds`
    stream: Table  # the stream after attention, as one vector for each mark
    layers: dict[str, Table]  # the neurons
    mixed_pairs: Table  # a control: fitted in place of my pair and theirs
    lines: Tensor  # [side, 2, neuron] the slope and intercept of each neuron's linear fit
    marks: Marks  # of the fitting sample...
    streams: Tensor  # ...and its streams after attention
    groups: dict[str, Tensor] = field(default_factory=dict)  # by skill, once searched for

    def __repr__(self) -> str:
        return f"Circuit(layers={list(self.layers)})"

    @property
    def neuron_count(self) -> int:
        return self.lines.shape[-1]

    @cached_property
    def own_skills(self) -> Skills:
        """The model's, with nothing replaced."""
        return skills_with(self.model)

    def neurons_up_to(self, layer: str) -> Surrogate:
        """The layers as far as this one, as a surrogate for `mlp_post`."""
        tables = list(self.layers.values())[: list(self.layers).index(layer) + 1]
        return lambda now: torch.stack([table(now.marks) for table in tables]).sum(0)

    def linearised(self, pre: Tensor, side: Tensor) -> Tensor:
        """The neurons linearised: each activation is replaced by the line that fits it best."""
        slope, intercept = self.lines[side].unbind(1)
        return slope * pre + intercept

    @torch_defaults()
    def walk(self, game: Moves, temperature: float = DEFAULT_TEMPERATURE) -> Walk:
        game = as_game(game)
        seen, marks, live = trace(self.model, game), Marks.of(encode_batch([game])), len(game.marks)
        said = {
            layer: predict(
                WithSurrogates(self.model, mlp_post=self.neurons_up_to(layer)), game, temperature
            )
            for layer in self.layers
        }
        said[REST] = seen.prediction(temperature)
        added = {layer: table(marks)[0].numpy() for layer, table in self.layers.items()}
        added[REST] = seen["blocks.0.mlp_post"][-1] - np.sum(list(added.values()), axis=0)
        changes = np.diff([one.logits for one in said.values()], axis=0, prepend=np.float32(0))
        kind = context_kinds(torch.tensor([len(seen.tokens)]), marks.side)[0]
        return Walk(
            attention=seen["blocks.0.pattern"][:, -1, ::-1][:, :live],
            usual_attention=self.attention[kind, :, :live].numpy(),
            vectors=self.stream.look_up(marks)[0, 1 : 1 + live].numpy(),
            summed=self.stream(marks)[0].numpy(),
            stream=seen["blocks.0.resid_mid"][-1],
            steps={
                layer: Step(added[layer], change, said[layer])
                for layer, change in zip(said, changes, strict=True)
            },
        )


@torch_defaults()
def fit_circuit(model: Transformer | ModelName) -> Circuit:
    """Fit every explanation, on 36,000 positions. `check_circuit` says whether they hold."""
    model = as_transformer(model)
    if model.config.depth > 1 or not model.config.mlp:
        has = "no MLP" if model.config.depth == 1 else f"{model.config.depth} blocks"
        raise InputError(
            f"The circuit is an account of one block, with attention and an MLP, and this model "
            f"has {has}. The lab's other tools apply to it."
        )
    model, sample = copy.deepcopy(model).cpu().float().eval(), fitting_sample()
    model.requires_grad_(False)
    found = activations(model, sample, [f"blocks.0.{name}" for name in RECORDED])
    patterns, streams, pre, post = map(torch.from_numpy, found.values())
    if pre.shape != post.shape:
        raise InputError(
            "The circuit needs one number in mlp_pre for each neuron in mlp_post, and this model's "
            f"edited MLP has {pre.shape[-1]} and {post.shape[-1]}. The lab's other tools apply."
        )
    marks, last = Marks.of(sample.windows), torch.from_numpy(last_pos(sample.windows))

    # Counting back from the last token wraps round into the zeros after a short game.
    pos_by_age = (last[:, None, None] - torch.arange(CONTEXT_LENGTH)) % CONTEXT_LENGTH
    kinds, patterns = context_kinds(last + 1, marks.side), patterns.take_along_dim(pos_by_age, 2)
    attention = patterns.new_zeros(2 * CONTEXT_LENGTH, *patterns.shape[1:])
    attention.index_add_(0, kinds, patterns)
    attention /= attention.sum(-1, keepdim=True).clamp(1e-12)

    layers, left = {}, post
    for name, terms in LAYERS.items():
        if terms == [MY_PAIR]:
            mixed_pairs = Table.fit(MIXED_PAIRS, marks, left)
        layers[name] = Table.fit(terms, marks, left)
        left = left - layers[name](marks)
    return Circuit(
        model=model,
        attention=attention,
        stream=Table.fit([(), *SINGLES], marks, streams),
        layers=layers,
        mixed_pairs=mixed_pairs,
        lines=torch.stack([_line(pre[marks.side == s], post[marks.side == s]) for s in (0, 1)]),
        marks=marks,
        streams=streams,
    )


def as_circuit(circuit: Circuit | Transformer | ModelName) -> Circuit:
    return circuit if isinstance(circuit, Circuit) else fit_circuit(circuit)


def context_kinds(lengths: Tensor, sides: Tensor) -> Tensor:
    """A number for each side to move, and for each game too short for a move to have faded."""
    return 2 * (lengths - 1).clamp(max=len(AGES) + 1) + sides


def _line(x: Tensor, y: Tensor) -> Tensor:
    slope = ((x - x.mean(0)) * y).mean(0) / x.var(0, correction=0).clamp(1e-12)
    return torch.stack([slope, y.mean(0) - slope * x.mean(0)])
