"""What Hugging Face's GPT-2 calls our weights and settings, for exporting and for loading."""

from collections.abc import Mapping

import torch
from torch import Tensor

EPSILON = 1e-5  # in every LayerNorm

# Ours -> GPT-2's: the sizes in a config, and the activation functions.
SIZES = {
    "vocab_size": "vocab_size",
    "context_length": "n_positions",
    "width": "n_embd",
    "depth": "n_layer",
    "heads": "n_head",
    "mlp_width": "n_inner",
}
ACTIVATIONS = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu-tanh": "gelu_new",
    "tanh": "tanh",
    "none": "linear",
}

# GPT-2's layers in a block -> ours. It keeps query, key and value in one matrix.
_BLOCK = {
    "ln_1": ("ln1",),
    "attn.c_attn": ("attention.query", "attention.key", "attention.value"),
    "attn.c_proj": ("attention.output",),
    "ln_2": ("ln2",),
    "mlp.c_fc": ("mlp.expand",),
    "mlp.c_proj": ("mlp.contract",),
}


def weight_names(depth: int) -> dict[str, list[str]]:
    """Each of GPT-2's tensors -> the names in our `state_dict` of the tensors that it holds."""
    names = {
        "transformer.wte.weight": ["embed.weight"],
        "transformer.wpe.weight": ["pos_embed.weight"],
        "lm_head.weight": ["unembed.weight"],
    }
    for kind in ("weight", "bias"):
        names[f"transformer.ln_f.{kind}"] = [f"ln_final.{kind}"]
        for index in range(depth):
            for theirs, ours in _BLOCK.items():
                layers = [f"blocks.{index}.{layer}.{kind}" for layer in ours]
                names[f"transformer.h.{index}.{theirs}.{kind}"] = layers
    return names


def to_gpt2(weights: Mapping[str, Tensor], depth: int) -> dict[str, Tensor]:
    """Our `state_dict` -> GPT-2's tensors."""
    return {
        theirs: _transposed(theirs, torch.cat([weights[name] for name in ours]))
        for theirs, ours in weight_names(depth).items()
    }


def from_gpt2(tensors: Mapping[str, Tensor], depth: int) -> dict[str, Tensor]:
    """GPT-2's tensors -> our `state_dict`, as views of them."""
    weights: dict[str, Tensor] = {}
    for theirs, ours in weight_names(depth).items():
        parts = _transposed(theirs, tensors[theirs]).tensor_split(len(ours))
        weights.update(zip(ours, parts, strict=True))
    return weights


def _transposed(name: str, tensor: Tensor) -> Tensor:
    """In its blocks, GPT-2 stores a matrix as [inputs, outputs]. `nn.Linear` has the reverse."""
    return tensor.t() if name.startswith("transformer.h.") else tensor
