"""The Lab page."""

from tictacformer.ui.views.lab.page import show

__all__ = ["show"]
