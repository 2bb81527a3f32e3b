"""Fill our own `Transformer` from a GPT-2 folder in Hugging Face's format.

A visitor to the app may see these errors, so they name a file and never its folder.
"""

import json
import re
from pathlib import Path
from typing import Any

import safetensors
import torch
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from torch import Tensor

from tictacformer.errors import InputError, check_choice, check_flag, check_whole, quote
from tictacformer.language.generation import LanguageModel
from tictacformer.model.config import ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import MAX_JSON_BYTES, read_bytes
from tictacformer.storage.gpt2_names import ACTIVATIONS, EPSILON, SIZES, from_gpt2, weight_names
from tictacformer.storage.tensors import without_weights

CONFIG, TOKENIZER, OLDER_TOKENIZER = "config.json", "tokenizer.json", ("vocab.json", "merges.txt")
WEIGHTS, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
MAX_BLOCKS, MAX_PARAMETERS = 96, 2_000_000_000  # GPT-2 XL has 48 and 1.6 billion.

# GPT-2 small. Hugging Face takes a size that a config.json leaves out from here.
SMALL = ModelConfig(
    vocab_size=50_257, context_length=1024, width=768, depth=12, heads=12, activation="gelu-tanh"
)
# The settings for which our class computes only one value, which is also their default.
FIXED_SETTINGS = {
    "model_type": "gpt2",
    "layer_norm_epsilon": EPSILON,
    "is_causal": True,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "pruned_heads": {},
    "quantization_config": None,
    "per_layer_config": None,
    "auto_map": None,  # names code of the model's own
    "transformers_weights": None,  # names another file of weights
}
_SYNONYMS = {
    "hidden_size": "n_embd",
    "max_position_embeddings": "n_positions",
    "num_attention_heads": "n_head",
    "num_hidden_layers": "n_layer",
}
_OUR_ACTIVATIONS = {theirs: ours for ours, theirs in ACTIVATIONS.items()}
_OUR_ACTIVATIONS |= dict.fromkeys(("gelu_pytorch_tanh", "gelu_fast"), "gelu-tanh")
_EMBED, _UNEMBED = "transformer.wte.weight", "lm_head.weight"
_CAUSAL_MASK = re.compile(r".*\.attn\.(masked_)?bias")  # Older files store it. It is no weight.


class DamagedFileError(InputError):
    """A file of a model cannot be read at all, so a fresh copy may help."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path.name} is damaged: {reason}. Copy or download it again.")


def read_gpt2(folder: Path) -> LanguageModel:
    """The model as Hugging Face would run it. Whatever we would compute otherwise is refused."""
    model, settings = read_architecture(folder)
    tokenizer, vocabulary = _read_tokenizer(folder), range(model.config.vocab_size)
    if max(tokenizer.get_vocab().values(), default=-1) not in vocabulary:
        raise InputError("The tokenizer has more tokens than the model. Use the model's own.")
    _fill(model, folder, tied=settings.get("tie_word_embeddings", True))
    # A config.json that names neither means GPT-2's <|endoftext|>, the last of its tokens.
    start, end = (settings.get(f"{key}_token_id", SMALL.vocab_size - 1) for key in ("bos", "eos"))
    ends = tuple(end) if isinstance(end, list) else (end,)
    return LanguageModel(model.eval(), tokenizer, int(start) if start in vocabulary else 0, ends)


def read_architecture(folder: Path) -> tuple[Transformer, dict[str, Any]]:
    """The model of a config.json, with no memory for its weights yet, and the file's settings."""
    settings = _read_object(folder / CONFIG)
    try:
        with without_weights():
            model = Transformer(_config(settings))
        check_whole("The number of parameters", model.parameter_count, 1, MAX_PARAMETERS)
    except InputError as error:
        raise InputError(f"{CONFIG} is not a GPT-2 that our class can run. {error}") from error
    return model, settings


def weight_files(folder: Path) -> list[str]:
    """The names of the files that hold the weights: the usual one, or else the index's shards."""
    if (folder / WEIGHTS).exists() or not (folder / SHARD_INDEX).exists():
        return [WEIGHTS]
    shards = _read_object(folder / SHARD_INDEX).get("weight_map")
    if not isinstance(shards, dict) or any(Path(str(s)).name != s for s in shards.values()):
        raise DamagedFileError(folder / SHARD_INDEX, "its weight_map must name files beside it")
    return sorted(set(shards.values()))


def _read_object(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(read_bytes(path, MAX_JSON_BYTES))}
    except (ValueError, TypeError, RecursionError) as error:
        raise DamagedFileError(path, "it is missing, or is not a JSON object") from error


def _config(settings: dict[str, Any]) -> ModelConfig:
    for name, value in FIXED_SETTINGS.items():
        if settings.get(name, value) != value:
            raise InputError(f"Its {name} is {quote(settings[name])}, and must be {value!r}.")
    for synonym, name in _SYNONYMS.items():
        size = settings.get(synonym)
        if size is not None and settings.setdefault(name, size) != size:
            raise InputError(f"Its {synonym} and {name} name one size, and differ. Remove one.")
    check_flag("tie_word_embeddings", settings.get("tie_word_embeddings", True))
    activation = settings.get("activation_function", ACTIVATIONS[SMALL.activation])
    config = ModelConfig(
        activation=_OUR_ACTIVATIONS[check_choice("activation", activation, _OUR_ACTIVATIONS)],
        **{ours: settings.get(theirs, getattr(SMALL, ours)) for ours, theirs in SIZES.items()},
    )
    check_whole("n_layer", config.depth, 1, MAX_BLOCKS)
    if config.pad_token not in (-1, settings.get("pad_token_id")):
        raise InputError(
            f"In a vocabulary of {config.vocab_size}, which is the game's, token "
            f"{config.pad_token} is padding. Add a token, or make that one the pad_token_id."
        )
    return config


def _read_tokenizer(folder: Path) -> Tokenizer:
    is_older = not (folder / TOKENIZER).exists()
    paths = [folder / name for name in (OLDER_TOKENIZER if is_older else [TOKENIZER])]
    if not all(path.is_file() for path in paths):
        raise InputError(f"There is no {TOKENIZER}. Save the tokenizer beside the weights.")
    try:
        if is_older:
            tokenizer = Tokenizer.from_str(ByteLevelBPETokenizer(*map(str, paths)).to_str())
            if tokenizer.token_to_id("<|endoftext|>") is not None:
                tokenizer.add_special_tokens(["<|endoftext|>"])
        else:
            tokenizer = Tokenizer.from_file(str(paths[0]))
    except Exception as error:  # `tokenizers` raises no narrower class.
        raise DamagedFileError(paths[0], str(error)) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _fill(model: Transformer, folder: Path, *, tied: bool) -> None:
    """Give `model` the folder's weights, as float32. Every tensor there must have its place."""
    stored, depth = _read_weights(folder), model.config.depth
    # A tied model embeds and unembeds with one table, which may be stored under either name.
    # Two tables that differ are both used, whatever the config says.
    tables = [stored[name] for name in (_EMBED, _UNEMBED) if name in stored]
    if tied := tied and bool(tables) and torch.equal(tables[0], tables[-1]):
        stored[_EMBED] = stored[_UNEMBED] = tables[0]
    misfit = f"The weights are not those of the GPT-2 in its {CONFIG}"
    if odd := sorted(stored.keys() ^ weight_names(depth).keys()):
        problem = "it has no place for" if odd[0] in stored else "they lack"
        raise InputError(f"{misfit}: {problem} {quote(odd[0], 80)}.")
    if any(t.ndim not in (1, 2) or not t.is_floating_point() for t in stored.values()):
        raise InputError(f"{misfit}: they are not all vectors and matrices of floats.")
    stored, tables = from_gpt2(stored, depth), []
    weights = {}
    for name, parameter in model.named_parameters():
        if stored[name].shape != parameter.shape:
            raise InputError(f"{misfit}: {name} has another shape.")
        if not (tied and name == "unembed.weight"):
            # Each stored tensor is freed as it is copied, so memory never holds the model twice.
            weights[name] = stored.pop(name).float().clone(memory_format=torch.contiguous_format)
    if not all(weight.sum().isfinite() for weight in weights.values()):
        raise InputError("The weights hold NaN or infinity. Use other weights.")
    model.load_state_dict(weights, strict=not tied, assign=True)
    if tied:
        model.unembed.weight = model.embed.weight


def _read_weights(folder: Path) -> dict[str, Tensor]:
    """The stored tensors, by the names that `GPT2LMHeadModel` gives them."""
    tensors = {}
    for path in (folder / name for name in weight_files(folder)):
        if not path.is_file():
            raise InputError(
                f"There is no {path.name}. Save the weights as safetensors: a pytorch_model.bin "
                "is a pickle, which could run code when opened."
            )
        check_whole(f"The size of {path.name}", path.stat().st_size, 0, 4 * MAX_PARAMETERS)
        try:
            with safetensors.safe_open(path, framework="pt", backend="pread") as file:
                found = file.get_tensors()
        except (safetensors.SafetensorError, OSError) as error:
            raise DamagedFileError(path, "it is cut short, or is not safetensors") from error
        for name, tensor in found.items():
            # The first GPT-2 files leave out this prefix.
            full = name if name.startswith(("transformer.", "lm_head.")) else f"transformer.{name}"
            if full in tensors:
                raise InputError(f"The weights hold {quote(full, 80)} twice. Save them again.")
            tensors[full] = tensor
    return {name: tensor for name, tensor in tensors.items() if not _CAUSAL_MASK.fullmatch(name)}
