"""The shipped agents and results, and the files that hold them."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from support import FIXTURES

from tictacformer.errors import InputError
from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.matches import (
    RandomPlayer,
    Score,
    play_games,
    play_match,
    random_openings,
)
from tictacformer.runs.folder import Run
from tictacformer.storage.tensors import read_fields, read_tensors, write_tensors
from tictacformer.ultimate import AGENT_NAMES, UltimateGame, hold_tournament, load_agent
from tictacformer.ultimate.agents import AGENT_FORMAT, agents_folder
from tictacformer.ultimate.game import rules
from tictacformer.ultimate.game.checked import states_of
from tictacformer.ultimate.game.quick_matches import quick_match, random_policy
from tictacformer.ultimate.learners.configs import AGENT_CONFIGS, REFINED_1_0
from tictacformer.ultimate.measures.best_response import load_start, split_openings
from tictacformer.ultimate.measures.results import read_exploits, read_tournament, tournament_fields
from tictacformer.ultimate.measures.tournament import OPENING_PLIES
from tictacformer.ultimate.network.layers import greedy_policy
from tictacformer.ultimate.roster import read_roster

AGENT_V1 = FIXTURES / "ultimate-agent-v1.safetensors"


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_each_shipped_agent_meets_its_floor_against_random_play(name):
    player = greedy_policy(load_agent(name).network)
    score = quick_match(player, random_policy(np.random.default_rng(0)), rules.empty_states(500))
    assert score.wins >= (990 if name == "champion" else 900)


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_each_shipped_agent_came_from_its_config_within_its_time(name):
    training, history = load_agent(name).training, Run(agents_folder(), name).history()
    config, hours = replace(AGENT_CONFIGS[name], bfloat16=history.settings["bfloat16"]), 1
    if name == "ddqn-refined":  # the Makefile trains it for longer than its default
        config, hours = replace(config, steps=60_000_000), 2
    assert training["recipe"] == history.settings == asdict(config)
    assert history.finished and training["steps"] == history.step
    assert history.rows[-1]["cpu_seconds"] < 3600 * hours


def test_the_exploiters_start_came_from_its_config():
    assert load_start().training["recipe"] == asdict(replace(REFINED_1_0, bfloat16=True))


def test_the_shipped_exploits_are_of_the_shipped_agents():
    exploits = read_exploits(agents_folder() / "exploits.json")
    assert [exploit.target for exploit in exploits] == list(AGENT_NAMES)
    start, openings = greedy_policy(load_start().network), split_openings(0).held_out
    for exploit in exploits:
        score = quick_match(start, greedy_policy(load_agent(exploit.target).network), openings)
        assert score.share == pytest.approx(exploit.before.share, abs=0.01)
        assert exploit.after.share > exploit.before.share


def test_the_shipped_files_fit_in_ten_megabytes():
    assert sum(path.stat().st_size for path in agents_folder().iterdir()) < 10_000_000


def test_the_shipped_tournament_is_what_the_shipped_agents_play():
    tournament = read_tournament(agents_folder() / "tournament.json")
    assert set(tournament.ratings) == {*AGENT_NAMES, "random"}
    for name, rating in elo_ratings(tournament.scores, "random").items():
        assert rating.elo == pytest.approx(tournament.ratings[name].elo)
    openings = random_openings(UltimateGame(), tournament.openings, OPENING_PLIES, tournament.seed)
    players = [greedy_policy(load_agent(name).network) for name in ("ppo", "dqn")]
    score = quick_match(*players, states_of(openings))
    assert score.share == pytest.approx(tournament.score("ppo", "dqn").share, abs=0.01)


def test_the_quick_match_is_the_shared_match():
    agents = [load_agent("ppo"), load_agent("a2c")]
    openings = random_openings(UltimateGame(), 8, 3, seed=0)
    policies = [greedy_policy(agent.network) for agent in agents]
    assert quick_match(*policies, states_of(openings)) == play_match(*agents, openings)


@pytest.mark.parametrize("name", ["Champion", "ddqn-refined"])
def test_an_opinion_explains_the_move_and_knows_who_is_winning(name):
    agent, game = load_agent(name), UltimateGame.parse("40 36")
    opinion = agent.opinion(game)
    assert opinion.move == agent.choose([40, 36]) == next(iter(opinion.preferences))
    assert sorted(opinion.preferences) == list(game.legal_moves)
    assert opinion.shades()[opinion.move] == 1
    assert (sum(opinion.preferences.values()) == pytest.approx(1)) == (name == "Champion")

    for players, sign in ((agent, RandomPlayer(0)), 1), ((RandomPlayer(0), agent), -1):
        (won,) = play_games(*players, [UltimateGame()])
        leads = sign * np.array(agent.x_leads(won))
        assert len(leads) == len(won.moves) + 1
        assert abs(leads[0]) < 0.5 < leads[-3:].min() and leads[-1] == 1
        with pytest.raises(InputError, match="game is over"):
            agent.choose(won.moves)


def test_both_keywords_name_an_agent_and_a_move():
    assert load_agent(name_or_path="ppo").algorithm == load_agent(name="ppo").algorithm == "ppo"
    assert UltimateGame().play(square=0) == UltimateGame().play(move=0) == UltimateGame([0])
    for call in (lambda: load_agent("ppo", name="dqn"), lambda: UltimateGame().play(0, square=0)):
        with pytest.raises(InputError, match="not both"):
            call()


def test_a_game_may_be_given_in_any_form():
    agent, game = load_agent("ppo"), UltimateGame([40, 36])
    for given in (game, "40 36", np.array([40, 36])):
        assert agent.choose(given, np.int64(0)) == agent.opinion(game).move
        assert agent.opinion(given) == agent.opinion(game)
        assert agent.x_leads(given) == agent.x_leads(game)


def test_a_tournament_takes_names_and_numpy_numbers():
    by_name = hold_tournament(["ppo"], np.int64(2), np.int64(1))
    assert by_name == hold_tournament({"ppo": load_agent("ppo")}, 2, 1)
    assert json.loads(json.dumps(tournament_fields(by_name)))["seed"] == 1
    with pytest.raises(InputError, match="Unknown player 'dqn'"):
        by_name.total("dqn")


@pytest.mark.parametrize(
    "call",
    [
        lambda _: load_agent(None),
        lambda agent: agent.choose(40),
        lambda agent: agent.choose([40], simulations=-1),
        lambda agent: agent.choose_moves(UltimateGame()),
        lambda agent: agent.search([40], 0),
        lambda agent: agent.with_search("400"),
        lambda agent: agent.x_leads(None),
        lambda agent: hold_tournament([agent]),
        lambda _: hold_tournament({"mine": 3}),
        lambda _: UltimateGame().after("1"),
    ],
)
def test_invalid_input_raises_an_input_error(call):
    with pytest.raises(InputError):
        call(load_agent(AGENT_V1))


def test_the_roster_lists_the_agents_in_a_folder_that_can_be_opened(tmp_path):
    (tmp_path / "mine.safetensors").write_bytes(AGENT_V1.read_bytes())
    (tmp_path / "broken.safetensors").write_bytes(b"junk")
    assert list(read_roster(tmp_path)) == [*AGENT_NAMES, "runs/mine"]
    (tmp_path / "mine.safetensors").write_bytes(b"junk")
    assert list(read_roster(tmp_path)) == list(AGENT_NAMES)


def test_version_1_files_still_open():
    agent, game = load_agent(AGENT_V1), UltimateGame.parse("40 36")
    assert (agent.choose(game.moves), agent.x_leads(game)[-1]) == (
        5,
        pytest.approx(0.029104, abs=1e-5),
    )
    tournament = read_tournament(FIXTURES / "ultimate-tournament-v1.json")
    assert tournament.score("random", "ultimate-agent-v1") == Score(4, 3, 3)
    (exploit,) = read_exploits(FIXTURES / "ultimate-exploits-v1.json")
    assert exploit.after == Score(421, 132, 447) and exploit.look_ahead is None


def test_a_version_2_exploits_file_opens():
    (exploit,) = read_exploits(FIXTURES / "ultimate-exploits-v2.json")
    assert (exploit.target, exploit.after) == ("champion", Score(154, 143, 703))
    assert (exploit.look_ahead.games, exploit.sampled.itself.games) == (100, 1000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "tictacformer-checkpoint"}, "not a tictacformer ultimate-agent file"),
        ({"format_version": 2}, "Upgrade"),
        ({"algorithm": ["ppo"]}, "how it was trained"),
        ({"network": None}, "does not describe a network"),
        ({"network": {"width": 10**9}}, "does not describe a network"),
        ({"network": {"width": 512}}, "its tensors are not"),
    ],
)
def test_a_bad_checkpoint_is_refused(change, message, tmp_path):
    path = tmp_path / "bad.safetensors"
    fields = read_fields(AGENT_V1, AGENT_FORMAT) | change
    write_tensors(path, AGENT_FORMAT, read_tensors(AGENT_V1), fields)
    with pytest.raises(InputError, match=message):
        load_agent(path)


@pytest.mark.parametrize(
    ("kind", "read"), [("tournament", read_tournament), ("exploits", read_exploits)]
)
def test_incomplete_results_are_refused(kind, read, tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json.dumps({"format": f"tictacformer-ultimate-{kind}", "format_version": 1}))
    with pytest.raises(InputError, match="is damaged"):
        read(path)
