"""A config and tensors in the form that the picture takes. picture/element.js lists its fields."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tictacformer.model.config import ModelConfig

STRIP_LENGTH = 64  # how many numbers of each of a language model's vectors are drawn


def pack_config(config: "ModelConfig") -> dict[str, Any]:
    """Its fields, with `positions` spelled out."""
    return {**asdict(config), "positions": config.position_kind}


def pack_floats(tensor: NDArray[Any]) -> str:
    """Its float32 bytes in base 64."""
    return base64.b64encode(np.asarray(tensor, "<f4").tobytes()).decode()


def pack_tensors(tensors: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    return {name: {"shape": t.shape, "values": pack_floats(t)} for name, t in tensors.items()}


def text_picture(
    name: str,
    config: Mapping[str, Any],
    tensors: Mapping[str, NDArray[Any]],
    *,
    words: Iterable[str],
    guesses: Iterable[tuple[str, float]],
    temperature: float,
    block: int,
    head: int,
    muted: Iterable[tuple[int, int]] = (),
) -> dict[str, Any]:
    """The picture of one block and head of a language model.

    `tensors` have no batch axis. For each token, `words` has its text, and `guesses` has the top
    next token with its probability. `muted` lists heads as (block, head).
    """
    at = f"blocks.{block}."
    vectors = ("embed", at + "resid_mid", at + "mlp_post", at + "resid_post")
    drawn = {key: tensors[key][:, :STRIP_LENGTH] for key in vectors if key in tensors}
    drawn[at + "pattern"] = tensors[at + "pattern"][head : head + 1]
    return {
        "name": name,
        "config": dict(config),
        "words": list(words),
        "guesses": [{"word": word, "probability": float(p)} for word, p in guesses],
        "temperature": temperature,
        "tensors": pack_tensors(drawn),
        "block": block,
        "head": head,
        "muted": list(muted),
    }
