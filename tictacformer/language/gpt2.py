"""Fill our own `Transformer` from a GPT-2 folder in Hugging Face's format."""

import json
from pathlib import Path
from typing import Any

import safetensors
import torch
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from torch import Tensor

from tictacformer.errors import InputError, check_choice, check_whole, quote
from tictacformer.language.generation import LanguageModel
from tictacformer.model.config import ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import MAX_JSON_BYTES, read_bytes
from tictacformer.storage.gpt2_names import ACTIVATIONS, EPSILON, SIZES, from_gpt2
from tictacformer.storage.tensors import without_weights

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
OLDER_TOKENIZER = ("vocab.json", "merges.txt")
# GPT-2 XL has 48 blocks and 1.6 billion parameters.
MAX_BLOCKS = 96
MAX_PARAMETERS = 2_000_000_000

# GPT-2 small. Hugging Face takes a size that a config.json leaves out from here.
SMALL = ModelConfig(
    vocab_size=50_257, context_length=1024, width=768, depth=12, heads=12, activation="gelu-tanh"
)
# The settings for which our class computes only one value, which is also their default.
FIXED_SETTINGS = {
    "model_type": "gpt2",
    "layer_norm_epsilon": EPSILON,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "pruned_heads": {},
    "quantization_config": None,
}
_SPECIAL_TOKENS = {"start_token": "bos_token_id", "end_token": "eos_token_id"}
_OUR_ACTIVATIONS = {theirs: ours for ours, theirs in ACTIVATIONS.items()}
_OUR_ACTIVATIONS |= dict.fromkeys(("gelu_pytorch_tanh", "gelu_fast"), "gelu-tanh")


def read_gpt2(folder: Path) -> LanguageModel:
    model, settings = read_architecture(folder / CONFIG)
    tokenizer, vocabulary = _read_tokenizer(folder), range(model.config.vocab_size)
    if max(tokenizer.get_vocab().values(), default=-1) not in vocabulary:
        raise InputError(
            f"The tokenizer in {folder} does not fit the model's {len(vocabulary):,} tokens. "
            "Use the tokenizer that the model was trained with."
        )
    _fill(model, folder / WEIGHTS)
    # A config.json that names neither means GPT-2's <|endoftext|>, the last of its tokens.
    named = {name: settings.get(key, SMALL.vocab_size - 1) for name, key in _SPECIAL_TOKENS.items()}
    special = {name: token for name, token in named.items() if token in vocabulary}
    return LanguageModel(model.eval(), tokenizer, **special)


def read_architecture(path: Path) -> tuple[Transformer, dict[str, Any]]:
    """The model of a config.json, with no memory for its weights yet, and the file's settings."""
    content = read_bytes(path, MAX_JSON_BYTES)
    try:
        settings = {**json.loads(content)}
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: it is not a JSON object. Copy it again.") from error
    try:
        with without_weights():
            model = Transformer(_config(settings))
        if settings.get("tie_word_embeddings", True):  # one table both embeds and unembeds
            model.unembed.weight = model.embed.weight
        check_whole("The number of parameters", model.parameter_count, 1, MAX_PARAMETERS)
    except InputError as error:
        raise InputError(f"{path} is not a GPT-2 that our class can run. {error}") from error
    return model, settings


def _config(settings: dict[str, Any]) -> ModelConfig:
    for name, value in FIXED_SETTINGS.items():
        if settings.get(name, value) != value:
            raise InputError(f"Its {name} is {quote(settings[name])}, and must be {value!r}.")
    activation = settings.get("activation_function", ACTIVATIONS[SMALL.activation])
    sizes = {ours: settings.get(theirs, getattr(SMALL, ours)) for ours, theirs in SIZES.items()}
    config = ModelConfig(
        activation=_OUR_ACTIVATIONS[check_choice("activation", activation, _OUR_ACTIVATIONS)],
        **sizes,
    )
    check_whole("n_layer", config.depth, 1, MAX_BLOCKS)
    if config.pad_token not in (-1, settings.get("pad_token_id")):
        raise InputError(
            f"In a vocabulary of {config.vocab_size}, which is the game's, token "
            f"{config.pad_token} is padding. Add a token, or make that one the pad_token_id."
        )
    return config


def _read_tokenizer(folder: Path) -> Tokenizer:
    try:
        if (folder / TOKENIZER).exists():
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        else:
            older = ByteLevelBPETokenizer(*(str(folder / name) for name in OLDER_TOKENIZER))
            tokenizer = Tokenizer.from_str(older.to_str())
            if tokenizer.token_to_id("<|endoftext|>") is not None:
                tokenizer.add_special_tokens(["<|endoftext|>"])
    except Exception as error:  # `tokenizers` raises no narrower class.
        raise InputError(
            f"{folder} has no readable {TOKENIZER}, or {' and '.join(OLDER_TOKENIZER)}: {error}. "
            "Save the model's tokenizer there."
        ) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _fill(model: Transformer, path: Path) -> None:
    """Give `model` the file's weights, as float32."""
    tied = model.unembed.weight is model.embed.weight
    stored, weights = _read_weights(path, model.config.depth, tied=tied), {}
    for name, parameter in model.named_parameters():
        if stored[name].shape != parameter.shape or not stored[name].is_floating_point():
            raise _unreadable(path, f"its {name} is not the tensor that {CONFIG} describes")
        # Each stored tensor is freed as it is copied, so that memory never holds the model twice.
        weights[name] = stored.pop(name).float().clone(memory_format=torch.contiguous_format)
        if not weights[name].sum().isfinite():
            raise _unreadable(path, "it holds NaN or infinity")
    model.load_state_dict(weights, strict=not tied, assign=True)
    if tied:
        model.unembed.weight = model.embed.weight


def _read_weights(path: Path, depth: int, *, tied: bool) -> dict[str, Tensor]:
    """The file's tensors, by our names."""
    if not path.is_file():
        raise InputError(
            f"There is no {path}. Save the weights as one safetensors file: a pytorch_model.bin "
            "is a pickle, which could run code when opened."
        )
    if path.stat().st_size > 4 * MAX_PARAMETERS:
        raise _unreadable(path, f"it is too large for {MAX_PARAMETERS:,} parameters")
    try:
        with safetensors.safe_open(path, framework="pt", backend="pread") as file:
            tensors = file.get_tensors()
        # The first GPT-2 files leave out this prefix.
        tensors |= {f"transformer.{name}": tensor for name, tensor in tensors.items()}
        if f"transformer.h.{depth}.ln_1.weight" in tensors:
            raise _unreadable(path, f"it has more blocks than {CONFIG} describes")
        if tied:
            tensors["lm_head.weight"] = tensors["transformer.wte.weight"]
        return from_gpt2(tensors, depth)
    except KeyError as error:
        raise _unreadable(path, f"it has no tensor {error}") from error
    except (safetensors.SafetensorError, OSError, RuntimeError) as error:
        raise _unreadable(path, "it is cut short, or not GPT-2's weights") from error


def _unreadable(path: Path, reason: str) -> InputError:
    return InputError(f"{path} cannot be opened: {reason}. Copy or download it again.")
