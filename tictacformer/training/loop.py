"""How a transformer learns: guess, measure the error, and nudge every weight to lessen it.

This is all of it. recipes.py chooses the examples and the loss, and learner.py calls this between
one save and the next. examples/train_from_scratch.py is a whole program of the same shape.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from tictacformer.training.recipes import Recipe

WARM_UP = 30  # steps
COOL_DOWN = 0.7  # the share of the run over which the rate falls to zero

Batch = tuple[Tensor, Tensor, Tensor]  # windows, the places to predict at, and the right answers
Forward = Callable[[nn.Module, Tensor, Tensor], Tensor]  # the model's logits at those places


def take_steps(
    model: nn.Module,
    forward: Forward,
    recipe: Recipe,
    optimiser: torch.optim.Optimizer,
    batches: Iterable[Batch],
    rates: Iterable[float],
) -> Tensor:
    """One step for each batch. Returns how surprised the model was by each right answer."""
    model.train()
    surprises = []
    for (windows, places, targets), rate in zip(batches, rates, strict=True):
        logits = forward(model, windows, places)  # a score for each token that could come next
        loss, surprise = recipe.loss(logits, targets.flatten())  # one number: how wrong they are
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]  # how each weight would change the loss
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()  # Move each weight a little way downhill.
        surprises.append(surprise.detach())
    return torch.stack(surprises)


def learning_rate(step: int, total_steps: int, peak: float) -> float:
    """Small while the first gradients are wild, then the peak, then down to zero to settle."""
    left = 1 - (step - 1) / total_steps
    return peak * min(step / WARM_UP, 1, left / COOL_DOWN)
