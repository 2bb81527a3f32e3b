"""The closing page."""

from tictacformer.ui.views.language_model.page import show

__all__ = ["show"]
