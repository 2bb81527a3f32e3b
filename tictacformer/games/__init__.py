"""The rules of fading and classic tic-tac-toe, and their move notation."""

from tictacformer.games.classic import ClassicGame
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import as_game, format_game, parse_game

__all__ = ["ClassicGame", "FadingGame", "as_game", "format_game", "parse_game"]
