"""Links to a page and a view, and the one path that leads through the pages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

from tictacformer.games import FadingGame
from tictacformer.ui.components.nodes import Action, Child, Node, box, element, note, span
from tictacformer.ui.settings import spell
from tictacformer.ui.visit import FADING, Visit, failure_view


@dataclass(frozen=True)
class Page:
    title: str  # in the menu
    invitation: str
    promise: str


STORY = {"story": Page("Story", "The story", "The whole model in twenty minutes, step by step.")}
PATH = {
    "play": Page("Play", "Play", "Try to beat it, and see what it expects."),
    "inside": Page(
        "Inside", "Look inside", "Follow your game through the model, number by number."
    ),
    "train": Page(
        "Train", "Watch it learn", "Start from random weights, and teach it one step at a time."
    ),
    "compare": Page(
        "Compare",
        "Take parts away",
        "See what goes wrong without each part, and when nothing does.",
    ),
    "language-model": Page(
        "Language model", "On to a language model", "GPT-2 is the same picture, only larger."
    ),
}
FURTHER_READING = {
    "lab": Page("Lab", "Lab", "Probe the model, switch parts off, and find how it does it."),
    "minimax": Page("Minimax", "Minimax", "The search that plays perfectly without learning."),
    "ultimate": Page("Ultimate", "Ultimate", "A game too large to solve, learned by self-play."),
}
PAGES = STORY | PATH | FURTHER_READING


def link(visit: Visit, label: Child, page: str, *, css: str = "", **view: object) -> Node:
    """`view` is as in an address. Whatever it does not name stays as it is."""
    anchor = _anchor(visit, page, view, partial(visit.jump, page, **view))
    return element("a", css, label, **anchor)


def failure_link(
    visit: Visit,
    label: str,
    model: str,
    game: FadingGame,
    *,
    say: str = "",
    page: str = "play",
    **attributes: Any,
) -> Node:
    def go() -> None:
        visit.show_failure(page, model, game)
        visit.table.say(say)

    anchor = _anchor(visit, page, failure_view(model, game), go)
    return element("a", "button", label, **anchor, **attributes)


def next_step(visit: Visit) -> Node:
    """The foot of a page: the next stop on the path, or at its end the further reading."""
    stops = list(PATH)
    if visit.page in (*STORY, *stops[:-1]):
        number = [*STORY, *stops].index(visit.page)
        heading, pages = f"Next: step {number + 1} of {len(stops)}", [stops[number]]
    else:
        heading, pages = "Further reading", [name for name in FURTHER_READING if name != visit.page]
        pages += ["play"] * (visit.page in FURTHER_READING)

    def card(name: str) -> Node:
        page = PAGES[name]
        label = box("", span("invitation", f"{page.invitation} →"), note(page.promise))
        return link(visit, label, name, css="onward")

    cards = box("row cards", *map(card, pages))
    return element("nav", "next-step", note(heading), cards, aria_label="Next step")


def _anchor(
    visit: Visit, page: str, view: dict[str, object], go: Callable[[], None]
) -> dict[str, Any]:
    """A click jumps within this visit. The address is for a new tab, or for copying."""
    named = {name: spell(value) for name, value in view.items()}
    query = visit.query(page) | named
    if FADING.moves in named and FADING.later not in named:
        query.pop(FADING.later, None)
    href = f"./{'' if page == 'play' else page}?{urlencode(query)}"
    action = Action(f"go to {page}?{urlencode(named)}", go)
    return {"href": href, "data_action": action}
