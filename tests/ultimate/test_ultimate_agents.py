"""The shipped agents and results, and the files that hold them."""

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
from tictacformer.ultimate import AGENT_NAMES, UltimateGame, load_agent, rules
from tictacformer.ultimate.agents import AGENT_FORMAT, agents_folder
from tictacformer.ultimate.exploits import START, read_exploits, split_openings
from tictacformer.ultimate.game import states_of
from tictacformer.ultimate.learners.arena import quick_match, random_policy
from tictacformer.ultimate.learners.configs import AGENT_CONFIGS
from tictacformer.ultimate.network import greedy_policy
from tictacformer.ultimate.roster import read_roster
from tictacformer.ultimate.tournament import OPENING_PLIES, read_tournament

AGENT_V1 = FIXTURES / "ultimate-agent-v1.safetensors"


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_each_shipped_agent_came_from_its_config_and_beats_random_play(name):
    agent, history = load_agent(name), Run(agents_folder(), name).history()
    config = replace(AGENT_CONFIGS[name], bfloat16=history.settings["bfloat16"])
    if name == "ddqn-refined":  # the Makefile trains it for longer than its default
        config = replace(config, steps=60_000_000)
    assert agent.training["recipe"] == history.settings == asdict(config)
    assert history.finished and agent.training["steps"] == history.step
    at_random = random_policy(np.random.default_rng(0))
    score = quick_match(greedy_policy(agent.network), at_random, rules.empty_states(200))
    assert score.wins >= (396 if name == "champion" else 360)


def test_the_shipped_exploits_are_of_the_shipped_agents():
    exploits = read_exploits(agents_folder() / "exploits.json")
    assert [exploit.target for exploit in exploits] == list(AGENT_NAMES)
    start, openings = greedy_policy(load_agent(START).network), split_openings(0).held_out
    for exploit in exploits[3:5]:  # a plain agent and a strong one
        score = quick_match(start, greedy_policy(load_agent(exploit.target).network), openings)
        assert score.share == pytest.approx(exploit.before.share, abs=0.01)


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
    agent, game = load_agent(name), UltimateGame("40 36")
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


def test_the_roster_lists_the_agents_in_a_folder_that_can_be_opened(tmp_path):
    (tmp_path / "mine.safetensors").write_bytes(AGENT_V1.read_bytes())
    (tmp_path / "broken.safetensors").write_bytes(b"junk")
    assert list(read_roster(tmp_path)) == [*AGENT_NAMES, "runs/mine"]
    (tmp_path / "mine.safetensors").write_bytes(b"junk")
    assert list(read_roster(tmp_path)) == list(AGENT_NAMES)


def test_files_of_each_version_open():
    agent, game = load_agent(AGENT_V1), UltimateGame("40 36")
    assert agent.choose(game) == 5 and agent.x_leads(game)[-1] == pytest.approx(0.029104, abs=1e-5)
    tournament = read_tournament(FIXTURES / "ultimate-tournament-v1.json")
    assert tournament.score("random", "ultimate-agent-v1") == Score(4, 3, 3)
    (exploit,) = read_exploits(FIXTURES / "ultimate-exploits-v1.json")
    assert exploit.after == Score(421, 132, 447) and exploit.look_ahead is None
    (exploit,) = read_exploits(FIXTURES / "ultimate-exploits-v2.json")
    assert (exploit.after, exploit.sampled.itself.games) == (Score(154, 143, 703), 1000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"algorithm": "sarsa"}, "'sarsa'"),
        ({"network": {"width": 10**9, "blocks": 2, "residual": False}}, "width must be"),
        ({"network": {"width": 16, "blocks": 2, "residual": False}}, "bad.safetensors"),
    ],
)
def test_an_agent_with_damaged_metadata_is_refused(change, message, tmp_path):
    sound, path = agents_folder() / "ppo.safetensors", tmp_path / "bad.safetensors"
    fields = read_fields(sound, AGENT_FORMAT) | change
    write_tensors(path, AGENT_FORMAT, read_tensors(sound), fields)
    with pytest.raises(InputError, match=message):
        load_agent(path)


@pytest.mark.parametrize("name", [*AGENT_NAMES, START.stem])
def test_one_flipped_bit_in_the_weights_is_refused(name, tmp_path):
    content = bytearray((agents_folder() / f"{name}.safetensors").read_bytes())
    content[-4] ^= 1
    (tmp_path / "copy.safetensors").write_bytes(content)
    with pytest.raises(InputError, match="SHA-256"):
        load_agent(tmp_path / "copy.safetensors")
