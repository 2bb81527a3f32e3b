"""A model as a Hugging Face GPT-2 folder. Writing one needs no Hugging Face library."""

import io
import json
import os
import shutil
import zipfile
from pathlib import Path
from typing import Any
from uuid import uuid4

import safetensors.torch
import torch
from torch import Tensor, nn

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError
from tictacformer.model.config import PAD, START, VOCAB_SIZE, WINDOW
from tictacformer.model.transformer import MLP, Transformer
from tictacformer.storage.files import explain_write_errors


def export_gpt2(model: Transformer, out: str | os.PathLike[str]) -> Path:
    """Write a new folder that `GPT2LMHeadModel` and `AutoTokenizer` load."""
    files, folder = gpt2_files(model), Path(out)
    partial = folder.absolute().parent / f".export.{uuid4().hex[:8]}.partial"
    try:
        with explain_write_errors(folder):
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise InputError(f"{folder} exists. Choose a new or an empty folder.")
            partial.mkdir(parents=True)
            for name, content in files.items():
                (partial / name).write_bytes(content)
            folder.mkdir(exist_ok=True)
            for name in files:
                (partial / name).replace(folder / name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return folder


def gpt2_zip(model: Transformer) -> bytes:
    """The same folder, packed for a download."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in gpt2_files(model).items():
            archive.writestr(f"gpt2-tictacformer/{name}", content)
    return packed.getvalue()


def gpt2_files(model: Transformer) -> dict[str, bytes]:
    """The folder's files by name. A missing MLP or position table is written as zeros."""
    if not model.config.causal:
        raise InputError(
            "GPT-2 always hides the future, so it cannot express a model without the causal mask. "
            "Export another variant."
        )
    if not model.config.residual:
        raise InputError(
            "GPT-2 always adds each sublayer to the stream, so it cannot express a model without "
            "residual connections. Export another variant."
        )
    texts = {
        "config.json": _config(model),
        "tokenizer.json": _tokenizer(),
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": "START",
            "eos_token": "PAD",
            "pad_token": "PAD",
            "model_max_length": WINDOW,
            "padding_side": "right",
            "truncation_side": "left",
            "model_input_names": ["input_ids", "attention_mask"],
        },
    }
    tensors = {name: t.detach().cpu().contiguous() for name, t in _weights(model).items()}
    return {
        "model.safetensors": safetensors.torch.save(tensors, {"format": "pt"}),
        **{name: json.dumps(fields, indent=2).encode() for name, fields in texts.items()},
    }


def _weights(model: Transformer) -> dict[str, Tensor]:
    config = model.config
    tensors: dict[str, Tensor] = {
        "lm_head.weight": model.unembed.weight,
        "transformer.wte.weight": model.embed.weight,
        "transformer.wpe.weight": (
            model.pos_embed.weight if model.pos_embed else torch.zeros(WINDOW, config.width)
        ),
    }

    def put(name: str, *layers: nn.Linear | nn.LayerNorm, scale: float = 1) -> None:
        # GPT-2 stores a linear layer's matrix the other way round.
        tensors[f"transformer.{name}.weight"] = scale * torch.cat([x.weight for x in layers]).t()
        tensors[f"transformer.{name}.bias"] = scale * torch.cat([x.bias for x in layers])

    put("ln_f", model.ln_final)
    for index in range(config.depth):
        block = model.block(index)
        attention, mlp = block.attention, block.mlp or MLP(config)
        put(f"h.{index}.ln_1", block.ln1)
        put(f"h.{index}.attn.c_attn", attention.query, attention.key, attention.value)
        put(f"h.{index}.attn.c_proj", attention.output)
        put(f"h.{index}.ln_2", block.ln2 or nn.LayerNorm(config.width))
        put(f"h.{index}.mlp.c_fc", mlp.expand, scale=config.mlp)
        put(f"h.{index}.mlp.c_proj", mlp.contract, scale=config.mlp)
    return tensors


def _config(model: Transformer) -> dict[str, Any]:
    return {
        "architectures": ["GPT2LMHeadModel"],
        "model_type": "gpt2",
        "vocab_size": VOCAB_SIZE,
        "n_positions": WINDOW,
        "n_ctx": WINDOW,
        "n_embd": model.config.width,
        "n_layer": model.config.depth,
        "n_head": model.config.heads,
        "n_inner": model.config.mlp_width,
        # The written-out attention rounds as ours does, and can return its weights.
        "attn_implementation": "eager",
        "activation_function": "relu",
        "layer_norm_epsilon": model.ln_final.eps,
        "attn_pdrop": 0.0,
        "embd_pdrop": 0.0,
        "resid_pdrop": 0.0,
        "tie_word_embeddings": False,
        "bos_token_id": START,
        "eos_token_id": PAD,
        "pad_token_id": PAD,
    }


def _tokenizer() -> dict[str, Any]:
    """One token for each word. Like GPT-2's own, it adds no START unless the text has one."""
    vocabulary = {name: token for token, name in enumerate(TOKEN_NAMES)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        # An unknown word becomes PAD. TransformerLens tries one, and cannot take an error.
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "PAD"},
    }
