"""A whole game in which a model throws away a win or a draw, and is beaten for it."""

from dataclasses import dataclass

from torch import nn

from tictacformer.data.tokenizer import encode_batch, token_of
from tictacformer.evaluation.predictions import Predictor, predictor
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.positions import EMPTY_BOARD
from tictacformer.solvers.retrograde import LOSS, WIN, solution


@dataclass(frozen=True)
class Defeat:
    game: FadingGame  # to its end
    mistake: int  # the ply of the move that lost it


def find_defeat(model: nn.Module) -> Defeat | None:
    """The model plays its likeliest legal move, as in the app at temperature 0.

    The search is breadth first, so the mistake is an early one. Unlike the certificate, it goes on
    past a win turned into a draw, and it tries only one way to each position, so it may miss one.
    """
    solved, predict = solution(), predictor(model)
    children, value = solved.positions.children, solved.value
    empty = FadingGame()
    # The model is to move, as X or as O, and is not lost yet.
    games = {EMPTY_BOARD: empty}
    games |= {children[EMPTY_BOARD, square]: empty.play(square) for square in empty.legal_moves}
    seen: set[int] = set()
    while games := {p: game for p, game in games.items() if value[p] != LOSS and p not in seen}:
        seen.update(games)
        later: dict[int, FadingGame] = {}
        moves = _top_moves(predict, list(games.values()))
        for (position, game), move in zip(games.items(), moves, strict=True):
            after, played = children[position, move], game.play(move)
            if value[after] == WIN:
                return Defeat(_punish(predict, played), len(game.moves))
            later |= {children[after, reply]: played.play(reply) for reply in played.legal_moves}
        games = later
    return None


def _punish(predict: Predictor, game: FadingGame) -> FadingGame:
    while not (game := game.play(solve(game).best[0])).is_over:
        game = game.play(_top_moves(predict, [game])[0])
    return game


def _top_moves(predict: Predictor, games: list[FadingGame]) -> list[int]:
    return [
        max(game.legal_moves, key=lambda square: logits[token_of(game.to_move, square)])
        for game, logits in zip(games, predict(encode_batch(games)).tolist(), strict=True)
    ]
