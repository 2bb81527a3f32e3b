"""Comparing an answer with the right code and with the usual mistakes, and saying which it is."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import torch
from torch import Tensor

# For each decision in a piece of code, the ways to make it: the right one first, with no message.
Decisions = Mapping[str, Mapping[Any, str]]


class Mistake(Exception):
    def _render_traceback_(self) -> list[str]:
        """A notebook shows this in place of a traceback through the checks."""
        return [f"Not yet. {self}"]


def require(condition: object, message: str) -> None:
    if not condition:
        raise Mistake(message)


def try_cases(
    trial: Callable[..., None], first: tuple[Any, ...], others: Mapping[str, Any]
) -> None:
    """Run `trial` on a usual case, and then on `others`, which code tied to the first will fail."""
    trial(*first)
    for name, case in others.items():
        try:
            trial(*case)
        except Exception as error:
            raise Mistake(
                f"It is right in the usual case, but not with {name}. Take every size and value "
                f"from the arguments. ({error})"
            ) from None
    print("Correct.")


def judge(answer: Any, code: Callable[..., Tensor], decisions: Decisions, hint: str) -> None:
    """Pass if `answer` is what `code` gives with every decision right, or name the mistakes."""
    require(answer is not None, "It returned None. Is the `return` missing?")
    answer = torch.as_tensor(answer).detach()
    ways = sorted(product(*(ways.items() for ways in decisions.values())), key=_mistakes)
    for way in ways:
        with torch.no_grad():
            result = code(**{name: made for name, (made, _) in zip(decisions, way, strict=True)})
        if same(answer, result):
            require(not _mistakes(way), " ".join(message for _, message in way if message))
            return
    right = code(**{name: next(iter(ways)) for name, ways in decisions.items()})
    require(
        answer.shape == right.shape,
        f"Its shape is {list(answer.shape)}, and should be {list(right.shape)}. {hint}",
    )
    raise Mistake(f"The shape is right, but the numbers are not. {hint}")


def same(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.allclose(
        one.double(), other.double(), rtol=1e-3, atol=1e-4, equal_nan=True
    )


def noise(*shape: int, seed: int = 0) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def _mistakes(way: tuple[tuple[Any, str], ...]) -> int:
    return sum(bool(message) for _, message in way)
