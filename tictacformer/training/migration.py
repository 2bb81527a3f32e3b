"""Read the files of a run that release 1.x began, so that it can go on by today's method."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from tictacformer.data.labels import swaps_sides
from tictacformer.runs.fairness import METHOD, method_of
from tictacformer.training.config import TrainConfig, shape_settings
from tictacformer.training.optimiser import stacks

# The defaults of 1.x, which tell what its user had set.
_STEPS = {"quick": 500, "default": 2_000, "full": 8_000}
_RATES = {"soap": 0.02, "adamw": 0.01, "sgd": 0.03}


def as_begun(config: TrainConfig, begun: Mapping[str, Any]) -> TrainConfig:
    """`config` with the planned end and the held-out positions that it meant at the start."""
    if begun.get("method") == METHOD:
        return config
    steps = config.steps or _STEPS[config.preset]
    return replace(config, steps=steps, holdout_swaps_sides=swaps_sides(begun))


def upgrade_settings(begun: Mapping[str, Any], parameters: int) -> dict[str, Any]:
    """The settings as they are recorded today. A batch or rate that was a default is left out."""
    settings = dict(begun)
    if begun.get("holdout"):
        settings["holdout_swaps_sides"] = swaps_sides(begun)
    if "text" in begun:
        settings["context_length"] = 64
    if "edition" not in begun:  # 1.0 had few options, and none for the batch or the rate.
        sizes: dict[str, Any] = {n: begun.get(n) for n in ("variant", "depth", "width", "heads")}
        shape = shape_settings(TrainConfig(**sizes).model_config())
        return {**shape, "optimiser": "soap", **_without(settings, "batch")}

    batch, width = begun["batch"], begun.get("width", 32)
    for_forward = min(max(2 ** round(math.log2(3.7e6 / max(parameters, 1))), 32), 512)
    has_shortcut = method_of(begun).endswith("shortcut")
    rate = _RATES[begun["optimiser"]] * min(1, 32 / width) * min(1, batch / 512) ** 0.5
    if batch == (16 if "text" in begun else 2_000) or (batch == for_forward and not has_shortcut):
        del settings["batch"]
    if math.isclose(begun["learning_rate"], rate, rel_tol=1e-4):
        del settings["learning_rate"]
    return _without(settings, "edition", "forward")


def optimiser_state_of_1_0(
    saved: Mapping[str, Tensor], optimiser: torch.optim.Optimizer, step: int
) -> dict[int, dict[str, Any]]:
    """SOAP's state, from a resume file that numbers it by stack. Empty for a newer file."""
    parameters = optimiser.param_groups[0]["params"]
    index_of = {id(parameter): index for index, parameter in enumerate(parameters)}
    state = {}
    for number, stack in enumerate(stacks(parameters)):
        prefix = f"optimiser.{number}."
        if held := {k.removeprefix(prefix): t for k, t in saved.items() if k.startswith(prefix)}:
            state[index_of[id(stack[0])]] = {"step": step, **held}
    return state


def _without(settings: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}
