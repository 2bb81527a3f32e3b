"""Character models, in which each character is one token, and the file that holds one."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models
from torch import Tensor

from tictacformer import __version__
from tictacformer.errors import InputError, check_whole
from tictacformer.language.generation import LanguageModel
from tictacformer.model.config import VOCAB_SIZE, ModelConfig, check_limits, config_from
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import Format
from tictacformer.storage.fingerprint import digest
from tictacformer.storage.model_files import (
    RECORD_SHAPE,
    file_for,
    model_file_of,
    new_model,
)
from tictacformer.storage.tensors import damaged, read_fields, read_tensors, write_tensors

FORMAT = Format(
    "character-model",
    1,
    {
        "config": dict,
        "alphabet": str,
        "training": dict,
        "package_version": str,
        "sha256": str,
        "model_file?": RECORD_SHAPE,
    },
)
MAX_ALPHABET = 20_000
MAX_CONTEXT_LENGTH = 1024


def alphabet_of(text: str) -> str:
    """The different characters of `text`, sorted. A character's token is its index here."""
    characters = set(text)
    if not 1 <= len(characters) <= MAX_ALPHABET:
        raise InputError(
            f"A character model needs a text with 1 to {MAX_ALPHABET:,} different characters, and "
            f"this one has {len(characters):,}. Use another text."
        )
    if any("\ud800" <= character <= "\udfff" for character in characters):
        raise InputError("This text is not valid Unicode. Save it again as UTF-8.")
    if len(characters) == VOCAB_SIZE:
        # In a vocabulary of the game's size the last token is padding, so add an unused one.
        characters.add(next(c for c in map(chr, count(ord(" "))) if c not in characters))
    return "".join(sorted(characters))


def encode_text(text: str, alphabet: str) -> Tensor:
    """[characters] The tokens of a whole training text, in far less memory than a `Tokenizer`."""

    def code_points(characters: str) -> Any:
        return np.frombuffer(characters.encode("utf-32-le"), "<u4")

    return torch.from_numpy(np.searchsorted(code_points(alphabet), code_points(text)))


def character_model(model: Transformer, alphabet: str) -> LanguageModel:
    """`model` with the tokenizer of its alphabet. An empty prompt starts as a new line does."""
    _check(model.config, alphabet)
    vocabulary = {character: token for token, character in enumerate(alphabet)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges=[]))  # no merges: single characters
    tokenizer.decoder = decoders.Fuse()
    return LanguageModel(model, tokenizer, vocabulary.get("\n", 0), alphabet=alphabet)


def save_character_model(
    model: Transformer, alphabet: str, path: Path, training: Mapping[str, Any]
) -> None:
    """Write one safetensors file, whole or not at all. `training` is notes to keep with it."""
    _check(model.config, alphabet)
    tensors = {n: t.to("cpu", torch.float32, copy=True) for n, t in model.state_dict().items()}
    described = {"config": asdict(model.config), "alphabet": alphabet}
    notes: dict[str, Any] = {"training": dict(training), "package_version": __version__}
    if file := model_file_of(model):
        notes["model_file"] = file.record
        file.keep_beside(path)
    write_tensors(path, FORMAT, tensors, described | notes | {"sha256": digest(tensors, described)})


def read_character_model(path: Path) -> LanguageModel:
    fields = read_fields(path, FORMAT)
    try:
        config, alphabet = config_from(fields["config"]), fields["alphabet"]
        _check(config, alphabet)
    except InputError as error:
        raise damaged(path, str(error).rstrip(".")) from error
    file = file_for(fields["model_file"], path) if "model_file" in fields else None
    tensors, model = read_tensors(path), new_model(config, file=file)
    if fields["sha256"] != digest(tensors, {"config": fields["config"], "alphabet": alphabet}):
        raise damaged(path, "its weights, config or alphabet do not match its SHA-256")
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise damaged(path, "its weights do not fit the model's code as it is now") from error
    return character_model(model.eval(), alphabet)


def _check(config: ModelConfig, alphabet: str) -> None:
    check_limits(config)
    check_whole("vocab_size", config.vocab_size, 1, MAX_ALPHABET)
    check_whole("context_length", config.context_length, 1, MAX_CONTEXT_LENGTH)
    if alphabet != alphabet_of(alphabet) or len(alphabet) != config.vocab_size:
        raise InputError(
            f"The alphabet must come from alphabet_of, and have a character for each of the "
            f"model's {config.vocab_size:,} tokens."
        )
