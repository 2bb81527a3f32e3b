"""A decoder-only transformer, written out in full. Read it from the top.

    tokens -> embedding + position -> [attention -> MLP] x depth -> LayerNorm -> logits

Each token in the context carries one vector, its residual stream. Attention and the MLP read from
it and add their outputs back. Only in attention do tokens share information.

Every intermediate tensor passes through `hook(name, tensor)`, which normally hands it straight
back. A different hook can record it or swap it, and that is all the app and the lab need.

The config gives the sizes. By default they are the game's; at others this class is GPT-2.

Change anything here: train.py, every measure and the app all run this file.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from tictacformer.model.alternatives import activation, layer_norm, position_table, rotation
from tictacformer.model.config import ModelConfig
from tictacformer.model.modules import check_config, check_hook, check_inputs

Hook = Callable[[str, Tensor], Tensor]


def no_hook(name: str, tensor: Tensor) -> Tensor:
    return tensor


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = check_config(config)
        self.embed = nn.Embedding(config.vocab_size, config.width)
        self.pos_embed = position_table(config)  # nn.Embedding(context_length, width), or None
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.depth))
        self.ln_final = layer_norm(config)  # nn.LayerNorm(width)
        self.unembed = nn.Linear(config.width, config.vocab_size, bias=False)

    def forward(self, tokens: Tensor, hook: Hook = no_hook) -> Tensor:
        """Tokens [batch, seq] -> at each position, the next token's logits [batch, seq, vocab]."""
        check_inputs(self.config, tokens, hook)
        # What each token is...
        stream: Tensor = hook("embed", self.embed(tokens))  # [batch, seq, width]
        # ...and where it stands. Without this, attention sees the tokens as an unordered set.
        if self.pos_embed is not None:
            pos = token_positions(tokens, self.config.pad_token)
            stream = stream + hook("pos_embed", self.pos_embed(pos))

        mask = hook("mask", self.attention_mask(tokens))  # [batch, 1, seq, seq]
        for index, block in enumerate(self.blocks):
            stream = block(stream, mask, _prefixed(hook, f"blocks.{index}."))

        stream = hook("ln_final", self.ln_final(stream))
        return hook("logits", self.unembed(stream))

    def attention_mask(self, tokens: Tensor) -> Tensor:
        """M: 0 where a row's token may attend to a column's token, and -inf elsewhere."""
        hidden = padding_mask(tokens, self.config.pad_token)
        if self.config.causal:
            hidden = hidden | causal_mask(tokens)
        mask = torch.where(hidden, -math.inf, 0.0).to(self.embed.weight.dtype)
        return mask[:, None]  # the same for every head

    def run_with_cache(self, tokens: Tensor, hook: Hook = no_hook) -> dict[str, Tensor]:
        """One forward pass, and every tensor in it by name. The last is "logits"."""
        check_hook(hook)
        cache: dict[str, Tensor] = {}

        def record(name: str, tensor: Tensor) -> Tensor:
            tensor = hook(name, tensor)
            cache[name] = tensor.detach().clone()
            return tensor

        self(tokens, record)
        return cache

    @property
    def device(self) -> torch.device:
        return self.unembed.weight.device

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def block(self, index: int) -> "Block":
        """`blocks[index]`, with its type."""
        block = self.blocks[index]
        assert isinstance(block, Block)
        return block


class Block(nn.Module):
    """Attention, then an MLP. Each reads a normalised copy of the stream (pre-norm) and adds."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.residual = config.residual
        self.ln1 = layer_norm(config)
        self.attention = Attention(config)
        self.ln2 = layer_norm(config) if config.mlp else None
        self.mlp = MLP(config) if config.mlp else None
        # These two do nothing, unless the config moves LayerNorm to after each part.
        self.ln1_after = layer_norm(config, "after")
        self.ln2_after = layer_norm(config, "after") if config.mlp else nn.Identity()

    def forward(self, stream: Tensor, mask: Tensor, hook: Hook = no_hook) -> Tensor:
        stream = hook("resid_pre", stream)  # [batch, seq, width], as are all in this class

        if self.residual:
            stream = stream + self.attention(hook("ln1", self.ln1(stream)), mask, hook)
        else:  # Without the `stream +`, a part's output is all that survives it.
            stream = self.attention(hook("ln1", self.ln1(stream)), mask, hook)
        stream = hook("resid_mid", self.ln1_after(stream))

        if self.mlp is not None and self.ln2 is not None:
            if self.residual:
                stream = stream + self.mlp(hook("ln2", self.ln2(stream)), hook)
            else:
                stream = self.mlp(hook("ln2", self.ln2(stream)), hook)
        return hook("resid_post", self.ln2_after(stream))


class Attention(nn.Module):
    """softmax((Q Kᵀ + M) / √d) V, once for each head."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width)
        self.value = nn.Linear(config.width, config.width)
        self.output = nn.Linear(config.width, config.width)
        self.rotate = rotation(config)  # does nothing, unless the positions are rotary

    def forward(self, x: Tensor, mask: Tensor, hook: Hook = no_hook) -> Tensor:
        # Each of these is [batch, head, seq, d], where d = width / heads.
        q = hook("q", self.rotate(self.split_heads(self.query(x))))  # what this token looks for
        k = hook("k", self.rotate(self.split_heads(self.key(x))))  # what it can be found by
        v = hook("v", self.split_heads(self.value(x)))  # what it hands over when found
        d = q.shape[-1]

        # These are [batch, head, seq, seq]: a row for each query, a column for each key.
        scores = hook("scores", q @ k.transpose(-2, -1))
        masked_scores = hook("masked_scores", (scores + mask) * d**-0.5)  # divided by √d
        pattern = hook("pattern", masked_scores.softmax(dim=-1))  # weights: a row sums to 1

        z = hook("z", pattern @ v)  # [batch, head, seq, d]: a weighted mean of the values
        return hook("attn_out", self.output(self.join_heads(z)))  # [batch, seq, width]

    def split_heads(self, x: Tensor) -> Tensor:
        """[..., seq, width] -> [..., head, seq, d]"""
        return x.view(*x.shape[:-1], self.heads, -1).transpose(-3, -2)

    def join_heads(self, x: Tensor) -> Tensor:
        """[..., head, seq, d] -> [..., seq, width]"""
        return x.transpose(-3, -2).flatten(-2)


class MLP(nn.Module):
    """A layer of neurons, applied to each token by itself."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.expand = nn.Linear(config.width, config.mlp_width)
        self.activation = activation(config)  # nn.ReLU()
        self.contract = nn.Linear(config.mlp_width, config.width)

    def forward(self, x: Tensor, hook: Hook = no_hook) -> Tensor:
        before = hook("mlp_pre", self.expand(x))  # [batch, seq, neurons]
        after = hook("mlp_post", self.activation(before))  # a neuron fires, or stays at zero
        return hook("mlp_out", self.contract(after))  # [batch, seq, width]


def causal_mask(tokens: Tensor) -> Tensor:
    """[seq, seq] Hide the future, which holds the very token that is to be predicted."""
    pos = torch.arange(tokens.shape[1], device=tokens.device)
    return pos[None, :] > pos[:, None]


def padding_mask(tokens: Tensor, pad_token: int) -> Tensor:
    """[batch, seq, seq] Hide padding. A PAD token may see itself, so that no row is left empty."""
    itself = torch.eye(tokens.shape[1], dtype=torch.bool, device=tokens.device)
    return (tokens == pad_token)[:, None, :] & ~itself


def token_positions(tokens: Tensor, pad_token: int) -> Tensor:
    """[batch, seq] 0, 1, 2... along each row. Padding in front of a token is not counted."""
    is_real = tokens != pad_token
    columns = torch.arange(tokens.shape[1], device=tokens.device)
    return torch.where(is_real, is_real.cumsum(1) - 1, columns)


def untrained(config: ModelConfig, seed: int = 0) -> Transformer:
    """A model with random initial weights, drawn from `seed` alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)  # for any parameter that you add
        model = Transformer(config)
    generator = torch.Generator().manual_seed(seed)
    for module in model.modules():
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.3, generator=generator)
        elif isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=0.5 / module.in_features**0.5, generator=generator)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
    return model


def _prefixed(hook: Hook, prefix: str) -> Hook:
    return lambda name, tensor: hook(prefix + name, tensor)
