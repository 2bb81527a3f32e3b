"""Flatten several state dicts into one, for a resume file, and split it again."""

from collections.abc import Mapping

from torch import Tensor


def pack(groups: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {f"{name}/{key}": group[key] for name, group in groups.items() for key in group}


def unpack(state: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    """The tensors that `pack` stored under `name`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
