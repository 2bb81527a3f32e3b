"""The Compare page."""

from tictacformer.ui.views.compare.page import show

__all__ = ["show"]
