"""The logit lens, and direct logit attribution."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.errors import InputError, check_whole
from tictacformer.evaluation.predictions import Floats, Prediction, predict
from tictacformer.games.notation import Moves, as_game
from tictacformer.interpret.tracing import (
    as_transformer,
    in_block,
    neuron_counts,
    stream_stages,
    to_numpy,
    trace,
)
from tictacformer.model.config import VOCAB_SIZE
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName
from tictacformer.torch_helpers import torch_defaults

# The tensors that write into the stream, with nothing but a linear layer in between.
WRITERS = ("embed", "pos_embed", "z", "mlp_post")


def logit_lens(
    model: Transformer | ModelName, game: Moves, temperature: float = 1.0
) -> dict[str, Prediction]:
    """What the model would say if it stopped after each stage. Each is normalised afresh."""
    model = as_transformer(model)
    seen, end = trace(model, as_game(game)), f"blocks.{model.config.depth - 1}.resid_post"

    def skip_to_end(stream: Floats, name: str, tensor: Tensor) -> Tensor:
        return tensor.new_tensor(stream[None]) if name == end else tensor

    return {
        stage: predict(model, seen.game, temperature, partial(skip_to_end, seen[name]))
        for stage, name in stream_stages(model).items()
    }


@dataclass(frozen=True)
class Attribution:
    """One token's logit, split by what wrote directly into the final stream."""

    logit: float
    parts: dict[str, float]  # embedding, position, each head, each MLP and biases: adds to `logit`
    by_move: Floats  # [block, head, seq] adds up to each head's part; position 0 is the oldest
    by_neuron: Floats  # [block, neuron] adds up to each MLP's part


@torch_defaults()
def attribute(model: Transformer | ModelName, game: Moves, token: int) -> Attribution:
    """Direct logit attribution: with LayerNorm's scale frozen, a logit is a sum over the parts.

    Without residual connections only the last sublayer reaches the end, so the rest get zero.
    """
    model, token = as_transformer(model), check_whole("token", token, 0, VOCAB_SIZE - 1)
    config, seen = model.config, trace(_in_full_precision(model), as_game(game))
    effects, biases = direct_effects(model, seen.tokens, [token])
    worth = {name: effect[0] for name, effect in effects.items()}

    parts = {"embedding": seen["embed"][-1] @ worth["embed"]}
    if "pos_embed" in worth:  # Rotary positions write nothing: they only steer attention.
        parts["position"] = seen["pos_embed"][-1] @ worth["pos_embed"]
    by_move = np.zeros((config.depth, config.heads, len(seen.tokens)), np.float32)
    by_neuron = np.zeros((config.depth, max(neuron_counts(model))), np.float32)
    for block in range(config.depth):
        prefix = f"blocks.{block}."
        values = (seen[prefix + "v"] * worth[prefix + "z"][:, None]).sum(2)  # [head, seq]
        by_move[block] = seen[prefix + "pattern"][:, -1] * values
        for head in range(config.heads):
            parts[in_block(model, block, f"head {head}")] = by_move[block, head].sum()
        if config.mlp:
            amounts = seen[prefix + "mlp_post"][-1] * worth[prefix + "mlp_post"]
            by_neuron[block, : len(amounts)] = amounts
            parts[in_block(model, block, "MLP")] = by_neuron[block].sum()
    totals = {name: float(amount) for name, amount in {**parts, "biases": biases}.items()}
    logit = float(seen["logits"][-1, token])
    _check_sum(list(totals.values()), logit)
    return Attribution(logit, totals, by_move, by_neuron)


@torch_defaults()
@torch.enable_grad()
def direct_effects(
    model: Transformer, context: Sequence[int], tokens: Sequence[int], *, scaled: bool = True
) -> tuple[dict[str, Floats], float]:
    """What one unit of each writer at the last token adds to each token's logit, [tokens, ...].

    Also what all the biases add to those logits together. Both are gradients of the model's own
    `forward`, with every writer cut off from its inputs. Unless `scaled`, LayerNorm does not
    divide, and the answer is the same for every context.
    """
    frozen = _in_full_precision(model).eval().requires_grad_()
    for module in frozen.modules():
        if isinstance(module, nn.LayerNorm):
            module.register_forward_hook(partial(_frozen_norm, scaled=scaled))
    writers: dict[str, Tensor] = {}

    def cut_off(name: str, tensor: Tensor) -> Tensor:
        if name.rpartition(".")[2] not in WRITERS:
            return tensor
        writers[name] = tensor.detach().requires_grad_()
        return writers[name].clone()  # which the forward pass may change in place

    biases = [weight for name, weight in frozen.named_parameters() if name.endswith("bias")]
    logits = frozen(torch.tensor([context] * len(tokens), device=model.device), cut_off)
    total = logits[range(len(tokens)), -1, tokens].sum()  # a row of the batch for each token
    slopes = torch.autograd.grad(total, [*writers.values(), *biases], materialize_grads=True)
    effects = {name: slope[..., -1, :] for name, slope in zip(writers, slopes, strict=False)}
    with torch.no_grad():
        written = [float((writers[name][..., -1, :] * e).sum()) for name, e in effects.items()]
        by_bias = zip(biases, slopes[len(writers) :], strict=True)
        constant = sum(float((bias * slope).sum()) for bias, slope in by_bias)
        _check_sum([*written, constant], float(total))
    return {name: to_numpy(effect) for name, effect in effects.items()}, constant


def _in_full_precision(model: Transformer) -> Transformer:
    """A copy in float32 or better. In half precision, rounding would stop the parts adding up."""
    return copy.deepcopy(model).to(torch.promote_types(model.embed.weight.dtype, torch.float32))


def _frozen_norm(norm: nn.LayerNorm, inputs: tuple[Tensor], _: Tensor, *, scaled: bool) -> Tensor:
    """LayerNorm, with the number that it divides by taken as a constant."""
    x = inputs[0] - inputs[0].mean(-1, keepdim=True)
    if scaled:
        x = x / (x.detach().square().mean(-1, keepdim=True) + norm.eps).sqrt()
    x = x if norm.weight is None else x * norm.weight
    return x if norm.bias is None else x + norm.bias


def _check_sum(parts: list[float], logit: float) -> None:
    if not abs(sum(parts) - logit) <= 1e-4 * (1 + sum(map(abs, parts))):
        raise InputError(
            "This model's logits are not a sum of what its embeddings, heads and neurons write: "
            f"the parts add up to {sum(parts):.3f}, not {logit:.3f}. Its forward pass must differ "
            "from the usual one, so they cannot be split. The lens and interventions still apply."
        )
