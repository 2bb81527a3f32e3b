"""Character models, in which each character is one token."""

from itertools import count
from pathlib import Path

from tokenizers import Tokenizer, decoders, models

from tictacformer.errors import InputError, check_whole
from tictacformer.language.generation import LanguageModel
from tictacformer.model.config import (
    MAX_ALPHABET,
    MAX_CONTEXT_LENGTH,
    VOCAB_SIZE,
    ModelConfig,
    check_limits,
    config_from,
)
from tictacformer.storage.checkpoint import TEXT_FORMAT, FileName, open_model
from tictacformer.storage.tensors import damaged, read_fields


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


def read_character_info(path: Path) -> tuple[ModelConfig, str]:
    """A character model's config and alphabet, without reading its weights."""
    fields = read_fields(path, TEXT_FORMAT)
    try:
        config, alphabet = check_limits(config_from(fields["config"])), fields["alphabet"]
        check_whole("context_length", config.context_length, 1, MAX_CONTEXT_LENGTH)
        if alphabet != alphabet_of(alphabet) or len(alphabet) != config.vocab_size:
            raise InputError("its alphabet is not one sorted character for each token")
    except InputError as error:
        raise damaged(path, str(error).rstrip(".")) from error
    return config, alphabet


def read_character_model(path: Path, model_file: FileName | None = None) -> LanguageModel:
    """The model with the tokenizer of its alphabet. An empty prompt starts as a new line does."""
    config, alphabet = read_character_info(path)
    model = open_model(path, TEXT_FORMAT, config, model_file)
    vocabulary = {character: token for token, character in enumerate(alphabet)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges=[]))  # no merges: single characters
    tokenizer.decoder = decoders.Fuse()
    return LanguageModel(model, tokenizer, vocabulary.get("\n", 0), alphabet=alphabet)
