"""Gradient steps for every learner: Adam, or Adam with Muon, on a falling learning rate."""

from collections.abc import Mapping

import torch
from torch import Tensor

from tictacformer.ultimate.network import Network
from tictacformer.ultimate.recipes import Recipe
from tictacformer.ultimate.tying import Ties

WEIGHT_DECAY = 0.02
MAX_GRADIENT_NORM = 1.0


class Optimiser:
    def __init__(self, network: Network, recipe: Recipe) -> None:
        self._peak_rate = recipe.learning_rate
        self._weights = dict(network.named_parameters())
        self._ties = Ties(network) if recipe.tied else None
        if self._ties:
            self._ties.tie_weights()
        hidden = [
            name
            for name, weight in self._weights.items()
            if recipe.muon and weight.dim() == 2 and name.startswith(("blocks", "value_hidden"))
        ]
        others = [(name, weight) for name, weight in self._weights.items() if name not in hidden]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True)
        ]
        if hidden:
            self._parts.append(
                torch.optim.Muon(
                    [(name, self._weights[name]) for name in hidden],
                    momentum=0.9,
                    weight_decay=WEIGHT_DECAY,
                    adjust_lr_fn="match_rms_adamw",  # so that one learning rate suits both
                )
            )

    def descend(self, loss: Tensor, progress: float) -> None:
        """One step down `loss`. `progress` runs from 0 to 1 over the whole training."""
        weights = list(self._weights.values())
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.grad = gradient.contiguous()
        if self._ties:
            self._ties.share_gradients()
        torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._peak_rate * (1 - progress)
            part.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": tensor
            for part in self._parts
            for name, weight in self._weights.items()
            for key, tensor in part.state.get(weight, {}).items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for part in self._parts:
            group = part.param_groups[0]
            for name, weight in zip(group["param_names"], group["params"], strict=True):
                saved = section(state, name)
                part.state[weight] = {key: saved[key].to(weight.device) for key in saved}


def section(state: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    """The tensors that `sections` filed under `name`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def sections(parts: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Several groups of tensors as one, for a file."""
    return {f"{name}/{key}": part[key] for name, part in parts.items() for key in part}
