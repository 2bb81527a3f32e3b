from functools import cache

import numpy as np
import pytest

from tictacformer.evaluation.matches import RandomPlayer, play_games
from tictacformer.ultimate import UltimateGame, load_agent, rules
from tictacformer.ultimate.search import search


def clueless(states):
    legal = rules.legal_masks(states)
    return legal / legal.sum(1, keepdims=True), np.zeros(len(states))


@cache
def minimax(game):
    """The result for the side to move."""
    if game.is_over:
        return -1 if game.winner else 0
    return max(-minimax(game.play(move)) for move in game.legal_moves)


def test_with_no_help_from_a_network_it_proves_what_minimax_does():
    games = play_games(RandomPlayer(0), RandomPlayer(1), [UltimateGame()] * 80)
    endings = [game.after(-back) for game in games for back in (3, 4)]
    endings = [game for game in endings if rules.FREE_CELLS[game.state[0, :9]].sum() <= 7]
    searches = [search(clueless, game.state, 1000) for game in endings]
    assert {found.result for found in searches} >= {-1, 0, 1}
    for game, found in zip(endings, searches, strict=True):
        assert -minimax(game.play(found.move)) == minimax(game)
        if found.result is None:  # a draw is slow to prove, since every reply has to be refuted
            assert minimax(game) == 0
        else:
            assert found.result == found.values[found.move] == minimax(game)
            assert sum(found.visits.values()) < 1000


def test_with_nothing_to_tell_moves_apart_the_visits_follow_the_priors():
    def priors_and_values(states):
        priors, values = clueless(states)
        priors[:, 36] *= 9
        return priors / priors.sum(1, keepdims=True), values

    found = search(priors_and_values, UltimateGame([40]).state, 320)
    assert found.move == 36 and found.priors[36] == pytest.approx(9 / 16)
    shares = {move: visits / 320 for move, visits in found.visits.items()}
    assert shares == pytest.approx(found.priors, abs=0.12)


def test_values_from_deep_in_the_tree_overrule_the_priors():
    def priors_and_values(states):
        """Cell 8 of board 4 is good for its owner, but that shows only after another move."""
        priors, _ = clueless(states)
        priors[:, 44] /= 4
        owner = rules.CELLS[states[:, 4], 8]
        later = (rules.CELLS[states[:, :9]] != rules.EMPTY).sum((1, 2)) > 2
        return priors, 0.8 * later * np.select(
            [owner == rules.MINE, owner == rules.THEIRS], [1, -1]
        )

    found = search(priors_and_values, UltimateGame([40]).state, 300)
    assert found.move == min(found.priors, key=found.priors.get) == 44
    assert 0.7 < found.values[44] < 0.8


@pytest.mark.parametrize("name", ["ppo", "ddqn"])
@pytest.mark.parametrize("simulations", [1, 50])
def test_an_agents_search_accounts_for_every_simulation(name, simulations):
    agent, game = load_agent(name), UltimateGame([40, 36])
    found = agent.search(game, simulations)
    assert sum(found.visits.values()) == simulations and found.result is None
    assert found.move == agent.choose(game, simulations) == next(iter(found.visits))
    assert found.visits[found.move] == max(found.visits.values())
    assert sorted(found.priors) == list(game.legal_moves)
    assert sum(found.priors.values()) == pytest.approx(1)
    assert found.priors[agent.choose(game)] == max(found.priors.values())
    assert all((found.values[move] is None) == (not n) for move, n in found.visits.items())
