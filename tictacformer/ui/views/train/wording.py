"""Words and small controls that the Train page's sections share."""

from collections.abc import Callable

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.formatting import count
from tictacformer.training.demo import Example
from tictacformer.ui.components.nodes import Node, box, choices, span
from tictacformer.ui.views.train.session import LEARNING_RATES, NAME


def label_name(example: Example) -> str:
    return " or ".join(TOKEN_NAMES[token] for token in example.label)


def model_after(steps: int) -> str:
    return f"{NAME} after {count(steps, 'step')}" if steps else f"{NAME}, untrained"


def labelled(label: str, control: Node) -> Node:
    return box("train-control", span("note", label), control)


def rate_choices(label: str, rate: float, choose: Callable[[float], object]) -> Node:
    """A link may name any rate. It then stands among the usual ones."""
    rates = sorted({*LEARNING_RATES, rate})
    return labelled(label, choices(label, rates, rate, choose, "{:g}".format))
