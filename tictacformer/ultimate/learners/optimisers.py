"""Every learner's optimiser: AdamW, alone or with Muon, with linear learning-rate decay."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.network import Network
from tictacformer.ultimate.symmetries import Ties

BETA1, BETA2 = 0.9, 0.99
WEIGHT_DECAY = 0.02
MAX_GRADIENT_NORM = 1.0
MUON_MOMENTUM = 0.9


class Optimiser:
    def __init__(self, network: Network, config: AgentConfig) -> None:
        self._peak_rate = config.learning_rate
        self._weights = dict(network.named_parameters())
        self._ties = Ties(network) if config.tied else None
        if self._ties:
            self._ties.tie_weights()
        hidden = {
            name: weight
            for name, weight in self._weights.items()
            if config.muon and weight.dim() == 2 and name.startswith(("blocks", "value_hidden"))
        }
        others = [(name, weight) for name, weight in self._weights.items() if name not in hidden]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, betas=(BETA1, BETA2), weight_decay=WEIGHT_DECAY, fused=True)
        ]
        if hidden:
            self._parts.append(Muon(hidden, torch.bfloat16 if config.bfloat16 else torch.float32))

    def step(self, progress: float) -> None:
        """One step down the gradients. `progress` runs from 0 to 1 over the whole training."""
        if self._ties:
            self._ties.share_gradients()
        torch.nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRADIENT_NORM, foreach=True)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._peak_rate * (1 - progress)
            part.step()
        if self._ties:
            self._ties.tie_weights()  # or rounding errors would make tied weights drift apart

    def state(self) -> dict[str, Tensor]:
        return pack(
            {
                name: part.state[weight]
                for part in self._parts
                for name, weight in self._weights.items()
                if weight in part.state
            }
        )

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for part in self._parts:
            group = part.param_groups[0]
            for name, weight in zip(group["param_names"], group["params"], strict=True):
                saved = unpack(state, name)
                part.state[weight] = {key: saved[key].to(weight.device) for key in saved}


class Muon(torch.optim.Optimizer):
    """Momentum for matrices, with each update orthogonalised.

    This is `torch.optim.Muon` with a choice of precision. That one always multiplies in bfloat16,
    which most processors can only emulate.
    """

    def __init__(self, matrices: Mapping[str, Tensor], precision: torch.dtype) -> None:
        super().__init__(matrices.items(), {"lr": 0.0})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MUON_MOMENTUM)
            update = weight.grad.lerp(momentum, MUON_MOMENTUM)  # Nesterov
            like_adam = 0.2 * max(weight.shape) ** 0.5  # so that one learning rate suits both
            weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weight.sub_(_orthogonalise(update.to(self._precision)), alpha=group["lr"] * like_adam)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by five Newton-Schulz steps with Muon's coefficients."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=-4.7750, alpha=2.0315)
        matrix = matrix.addmm(polynomial, matrix, beta=3.4445)
    return matrix


def pack(groups: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Flatten several state dicts into one, for a resume file."""
    return {f"{name}/{key}": group[key] for name, group in groups.items() for key in group}


def unpack(state: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    """The tensors that `pack` stored under `name`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
