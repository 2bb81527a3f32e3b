"""A model as a Hugging Face GPT-2 folder. Writing one needs no Hugging Face library."""

import io
import json
import os
import zipfile
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError, check_choice, check_path
from tictacformer.evaluation.stock import why_not_stock
from tictacformer.interpret.tracing import as_transformer
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START, ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.storage import gpt2_names
from tictacformer.storage.checkpoint import ModelName
from tictacformer.storage.files import check_free, explain_write_errors
from tictacformer.storage.model_files import new_model
from tictacformer.torch_helpers import in_float32, torch_defaults

SPECIAL_TOKENS = {"bos_token_id": START, "eos_token_id": PAD, "pad_token_id": PAD}


def export_gpt2(
    model: Transformer | ModelName, out: str | os.PathLike[str], *, padding_side: str = "right"
) -> Path:
    """Write a new folder that `GPT2LMHeadModel` and `AutoTokenizer` load.

    Padding on the right suits calling the model on a batch. `generate` on a batch needs "left".
    """
    folder = check_path("out", out)
    check_free(folder, remedy="Choose a new or an empty folder.")
    files = gpt2_files(as_transformer(model), padding_side)
    with explain_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        # No file gets its name until all are written, so a full disk leaves the folder empty.
        with TemporaryDirectory(".partial", ".", folder) as partial:
            for name, content in files.items():
                Path(partial, name).write_bytes(content)
            for name in files:
                Path(partial, name).replace(folder / name)
    return folder


def gpt2_zip(model: Transformer) -> bytes:
    """The same folder, packed for a download."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in gpt2_files(model).items():
            archive.writestr(f"gpt2-tictacformer/{name}", content)
    return packed.getvalue()


@torch_defaults()
def gpt2_files(model: Transformer, padding_side: str = "right") -> dict[str, bytes]:
    """The folder's files by name, with float32 weights."""
    padding_side = check_choice("padding side", padding_side, ("right", "left"))
    _check_config(model.config)
    model = in_float32(model)
    weights = _weights(model)
    # The folder holds weights and no code, so they must give the logits by the standard arithmetic.
    if reason := why_not_stock(model, weights):
        raise _edited(reason)
    renamed = gpt2_names.to_gpt2(weights, model.config.depth)
    tensors = {name: tensor.contiguous() for name, tensor in renamed.items()}
    texts = {
        "config.json": _config(model.config),
        "generation_config.json": {
            # The model reads 16 tokens, so the 17th is the last that it can give.
            "max_length": CONTEXT_LENGTH + 1,
            "do_sample": False,
            **SPECIAL_TOKENS,
        },
        "tokenizer.json": _tokenizer(),
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": "START",
            "eos_token": "PAD",
            "pad_token": "PAD",
            "model_max_length": CONTEXT_LENGTH,
            # GPT-2 counts positions from each row's start, so left padding silently changes the
            # logits of a direct call. With right padding, `generate` at least warns.
            "padding_side": padding_side,
            "truncation_side": "left",
            "model_input_names": ["input_ids", "attention_mask"],
        },
    }
    return {
        "model.safetensors": safetensors.torch.save(tensors, {"format": "pt"}),
        **{name: json.dumps(fields, indent=2).encode() for name, fields in texts.items()},
    }


def _check_config(config: ModelConfig) -> None:
    differences = {
        "always hides the future, so it cannot express a model without the causal mask": (
            not config.causal
        ),
        "always adds each sublayer to the stream, so it cannot express a model without residual "
        "connections": not config.residual,
        "adds a vector for each position, so it cannot express rotary positions": (
            config.position_kind == "rotary"
        ),
        f'has a LayerNorm before each sublayer, so it cannot express norm="{config.norm}"': (
            config.norm != "before"
        ),
    }
    for difference, applies in differences.items():
        if applies:
            raise InputError(f"GPT-2 {difference}. Export another variant.")


def _edited(reason: str) -> InputError:
    return InputError(
        f"GPT-2 cannot express this model: {reason}. Only the standard forward pass "
        "exports, with no edit, hook or replaced layer. `save` keeps any model's weights."
    )


def _weights(model: Transformer) -> dict[str, Tensor]:
    """Every weight that GPT-2 has, by our name. A missing MLP, position table or bias is zeros."""
    complete = new_model(replace(model.config, mlp=True, positions=True)).state_dict()
    weights = {}
    for name, usual in complete.items():
        try:
            found: Any = reduce(lambda at, key: at and getattr(at, key), name.split("."), model)
        except AttributeError:
            raise _edited(f"it has no {name}") from None
        if found is not None and found.shape != usual.shape:
            raise _edited(f"its {name} has another shape than its config gives")
        weights[name] = torch.zeros_like(usual) if found is None else found.detach().cpu()
    return weights


def _config(config: ModelConfig) -> dict[str, Any]:
    return {
        "architectures": ["GPT2LMHeadModel"],
        "model_type": "gpt2",
        **{theirs: getattr(config, ours) for ours, theirs in gpt2_names.SIZES.items()},
        "n_ctx": CONTEXT_LENGTH,
        # The written-out attention rounds as ours does, and can return its weights.
        "attn_implementation": "eager",
        "activation_function": gpt2_names.ACTIVATIONS[config.activation],
        "layer_norm_epsilon": gpt2_names.EPSILON,
        "attn_pdrop": 0.0,
        "embd_pdrop": 0.0,
        "resid_pdrop": 0.0,
        "tie_word_embeddings": False,
        **SPECIAL_TOKENS,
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
        # As in GPT-2, a word brings the space before it, so new text can be added to a prompt.
        "decoder": {
            "type": "Sequence",
            "decoders": [
                {"type": "Fuse"},
                *(_replace(word, f" {word}") for word in ("X", "O", "PAD")),
                _replace("(?<=.)START", " START"),
            ],
        },
    }


def _replace(pattern: str, content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}
