"""Linear bounds on each layer's activations, over a region of inputs.

A `Bounds` encloses all the values that one tensor takes in the region. It has a centre, and a
value's offset is its difference from that. Each layer is linearised at the centre: along any
direction, its offset is a linear function of its input's offset, give or take a slack. The slack
shrinks with the square of the region's size, so it is small.

Back-substitution through every layer, as in CROWN, turns a direction in the logits into one in
attention's sums. There each open move adds one of nine known vectors, so the worst case is a sum of
minima.

Every inequality here holds for real numbers. A bound that cannot be given is infinite or NaN, and
then no comparison succeeds.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

Bound = Callable[[Tensor], Tensor]


class Bounds:
    """Bounds for each of n regions. Methods with `rows` take a direction for each row."""

    centre: Tensor  # [n, width]
    source: "Bounds"

    def max_offset(self, directions: Tensor) -> Tensor:
        """[m, width] -> [n, m] no less than |direction · offset|. Quick, and used for slacks."""
        raise NotImplementedError

    def radius(self, matrix: Tensor) -> Tensor:
        """[m, width] -> [n, 1] no less than the length of matrix @ offset."""
        raise NotImplementedError

    def back_substitute(self, directions: Tensor, rows: Tensor) -> tuple[Tensor, Tensor | float]:
        """Give `earlier` and `slack`: direction · offset ≥ earlier · source's offset − slack."""
        raise NotImplementedError

    def lower_bound(self, directions: Tensor, rows: Tensor) -> Tensor:
        """[rows] no more than direction · offset."""
        earlier, slack = self.back_substitute(directions, rows)
        return self.source.lower_bound(earlier, rows) - slack

    def at_least(self, directions: Tensor, needed: Tensor, rows: Tensor) -> Tensor:
        """[rows] True only if direction · value ≥ needed throughout the region."""
        return _dot(directions, self.centre[rows]) + self.lower_bound(directions, rows) >= needed


class Sums(Bounds):
    """A centre, plus one of nine vectors for each open move."""

    def __init__(self, centre: Tensor, choices: Tensor, allowed: Tensor) -> None:
        self.centre = centre
        self.choices = choices  # [open moves, 9, width]
        self.allowed = allowed  # [n, open moves, 9]

    def max_offset(self, directions: Tensor) -> Tensor:
        return (self.choices @ directions.T).abs().amax(1).sum(0)[None]

    def radius(self, matrix: Tensor) -> Tensor:
        # The square of a sum's length is the sum of its terms' products, pair by pair.
        terms = self.choices @ matrix.T
        return torch.einsum("ptw,quw->pqtu", terms, terms).amax((2, 3)).sum().sqrt().view(1, 1)

    def lower_bound(self, directions: Tensor, rows: Tensor) -> Tensor:
        # Rows go last, since a minimum along a short last axis is slow.
        along = self.choices @ directions.T  # [open moves, 9, rows]
        return along.add_(self._barred[rows].permute(1, 2, 0)).amin(1).sum(0)

    @cached_property
    def _barred(self) -> Tensor:
        return torch.where(self.allowed, 0.0, math.inf).double()


class WeightedMeans(Bounds):
    """The softmax's division. The source holds each head's Σ weight · value, then its Σ weight.

    With sums N and D, and z₀ at the centre, the offset is exactly (ΔN − z₀ ΔD) / D.
    """

    def __init__(self, source: Bounds, heads: int) -> None:
        self.source, self.heads = source, heads
        sums = torch.unflatten(source.centre, 1, (heads, -1))
        self.total = sums[..., -1:]  # [n, head, 1]
        self.means = sums[..., :-1] / self.total  # [n, head, d]
        self.centre = self.means.flatten(1)

    def max_offset(self, directions: Tensor) -> Tensor:
        return self._over_heads(directions, self.source.max_offset, torch.abs)

    def radius(self, matrix: Tensor) -> Tensor:
        return self._over_heads(matrix, self.source.radius, _length)

    def _over_heads(self, matrix: Tensor, bound: Bound, size: Bound) -> Tensor:
        total = torch.zeros(1, dtype=torch.float64)
        for head, part in enumerate(matrix.chunk(self.heads, 1)):
            of_sum = bound(part @ self._picks[head, :-1])
            of_total = size(self.means[:, head] @ part.T) * self._total_range[:, head]
            total = total.addcdiv(of_sum + of_total, self._least_total[:, head])
        return total

    def back_substitute(self, directions: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        by_head = torch.unflatten(directions, 1, (self.heads, -1))
        on_total = -_dot(by_head, self.means[rows])[..., None]
        earlier = torch.cat([by_head, on_total], 2) / self.total[rows]
        return earlier.flatten(1), _dot(by_head.norm(dim=2), self._division_error[rows])

    @cached_property
    def _division_error(self) -> Tensor:
        """[n, head] dividing by the centre's D instead is wrong by the offset times ΔD / D."""
        each_head = _identity(self).chunk(self.heads)
        lengths = torch.stack([self.radius(matrix) for matrix in each_head], 1)
        return (lengths * self._total_range / self.total)[..., 0]

    @cached_property
    def _picks(self) -> Tensor:
        """[head, d + 1, source's width] the directions that pick out each of a head's sums."""
        return torch.unflatten(_identity(self.source), 0, (self.heads, -1))

    @cached_property
    def _total_range(self) -> Tensor:
        return self.source.max_offset(self._picks[:, -1])[..., None]

    @cached_property
    def _least_total(self) -> Tensor:
        return (self.total - self._total_range).clamp(min=0)


class Linear(Bounds):
    def __init__(self, source: Bounds, weight: Tensor, bias: Tensor) -> None:
        self.source, self.weight = source, weight
        self.centre = linear(source.centre, weight, bias)

    def max_offset(self, directions: Tensor) -> Tensor:
        return self.source.max_offset(directions @ self.weight)

    def radius(self, matrix: Tensor) -> Tensor:
        return self.source.radius(matrix @ self.weight)

    def back_substitute(self, directions: Tensor, rows: Tensor) -> tuple[Tensor, float]:
        return directions @ self.weight, 0.0


class Residual(Bounds):
    """The source, plus a branch that was computed from it."""

    def __init__(self, source: Bounds, branch: Bounds) -> None:
        self.source, self.branch = source, branch
        self.centre = source.centre + branch.centre

    def max_offset(self, directions: Tensor) -> Tensor:
        return self.source.max_offset(directions) + self.branch.max_offset(directions)

    def radius(self, matrix: Tensor) -> Tensor:
        return self.source.radius(matrix) + self.branch.radius(matrix)

    def back_substitute(self, directions: Tensor, rows: Tensor) -> tuple[Tensor, Tensor | float]:
        layer, earlier = self.branch, directions
        slack: Tensor | float = 0.0
        while layer is not self.source:
            earlier, more = layer.back_substitute(earlier, rows)
            layer, slack = layer.source, slack + more
        return directions + earlier, slack


class Activation(Bounds):
    """Each neuron follows its tangent at the centre, give or take the largest gap between them."""

    source: Linear
    # The largest first and second derivatives, rounded up.
    STEEPEST: ClassVar = {nn.ReLU: 1.0, nn.GELU: 1.13, nn.Tanh: 1.0, nn.Identity: 1.0}
    CURVATURE: ClassVar = {nn.GELU: 0.8, nn.Tanh: 0.77, nn.Identity: 0.0}

    def __init__(self, source: Linear, function: nn.Module) -> None:
        self.source, self.function = source, function
        self.centre = function(source.centre)

    def max_offset(self, directions: Tensor) -> Tensor:
        return self._box @ directions.abs().T

    def radius(self, matrix: Tensor) -> Tensor:
        before = self.source.source.radius(self.source.weight) * self.STEEPEST[type(self.function)]
        return _spectral_norm(matrix) * torch.minimum(_length(self._box), before)

    def back_substitute(self, directions: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        # A ReLU never falls below its tangent, so the gap matters only where it lowers the bound.
        exposed = directions.neg().relu_() if self._is_relu else directions.abs()
        return self._slope[rows].mul_(directions), exposed.mul_(self._tangent_gap[rows]).sum(1)

    @property
    def _is_relu(self) -> bool:
        return isinstance(self.function, nn.ReLU)

    @cached_property
    def _input_range(self) -> Tensor:
        """[n, neurons] how far each one's input can move."""
        return self.source.source.max_offset(self.source.weight)

    @cached_property
    def _slope(self) -> Tensor:
        with torch.enable_grad():
            before = self.source.centre.detach().requires_grad_()
            return torch.autograd.grad(self.function(before).sum(), before)[0].contiguous()

    @cached_property
    def _tangent_gap(self) -> Tensor:
        if self._is_relu:  # straight until it reaches its corner
            return (self._input_range - self.source.centre.abs()).relu_()
        return self.CURVATURE[type(self.function)] / 2 * self._input_range.square()

    @cached_property
    def _box(self) -> Tensor:
        return torch.addcmul(self._tangent_gap, self._slope.abs(), self._input_range)


class Norm(Bounds):
    """LayerNorm: subtract the mean, divide by the standard deviation, then scale and shift.

    Let n₀ be the normalised centre, and u the source's offset, less its mean, over the centre's
    std. The normalised value is exactly (n₀ + u) / s, where s is its std over the centre's,
    and so its offset is (u − n₀ (s − 1)) / s. If u has a root mean square of at most r, then
    |s − 1| ≤ r, and s = 1 + α + κ, where α = mean(n₀ u) is linear and 0 ≤ κ ≤ r² / 2.
    """

    def __init__(self, source: Bounds, layer: nn.LayerNorm, is_last: bool) -> None:
        self.is_last = is_last  # There, finding α would cost more than it saves.
        self.source, self.gain, self.bias = source, layer.weight, layer.bias
        self.width = source.centre.shape[1]
        centred = _centred(source.centre)
        self.std = (centred.square().mean(1, keepdim=True) + layer.eps).sqrt()  # [n, 1]
        self.normalised = centred / self.std
        self.centre = torch.addcmul(self.bias, self.normalised, self.gain)

    def max_offset(self, directions: Tensor) -> Tensor:
        return self._bound(directions, self.source.max_offset, torch.abs)

    def radius(self, matrix: Tensor) -> Tensor:
        return self._bound(matrix, self.source.radius, _length)

    def _bound(self, matrix: Tensor, bound: Bound, size: Bound) -> Tensor:
        matrix = _centred(matrix * self.gain)
        of_scale = size(self.normalised @ matrix.T).mul_(self._s_range)
        return of_scale.addcdiv_(bound(matrix), self.std).div_(self._least_s)

    def back_substitute(self, directions: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        # With t = u − n₀ α, which is no longer than u, the offset is
        # t + t (1 − s) / s − n₀ κ / s. The first term is linear, and the others are the slack.
        directions, normalised = _centred(directions * self.gain), self.normalised[rows]
        along = _dot(directions, normalised)[:, None]
        earlier = (directions - along / self.width * normalised) / self.std[rows]
        r, s_range = self._r[rows], self._s_range[rows]
        slack = _length(directions) * math.sqrt(self.width) * s_range + along.relu() * r / 2
        return earlier, (slack * r / self._least_s[rows])[:, 0]

    def at_least(self, directions: Tensor, needed: Tensor, rows: Tensor) -> Tensor:
        # Multiplied through by s, the question has no division left: only κ is not linear.
        spare = (directions @ self.bias - needed)[:, None]
        directions, normalised = _centred(directions * self.gain), self.normalised[rows]
        earlier = (directions + spare / self.width * normalised) / self.std[rows]
        spare = spare + spare.clamp(max=0) * self._r[rows].square() / 2
        return _dot(directions, normalised) + self.source.lower_bound(earlier, rows) >= -spare[:, 0]

    @cached_property
    def _r(self) -> Tensor:
        return self.source.radius(_centred(_identity(self))) / (self.std * math.sqrt(self.width))

    @cached_property
    def _s_range(self) -> Tensor:
        """[n, 1] no less than |s − 1|. r would always do, but α is usually far smaller."""
        if self.is_last:
            return self._r
        along, rows = self.normalised / (self.std * self.width), torch.arange(len(self.centre))
        down, up = (-self.source.lower_bound(sign * along, rows)[:, None] for sign in (1, -1))
        return torch.minimum(self._r, torch.maximum(down, up + self._r.square() / 2).relu())

    @cached_property
    def _least_s(self) -> Tensor:
        return (1 - self._s_range).relu()


def _identity(layer: Bounds) -> Tensor:
    return torch.eye(layer.centre.shape[1], dtype=torch.float64)


def _spectral_norm(matrix: Tensor) -> Tensor:
    """The most by which the matrix can lengthen a vector."""
    norm: Tensor = torch.linalg.eigvalsh(matrix @ matrix.T)[-1].sqrt()
    return norm


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-1)


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(-1, keepdim=True).sqrt()


def _centred(vectors: Tensor) -> Tensor:
    return vectors - vectors.mean(-1, keepdim=True)
