"""Classic tic-tac-toe: every mark stays, and a full board is a draw."""

from tictacformer.games.board import BoardGame


class ClassicGame(BoardGame):
    MARKS_KEPT = 9
