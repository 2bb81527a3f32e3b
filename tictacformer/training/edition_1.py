"""The loss, batch size, settings and optimiser state of a run that release 1.0 began."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from tictacformer.model.losses import cross_entropy, nll
from tictacformer.training.config import TrainConfig
from tictacformer.training.labels import Labels
from tictacformer.training.optimiser import stacks

_RECORDED = ("variant", "recipe", "seed", "steps", "depth", "width", "heads", "data", "holdout")


def loss(logits: Tensor, labels: Labels) -> tuple[Tensor, Tensor]:
    """Any best move will do, and equal probabilities on all of them are slightly better."""
    best = nll(logits, labels.best)
    unevenness = cross_entropy(logits, labels.best / labels.best.sum(1, keepdim=True))
    return (best + 0.02 * unevenness).mean(), best


def batch_size(config: TrainConfig) -> int:
    return 6_000 if config.model_config().depth == 1 else 750


def settings(current: Mapping[str, Any], config: TrainConfig) -> dict[str, Any]:
    """Those that 1.0 recorded, and any newer one that was given, so that a resume refuses it."""
    usual = TrainConfig(name=config.name, edition=1)
    return {
        name: value
        for name, value in current.items()
        if name in (*_RECORDED, "batch", "module") or getattr(config, name) != getattr(usual, name)
    }


def optimiser_state(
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
