"""Moved to weights.py and tensors.py."""

from tictacformer.storage.tensors import digest
from tictacformer.storage.weights import GAMES, class_name, reference_logits

__all__ = ["GAMES", "class_name", "digest", "reference_logits"]
