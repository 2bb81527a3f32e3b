"""A one-block model at its last place, restated so that it can take a whole bundle at once.

There, a key and a value depend only on their token and place, and the query only on the family. So
each token at each place adds a fixed vector to attention's sums, and the logits are a function of
those sums alone. The arithmetic is in float64.
"""

import copy
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from tictacformer.errors import InputError
from tictacformer.model.config import CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.model.transformer import Transformer
from tictacformer.proof.bounds import Activation, Cloud, Linear, Norm, Residual, Sums, WeightedMeans
from tictacformer.proof.windows import OPEN, Bundles, Family

# exp of this is still far above the smallest float64, so no attention weight vanishes.
MAX_SCORE_GAP = 300


class Network:
    def __init__(self, model: Transformer) -> None:
        self.model = copy.deepcopy(model).cpu().double().eval().requires_grad_(False)
        self.block = self.model.block(0)
        self.unembed: Tensor = self.model.unembed.weight
        # Row t holds token t at every place, so the model itself gives us every query and key.
        self._tensors = self.model.run_with_cache(
            torch.arange(PAD)[:, None].expand(-1, CONTEXT_LENGTH)
        )
        self._terms = cache(self._find_terms)

    def final_stream(self, bundles: Bundles) -> Cloud:
        """What the unembedding reads. For a single window, the centre is its very value."""
        block, config, family = self.block, self.model.config, bundles.family
        terms, bias = self._terms(family)
        rows = torch.from_numpy(bundles.tokens).long() + VOCAB_SIZE * torch.arange(family.length)
        centre = embedding_bag(rows, terms.flatten(0, 1), mode="sum")
        places = torch.tensor(bundles.open_places, dtype=torch.int64)
        choices = _moves_at(terms, family)[places] - terms[places, OPEN, None]
        sums = Sums(centre, choices, torch.from_numpy(bundles.open_squares()))

        z = WeightedMeans(sums, config.heads)
        stream: Cloud = Linear(z, block.attention.output.weight, bias)
        stream = _normed(block.ln1_after, stream)
        if (mlp := block.mlp) is not None:
            before = Linear(_normed(block.ln2, stream), mlp.expand.weight, mlp.expand.bias)
            after = Activation(before, mlp.activation)
            answer = Linear(after, mlp.contract.weight, mlp.contract.bias)
            stream = Residual(stream, answer) if config.residual else answer
        for layer in (block.ln2_after, self.model.ln_final):  # A model has at most one of these.
            stream = _normed(layer, stream, is_last=True)
        return stream

    def logits(self, windows: Bundles) -> Tensor:
        """[n, 20] for bundles with no open move."""
        return self.final_stream(windows).centre @ self.unembed.T

    def _find_terms(self, family: Family) -> tuple[Tensor, Tensor]:
        """[place, token, head × (d + 1)] what each adds to the sums, and what joins their means."""
        last = family.last_token, family.length - 1
        q, k, v = (
            self._tensors[f"blocks.0.{name}"].permute(2, 0, 1, 3)[: family.length] for name in "qkv"
        )  # [place, token, head, d]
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
        sums, totals = (_moves_at(each, family).sum((0, 1)) for each in (weights * v, weights))
        typical = sums / totals
        terms = torch.cat([weights * (v - typical), weights], -1).flatten(2)
        # The centre has the mean of the nine moves at each open place. OPEN is the last token.
        terms = torch.cat([terms, _moves_at(terms, family).mean(1, keepdim=True)], 1)
        bias = self.block.attention.output(typical.flatten())
        if self.model.config.residual:
            bias = bias + self._tensors["blocks.0.resid_pre"][last]
        return terms, bias


def _moves_at(table: Tensor, family: Family) -> Tensor:
    """[place, token, ...] -> [place, 9, ...] the tokens of the side that moves at each place."""
    firsts = [family.first_token(place) for place in range(family.length)]
    return torch.stack([table[place, first : first + 9] for place, first in enumerate(firsts)])


def _normed(layer: nn.Module | None, source: Cloud, is_last: bool = False) -> Cloud:
    return Norm(source, layer, is_last) if isinstance(layer, nn.LayerNorm) else source
