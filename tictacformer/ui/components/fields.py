"""Lists, sliders and text boxes. Their events go through the page's input queue."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from tictacformer.ui.components.nodes import Action, Child, Node, box, element, span

Option = TypeVar("Option")


def field(label: str, *children: Child) -> Node:
    return box("field", span("name", label, aria_hidden="true"), *children, key=label)


def select(
    label: str,
    options: Iterable[Option] | Mapping[str, Mapping[Option, str]],
    chosen: Option,
    choose: Callable[[Option], object],
) -> Node:
    """`options` are plain values, or {a group's title: {value: its description}}."""
    groups: Mapping[str, Mapping[Any, str]] = (
        options if isinstance(options, Mapping) else {"": dict.fromkeys(options, "")}
    )
    by_text = {str(value): value for group in groups.values() for value in group}
    items: list[Node] = []
    for title, group in groups.items():
        lines = [
            element("option", "", f"{value}  ·  {said}" if said else str(value), value=str(value))
            for value, said in group.items()
        ]
        items += [element("optgroup", "", *lines, label=title)] if title and lines else lines
    action = Action(label, lambda text: text in by_text and choose(by_text[text]))
    # The list itself is invisible, so that the closed box shows the name without its description.
    menu = element(
        "select", "", *items, aria_label=label, data_action=action, data_value=str(chosen)
    )
    return field(label, box("select", span("", str(chosen), aria_hidden="true"), menu))


def slider(
    label: str,
    value: float,
    low: float,
    high: float,
    step: float,
    choose: Callable[[Any], object],
    remark: str = "",
) -> Node:
    """It reports while it is dragged. With a whole `step`, it gives whole numbers."""
    kind = int if isinstance(step, int) else float
    action = Action(label, lambda text: choose(kind(min(max(float(text), low), high))))
    handle = element(
        "input",
        type="range",
        min=low,
        max=high,
        step=step,
        aria_label=label,
        data_action=action,
        data_value=value,
    )
    amount = span("amount", f"{value:g}", aria_hidden="true")
    return field(label, box("slider", handle, amount), span("remark", remark) if remark else None)


def text_field(
    label: str,
    value: str,
    enter: Callable[[str], object],
    *,
    placeholder: str = "",
    needs_enter: bool = False,
) -> Node:
    """Its text counts on Enter, and unless it `needs_enter`, on leaving it."""
    return field(
        label,
        element(
            "input",
            type="text",
            placeholder=placeholder,
            autocomplete="off",
            spellcheck="false",
            enterkeyhint="go",
            aria_label=label,
            data_action=Action(label, enter),
            data_value=value,
            data_needs_enter="" if needs_enter else None,
        ),
    )
