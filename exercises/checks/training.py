"""Checks for the second notebook."""

import copy
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

import tictacformer
from checks.verdicts import judge, noise, require, same, try_cases


def _loss(
    logits: Tensor,
    best: Tensor,
    axis: int | None = 1,
    score: str = "log of sum",
    sign: int = -1,
    total: str = "mean",
) -> Tensor:
    probabilities = logits if axis is None else logits.softmax(axis)
    each = {
        "log of sum": lambda: (probabilities * best).sum(1).log(),
        "no log": lambda: (probabilities * best).sum(1),
        "sum of logs": lambda: (probabilities.log() * best).sum(1),
        "mean of logs": lambda: (probabilities.log() * best).sum(1) / best.sum(1),
    }[score]()
    return sign * {"mean": each.mean(), "sum": each.sum(), "none": each}[total]


def check_loss(loss_of: Callable[[Tensor, Tensor], Tensor]) -> None:
    def trial(games: int) -> None:
        batch = tictacformer.labelled_batch(games)
        best = batch.best[batch.labelled]
        logits = (noise(*best.shape) + 5).requires_grad_()
        answer = loss_of(logits, best)
        require(
            answer is None or getattr(answer, "requires_grad", False),
            "No gradient flows back from this. Keep it a tensor: no .item(), .detach() or NumPy.",
        )
        logs_first = "Add up the best moves' probabilities first, and then take the log."
        decisions: dict[str, dict[Any, str]] = {
            "axis": {
                1: "",
                0: "The softmax is over the wrong axis: an example's 20 tokens must add up to 1.",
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

    try_cases(trial, (4,), {"another number of examples": (7,)})


def _weights(model: nn.Module) -> Tensor:
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def check_step(step: Callable[[nn.Module, torch.optim.Optimizer, Any], float]) -> None:
    """Two steps in a row, so that the gradient may be cleared before a step or after it."""
    start, rate = tictacformer.Transformer(tictacformer.ModelConfig()), 0.5
    batches = [tictacformer.labelled_batch(4, seed) for seed in range(2)]

    @torch.enable_grad()
    def descend(gradient: str) -> tuple[Tensor, list[float]]:
        model, losses = copy.deepcopy(start), []
        optimiser = torch.optim.SGD(model.parameters(), lr=rate)
        for batch in batches:
            loss = _loss(model(batch.tokens)[batch.labelled], batch.best[batch.labelled])
            if gradient != "kept":
                optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        return _weights(model) - _weights(start), losses

    model = copy.deepcopy(start)
    optimiser = torch.optim.SGD(model.parameters(), lr=rate)
    losses = []
    for batch in batches:
        losses.append(step(model, optimiser, batch))
        require(isinstance(losses[-1], float), "Return the loss as a number, with loss.item().")
        require(
            math.isfinite(losses[-1]),
            "The loss is infinite, because some tokens have no label. Keep only batch.labelled.",
        )
        require(
            not _weights(model).equal(_weights(start)),
            "No weight moved. step() must follow backward(), with no zero_grad() between them.",
        )
    gradients = {
        "cleared": "",
        "kept": "The last step's gradient was added in. Clear it with optimiser.zero_grad().",
    }
    hint = "Score the logits at batch.labelled against batch.best at the same positions."
    moved = _weights(model) - _weights(start)
    judge(moved, lambda gradient: descend(gradient)[0], {"gradient": gradients}, hint)
    require(
        same(torch.tensor(losses), torch.tensor(descend("cleared")[1])),
        "The weights move as they should, but it does not return the loss that they moved by.",
    )
    print("Correct.")


def check_fit(fit: Callable[[nn.Module, int], list[float]]) -> None:
    model = tictacformer.Transformer(tictacformer.ModelConfig())
    start, inputs = _weights(model), []
    steps = []  # each one's optimiser, and the tokens that it learned from
    model.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    with register_optimizer_step_pre_hook(lambda used, *_: steps.append((used, inputs[-1]))):
        losses = fit(model, 4)
    require(len(steps) == 4, f"Asked for 4 steps, the optimiser took {len(steps)}.")
    optimiser, tokens = steps[0]
    require(
        not _weights(model).equal(start),
        "The weights did not move. Give the optimiser this model's parameters.",
    )
    require(
        all(used is optimiser for used, _ in steps),
        "The optimiser is made anew in each step, so it forgets. Make it once, before the loop.",
    )
    require(
        isinstance(optimiser, torch.optim.AdamW),
        f"It uses {type(optimiser).__name__}. Use torch.optim.AdamW.",
    )
    rate = optimiser.defaults["lr"]
    require(math.isclose(rate, 0.01), f"The learning rate is {rate:g}. Use 0.01.")
    require(len(tokens) == 128, f"A batch has {len(tokens)} games. Use 128.")
    require(
        len({str(tokens.tolist()) for _, tokens in steps}) == 4,
        "It trains on one batch again and again, which the model would learn by heart. Give "
        "labelled_batch another seed in each step.",
    )
    require(
        isinstance(losses, list)
        and all(isinstance(loss, float) for loss in losses)
        and len(losses) == len(set(losses)) == 4,
        "Return a list of each step's loss.",
    )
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
