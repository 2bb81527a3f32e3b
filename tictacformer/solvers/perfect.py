"""Perfect play in either game."""

from dataclasses import dataclass

from tictacformer.games.base import Side, side_of
from tictacformer.games.board import BoardGame
from tictacformer.games.classic import ClassicGame
from tictacformer.games.notation import Moves, as_game
from tictacformer.solvers.classic import classic_verdict
from tictacformer.solvers.outcome import Outcome, Verdict
from tictacformer.solvers.retrograde import solution


def solve(game: Moves) -> Verdict:
    """What perfect play makes of the position, and of each legal move."""
    if isinstance(game, ClassicGame):
        return classic_verdict(game)
    return solution().verdict(as_game(game))


@dataclass(frozen=True)
class ReviewedMove:
    """The outcome for its player just before a move, and with that move played."""

    side: Side
    square: int
    before: Outcome
    after: Outcome

    @property
    def is_mistake(self) -> bool:
        return self.after.result != self.before.result


def review(game: BoardGame) -> list[ReviewedMove]:
    verdicts = (solve(game.after(ply)) for ply in range(len(game.moves)))
    return [
        ReviewedMove(side_of(ply), square, verdict.outcome, verdict.moves[square])
        for ply, (square, verdict) in enumerate(zip(game.moves, verdicts, strict=True))
    ]
