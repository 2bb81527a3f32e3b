"""SOAP (Vyas et al., 2024): Adam, run in the directions in which a matrix's gradients vary.

Adam gives each weight its own step size, which helps little when weights only matter in
combination. SOAP first rotates each gradient matrix so that its rows, and its columns, are
uncorrelated, takes Adam's step there, and rotates the step back. That needs eigenvectors: costly
for a large model and nearly free for ours, which it trains in a fraction of Adam's steps.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from tictacformer.errors import InputError

BETA1 = 0.9  # the decay of the running mean of the gradients: momentum
BETA2 = 0.99  # the decay of their running squares and covariances
WEIGHT_DECAY = 0.05
REFRESH_EVERY = 10  # steps between two updates of the eigenvectors
LONGEST_ROTATED = 256  # A longer axis, such as a large vocabulary's, would cost too much to rotate.


def make_optimiser(name: str, parameters: Iterable[Tensor], rate: float) -> torch.optim.Optimizer:
    if not (weights := [weight for weight in parameters if weight.requires_grad]):
        raise InputError("This model has no parameter that training could change.")
    if name == "adamw":
        return torch.optim.AdamW(weights, rate, (BETA1, BETA2), weight_decay=WEIGHT_DECAY)
    if name == "sgd":
        return torch.optim.SGD(weights, rate, momentum=0.9)
    return Soap(weights, rate)


class Soap(torch.optim.Optimizer):
    """Use it as any of `torch.optim`. What is not a matrix, such as a bias, gets plain Adam."""

    def __init__(
        self, params: Iterable[Any], lr: float = 0.02, weight_decay: float = WEIGHT_DECAY
    ) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for stack in stacks(group["params"]):
                state = self.state[stack[0]]  # which holds that of the whole stack
                gradient = torch.stack(
                    [_wide(torch.zeros_like(p) if p.grad is None else p.grad) for p in stack]
                )
                for parameter, change in zip(stack, _direction(state, gradient), strict=True):
                    if parameter.grad is None:
                        continue
                    if parameter.ndim == 2:
                        parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    _wide(parameter).sub_(change, alpha=group["lr"])
        return loss


def stacks(parameters: Iterable[Tensor]) -> list[list[Tensor]]:
    """Group parameters by shape. At our size, one call for a group is faster than one for each."""
    by_shape = defaultdict(list)
    for parameter in parameters:
        by_shape[_wide(parameter).shape].append(parameter)
    return list(by_shape.values())


def _direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    """Add a stack of gradients to the running averages, and return the step for a rate of 1."""
    if not state:
        state.update(_empty_state(gradient))
    step = state["step"] = int(state["step"]) + 1
    mean = state["mean"].lerp_(gradient, 1 - BETA1)
    for side, lines in _rotated_sides(state, gradient).items():
        state[f"{side}_covariance"].baddbmm_(lines, lines.mT, beta=BETA2)
        if step < REFRESH_EVERY or step % REFRESH_EVERY == 0:
            _follow_eigenvectors(state, side)
    rows, columns = state.get("row_axes"), state.get("column_axes")
    if rows is not None:
        gradient, mean = rows.mT @ gradient, rows.mT @ mean
    if columns is not None:
        gradient, mean = gradient @ columns, mean @ columns

    # Adam's step. The running averages start at zero, and the last factor corrects that bias.
    mean_square = state["mean_square"].lerp_(gradient.square(), 1 - BETA2)
    update: Tensor = mean / (mean_square.sqrt() + 1e-8)
    update *= (1 - BETA2**step) ** 0.5 / (1 - BETA1**step)

    if rows is not None:
        update = rows @ update
    return update if columns is None else update @ columns.mT


def _follow_eigenvectors(state: dict[str, Any], side: str) -> None:
    """One round of power iteration, from the axes we have. Unlike `eigh`, it stalls no GPU."""
    old = state[f"{side}_axes"]
    stretched = state[f"{side}_covariance"] @ old
    by_variance = (old * stretched).sum(1, keepdim=True).argsort(descending=True, stable=True)
    new = torch.linalg.qr(stretched.take_along_dim(by_variance, 2)).Q.contiguous()
    # Each new axis inherits Adam's squares from the old axes that it overlaps. Without this, an
    # axis could turn toward a large mean while its square stayed near zero, and take a huge step.
    overlap, squares = (old.mT @ new).square(), state["mean_square"]
    state["mean_square"] = overlap.mT @ squares if side == "row" else squares @ overlap
    state[f"{side}_axes"] = new


def _rotated_sides(state: dict[str, Any], gradient: Tensor) -> dict[str, Tensor]:
    if "column_axes" in state:
        return {"row": gradient, "column": gradient.mT}
    return {"row": gradient} if "row_axes" in state else {}


def _empty_state(gradient: Tensor) -> dict[str, Any]:
    state = {name: torch.zeros_like(gradient) for name in ("mean", "mean_square")}
    if gradient.ndim == 3:
        for side, size in zip(("row", "column"), gradient.shape[1:], strict=True):
            if size <= LONGEST_ROTATED:
                identity = torch.eye(size, dtype=gradient.dtype, device=gradient.device)
                state[f"{side}_axes"] = identity.repeat(len(gradient), 1, 1)
                state[f"{side}_covariance"] = torch.zeros_like(state[f"{side}_axes"])
    return {"step": 0, **state}


def _wide(tensor: Tensor) -> Tensor:
    """A matrix with its longer axis last. Anything else as it is."""
    return tensor.T if tensor.ndim == 2 and tensor.shape[0] > tensor.shape[1] else tensor
