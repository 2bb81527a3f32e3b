"""The logits at one place in each window, many times faster than the full forward pass.

Only training uses this, and only while it is seen to equal `Transformer.forward`, which is the one
to read and to edit. Training asks for one prediction from each window. In a one-block model that
takes only one query, and the block's input can be only one of 16 × 20 = 320 vectors: a token's
embedding plus a place's. LayerNorm centres that sum and scales it, so

    ln1(token + place) = scale[place, token] · (centred token + centred place) · gain + bias

and every key and value is a scaled sum of two out of just 20 + 16 = 36 vectors. We project those
36 once, and each window only looks up and weighs them.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tictacformer.model.config import CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.model.transformer import Transformer


def logits_at(model: Transformer, windows: Tensor, places: Tensor) -> Tensor:
    """Windows [n, 16] and a place in each [n] -> the logits at that place [n, 20]."""
    config, block = model.config, model.block(0)
    attention, ln1, n = block.attention, block.ln1, len(places)

    # What depends on the weights alone.
    by_token = model.embed.weight
    by_place = (
        by_token.new_zeros(CONTEXT_LENGTH, config.width)
        if model.pos_embed is None
        else model.pos_embed.weight
    )
    inputs = (by_place[:, None] + by_token).flatten(0, 1)  # [320, width]
    parts = torch.cat([by_token, by_place])  # [36, width]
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

    # What depends on the windows. The batch is the last axis, along which a CPU works fastest.
    tokens = windows.T.contiguous().long()  # [16, n]
    every_place = torch.arange(CONTEXT_LENGTH, device=windows.device)[:, None]
    rows = tokens + VOCAB_SIZE * every_place  # which of the 320 stands at each place
    own_row = rows.gather(0, places[None])[0]  # [n]
    hidden = tokens == PAD
    if config.causal:
        hidden = hidden | (every_place > places)
    scale = scales.gather(0, rows.flatten()).view(CONTEXT_LENGTH, n)
    tokens = tokens.expand(config.heads, -1, -1)

    part_scores = all_scores.gather(2, own_row.expand(config.heads, len(parts), n))
    token_scores, place_scores = torch.split(part_scores, [VOCAB_SIZE, CONTEXT_LENGTH], dim=1)
    scores = token_scores.gather(1, tokens) + place_scores  # [head, 16, n]
    pattern = torch.addcmul(hidden * -1e30, scores, scale).softmax(1)
    place_weights = pattern * scale
    token_weights = torch.zeros_like(token_scores).scatter_add_(1, tokens, place_weights)
    weights = torch.cat([token_weights, place_weights], dim=1).flatten(0, 1)  # [head × 36, n]
    attn_out = torch.addmm(output_bias, weights.T, outputs.flatten(0, 1))

    resid_pre = inputs.gather(0, own_row[:, None].expand(-1, config.width))
    stream = block.ln1_after(resid_pre + attn_out if config.residual else attn_out)
    if block.mlp is not None and block.ln2 is not None:
        mlp_out = block.mlp(block.ln2(stream))
        stream = stream + mlp_out if config.residual else mlp_out
    logits: Tensor = model.unembed(model.ln_final(block.ln2_after(stream)))
    return logits
