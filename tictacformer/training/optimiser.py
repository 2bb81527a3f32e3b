"""SOAP (Vyas et al., 2024): Adam, run in the directions in which a matrix's gradients vary.

Adam gives each weight its own step size, which helps little when weights only matter in
combination. SOAP first turns each gradient matrix so that its rows, and its columns, are
uncorrelated, takes Adam's step there, and turns the step back. That needs eigenvectors: costly for
a large model and nearly free for ours, which it trains in a fraction of Adam's steps.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
MEMORY = 0.99  # of the running squares and covariances
WEIGHT_DECAY = 0.01
REFRESH_EVERY = 10  # steps between two computations of the eigenvectors


class Soap:
    def __init__(self, model: nn.Module) -> None:
        # Matrices of one shape go through together: at our size, time goes by the call.
        by_shape: dict[tuple[int, ...], list[Tensor]] = defaultdict(list)
        for parameter in model.parameters():
            by_shape[tuple(sorted(parameter.shape))].append(parameter)
        self._groups = [_Group(parameters) for parameters in by_shape.values()]

    @torch.no_grad()
    def step(self, number: int, rate: float) -> None:
        """Apply the gradients of step `number` (from 1), and clear them."""
        for group in self._groups:
            group.step(number, rate)

    def state(self) -> dict[str, Tensor]:
        """The running averages themselves. A resume writes into them."""
        return {
            f"{index}.{name}": tensor
            for index, group in enumerate(self._groups)
            for name, tensor in vars(group).items()
            if isinstance(tensor, Tensor)
        }


class _Group:
    """Parameters of one shape, stacked. Vectors (biases and gains) get plain Adam."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.weights = [_wide(parameter.detach()) for parameter in parameters]
        self.mean = torch.zeros_like(torch.stack(self.weights))
        self.mean_square = torch.zeros_like(self.mean)
        if self.mean.ndim == 3:
            count, rows, columns = self.mean.shape
            self.row_covariance = self.mean.new_zeros(count, rows, rows)
            self.column_covariance = self.mean.new_zeros(count, columns, columns)
            self.row_axes = torch.zeros_like(self.row_covariance)
            self.column_axes = torch.zeros_like(self.column_covariance)

    def step(self, number: int, rate: float) -> None:
        gradient = torch.stack(
            [_wide(torch.zeros_like(p) if p.grad is None else p.grad) for p in self.parameters]
        )
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        if gradient.ndim == 2:
            update = self._adam(gradient, self.mean)
        else:
            self.row_covariance.baddbmm_(gradient, gradient.mT, beta=MEMORY)
            self.column_covariance.baddbmm_(gradient.mT, gradient, beta=MEMORY)
            if number < 10 or number % REFRESH_EVERY == 0:
                self.row_axes.copy_(_eigenvectors(self.row_covariance))
                self.column_axes.copy_(_eigenvectors(self.column_covariance))
            rows, columns = self.row_axes, self.column_axes
            turned = self._adam(rows.mT @ gradient @ columns, rows.mT @ self.mean @ columns)
            update = rows @ turned @ columns.mT
        # The running averages start at zero, and this makes up for it.
        correction = (1 - MEMORY**number) ** 0.5 / (1 - MOMENTUM**number)
        for parameter, weight, change in zip(self.parameters, self.weights, update, strict=True):
            if weight.ndim == 2:
                weight.mul_(1 - rate * WEIGHT_DECAY)
            weight.sub_(change, alpha=rate * correction)
            parameter.grad = None

    def _adam(self, gradient: Tensor, mean: Tensor) -> Tensor:
        self.mean_square.lerp_(gradient.square(), 1 - MEMORY)
        return mean / (self.mean_square.sqrt() + 1e-8)


def _wide(tensor: Tensor) -> Tensor:
    return tensor.T if tensor.shape[0] > tensor.shape[-1] else tensor


def _eigenvectors(covariance: Tensor) -> Tensor:
    vectors: Tensor = torch.linalg.eigh(covariance.double()).eigenvectors
    return vectors
