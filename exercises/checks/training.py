"""Checks for the second notebook."""

import copy
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

import tictacformer
from checks.verdicts import judge, noise, require


def _loss(
    logits: Tensor,
    best: Tensor,
    axis: int | None = 1,
    score: str = "log of sum",
    sign: int = -1,
    total: str = "mean",
) -> Tensor:
    chances = logits if axis is None else logits.softmax(axis)
    each = {
        "log of sum": lambda: (chances * best).sum(1).log(),
        "no log": lambda: (chances * best).sum(1),
        "sum of logs": lambda: (chances.log() * best).sum(1),
        "mean of logs": lambda: (chances.log() * best).sum(1) / best.sum(1),
    }[score]()
    return sign * {"mean": each.mean(), "sum": each.sum(), "none": each}[total]


def check_loss(loss_of: Callable[[Tensor, Tensor], Tensor]) -> None:
    batch = tictacformer.labelled_batch(4)
    best = batch.best[batch.labelled]
    logits = (noise(*best.shape) + 5).requires_grad_()
    answer = loss_of(logits, best)
    require(
        answer is None or getattr(answer, "requires_grad", False),
        "No gradient can flow back from this. Keep it a tensor: no .item(), .detach() or NumPy.",
    )
    logs_first = "Add up the best moves' probabilities first, and then take the log."
    decisions: dict[str, dict[Any, str]] = {
        "axis": {
            1: "",
            0: "The softmax is over the wrong axis: it should share out among the 20 tokens.",
            None: "Logits are not probabilities yet. Take a softmax.",
        },
        "score": {
            "log of sum": "",
            "no log": "The log is missing.",
            "sum of logs": logs_first,
            "mean of logs": logs_first,
        },
        "sign": {-1: "", 1: "The sign is wrong: a better model must have a lower loss."},
        "total": {
            "mean": "",
            "sum": "Take the mean over the examples, not the sum.",
            "none": "The loss is one number: take the mean over the examples.",
        },
    }
    hint = "Softmax, keep the best tokens, add them up, take -log, and then the mean."
    judge(answer, lambda **way: _loss(logits, best, **way), decisions, hint)


def _weights(model: nn.Module) -> Tensor:
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def check_step(step: Callable[[nn.Module, torch.optim.Optimizer, Any], float]) -> None:
    model = tictacformer.Transformer(tictacformer.ModelConfig())
    batch, reference = tictacformer.labelled_batch(4), copy.deepcopy(model)
    optimiser = torch.optim.SGD(model.parameters(), lr=1.0)
    _loss(reference(batch.tokens)[batch.labelled], batch.best[batch.labelled]).backward()
    slope = torch.cat([weight.grad.flatten() for weight in reference.parameters()])
    for weight in model.parameters():
        weight.grad = torch.ones_like(weight)  # as the step before would leave it

    loss = step(model, optimiser, batch)
    require(isinstance(loss, float), "Return the loss as a plain number, with loss.item().")
    require(
        math.isfinite(loss),
        "The loss is infinite, because some places have no label. Keep only batch.labelled.",
    )
    decisions: dict[str, dict[Any, str]] = {
        "shares": {
            (1, 0): "",
            (1, 1): "The last step's gradient was added in. Call optimiser.zero_grad() first.",
            (0, 1): "No new gradient was computed. Call zero_grad(), and then loss.backward().",
            (0, 0): "No weight moved. The order is zero_grad(), backward(), step().",
        }
    }
    hint = "Score the logits at batch.labelled against batch.best at the same places."
    moved = _weights(reference) - _weights(model)
    judge(moved, lambda shares: shares[0] * slope + shares[1], decisions, hint)


def check_fit(fit: Callable[[nn.Module, int], list[float]]) -> None:
    model, seen, weights = tictacformer.Transformer(tictacformer.ModelConfig()), [], []

    def watch(_: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        seen.append(str(arguments[0].tolist()))
        weights.append(_weights(model))

    model.register_forward_pre_hook(watch)
    losses = fit(model, 4)
    require(len(seen) == 4, f"Asked for 4 steps, it ran the model {len(seen)} times.")
    require(
        len(set(seen)) == 4,
        "It trains on one batch again and again, which the model would learn by heart. Give "
        "labelled_batch another seed in each step.",
    )
    last = (_weights(model) - weights[-1]).abs()
    require(last.any(), "The weights did not move. Give the optimiser this model's parameters.")
    # Adam's first step moves nearly every weight by just the learning rate, and no later one does.
    require(
        (last > 0.99 * last.median()).logical_and(last < 1.01 * last.median()).float().mean() < 0.5,
        "The optimiser is made anew in each step, so it forgets. Make it once, before the loop.",
    )
    require(isinstance(losses, list) and len(losses) == 4, "Return a list of each step's loss.")
    print("Correct.")


def check_twins(one: tictacformer.FadingGame, other: tictacformer.FadingGame) -> None:
    tokens = [tictacformer.encode(game) for game in (one, other)]
    require(one != other, "These are the same game. Change the order of one side's moves.")
    require(
        not (one.is_over or other.is_over), "One of the games is over: there is no move to ask."
    )
    require(
        sorted(tokens[0]) == sorted(tokens[1]),
        "The games hold different tokens, so any model can tell them apart. Swap two of X's "
        "moves, or two of O's.",
    )
    require(
        tokens[0][-1] == tokens[1][-1],
        "The last moves differ. The last token asks the query and starts the stream, so even a "
        "model without positions knows it.",
    )
    shared = set(tictacformer.solve(one).best) & set(tictacformer.solve(other).best)
    require(
        not shared, f"Square {min(shared, default=0)} is a best move in both. Find a sharper pair."
    )
    print("Correct.")
