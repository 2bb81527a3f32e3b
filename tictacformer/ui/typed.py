"""A text box whose text is in the address."""

from typing import Any

from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import synced


def linked_text(name: str, default: str = "") -> dict[str, Any]:
    """As `linked`, for a box to type in."""

    def keep(text: str) -> None:
        choices = current_visit().choices
        choices[name] = text
        if text == default:
            del choices[name]

    return synced(name, current_visit().choices.get(name, default), keep)
