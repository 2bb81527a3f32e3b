import pytest

from tictacformer.errors import InputError
from tictacformer.evaluation.matches import RandomPlayer, play_games
from tictacformer.ultimate import UltimateGame

pytest.importorskip("pettingzoo")
from pettingzoo.test import api_test, render_test

from tictacformer.ultimate.pettingzoo_env import UltimateEnv


# api_test warns about every game with an action mask, except those on its own list.
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_passes_pettingzoos_api_test(capsys):
    api_test(UltimateEnv(), num_cycles=100)
    assert "Passed API test" in capsys.readouterr().out
    render_test(UltimateEnv)


@pytest.mark.parametrize(("winner", "x_reward"), [("X", 1), ("O", -1), (None, 0)])
def test_each_player_collects_the_result(winner, x_reward):
    games = play_games(RandomPlayer(0), RandomPlayer(1), [UltimateGame()] * 12)
    moves = iter(next(game for game in games if game.winner == winner).moves)
    env, rewards = UltimateEnv(), {}
    for player in env.agent_iter():
        _, rewards[player], over, _, _ = env.last()
        env.step(None if over else next(moves))
    assert rewards == {"player_0": x_reward, "player_1": -x_reward}


def test_each_player_sees_the_boards_from_their_own_side():
    env = UltimateEnv()
    env.step(40)
    with pytest.raises(InputError, match="taken"):
        env.step(40)
    x, o = env.observe("player_0"), env.observe("player_1")
    assert x["observation"][4, [4, 13]].tolist() == [1, 0]
    assert o["observation"][4, [4, 13]].tolist() == [0, 1]
    assert (x["action_mask"].sum(), o["action_mask"].sum()) == (0, 8)
    assert env.render() == str(UltimateGame([40]))
