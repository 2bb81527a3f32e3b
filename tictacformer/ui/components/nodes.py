"""The tree that a scene draws: HTML and SVG elements, as plain lists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

Node: TypeAlias = list[Any]  # [tag, attributes, *children]
Child: TypeAlias = Node | str | None
Option = TypeVar("Option")


@dataclass(frozen=True)
class Action:
    """What a click does. The browser learns only the name.

    A click whose name is gone by the time it arrives is dropped. So a move's name holds its ply,
    and a late one cannot land in another position.
    """

    name: str
    run: Callable[..., object]


def element(tag: str, css: str = "", *children: Child, **attributes: Any) -> Node:
    """`aria_label=` becomes `aria-label`. Children and attributes that are None are left out."""
    named = {key.replace("_", "-"): v for key, v in attributes.items() if v is not None}
    if css:
        named["class"] = css
    return [tag, named, *(child for child in children if child is not None)]


def box(css: str, *children: Child, **attributes: Any) -> Node:
    return element("div", css, *children, **attributes)


def span(css: str, *children: Child, **attributes: Any) -> Node:
    return element("span", css, *children, **attributes)


def prose(*children: Child) -> Node:
    return element("p", "", *children)


def note(*children: Child) -> Node:
    return element("p", "note", *children)


def formula(text: str) -> Node:
    return element("p", "formula", text)


def notice(text: str | None, *, problem: bool = False) -> Node | None:
    if not text:
        return None
    return box(
        "notice problem" if problem else "notice", text, role="alert" if problem else "status"
    )


def about(
    model: str,
    *,
    block: int | None = None,
    head: int | None = None,
    temperature: float | None = None,
) -> str:
    """Whose numbers a figure or a section shows. Its exports say so too."""
    details = {"block": block, "head": head, "temperature": temperature}
    return ", ".join([model, *(f"{name} {n:g}" for name, n in details.items() if n is not None)])


def section(title: str, *children: Child, about: str = "", **attributes: Any) -> Node:
    heading = element("h2", "", title)
    if about:
        heading = box("heading", heading, span("about", about))
    return element("section", "card", heading, *children, data_about=about or None, **attributes)


def disclosure(summary: str, *children: Child) -> Node:
    return element("details", "", element("summary", "", summary), *children, key=summary)


def row(*children: Child, css: str = "") -> Node:
    """Side by side where there is room, and one under another where there is not."""
    return box(f"row {css}", *children)


def button(label: str, action: Action | None, css: str = "", **attributes: Any) -> Node:
    """Without an action it is greyed out, but keeps the keyboard's focus.

    With `data_once=""`, a double click counts as one.
    """
    return element(
        "button",
        f"button {css}",
        label,
        data_action=action,
        aria_disabled=None if action else "true",
        **attributes,
    )


def after(milliseconds: int, action: Action) -> Node:
    """The browser runs `action` itself, after a pause. A scene can have one."""
    return span("", data_action=action, data_after_ms=milliseconds, hidden="", key="after")


def toggle(label: str, on: bool, set_to: Callable[[bool], object]) -> Node:
    action = Action(f"{label} {not on}", lambda: set_to(not on))
    return button(label, action, aria_pressed=str(on).lower())


def choices(
    name: str,
    options: Iterable[Option],
    chosen: Option,
    choose: Callable[[Option], object],
    label: Callable[[Option], str] = str,
) -> Node:
    """A row of buttons, of which one is pressed."""

    def one(option: Option) -> Node:
        action = Action(f"{name} {option}", lambda: choose(option))
        return button(label(option), action, aria_pressed=str(option == chosen).lower())

    return box("toolbar", *map(one, options), role="group", aria_label=name)


def table(header: Sequence[str], rows: Iterable[Sequence[Child]]) -> Node:
    head = element("tr", "", *(element("th", "", name, scope="col") for name in header))
    body = (element("tr", "", *(element("td", "", cell) for cell in cells)) for cells in rows)
    grid = element("table", "", element("thead", "", head), element("tbody", "", *body))
    return box("scrolls", grid, tabindex=0)


def results_table(header: Sequence[str], rows: Iterable[Sequence[Child]]) -> Node:
    """Each cell carries its column's name, so that a narrow screen can show a row as a list."""

    def labelled(name: str, cell: Child) -> Node | None:
        return span("", cell, data_column=name) if cell else None

    cells = ([row[0], *map(labelled, header[1:], row[1:])] for row in rows)
    return box("results-table", table(header, cells))


def figure(
    title: str, drawing: Node, caption: str | None = None, shape: str = "", *, about: str = ""
) -> Node:
    """A titled drawing, with a button that exports it."""
    export = element("button", "export", data_export=title, aria_label=f"Export {title}")
    return element(
        "figure",
        "",
        element("figcaption", "", span("title", title), span("shape", shape), export),
        box("about", about) if about else None,
        drawing,
        note(caption) if caption else None,
        data_about=about or None,
    )


def svg(width: float, height: float, description: str, *children: Child, css: str = "") -> Node:
    return element(
        "svg",
        f"drawing {css}",
        *children,
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=description,
    )


def svg_text(css: str, text: str, x: float, y: float) -> Node:
    return element("text", css, text, x=round(x, 1), y=round(y, 1))
