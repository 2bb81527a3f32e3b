"""The Inside page."""

from tictacformer.ui.views.inside.page import show

__all__ = ["show"]
