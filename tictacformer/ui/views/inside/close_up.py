"""What the close-ups share: words with their terms picked out, and source lines beside them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats
from tictacformer.interpret.source import excerpt
from tictacformer.ui.components.nodes import Child, Node, box, element, note, notice, prose, span

NO_SUM = "The model's code has been edited, and no longer gets this number by the usual sum."


@dataclass(frozen=True)
class CloseUp:
    words: list[Child]
    source: Child
    figures: list[Child]
    about: str  # whose numbers they are


def explain(text: str) -> Node:
    """A paragraph. *A term* between stars is being defined."""
    pieces = enumerate(text.split("*"))
    return prose(*(element("dfn", "", piece) if index % 2 else piece for index, piece in pieces))


def step(title: str, text: str) -> Node:
    return box("inside-step", element("h3", "", title), explain(text))


def products(terms: Floats, total: float) -> str:
    """The start of a dot product, written out."""
    shown = " + ".join(f"({a:.2f} × {b:.2f})" for a, b, _ in terms.T[:3].tolist())
    return f"{shown}{' + …' * (terms.shape[1] > 3)} = {total:.3f}".replace("-", "−")


def source(function: Callable[..., object], tensors: Collection[str] = ()) -> Child:
    """`function` as it stands in its file, with the lines lit that compute `tensors`."""
    try:
        found = excerpt(function, tensors)
    except InputError as error:
        return notice(str(error))
    lines = (
        element(
            "mark" if line.marked else "div",
            "inside-line",
            span("inside-number", str(line.number), aria_hidden="true"),
            element("code", "", line.code, span("inside-comment", line.comment)),
        )
        for line in found.lines
    )
    edited = "The file has changed since the app started. Restart the app to run these lines."
    return box(
        "inside-source",
        note(
            f"{found.function_name} in model/{found.file_name}. Each hook(…) only names a tensor."
        ),
        notice("" if found.is_running else edited),
        box("inside-code", *lines, role="group", aria_label="Source lines", tabindex=0),
    )
