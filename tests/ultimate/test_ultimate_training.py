from dataclasses import replace

import numpy as np
import pytest
import torch

from tictacformer.errors import InputError
from tictacformer.evaluation.matches import Score
from tictacformer.runs.checkpointing import run_learner
from tictacformer.runs.devices import repeatable
from tictacformer.runs.folder import Run
from tictacformer.ultimate import load_agent, rules
from tictacformer.ultimate.learners import trainer
from tictacformer.ultimate.learners.arena import Arena, play_randomly, varied_starts
from tictacformer.ultimate.learners.configs import AGENT_CONFIGS
from tictacformer.ultimate.learners.trainer import SAMPLED_OPPONENTS, Population, Trainer
from tictacformer.ultimate.network import Network, NetworkConfig, greedy_moves

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def small_overheads(monkeypatch):
    monkeypatch.setattr(trainer, "START_COUNT", 32)
    monkeypatch.setattr(Trainer, "check", lambda *_: Score(draws=1))  # the CLI's tests play it
    monkeypatch.setattr(trainer, "quick_match", lambda *_: Score(draws=1))


def tiny(name, **changes):
    network = replace(AGENT_CONFIGS[name].network, width=8, blocks=1)
    sizes = {"steps": 128, "games": 16, "horizon": 2, "batch_size": 16, "replay_size": 48}
    return replace(AGENT_CONFIGS[name], network=network, **(sizes | changes))


def train(config, folder, device=CPU, stop_at=None, **options):
    learner, run = Trainer(config, device), Run(folder, "agent")
    stop = lambda: stop_at is not None and learner.step >= stop_at  # noqa: E731
    run_learner(learner, run, bar_line=None, should_stop=stop, **options)
    return run


@pytest.mark.parametrize(
    ("device", "config"),
    [
        *(("cpu", tiny(name)) for name in ("dqn", "a2c", "ddqn-refined", "champion")),
        ("cpu", tiny("ppo", population=True, steps=640)),
        ("cuda", tiny("champion", population=True)),
        ("cuda", tiny("ddqn-refined", bfloat16=True)),
        ("cuda", tiny("ddqn-refined", algorithm="ddqn", augment=True, tied=False)),
    ],
    indirect=["device"],
)
def test_a_resumed_run_ends_in_the_same_file_as_an_unbroken_one(config, device, tmp_path):
    whole = train(config, tmp_path / "whole", device)
    broken = train(config, tmp_path / "broken", device, stop_at=config.steps // 2)
    assert broken.checkpoint.read_bytes() != whole.checkpoint.read_bytes()
    train(config, tmp_path / "broken", device, resume=True)
    assert broken.checkpoint.read_bytes() == whole.checkpoint.read_bytes()
    assert load_agent(whole.checkpoint).choose([40]) in range(36, 45)


@pytest.mark.parametrize("name", ["dqn", "ddqn-refined", "ppo"])
@pytest.mark.parametrize("change", [{"seed": 1}, {"augment": True}, {"bfloat16": True}])
def test_each_option_changes_the_weights(name, change):
    learners = [Trainer(config, CPU) for config in (tiny(name), tiny(name, **change))]
    for learner in learners:
        learner.advance()
    assert not torch.equal(*(learner.network.embed.weight for learner in learners))


def mover_can_win(states):
    games, moves = rules.legal_masks(states).nonzero()
    return np.isin(np.arange(len(states)), games[rules.play(states[games], moves).won])


@pytest.fixture(scope="module")
def traps():
    """Positions with no winning move, in which half of the moves or more let the opponent win."""
    states = play_randomly(rules.empty_states(1500), np.full(1500, 48), np.random.default_rng(0))
    games, moves = rules.legal_masks(states).nonzero()
    blunders = np.bincount(games, mover_can_win(rules.play(states[games], moves).states))
    share = blunders / np.bincount(games)
    return states[(share >= 0.5) & (share < 0.8) & ~mover_can_win(states)]


@pytest.mark.parametrize("name", ["ddqn", "ddqn-refined", "a2c", "ppo"])
def test_self_play_learns_not_to_hand_the_opponent_a_win(name, traps):
    sizes = {"games": 128, "horizon": 2, "batch_size": 256, "replay_size": 2048}
    network = NetworkConfig(width=16, blocks=1, residual=True)
    rates = {"learning_rate": 0.02, "first_exploration": 0.3, "last_exploration": 0.1}
    config = replace(AGENT_CONFIGS[name], network=network, tied=False, **sizes, **rates)
    learner, rng = Trainer(config, CPU), np.random.default_rng(0)

    def blunders(states):
        return mover_can_win(rules.play(states, greedy_moves(learner.network, states)).states)

    sprung = traps[blunders(traps)][:12]
    arena = Arena(config.games, sprung, rng)
    with repeatable(learner.device):
        for done in range(80):
            learner.method.train_round(arena, done / 80, rng)
    assert len(sprung) == 12 and blunders(sprung).sum() <= 4


def test_the_population_grows_and_is_paid_for_out_of_the_same_steps(monkeypatch):
    config = tiny("ddqn", population=True, steps=640)
    learner, rounds = Trainer(config, CPU), []
    train_round = type(learner.method).train_round

    def counted(method, arena, progress, rng):
        rounds.append(method is learner.method)
        return train_round(method, arena, progress, rng)

    monkeypatch.setattr(type(learner.method), "train_round", counted)
    while learner.step < learner.total_steps:
        learner.advance()
    assert (rounds.count(True), rounds.count(False)) == (16, 4)
    assert len(rounds) == config.rounds
    assert len({member.place.sum().item() for member in learner.population.members}) == 8
    discounts = learner.arena.step(
        greedy_moves(learner.network, learner.arena.states), np.random.default_rng(0)
    ).discounts
    assert {1, -1} <= set(discounts)


def test_the_population_samples_the_members_that_beat_the_agent(monkeypatch):
    monkeypatch.undo()
    rng, agent, strong = np.random.default_rng(0), load_agent("dqn"), load_agent("a2c")
    league = Population(tiny("dqn"))
    league.members = [Network(NetworkConfig(width=8)), strong.network]
    starts = varied_starts(50, rng)
    opponents = [
        each for _ in range(3) for each in league.sample_opponents(agent.network, starts, rng)
    ]
    members = [each for each in opponents if each]
    assert len(members) == 3 * SAMPLED_OPPONENTS == len(opponents) / 2
    assert all((member(starts) == greedy_moves(strong.network, starts)).all() for member in members)


def test_a_diverged_run_stops_and_keeps_its_last_checkpoint(tmp_path):
    run = train(tiny("dqn"), tmp_path, stop_at=32)
    saved = run.checkpoint.read_bytes()
    learner = Trainer(tiny("dqn"), CPU)
    learner.network.value_head.bias.data.fill_(float("nan"))
    with pytest.raises(InputError, match="diverged"):
        run_learner(learner, run, bar_line=None, overwrite=True)
    assert run.checkpoint.read_bytes() == saved
