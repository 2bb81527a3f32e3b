"""A training run on a text, with a token for each character: `python train.py --text FILE`."""

import hashlib
import io
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tictacformer.errors import InputError
from tictacformer.language.characters import (
    alphabet_of,
    encode_text,
    read_character_model,
    save_character_model,
)
from tictacformer.model.config import ModelConfig
from tictacformer.model.transformer import Transformer
from tictacformer.runs.folder import Metrics
from tictacformer.storage.files import read_bytes
from tictacformer.torch_helpers import evaluating
from tictacformer.training.batches import Batch
from tictacformer.training.run import TrainingRun

CONTEXT_LENGTH, BATCH = 64, 16  # characters in a context, and contexts in a step
VALIDATION_CONTEXTS = 128
MAX_BYTES = 100_000_000


class TextRun(TrainingRun):
    """It trains on the first nine tenths of the text, and validates on the last tenth."""

    use_shortcut = False

    def __post_init__(self) -> None:
        super().__post_init__()
        assert self.config.text is not None
        if self.own_model is not None:
            raise InputError("A text decides the model's vocabulary, so leave out `model`.")
        text = read_text(self.config.text)
        digest = hashlib.sha256(text.encode()).hexdigest()
        self.description = f"{len(text):,} characters, sha256 {digest[:12]}"
        self.alphabet = alphabet_of(text)
        tokens, cut = encode_text(text, self.alphabet), len(text) * 9 // 10
        self.tokens = tokens[:cut]
        # A row is a context and the character after it. They are spread evenly over the last tenth.
        rows = tokens[cut:].unfold(0, CONTEXT_LENGTH + 1, CONTEXT_LENGTH)
        self.validation = rows[:: -(-len(rows) // VALIDATION_CONTEXTS)]

    @property
    def model_config(self) -> ModelConfig:
        sizes: dict[str, Any] = {"vocab_size": len(self.alphabet), "context_length": CONTEXT_LENGTH}
        return replace(self.config.model_config(), **sizes)

    def data_for(self, model: nn.Module) -> "TextRun":
        self.model, self.batch_size = model, self.config.batch or BATCH
        return self

    def batches(self, steps: range, rng: np.random.Generator) -> list[Batch]:
        """Contexts from anywhere in the text. Each position's target is the next character."""
        starts = rng.integers(len(self.tokens) - CONTEXT_LENGTH, size=(len(steps), self.batch_size))
        pieces = self.tokens.unfold(0, CONTEXT_LENGTH + 1, 1)[starts].to(self.device)
        examples = torch.arange(self.batch_size * CONTEXT_LENGTH, device=self.device)
        row, pos = examples // CONTEXT_LENGTH, examples % CONTEXT_LENGTH
        return [Batch(piece[:, :-1], row, pos, piece[:, 1:].flatten()) for piece in pieces]

    def measure(self) -> Metrics:
        rows = self.validation.to(self.device)
        with evaluating(self.model):
            loss = cross_entropy(self.model(rows[:, :-1]).flatten(0, 1), rows[:, 1:].flatten())
        return {"validation_loss": float(loss), "bigram_loss": self._bigram_loss}

    @cached_property
    def _bigram_loss(self) -> float:
        return bigram_loss(self.tokens, self.validation, len(self.alphabet))

    def settings(self) -> dict[str, Any]:
        return {"text": self.description, **super().settings()}

    def save_checkpoint(self, path: Path) -> None:
        assert isinstance(self.model, Transformer)
        save_character_model(self.model, self.alphabet, path, self.training_notes())

    def load_finished(self, path: Path) -> None:
        read_character_model(path)


def read_text(path: Path) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, MAX_BYTES)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if len(text) < (least := 10 * (CONTEXT_LENGTH + 1)):
        raise InputError(
            f"{path} has {len(text):,} characters, and training needs at least {least}. "
            "Use a longer text."
        )
    return text


def bigram_loss(tokens: Tensor, validation: Tensor, vocab_size: int) -> float:
    """The validation loss of a model that only counts which character follows which in `tokens`."""
    smoothing = 0.1  # added to every count, so that an unseen pair is not impossible
    pairs, counts = torch.unique(tokens[:-1] * vocab_size + tokens[1:], return_counts=True)
    before, after = validation[:, :-1].flatten(), validation[:, 1:].flatten()
    asked = before * vocab_size + after
    index = torch.searchsorted(pairs, asked).clamp(max=len(pairs) - 1)
    seen = torch.where(pairs[index] == asked, counts[index], 0)
    totals = tokens[:-1].bincount(minlength=vocab_size)[before]
    return float(-((seen + smoothing) / (totals + smoothing * vocab_size)).log().mean())
