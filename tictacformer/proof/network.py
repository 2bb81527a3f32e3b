"""A one-block model's last token, restated so that it can be bounded over a whole input region.

There, a key and a value depend only on their token and its position, and the query is the same
throughout a `Group`. So each token adds a fixed vector to attention's sums, and the logits are a
function of those sums alone. The arithmetic is in float64.
"""

import copy
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from tictacformer.errors import InputError
from tictacformer.model.config import CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.model.transformer import Transformer
from tictacformer.proof.bounds import (
    Activation,
    Bounds,
    Linear,
    Norm,
    Residual,
    Sums,
    WeightedMeans,
)
from tictacformer.proof.regions import OPEN, Group, Regions

# exp of this is still far above the smallest float64, so no attention weight vanishes.
MAX_SCORE_GAP = 300


class Network:
    def __init__(self, model: Transformer) -> None:
        self.model = copy.deepcopy(model).cpu().double().eval().requires_grad_(False)
        self.block = self.model.block(0)
        self.unembed: Tensor = self.model.unembed.weight
        # Row t holds token t at every position, so the model itself gives us every query and key.
        self._tensors = self.model.run_with_cache(
            torch.arange(PAD)[:, None].expand(-1, CONTEXT_LENGTH)
        )
        self._terms = cache(self._find_terms)

    def final_stream(self, regions: Regions) -> Bounds:
        """What the unembedding reads. For a single context, the centre is its very value."""
        block, config, group = self.block, self.model.config, regions.group
        terms, bias = self._terms(group)
        rows = torch.from_numpy(regions.tokens).long() + VOCAB_SIZE * torch.arange(group.length)
        centre = embedding_bag(rows, terms.flatten(0, 1), mode="sum")
        open_pos = torch.tensor(regions.open_pos, dtype=torch.int64)
        choices = _moves_at(terms, group)[open_pos] - terms[open_pos, OPEN, None]
        sums = Sums(centre, choices, torch.from_numpy(regions.open_squares()))

        z = WeightedMeans(sums, config.heads)
        stream: Bounds = Linear(z, block.attention.output.weight, bias)
        stream = _normed(block.ln1_after, stream)
        if (mlp := block.mlp) is not None:
            before = Linear(_normed(block.ln2, stream), mlp.expand.weight, mlp.expand.bias)
            after = Activation(before, mlp.activation)
            answer = Linear(after, mlp.contract.weight, mlp.contract.bias)
            stream = Residual(stream, answer) if config.residual else answer
        for layer in (block.ln2_after, self.model.ln_final):  # A model has at most one of these.
            stream = _normed(layer, stream, is_last=True)
        return stream

    def logits(self, contexts: Regions) -> Tensor:
        """[n, 20] for regions with no open move."""
        return self.final_stream(contexts).centre @ self.unembed.T

    def _find_terms(self, group: Group) -> tuple[Tensor, Tensor]:
        """[pos, token, head × (d + 1)] what each adds to the sums, and what joins their means."""
        last = group.last_token, group.length - 1
        q, k, v = (
            self._tensors[f"blocks.0.{name}"].permute(2, 0, 1, 3)[: group.length] for name in "qkv"
        )  # [pos, token, head, d]
        scores = (k * q[last[::-1]]).sum(-1, keepdim=True) / q.shape[-1] ** 0.5
        scores = scores - scores.amax((0, 1))
        if not scores.min() > -MAX_SCORE_GAP:
            raise InputError(
                f"This model's attention scores lie more than {MAX_SCORE_GAP} apart, which is "
                "beyond the proof's arithmetic. Use `evaluate`, which can still certify it."
            )
        weights = scores.exp()
        # Attention's weights add up to 1, so we may take a typical value out of every value and
        # add it back afterwards. What is left is smaller, and so are the slacks.
        sums, totals = (_moves_at(each, group).sum((0, 1)) for each in (weights * v, weights))
        typical = sums / totals
        terms = torch.cat([weights * (v - typical), weights], -1).flatten(2)
        # In the centre, an open move is the mean of its nine squares. OPEN is the last token.
        terms = torch.cat([terms, _moves_at(terms, group).mean(1, keepdim=True)], 1)
        bias = self.block.attention.output(typical.flatten())
        if self.model.config.residual:
            bias = bias + self._tensors["blocks.0.resid_pre"][last]
        return terms, bias


def _moves_at(table: Tensor, group: Group) -> Tensor:
    """[pos, token, ...] -> [pos, 9, ...] the tokens of the side that moves at each position."""
    firsts = [group.first_token(pos) for pos in range(group.length)]
    return torch.stack([table[pos, first : first + 9] for pos, first in enumerate(firsts)])


def _normed(layer: nn.Module | None, source: Bounds, is_last: bool = False) -> Bounds:
    return Norm(source, layer, is_last) if isinstance(layer, nn.LayerNorm) else source
