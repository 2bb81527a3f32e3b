"""The same transformer on text: GPT-2, and character models."""

import os

from tictacformer.errors import InputError, OtherFormatError, check_path, quote
from tictacformer.language.characters import read_character_model
from tictacformer.language.generation import LanguageModel
from tictacformer.language.gpt2 import read_gpt2
from tictacformer.language.hub import GPT2, open_from_hub
from tictacformer.storage.checkpoint import SUFFIX
from tictacformer.storage.shipped import SHIPPED

__all__ = ["LanguageModel", "load_language_model"]

_FOR_THE_GAME = "For a model of the game, use `tictacformer predict`, or `export` it first."


def load_language_model(
    model: str | os.PathLike[str] = "gpt2", model_file: str | os.PathLike[str] | None = None
) -> LanguageModel:
    """Our own `Transformer`, on the CPU and in eval mode, with its tokenizer.

    `model` is "gpt2", another GPT-2's name on the Hugging Face Hub, a folder in that format, or a
    character model's file. A name is downloaded once, and after that needs no network.
    A character model that was trained with a copy of transformer.py needs that `model_file`.
    """
    path = check_path("model", model)
    # Unlike pathlib, os.path also says no to an overlong name.
    for candidate in (path, check_path("model", f"{path}{SUFFIX}")):
        if os.path.isfile(candidate):  # noqa: PTH113
            try:
                return read_character_model(candidate, model_file)
            except OtherFormatError as error:
                raise OtherFormatError(f"{error} {_FOR_THE_GAME}") from error
    if model_file is not None:
        raise InputError(f"A model file is for a character model, and there is no file {path}.")
    if os.path.isdir(model):  # noqa: PTH112
        return read_gpt2(path)
    if str(model).lower() in map(str.lower, SHIPPED):
        raise InputError(f"{model} is not a language model. {_FOR_THE_GAME}")
    # A mistyped path such as runs/text has the form of a name, and should not be sent to the Hub.
    in_a_folder = len(path.parts) > 1 and os.path.isdir(path.parent)  # noqa: PTH112
    if not isinstance(model, str) or not model or in_a_folder or model.endswith(SUFFIX):
        raise InputError(f"There is no file or folder {quote(str(model), 200)}. Check the path.")
    return open_from_hub(GPT2 if model.lower() == "gpt2" else model)
