"""Thousands of fading games at once, on arrays of position numbers.

With the same seeds, the results are those of `matches.play_games` on `RefereedGame`s, which is
easier to read and many times slower.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tictacformer.data.tokenizer import Tokens, encode_batch
from tictacformer.evaluation.matches import MOVE_CAP, Score
from tictacformer.evaluation.predictions import Predictor
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.solvers.positions import Flags, Ints, all_positions
from tictacformer.solvers.retrograde import solution

# Positions [n] and their contexts [n, 16] -> a square for each, which may be illegal
Policy = Callable[[Ints, Tokens], Ints]


def random_policy(seed: int) -> Policy:
    return _any_of(all_positions().legal, seed)


def perfect_policy(seed: int) -> Policy:
    return _any_of(solution().best, seed)


def top_token_policy(predict: Predictor) -> Policy:
    def choose(positions: Ints, contexts: Tokens) -> Ints:
        return np.asarray(predict(contexts).argmax(1) - 9 * all_positions().o_to_move[positions])

    return choose


def score_of_x(x: Policy, o: Policy, openings: Sequence[FadingGame], rounds: int) -> Score:
    """Play on from the openings, which have one length, `rounds` times. An illegal move loses."""
    table = all_positions()
    positions = np.tile([table.number_of(game) for game in openings], rounds)
    contexts = np.tile(encode_batch(openings), (rounds, 1))
    wins = [0, 0]  # of X and of O
    for ply in range(len(openings[0].moves), MOVE_CAP):
        if not len(positions):
            break
        side = ply % 2
        squares = (x, o)[side](positions, contexts)
        is_legal = (squares >= 0) & (squares < 9) & table.legal[positions, squares % 9]
        positions = table.children[positions, squares % 9]
        goes_on = is_legal & table.legal[positions].any(1)
        wins[side] += int((is_legal & ~goes_on).sum())
        wins[1 - side] += int((~is_legal).sum())
        if ply + 1 >= CONTEXT_LENGTH:  # The oldest token slides out.
            contexts = np.roll(contexts, -1, axis=1)
        contexts[:, min(ply + 1, CONTEXT_LENGTH - 1)] = squares % 9 + 9 * side
        positions, contexts = positions[goes_on], contexts[goes_on]
    return Score(wins[0], len(positions), wins[1])


def _any_of(allowed: Flags, seed: int) -> Policy:
    """A random one of the squares that `allowed` [positions, 9] marks."""
    rng = np.random.default_rng(seed)

    def choose(positions: Ints, contexts: Tokens) -> Ints:
        counts = allowed[positions].cumsum(1)
        return np.asarray((counts > rng.integers(counts[:, -1])[:, None]).argmax(1))

    return choose
