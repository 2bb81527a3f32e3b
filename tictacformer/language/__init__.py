"""The same transformer on text: GPT-2, and character models."""

from tictacformer.language.generation import LanguageModel
from tictacformer.language.loading import load_language_model

__all__ = ["LanguageModel", "load_language_model"]
