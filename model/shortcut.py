"""The logits at one token position in each context, many times faster than the full forward pass.

Only train.py uses this, and only while it is found to equal `Transformer.forward`, which is the one
to read and to edit. Training asks for one prediction from each context. In a one-block model that
takes only one query, and the block's input can be only one of 16 × 20 = 320 vectors: a token's
embedding plus a position's. LayerNorm centres that sum and scales it, so

    ln1(token + pos) = scale[pos, token] · (centred token + centred pos) · gain + bias

and every key and value is a scaled sum of two out of just 20 + 16 = 36 vectors. We project those
36 once, and each context only looks up and weighs them.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tictacformer.model.config import CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.model.transformer import Transformer


def logits_at(model: nn.Module, contexts: Tensor, pos: Tensor) -> Tensor:
    """Contexts [n, 16] and a token position in each [n] -> the logits there [n, 20]."""
    assert isinstance(model, Transformer)
    config, block = model.config, model.block(0)
    attention, ln1, n = block.attention, block.ln1, len(pos)

    # What depends on the weights alone.
    by_token = model.embed.weight
    by_pos = (
        by_token.new_zeros(CONTEXT_LENGTH, config.width)
        if model.pos_embed is None
        else model.pos_embed.weight
    )
    inputs = (by_pos[:, None] + by_token).flatten(0, 1)  # [320, width]
    parts = torch.cat([by_token, by_pos])  # [36, width]
    scales, bias = torch.ones_like(inputs[:, 0]), torch.zeros_like(inputs[0])
    if isinstance(ln1, nn.LayerNorm):
        centred = inputs - inputs.mean(1, keepdim=True)
        scales, bias = (centred.square().mean(1) + ln1.eps).rsqrt(), ln1.bias  # [320], [width]
        parts = (parts - parts.mean(1, keepdim=True)) * ln1.weight
    queries = attention.split_heads(attention.query(ln1(inputs)))  # [head, 320, d]
    # The keys' bias adds the same to every score in a row, which softmax ignores.
    keys = attention.split_heads(linear(parts, attention.key.weight))  # [head, 36, d]
    values = attention.split_heads(linear(parts, attention.value.weight))  # [head, 36, d]
    all_scores = (keys / math.sqrt(config.head_width)) @ queries.transpose(1, 2)  # [head, 36, 320]
    # The values' bias comes through whole, since attention weights sum to 1.
    outputs = values @ attention.output.weight.T.view(config.heads, -1, config.width)
    output_bias = attention.output(attention.value(bias))

    # What depends on the contexts. The batch is the last axis, along which a CPU works fastest.
    tokens = contexts.T.contiguous().long()  # [16, n]
    every_pos = torch.arange(CONTEXT_LENGTH, device=contexts.device)[:, None]
    rows = tokens + VOCAB_SIZE * every_pos  # which of the 320 stands at each position
    own_row = rows.gather(0, pos[None])[0]  # [n]
    hidden = tokens == PAD
    if config.causal:
        hidden = hidden | (every_pos > pos)
    scale = scales.gather(0, rows.flatten()).view(CONTEXT_LENGTH, n)
    tokens = tokens.expand(config.heads, -1, -1)

    part_scores = all_scores.gather(2, own_row.expand(config.heads, len(parts), n))
    token_scores, pos_scores = torch.split(part_scores, [VOCAB_SIZE, CONTEXT_LENGTH], dim=1)
    scores = token_scores.gather(1, tokens) + pos_scores  # [head, 16, n]
    pattern = torch.addcmul(hidden * -1e30, scores, scale).softmax(1)
    pos_weights = pattern * scale
    token_weights = torch.zeros_like(token_scores).scatter_add_(1, tokens, pos_weights)
    weights = torch.cat([token_weights, pos_weights], dim=1).flatten(0, 1)  # [head × 36, n]
    attn_out = torch.addmm(output_bias, weights.T, outputs.flatten(0, 1))

    resid_pre = inputs.gather(0, own_row[:, None].expand(-1, config.width))
    stream = block.ln1_after(resid_pre + attn_out if config.residual else attn_out)
    if block.mlp is not None and block.ln2 is not None:
        mlp_out = block.mlp(block.ln2(stream))
        stream = stream + mlp_out if config.residual else mlp_out
    logits: Tensor = model.unembed(model.ln_final(block.ln2_after(stream)))
    return logits
