"""What the close-ups share: their subject, their layout, and the pieces that they are made of."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats, predict
from tictacformer.formatting import whole_percent
from tictacformer.interpret.source import excerpt
from tictacformer.interpret.tracing import Trace
from tictacformer.model.by_hand import Labels, labels_of
from tictacformer.model.transformer import Hook
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Child,
    Node,
    box,
    element,
    figure,
    note,
    notice,
    row,
    span,
)
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.moment import Moment
from tictacformer.ui.visit import Visit

NO_SUM = "The model's code has been edited, and no longer gets this number by the usual sum."
Axis = Literal["dimensions", "neurons", "queries_and_keys", "values"]  # fields of `Labels`


@dataclass(frozen=True)
class Subject:
    """The forward pass that every close-up is about."""

    visit: Visit
    moment: Moment
    seen: Trace

    @property
    def block(self) -> int:
        return self.visit.index("block", self.seen.model.config.depth)

    @cached_property
    def labels(self) -> Labels | None:
        """The names of `by-hand`'s numbers. A trained model's have none."""
        return labels_of(self.seen.model)

    def tensor(self, name: str) -> Floats:
        """Of the chosen block."""
        return self.seen[f"blocks.{self.block}.{name}"]

    def names(self, axis: Axis, size: int) -> list[str] | None:
        if self.labels is None:
            return None
        names = getattr(self.labels, axis)
        return [*names, *["unused"] * (size - len(names))]

    def vectors(
        self,
        title: str,
        values: Floats,
        axis: Axis = "dimensions",
        rows: Sequence[str] | None = None,
        **options: Any,
    ) -> Node:
        """A heatmap with a row for each token, and its columns named if they have names."""
        columns = self.names(axis, values.shape[1])
        return heatmap(title, values, rows or self.seen.labels, columns, **options)

    def side_by_side(self, *heatmaps: Child, css: str = "") -> Node:
        """Named columns need the whole width."""
        return box("stack", *heatmaps) if self.labels else row(*heatmaps, css=css)

    def named(self, title: str, vector: Floats, axis: Axis = "dimensions") -> Node | None:
        """The numbers of a vector that are not zero, each by its name, if they have names."""
        names = self.names(axis, len(vector))
        if names is None:
            return None
        chips = [
            span("chip", f"{name} = {number(value, '.3g')}")
            for name, value in zip(names, vector.tolist(), strict=True)
            if abs(value) > 1e-3
        ]
        return box("chips inside-named", note(f"{title}:"), *(chips or [note("all zero")]))


@dataclass(frozen=True)
class CloseUp:
    """One part of the model, in the order of reading. The last two start folded."""

    finding: str  # computed from the model on show
    words: list[Child]  # what the part is
    to_try: list[Child]
    figures: list[Child]
    about: str  # whose numbers they are
    source: Child
    arithmetic: list[Child] = field(default_factory=list)  # with the formula
    has_pick: bool = False  # the visitor has picked a number, so its arithmetic is unfolded


def step(title: str, text: str) -> Node:
    return box("inside-step", element("h3", "", title), paragraph(text))


def number(value: float, form: str = "z.2f") -> str:
    return format(value, form).replace("-", "−").replace("inf", "∞")


def products(terms: Floats, total: float) -> str:
    """The start of a dot product, written out."""
    shown = " + ".join(f"({number(a)} × {number(b)})" for a, b, _ in terms.T[:3].tolist())
    return f"{shown}{' + …' * (terms.shape[1] > 3)} = {number(total, '.3f')}"


def outcome(subject: Subject, title: str, hook: Hook) -> list[Child]:
    """The model's move as it is, beside its move with `hook`, and what changed in words."""
    seen, temperature = subject.seen, subject.visit.temperature
    before, after = seen.prediction(temperature), predict(seen.model, seen.game, temperature, hook)
    old, new = before.top_move, after.top_move
    if old is None:
        return [note("The game is over, so there is no move to change.")]
    was, now = (whole_percent(p.move_probabilities[old]) for p in (before, after))
    if old != new:
        said = f"Its favourite move changes from square {old} to square {new}."
    elif was != now:
        said = f"Square {old} stays its favourite, and goes from {was} to {now}."
    else:
        said = f"Square {old} stays its favourite, at {now}."
    if after.top_token not in after.legal_tokens:
        said += f" Its top token, {TOKEN_NAMES[after.top_token]}, is not a legal move."
    boards = (
        figure(name, small_board(seen.game, prediction.move_probabilities))
        for name, prediction in (("As it is", before), (title, after))
    )
    return [element("p", "", said, role="status"), row(*boards, css="pair")]


def source(function: Callable[..., object], tensors: Collection[str] = ()) -> Child:
    """`function` as it stands in its file, with the lines marked that compute `tensors`."""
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
        note(f"{found.function_name} in {found.file_name}. Each hook(…) only names a tensor."),
        notice("" if found.is_running else edited),
        box("inside-code", *lines, role="group", aria_label="Source lines", tabindex=0),
    )
