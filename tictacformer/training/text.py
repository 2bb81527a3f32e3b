"""The batches of a text, with a token for each character: `python train.py --text FILE`."""

import hashlib
import io
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tictacformer.data.batches import Batch
from tictacformer.errors import InputError
from tictacformer.language.characters import alphabet_of, read_character_info
from tictacformer.storage.checkpoint import locate
from tictacformer.storage.files import read_bytes
from tictacformer.training.config import TrainConfig

MAX_BYTES = 100_000_000  # of each file
VALIDATION_TOKENS = 8192
CHUNK = 100_000  # A long text is handled this many characters at a time, to spare memory.
SMOOTHING = 0.1  # added to every count of the bigram model, so that no pair is impossible

Characters = NDArray[np.int16]  # as tokens


class TextData:
    """The first nine tenths of each file to train on, and the last tenth to validate on."""

    def __init__(self, config: TrainConfig) -> None:
        files = [_read_chunks(path) for path in config.texts]
        digest, length = hashlib.sha256(), 0
        characters = set(read_character_info(locate(config.init))[1] if config.init else "")
        for chunk in (chunk for chunks in files for chunk in chunks):
            digest.update(chunk.encode())
            characters.update(chunk)
            length += len(chunk)
        self.context_length = config.model_config().context_length
        if length < (least := 10 * (self.context_length + 1)):
            raise InputError(
                f"The text has {length:,} characters, and training needs at least {least:,}. "
                "Use a longer text, or a smaller --context-length."
            )
        self.description = f"{length:,} characters, sha256 {digest.hexdigest()[:12]}"
        self.alphabet = alphabet_of("".join(characters))

        encoded = [_encode(files.pop(0), self.alphabet) for _ in config.texts]
        parts = [np.split(tokens, [len(tokens) * 9 // 10]) for tokens in encoded]
        self.tokens, spared = map(np.concatenate, zip(*parts, strict=True))
        rows = self._rows(spared)[:: self.context_length]
        most = VALIDATION_TOKENS // self.context_length
        self.validation = _batch(rows[:: -(-len(rows) // most)])  # spread evenly

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        """Contexts from anywhere in the text. Each token's target is the next character."""
        rows = self._rows(self.tokens)
        return _batch(rows[rng.integers(len(rows), size=count)])

    @cached_property
    def bigram_loss(self) -> float:
        """The validation loss of a model that only counts which character follows which."""
        size = len(self.alphabet)
        before, after = self.validation.contexts.numpy(), self.validation.targets.numpy()
        asked, index = np.unique(before * size + after, return_inverse=True)
        counts, totals = np.zeros(len(asked)), np.zeros(size)
        for start in range(0, len(self.tokens), CHUNK):
            tokens = self.tokens[start : start + CHUNK + 1].astype(np.int64)
            pairs = np.sort(tokens[:-1] * size + tokens[1:])
            counts += pairs.searchsorted(asked, "right") - pairs.searchsorted(asked, "left")
            totals += np.bincount(tokens[:-1], minlength=size)
        probability = (counts[index] + SMOOTHING) / (totals[before] + SMOOTHING * size)
        return float(-np.log(probability).mean())

    def _rows(self, tokens: Characters) -> Characters:
        """Every context, with the character after it."""
        return sliding_window_view(tokens, self.context_length + 1)


def _batch(rows: Characters) -> Batch:
    tokens = torch.from_numpy(rows.astype(np.int64))
    return Batch(tokens[:, :-1], tokens[:, 1:], torch.ones_like(tokens[:, 1:], dtype=torch.bool))


def _read_chunks(path: Path) -> list[str]:
    content = read_bytes(path, MAX_BYTES)
    if b"\0" in content:
        raise InputError(
            f"{path} has NUL bytes, so it is UTF-16 or is not text. Save it again as UTF-8."
        )
    file = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    try:
        return list(iter(lambda: file.read(CHUNK), ""))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def _encode(chunks: list[str], alphabet: str) -> Characters:
    """Each character's index in the alphabet."""

    def code_points(text: str) -> NDArray[np.uint32]:
        return np.frombuffer(text.encode("utf-32-le"), "<u4")

    known = code_points(alphabet)
    return np.concatenate(
        [known.searchsorted(code_points(chunk)).astype(np.int16) for chunk in ["", *chunks]]
    )
