"""An Elo rating for one model alone, from games against five reference players.

Each is ε-greedy: it plays a random move with probability ε, and otherwise one of the solver's best.
"""

from functools import cache
from itertools import combinations, permutations

import numpy as np
from torch import nn

from tictacformer.data.tokenizer import Tokens
from tictacformer.evaluation.array_matches import (
    Policy,
    perfect_policy,
    random_policy,
    score_of_x,
    top_token_policy,
)
from tictacformer.evaluation.elo import Rating, elo_ratings
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.matches import Score
from tictacformer.games.base import SQUARES
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.positions import Ints

EPSILONS = (1.0, 0.5, 0.25, 0.1, 0.0)  # each reference player's ε; the first is rated 0
OPENINGS = [FadingGame(moves) for moves in permutations(SQUARES, 2)]
ROUNDS = 5  # from each opening and side; the reference players' random moves make them differ


def rate(model: nn.Module, seed: int = 0) -> Rating:
    """The model's Elo, with random play at 0. An illegal top token loses the game.

    Every model meets the same players, so a rating does not depend on what it is listed beside.
    """
    policy = top_token_policy(cached_predictor(model))
    scores = {("model", name): _match(policy, other) for name, other in _players(seed).items()}
    return elo_ratings(scores | _among_players(), anchor=str(EPSILONS[0]), seed=seed)["model"]


def _epsilon_greedy(epsilon: float, rng: np.random.Generator) -> Policy:
    seeds = rng.integers(2**32, size=2).tolist()
    perfect, random = perfect_policy(seeds[0]), random_policy(seeds[1])

    def choose(positions: Ints, contexts: Tokens) -> Ints:
        is_random = rng.random(len(positions)) < epsilon
        return np.where(is_random, random(positions, contexts), perfect(positions, contexts))

    return choose


def _players(seed: int) -> dict[str, Policy]:
    rng = np.random.default_rng(seed)
    return {str(epsilon): _epsilon_greedy(epsilon, rng) for epsilon in EPSILONS}


@cache
def _among_players() -> dict[tuple[str, str], Score]:
    players = _players(0)
    return {(a, b): _match(players[a], players[b]) for a, b in combinations(players, 2)}


def _match(first: Policy, second: Policy) -> Score:
    as_x = score_of_x(first, second, OPENINGS, ROUNDS)
    return as_x + score_of_x(second, first, OPENINGS, ROUNDS).reversed()
