"""A model's matches against five reference players, and its Elo rating from them.

Each player is ε-greedy: it plays a random move with probability ε, and otherwise one of the
solver's best. Thousands of games are played at once, on arrays of position numbers.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations, permutations

import numpy as np
from torch import nn

from tictacformer.data.tokenizer import Tokens, encode_batch
from tictacformer.evaluation.elo import Rating, elo_ratings
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.matches import MOVE_CAP, Score
from tictacformer.evaluation.predictions import Predictor
from tictacformer.games.base import SQUARES
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.solvers.retrograde import solution

EPSILONS = {"random": 1.0, "50% random": 0.5, "25% random": 0.25, "10% random": 0.1, "perfect": 0.0}
OPENINGS = 360  # for each player and side: each of the 72 two-move openings, five times

# Positions [n] and their contexts [n, 16] -> a square for each, which may be illegal
Policy = Callable[[Ints, Tokens], Ints]


def rate(model: nn.Module, seed: int = 0) -> Rating:
    """The model's Elo, with random play at 0.

    Every model meets the same players, so a rating does not depend on what it is listed beside.
    """
    return rating_from(reference_scores(model, seed), seed)


def reference_scores(model: nn.Module, seed: int = 0, openings: int = OPENINGS) -> dict[str, Score]:
    """The model's score against each reference player."""
    policy, rng = top_token_policy(cached_predictor(model)), np.random.default_rng(seed)
    return {
        name: _match(policy, epsilon_greedy(epsilon, rng), openings, rng)
        for name, epsilon in EPSILONS.items()
    }


def rating_from(scores: Mapping[str, Score], seed: int = 0) -> Rating:
    own = {("model", name): score for name, score in scores.items()}
    return elo_ratings(own | _among_players(), anchor="random", seed=seed)["model"]


def epsilon_greedy(epsilon: float, rng: np.random.Generator) -> Policy:
    legal, best = all_positions().legal, solution().best

    def choose(positions: Ints, contexts: Tokens) -> Ints:
        is_random = rng.random((len(positions), 1)) < epsilon
        counts = np.where(is_random, legal[positions], best[positions]).cumsum(1)
        return np.asarray((counts > rng.integers(counts[:, -1])[:, None]).argmax(1))

    return choose


def top_token_policy(predict: Predictor) -> Policy:
    """The model's top token of all 20, legal or not."""

    def choose(positions: Ints, contexts: Tokens) -> Ints:
        return np.asarray(predict(contexts).argmax(1) - 9 * all_positions().o_to_move[positions])

    return choose


def score_of_x(x: Policy, o: Policy, openings: Sequence[FadingGame]) -> Score:
    """Play on from the openings, which all have one length. An illegal move loses."""
    table = all_positions()
    positions = np.array([table.number_of(game) for game in openings])
    contexts = encode_batch(openings)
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


@cache
def _among_players() -> dict[tuple[str, str], Score]:
    rng = np.random.default_rng(0)
    players = {name: epsilon_greedy(epsilon, rng) for name, epsilon in EPSILONS.items()}
    pairs = combinations(players, 2)
    return {(a, b): _match(players[a], players[b], OPENINGS, rng) for a, b in pairs}


def _match(first: Policy, second: Policy, openings: int, rng: np.random.Generator) -> Score:
    """The score of `first`, with each opening played from both sides."""
    every = [FadingGame(moves) for moves in permutations(SQUARES, 2)]
    games = [every[index] for index in np.resize(rng.permutation(len(every)), openings)]
    return score_of_x(first, second, games) + score_of_x(second, first, games).reversed()
