"""The model's own `forward`, with a KV cache, for measures that ask about very many contexts.

Only the last token's logits are wanted. In a model of one block, the earlier tokens give it only
their keys and values, and those depend on nothing but the token and its position. So we record them
once, and a hook hands them to `forward`, which then does the rest of its work on one token.
"""

from functools import cached_property

import torch
from torch import Tensor, nn

from tictacformer.data.tokenizer import Tokens
from tictacformer.evaluation.predictions import TOKENS_AT_ONCE, Floats, Predictor, is_top, predictor
from tictacformer.evaluation.stock import agree, trial_contexts
from tictacformer.model.config import CONTEXT_LENGTH, PAD
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName, as_model


def cached_predictor(model: nn.Module | ModelName) -> Predictor:
    """`predictor(model)`, with the same top tokens, and logits that differ only by rounding.

    An edit to the model may make the cache wrong. So it is tried on contexts of every length first,
    and left out unless it agrees.
    """
    model = as_model(model)
    plain = predictor(model)
    if not isinstance(model, Transformer) or model.config.depth != 1:
        return plain
    cached = predictor(_WithCache(model), tokens_at_once=6 * TOKENS_AT_ONCE)

    def next_logits(contexts: Tokens) -> Floats:
        try:
            logits = cached(contexts)
        except Exception:  # Edited code may fail in any way on the hook's shorter tensors.
            return plain(contexts)
        is_close = is_top(logits).sum(1) > 1
        if is_close.any():  # Rounding must not settle a tie.
            logits[is_close] = plain(contexts[is_close])
        return logits

    both = (torch.from_numpy(predict(trial_contexts())) for predict in (plain, next_logits))
    return next_logits if agree(*both) else plain


class _WithCache(nn.Module):
    def __init__(self, model: Transformer) -> None:
        super().__init__()
        self.model = model
        self.training = False  # or `predictor` would switch every layer's mode on each call

    @cached_property
    def cache(self) -> dict[str, Tensor]:
        """The keys and the values, each [token, head, pos, d]."""
        rows = torch.arange(PAD, device=self.model.device)[:, None].repeat(1, CONTEXT_LENGTH)
        recorded = self.model.run_with_cache(rows)  # Row t holds token t at every position.
        return {name: recorded[name].contiguous() for name in ("blocks.0.k", "blocks.0.v")}

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, seq, 20], with the last token's logits at every position."""
        _, heads, length, d = self.cache["blocks.0.k"].shape
        head, pos = (torch.arange(n, device=tokens.device) for n in (heads, tokens.shape[1]))
        rows = (tokens[:, None, :] * heads + head[:, None]) * length + pos  # [batch, head, seq]

        def hook(name: str, tensor: Tensor) -> Tensor:
            if name in self.cache:
                return nn.functional.embedding(rows, self.cache[name].view(-1, d))
            return tensor[..., -1:, :] if name in ("embed", "pos_embed", "mask") else tensor

        logits: Tensor = self.model(tokens, hook)
        return logits.expand(-1, tokens.shape[1], -1)
