"""Changes to a forward pass. Each is an edit to one named tensor, made through the model's hook.

    hook = intervene(model, HeadOff(0), NeuronOff(17))
    tictacformer.predict(model, game, hook=hook)

"The last token" below is the last place of the tensor, so give the model windows without padding,
as `predict`, `trace` and `rates_with` do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from tictacformer.data.histories import HistoryKind
from tictacformer.errors import InputError, check_choice, check_whole
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import Rates, measure_rates
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.tracing import trace
from tictacformer.model.config import WINDOW
from tictacformer.model.transformer import Hook, Transformer, no_hook

# A tensor's name, and a function that changes a copy of it in place.
Edit = tuple[str, Callable[[Tensor], object]]


class Intervention(Protocol):
    def edit(self, model: Transformer) -> Edit:
        """Raises `InputError` if this model has no such part."""


@dataclass(frozen=True)
class HeadOff:
    """The head writes nothing."""

    head: int
    block: int = 0

    def edit(self, model: Transformer) -> Edit:
        check_whole("head", self.head, 0, model.config.heads - 1)
        return block_tensor(model, self.block, "z"), lambda z: z[:, self.head].zero_()


@dataclass(frozen=True)
class NeuronOff:
    """The neuron never fires."""

    neuron: int
    block: int = 0

    def edit(self, model: Transformer) -> Edit:
        check_has_neurons(model)
        check_whole("neuron", self.neuron, 0, model.config.mlp_width - 1)
        return block_tensor(model, self.block, "mlp_post"), lambda x: x[..., self.neuron].zero_()


@dataclass(frozen=True)
class EdgeOff:
    """The last token cannot look at the one `moves_back` before it. Other weights grow to suit."""

    moves_back: int
    head: int | None = None  # None is every head
    block: int = 0

    def edit(self, model: Transformer) -> Edit:
        check_whole("moves back", self.moves_back, 0, WINDOW - 1)
        if self.head is not None:
            check_whole("head", self.head, 0, model.config.heads - 1)
        heads = slice(None) if self.head is None else self.head

        def hide(scores: Tensor) -> None:
            if self.moves_back < scores.shape[-1]:
                # Not -inf: with every edge off, the softmax should be even rather than NaN.
                scores[:, heads, -1, -1 - self.moves_back] = -1e9

        return block_tensor(model, self.block, "masked_scores"), hide


@dataclass(frozen=True)
class PositionsOff:
    """Nothing is added to tell the places apart."""

    def edit(self, model: Transformer) -> Edit:
        if not model.config.positions:
            raise InputError("This model has no positional encoding to switch off.")
        return "pos_embed", Tensor.zero_


@dataclass(frozen=True)
class Patch:
    """The last token gets the activation that it has in another game."""

    name: str  # such as "blocks.0.attn_out"
    source: FadingGame

    def edit(self, model: Transformer) -> Edit:
        check_choice("activation", self.name, patchable(model))
        donor = torch.from_numpy(trace(model, self.source)[self.name][..., -1, :])
        return self.name, lambda x: x[..., -1, :].copy_(donor)


@dataclass(frozen=True)
class Push:
    """A vector is added to the last token's activation."""

    name: str
    vector: tuple[float, ...]

    def edit(self, model: Transformer) -> Edit:
        check_choice("activation", self.name, patchable(model))
        size = trace(model, FadingGame())[self.name].shape[-1]
        if len(self.vector) != size:
            raise InputError(f"{self.name} needs a vector of {size}, not {len(self.vector)}.")
        return self.name, lambda x: x[..., -1, :].add_(x.new_tensor(self.vector))


def intervene(model: Transformer, *interventions: Intervention) -> Hook:
    """The hook that makes all these changes. The model's weights stay as they are."""
    if not interventions:
        return no_hook  # which lets `predictor` take its shortcut
    edits = [intervention.edit(model) for intervention in interventions]

    def hook(name: str, tensor: Tensor) -> Tensor:
        for target, change in edits:
            if target == name:
                tensor = tensor.clone()
                change(tensor)
        return tensor

    return hook


def rates_with(
    model: Transformer, *interventions: Intervention, history: HistoryKind = "short"
) -> Rates:
    """The safe, best and legal rates over all positions, with these changes made."""
    return measure_rates(predictor(model, intervene(model, *interventions)), history)


def patchable(model: Transformer) -> list[str]:
    """The tensors that hold one vector for each place."""
    between_places = ("mask", "scores", "pattern")
    return [
        name for name in trace(model, FadingGame()).tensors if not name.endswith(between_places)
    ]


def block_tensor(model: Transformer, block: int, name: str) -> str:
    check_whole("block", block, 0, model.config.depth - 1)
    return f"blocks.{block}.{name}"


def check_has_neurons(model: Transformer) -> None:
    if not model.config.mlp:
        raise InputError("This model has no MLP, so it has no neurons.")
