"""What several of the Lab's tools have in common."""

from collections.abc import Mapping
from typing import Protocol, Self, TypeVar, get_args

from tictacformer.data.histories import HISTORY_MOVES, HistoryKind
from tictacformer.games.base import Side
from tictacformer.interpret.tracing import Trace
from tictacformer.ui.components.boards import attention_board
from tictacformer.ui.components.nodes import Node, about, choices, figure
from tictacformer.ui.visit import Visit


class Split(Protocol):
    @property
    def by_side(self) -> Mapping[Side, Self]: ...


Finding = TypeVar("Finding", bound=Split)


def about_block(visit: Visit, head: int | None = None) -> str:
    """The model, and the chosen block if it has several."""
    depth = visit.model.config.depth
    block = visit.index("block", depth) if depth > 1 else None
    return about(visit.model_name, block=block, head=head)


def about_play(visit: Visit) -> str:
    return about(visit.model_name, temperature=visit.temperature)


def attention_figure(title: str, seen: Trace, head: int, block: int) -> Node:
    return figure(title, attention_board(seen, head, block))


def turns(visit: Visit, finding: Finding) -> dict[str, Finding]:
    """A finding for each side to move, or for the two pooled, under its heading."""
    if visit.flag("pooled"):
        return {"either side to move": finding}
    return {f"{side} to move": one for side, one in finding.by_side.items()}


def turn_choices(visit: Visit) -> Node:
    labels = {False: "X's turns and O's apart", True: "Pooled"}
    return choices(
        "Turns", labels, visit.flag("pooled"), visit.setter("pooled"), labels.__getitem__
    )


def history(visit: Visit) -> HistoryKind:
    kind: HistoryKind = visit.choice("history", get_args(HistoryKind))
    return kind


def history_choices(visit: Visit) -> Node:
    choose = visit.setter("history")
    return choices("Histories", HISTORY_MOVES, history(visit), choose, "{} games".format)
