"""The Train page."""

from tictacformer.ui.views.train.page import show

__all__ = ["show"]
