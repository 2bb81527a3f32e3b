"""Play, the front page: the board, the reason for the last move, and the model at work."""

from tictacformer.ui.views.play.page import show

__all__ = ["show"]
