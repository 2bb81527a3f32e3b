"""Moves to tokens: X0..X8 are 0..8, O0..O8 are 9..17, then START and PAD."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tictacformer.games.base import SIDES, SQUARES, Side
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import Moves, as_game
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START

Tokens = NDArray[np.uint8]
OneOrMany = TypeVar("OneOrMany", int, Tokens, NDArray[np.int64])

TOKEN_NAMES = (*(f"{side}{square}" for side in SIDES for square in SQUARES), "START", "PAD")


def token_of(side: Side, square: int) -> int:
    return 9 * SIDES.index(side) + square


def square_of(token: OneOrMany) -> OneOrMany:
    """The square of a move's token, or of each in an array. START and PAD are not moves."""
    return token % 9


def all_tokens(game: FadingGame) -> list[int]:
    """START, and then every move."""
    return [START, *(9 * (ply % 2) + square for ply, square in enumerate(game.moves))]


def encode(game: FadingGame | Moves) -> list[int]:
    """What a model sees of the game: its last 16 tokens. START slides out of a long game."""
    return all_tokens(as_game(game))[-CONTEXT_LENGTH:]


def encode_batch(games: Sequence[FadingGame]) -> Tokens:
    """[games, 16], padded on the right."""
    contexts = np.full((len(games), CONTEXT_LENGTH), PAD, np.uint8)
    for context, game in zip(contexts, games, strict=True):
        tokens = encode(game)
        context[: len(tokens)] = tokens
    return contexts


def last_pos(contexts: Tokens) -> NDArray[np.int64]:
    """[n] the position of the last token of each context, padding aside."""
    return np.asarray(np.count_nonzero(contexts != PAD, axis=1) - 1)
