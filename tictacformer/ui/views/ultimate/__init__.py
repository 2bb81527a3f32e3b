"""The Ultimate page."""

from tictacformer.ui.views.ultimate.page import show

__all__ = ["show"]
