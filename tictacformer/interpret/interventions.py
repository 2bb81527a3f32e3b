"""Ablation, activation patching and steering. Each edits one named tensor, through the hook.

    hook = intervene(model, HeadOff(0), NeuronOff(17))
    tictacformer.predict(model, game, hook=hook)

An edit never meets padding: in a padded batch it is given each game's own positions, so the last
row of its tensor is the game's last token.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.histories import HistoryKind
from tictacformer.errors import InputError, check_choice, check_whole, plain, quote
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import Rates, measure_rates
from tictacformer.games import as_game
from tictacformer.games.notation import Moves
from tictacformer.interpret.sample import last_activations
from tictacformer.interpret.tracing import (
    as_transformer,
    block_tensor,
    is_query_by_key,
    neuron_tensor,
    tensors_of,
    trace,
)
from tictacformer.model.config import CONTEXT_LENGTH, PAD
from tictacformer.model.transformer import Hook, Transformer, no_hook
from tictacformer.storage.checkpoint import ModelName
from tictacformer.storage.tensors import digest
from tictacformer.storage.weights import reference_logits
from tictacformer.torch_helpers import evaluating

# A function that changes a copy of a tensor in place, and with it that tensor's name.
Change = Callable[[Tensor], object]
Edit = tuple[str, Change]
Ablation = Literal["zero", "mean"]  # what a part that is switched off gives instead


@runtime_checkable
class Intervention(Protocol):
    def edit(self, model: Transformer) -> Edit:
        """Raises `InputError` if this model has no such part."""


@dataclass(frozen=True)
class HeadOff:
    """Ablate a head: its output becomes zero, or its mean."""

    head: int
    block: int = 0
    to: Ablation = "zero"

    def edit(self, model: Transformer) -> Edit:
        head = check_whole("head", self.head, 0, model.config.heads - 1)
        name = block_tensor(model, self.block, "z")
        replacement = _replacement(model, name, self.to)[head]
        return name, lambda z: z[:, head].copy_(replacement)


@dataclass(frozen=True)
class NeuronOff:
    """Ablate a neuron: its activation becomes zero, or its mean."""

    neuron: int
    block: int = 0
    to: Ablation = "zero"

    def edit(self, model: Transformer) -> Edit:
        name = neuron_tensor(model, self.block)
        replacement = _replacement(model, name, self.to)
        neuron = check_whole("neuron", self.neuron, 0, len(replacement) - 1)
        return name, lambda x: x[..., neuron].copy_(replacement[neuron])


@dataclass(frozen=True)
class EdgeOff:
    """The last token cannot look at the one `moves_back` before it. Other weights grow to suit."""

    moves_back: int
    head: int | None = None  # None is every head
    block: int = 0

    def edit(self, model: Transformer) -> Edit:
        moves_back = check_whole("moves back", self.moves_back, 0, CONTEXT_LENGTH - 1)
        heads = _heads(model, self.head)

        def hide(scores: Tensor) -> None:
            if moves_back < scores.shape[-1]:
                # Not -inf: with every edge off, the softmax should be even rather than NaN.
                scores[:, heads, -1, -1 - moves_back] = -1e9

        return block_tensor(model, self.block, "masked_scores"), hide


@dataclass(frozen=True)
class PositionsOff:
    """The position embeddings become zero, or all become their mean."""

    to: Ablation = "zero"

    def edit(self, model: Transformer) -> Edit:
        if model.config.position_kind == "rotary":
            raise InputError(
                "Rotary positions turn the queries and keys, and add no vector that could be "
                "switched off. Compare with a model trained without positions."
            )
        if model.pos_embed is None:
            raise InputError("This model has no positional encoding to switch off.")
        mean = model.pos_embed.weight.detach().mean(0)
        return "pos_embed", (lambda x: x.copy_(mean)) if _is_mean(self.to) else Tensor.zero_


@dataclass(frozen=True)
class Patch:
    """Activation patching: a token position gets the activation that it has in another game.

    `place` counts from 0, or from −1 for the last token, in each game's own context. It may be a
    list, or "all", which lines the games up at their last tokens. A game too short to have a
    position is left as it is there.
    """

    name: str  # such as "blocks.0.attn_out"
    source: Moves
    head: int | None = None  # None is every head
    place: int | Sequence[int] | Literal["all"] = -1

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", as_game(self.source))
        place = plain(self.place)
        several = isinstance(place, Iterable) and not isinstance(place, str)
        object.__setattr__(self, "place", tuple(map(plain, place)) if several else place)  # type: ignore[call-overload]

    def edit(self, model: Transformer) -> Edit:
        check_choice("activation", self.name, patchable(model))
        cached = torch.from_numpy(trace(model, self.source)[self.name])  # [..., seq, numbers]
        if self.head is not None and cached.ndim != 3:
            raise InputError(f"{self.name} has no heads. Patch q, k, v, pattern or z by head.")
        heads, positions = _heads(model, self.head), self._positions(cached.shape[-2])
        cached = cached[heads].to(model.embed.weight.detach())
        return self.name, lambda x: paste(self.name, x[:, heads], cached, positions)

    def _positions(self, length: int) -> list[int]:
        if self.place == "all":
            return list(range(-length, 0))
        positions = self.place if isinstance(self.place, tuple) else (self.place,)
        return [check_whole("place, in the source,", p, -length, length - 1) for p in positions]


@dataclass(frozen=True)
class Push:
    """A steering vector: it is added to the last token's activation."""

    name: str
    vector: tuple[float, ...]

    def __post_init__(self) -> None:
        given = self.vector
        try:
            numbers = np.array(given.tolist() if isinstance(given, Tensor) else given, float)
        except (TypeError, ValueError):
            numbers = np.array(np.nan)
        if numbers.ndim != 1 or not np.isfinite(numbers).all():
            raise InputError(f"A push needs a row of finite numbers, not {quote(given)}.")
        object.__setattr__(self, "vector", tuple(numbers.tolist()))

    def edit(self, model: Transformer) -> Edit:
        tensors = tensors_of(model)
        check_choice("activation", self.name, [n for n in tensors if not is_query_by_key(n)])
        size = tensors[self.name].shape[-1]
        if len(self.vector) != size:
            raise InputError(f"{self.name} needs a vector of {size}, not {len(self.vector)}.")
        return self.name, lambda x: x[..., -1, :].add_(x.new_tensor(self.vector))


def intervene(model: Transformer | ModelName, *interventions: Intervention | Hook) -> Hook:
    """The hook that makes all these changes, and then calls any hooks of your own among them.

    The model's weights stay as they are.
    """
    model, edits, own_hooks = as_transformer(model), [], []
    for each in interventions:
        if isinstance(each, type) or not (isinstance(each, Intervention) or callable(each)):
            raise InputError(f"Give changes such as HeadOff(0), one by one, not {quote(each)}.")
        if isinstance(each, Intervention):
            edits.append(each.edit(model))
        elif each is not no_hook:
            own_hooks.append(each)
    if not edits and not own_hooks:
        return no_hook
    with evaluating(model):
        of_pad = model.run_with_cache(torch.tensor([[PAD]], device=model.device))
    if missing := [name for name in ("embed", *dict(edits)) if name not in of_pad]:
        raise InputError(
            f"This model's forward pass does not hand {missing[0]} to its hook, so the change "
            "cannot be made. Put that `hook(...)` back."
        )
    is_pad = torch.zeros(0, 0, dtype=torch.bool, device=model.device)

    def hook(name: str, tensor: Tensor) -> Tensor:
        nonlocal is_pad
        if name == "embed":  # A hook is not shown the tokens, but it can recognise PAD's vector.
            is_pad = (tensor == of_pad["embed"]).all(-1)
        if changes := [change for target, change in edits if target == name]:
            tensor = tensor.clone()
            for part in _without_padding(name, tensor, is_pad):
                for change in changes:
                    change(part)
        for own_hook in own_hooks:
            tensor = own_hook(name, tensor)
        return tensor

    return hook


def rates_with(
    model: Transformer | ModelName,
    *interventions: Intervention | Hook,
    history: HistoryKind = "short",
    hook: Hook = no_hook,
) -> Rates:
    """The safe, best and legal rates over all positions, with these changes made."""
    model = as_transformer(model)
    return measure_rates(predictor(model, intervene(model, *interventions, hook)), history)


def paste(name: str, into: Tensor, source: Tensor, positions: Iterable[int]) -> None:
    """Copy the rows of these token positions, where `into` has them. Both are [..., seq, n]."""
    length = into.shape[-2]
    for pos in (pos for pos in positions if -length <= pos < length):
        row = source[..., pos, :]
        if is_query_by_key(name):
            row = _lined_up(row, pos % length - pos % source.shape[-2], length)
        into[..., pos, :].copy_(row)


def patchable(model: Transformer) -> list[str]:
    """The tensors that hold one vector for each token, and the attention patterns."""
    return [name for name in tensors_of(model) if not name.endswith(("mask", "scores"))]


def _without_padding(name: str, tensor: Tensor, is_pad: Tensor) -> list[Tensor]:
    """Views of the tensor that hold its games' own positions, without the padding."""
    if not is_pad.any():
        return [tensor]
    real = (~is_pad).int()
    starts, ends = real.argmax(1).tolist(), (real.shape[1] - real.flip(1).argmax(1)).tolist()
    return [
        tensor[row : row + 1, ..., own, own if is_query_by_key(name) else slice(None)]
        for row, own in enumerate(map(slice, starts, ends))
    ]


def _heads(model: Transformer, head: int | None) -> slice:
    if head is None:
        return slice(None)
    head = check_whole("head", head, 0, model.config.heads - 1)
    return slice(head, head + 1)


def _lined_up(weights: Tensor, shift: int, length: int) -> Tensor:
    """A row of attention moved along to a context of another length, and made to sum to 1 again."""
    moved = torch.nn.functional.pad(weights, (shift, length - shift - weights.shape[-1]))
    return moved / moved.sum(-1, keepdim=True).clamp(min=1e-30)


def _is_mean(to: Ablation) -> bool:
    return check_choice("replacement", to, ("zero", "mean")) == "mean"


def _replacement(model: Transformer, name: str, to: Ablation) -> Tensor:
    """What replaces one token's activation in an ablation: zeros, or its mean."""
    weight = model.embed.weight.detach()
    if not _is_mean(to):
        return weight.new_zeros(tensors_of(model)[name][..., 0, :].shape)
    on_cpu = {key: tensor.cpu() for key, tensor in model.state_dict().items()}
    return _mean(model, digest(on_cpu, reference_logits(model).tolist()), name).to(weight)


@lru_cache(maxsize=8)
def _mean(model: Transformer, state: str, name: str) -> Tensor:
    """Over the last tokens of the lab's sample. `state` is new once the model has changed."""
    return torch.from_numpy(last_activations(model, [name])[name].mean(0))
