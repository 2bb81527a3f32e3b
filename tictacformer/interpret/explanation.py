"""Which marks made a model choose its move, found with forward passes alone.

Keep two marks where they are, scatter the others at random, and see how much probability the model
leaves on its move. The pair that keeps the most is the candidate. It is measured again on new
scatterings, beside its controls: each of the two marks alone, and no mark at all. Marks count as
the reason only if they clearly beat their controls, so a model that ignores the board gets none.

A sentence speaks only of the model's top move, so it holds at any temperature. Squares that tie for
the top are named together, since the model did not choose between them.

The solver is never asked. The rules serve only to skip finished boards, and to name what the marks
form. The offline page has the same steps in JavaScript.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import torch
from torch import nn

from tictacformer.data.tokenizer import encode, encode_batch, token_of
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Prediction, Predictor, is_top, predictor
from tictacformer.games import FadingGame, as_game
from tictacformer.games.base import LINES, SQUARES
from tictacformer.games.notation import Moves
from tictacformer.model.config import START
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.storage.checkpoint import ModelName

SEARCH_SCATTERINGS, CHECK_SCATTERINGS = 16, 64
# The probability that a reason must keep on the move. It is low because many scatterings hand the
# model a win elsewhere, which it rightly prefers to a block.
ENOUGH = 0.4
GAIN = 0.2  # by how much it must beat each of its controls
HABIT = 0.75  # A move that is on top this often with every mark scattered owes nothing to them.

Marks = tuple[int, ...]  # squares, oldest first
Kind = Literal["win", "block", "other"]


@dataclass(frozen=True)
class Explanation:
    move: int
    marks: Marks  # the reason; empty if there is no simple one
    kind: Kind  # what those marks form with the move
    sentence: str
    kept: float  # how often `move` is the top legal move, with all but `marks` scattered
    control: float  # the same, with every mark scattered
    tied: tuple[int, ...]  # the top legal moves, if there are several and `move` is one of them


@dataclass(frozen=True)
class _Support:
    """What is left of a move, as means over the scatterings."""

    probability: float  # of its token among all 20, at temperature 1
    top: float  # how often it is the top legal move; a tie between n squares counts 1/n


def explain(
    model: nn.Module | ModelName, game: FadingGame | Moves, move: int | None = None
) -> Explanation:
    """Why `model` plays `move` in `game`: by default, its top legal move."""
    game, predict = as_game(game), predictor(model)
    prediction = Prediction(game, predict(encode_batch([game]))[0], temperature=0)
    if prediction.top_move is None:
        raise InputError(f"The game is over: {game.winner} has won. Leave out the last move.")
    move = prediction.top_move if move is None else _legal(game, move)
    top_moves = prediction.top_moves
    tied = top_moves if move in top_moves and len(top_moves) > 1 else ()

    pairs = list(combinations(game.marks, min(2, len(game.marks))))
    searched = _support(predict, game, move, pairs, _ORDERS[:SEARCH_SCATTERINGS])
    pair = max(pairs, key=lambda marks: searched[marks].probability)
    # New scatterings, because the best of many pairs is partly the luckiest.
    subsets = [marks for size in (2, 1, 0) for marks in combinations(pair, size)]
    support = _support(predict, game, move, subsets, _ORDERS[SEARCH_SCATTERINGS:])
    reasons = [marks for marks in subsets if _is_reason(marks, support)]
    marks = max(reasons, key=lambda marks: support[marks].probability, default=())

    found = Explanation(
        move, marks, _kind(game, move, marks), "", support[marks].top, support[()].top, tied
    )
    return replace(found, sentence=_sentence(game, found, is_choice=top_moves == (move,)))


def _is_reason(marks: Marks, support: dict[Marks, _Support]) -> bool:
    controls = [support[fewer].probability for fewer in support if set(fewer) < set(marks)]
    return bool(marks) and support[marks].probability >= max(ENOUGH, max(controls) + GAIN)


def _support(
    predict: Predictor, game: FadingGame, move: int, kept: Sequence[Marks], orders: Ints
) -> dict[Marks, _Support]:
    """For each set of marks, how the move fares when only those stay in place."""
    goes_to = np.array([_shuffles((*marks, move), orders) for marks in kept])  # [sets, orders, 9]
    # Moves that have faded are shuffled too, so that no move ever lands on a taken square.
    token_goes_to = np.dstack([goes_to, goes_to + 9, np.full_like(goes_to[..., :1], START)])
    contexts = token_goes_to[..., encode(game)].astype(np.uint8)
    logits = predict(np.concatenate(contexts)).reshape(len(kept), len(orders), -1)

    first = token_of(game.to_move, 0)
    probability = torch.from_numpy(logits).softmax(-1).numpy()[..., first + move]
    taken = _board(goes_to[..., list(game.marks)])
    top_moves = is_top(np.where(taken, -np.inf, logits[..., first : first + 9]))
    top = top_moves[..., move] / top_moves.sum(-1)
    last_mover = _board(goes_to[..., list(game.marks[::-2])])
    unfinished = ~last_mover[..., LINES].all(-1).any(-1)
    means = (np.mean(each, axis=1, where=unfinished).tolist() for each in (probability, top))
    return dict(zip(kept, map(_Support, *means), strict=True))


def _shuffles(fixed: Marks, orders: Ints) -> Ints:
    """[orders, 9] where each square goes: the `fixed` ones stay, and the others fall into order."""
    free = ~_board(np.array(fixed))
    goes_to = np.tile(SQUARES, (len(orders), 1))
    goes_to[:, free] = orders[free[orders]].reshape(len(orders), -1)
    return goes_to


def _board(squares: Ints) -> Flags:
    """[..., marks] -> [..., 9] whether each square is among them."""
    return np.asarray((squares[..., None] == np.arange(9)).any(-2))


def _random_orders(count: int) -> Ints:
    """[count, 9] shuffles of the squares, by a Lehmer generator: the same in any language."""
    state = 1
    keys = [state := state * 48_271 % 2_147_483_647 for _ in range(count * 9)]
    return np.reshape(keys, (count, 9)).argsort(1)


_ORDERS = _random_orders(SEARCH_SCATTERINGS + CHECK_SCATTERINGS)


def _legal(game: FadingGame, move: int) -> int:
    try:
        return game.play(move).moves[-1]
    except InputError as error:
        raise InputError(f"That move cannot be explained: {error}.") from None


def _kind(game: FadingGame, move: int, marks: Marks) -> Kind:
    """Only a side's two newest marks will still be there when it next moves."""
    if tuple(sorted((*marks, move))) in LINES and set(marks) <= set(game.marks[-4:]):
        owners = {game.board[square] for square in marks}
        if len(owners) == 1:
            return "win" if game.to_move in owners else "block"
    return "other"


def _sentence(game: FadingGame, found: Explanation, *, is_choice: bool) -> str:
    """`is_choice` says whether the move is the model's only top move."""
    if not found.tied:
        return _reason(game, found, is_choice=is_choice) if found.marks else _no_reason(game, found)
    tie = f"Squares {', '.join(map(str, found.tied[:-1]))} and {found.tied[-1]} tie for the top."
    return f"{tie} {_reason(game, found, is_choice=False)}" if found.marks else tie


def _reason(game: FadingGame, found: Explanation, *, is_choice: bool) -> str:
    move, names = found.move, " and ".join(f"{game.board[mark]}{mark}" for mark in found.marks)
    verb, still = ("made it play", "still ") if is_choice else ("drew it to", "")
    meaning = {"win": ": that completes its line", "block": ": that blocks their line", "other": ""}
    claim = f"{names} {verb} {move}{meaning[found.kind]}."
    if found.marks == game.marks:
        return f"{claim} Scatter the board, and {move} is its top move {_times(found.control)}."
    times = _times(found.kept)
    return f"{claim} Scatter the other marks, and {move} is {still}its top move {times}."


def _no_reason(game: FadingGame, found: Explanation) -> str:
    move, times = found.move, _times(found.control)
    if not game.marks:
        return f"The board was empty, so no mark made it play {move}."
    if found.control >= HABIT:
        return f"No mark made it play {move}. Scatter them all, and {move} is its top move {times}."
    return f"There is no simple reason for playing {move}. No single mark or pair accounts for it."


def _times(rate: float) -> str:
    tenths = int(10 * rate + 0.5)
    words = {
        0: "less than once in 10",
        1: "once in 10",
        10: "every time" if rate == 1 else "nearly always",
    }
    return words.get(tenths, f"{tenths} times in 10")
