"""The Minimax page."""

from tictacformer.ui.views.minimax.page import show

__all__ = ["show"]
