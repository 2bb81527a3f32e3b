"""Each update rule on a case small enough to work out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from tictacformer.evaluation.matches import RandomPlayer, play_games
from tictacformer.ultimate import UltimateGame, rules
from tictacformer.ultimate.learners.arena import Arena, play_randomly, varied_starts
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.optimisers import MUON_MOMENTUM, WEIGHT_DECAY, Muon
from tictacformer.ultimate.learners.policy_gradient import (
    PolicyGradient,
    Rollout,
    estimate_advantages,
    ppo_loss,
)
from tictacformer.ultimate.learners.q_learning import (
    QLearning,
    ReplayBuffer,
    Transitions,
    double_dqn_targets,
    dqn_targets,
    n_step_returns,
)
from tictacformer.ultimate.learners.refined_q import (
    ADVANTAGE_WEIGHT,
    RefinedQLearning,
    Trajectories,
    _transformed,
    lambda_targets,
)
from tictacformer.ultimate.network import (
    ILLEGAL,
    Q_TO_LOGIT,
    Network,
    NetworkConfig,
    Output,
    run_network,
)
from tictacformer.ultimate.symmetries import augment, transform_moves, transform_states

TINY = NetworkConfig(width=8, blocks=1)


def floats(values):
    return np.array(values, dtype=np.float32)


def fresh_network(seed=0, config=TINY):
    torch.manual_seed(seed)
    return Network(config)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


# The rows: the opponent moves next, I move next, and the game is won.
REWARDS, DISCOUNTS = torch.tensor([0.0, 0.0, 1.0]), torch.tensor([-1.0, 1.0, 0.0])
TARGET_Q = torch.tensor([[0.5, 0.2, ILLEGAL]] * 3)


def test_dqn_counts_the_opponents_best_move_against_me():
    assert dqn_targets(REWARDS, DISCOUNTS, TARGET_Q).tolist() == pytest.approx([-0.5, 0.5, 1])


def test_double_dqn_values_the_online_choice_with_the_target_network():
    online_q = torch.tensor([[0.1, 0.9, ILLEGAL]] * 3)
    targets = double_dqn_targets(REWARDS, DISCOUNTS, TARGET_Q, online_q)
    assert targets.tolist() == pytest.approx([-0.2, 0.2, 1])


def test_n_step_returns_change_sign_with_each_move_and_stop_at_the_end():
    # One game is won by its third move, and the next begins with the fourth.
    rewards, discounts = n_step_returns(floats([0, 0, 1, 0, 0]), floats([-1, -1, 0, -1, -1]))
    assert rewards.tolist() == [1, -1, 1, 0, 0]
    assert discounts.tolist() == [0, 0, 0, 1, -1]


def test_q_values_centre_the_legal_scores_on_the_value():
    legal = torch.tensor([[True, True, False]])
    q = Output(torch.tensor([[3.0, 1.0, ILLEGAL]]), torch.tensor([0.5]), legal).q_values()
    assert q[0].tolist() == pytest.approx([1.5, -0.5, ILLEGAL])


@pytest.mark.parametrize(
    ("gae_lambda", "expected"),
    [(0, [-0.6, 0.6]), (0.5, [-0.9, 0.6]), (1, [-1.2, 0.6])],
)
def test_advantages_count_the_opponents_luck_against_me(gae_lambda, expected):
    # X expects 0.2 and moves. O expects 0.4 and wins. The 0.9 belongs to the next game.
    values = floats([0.2, 0.4, 0.9])
    advantages = estimate_advantages(floats([0, 1]), floats([-1, 0]), values, gae_lambda)
    assert advantages == pytest.approx(expected)


def test_ppo_stops_pushing_only_moves_that_have_gone_far_enough_the_right_way():
    ratios = torch.tensor([1.5, 0.5, 1.5, 0.5, 1.1], requires_grad=True)
    loss = ppo_loss(ratios, torch.tensor([1.0, 1.0, -1.0, -1.0, 1.0]), clip=0.2)
    loss.backward()
    assert loss.item() == pytest.approx(-(1.2 + 0.5 - 1.5 - 0.8 + 1.1) / 5)
    assert ratios.grad.tolist() == pytest.approx([0, -0.2, 0.2, 0, -0.2])


@pytest.mark.parametrize("algorithm", ["dqn", "ddqn"])
def test_a_q_update_uses_its_own_rule_and_pulls_the_target_network_along(algorithm, rng):
    config = AgentConfig(algorithm=algorithm, steps=1, network=TINY, target_rate=0.25)
    method = QLearning(fresh_network(), config)
    method.target = fresh_network(seed=1)
    state, after = UltimateGame().state, UltimateGame("40").state
    with torch.no_grad():
        q = run_network(method.network, state).q_values()[0, 40].item()
        online, target = (
            run_network(n, after).q_values()[0] for n in (method.network, method.target)
        )
    assert online.argmax() != target.argmax()
    reply = target[(online if algorithm == "ddqn" else target).argmax()].item()
    old_place = method.target.place.clone()

    batch = Transitions(state, np.array([40]), floats([0]), floats([-1]), after)
    assert method.update(batch, 0, rng)["value_loss"] == pytest.approx((q + reply) ** 2, rel=1e-4)
    assert torch.allclose(method.target.place, 0.75 * old_place + 0.25 * method.network.place)


@pytest.mark.parametrize(("algorithm", "moves_policy"), [("a2c", True), ("ppo", False)])
def test_only_ppo_leaves_alone_a_move_that_is_far_likelier_already(algorithm, moves_policy, rng):
    config = AgentConfig(algorithm=algorithm, steps=1, network=TINY, first_exploration=0)
    method = PolicyGradient(fresh_network(), config)
    batch = Rollout(UltimateGame().state, np.array([40]), floats([-9]), floats([1]), floats([0]))
    method.update(batch, 0, rng)
    assert method.network.move_head.weight.grad.any() == moves_policy


def test_refined_advantages_are_centred_on_the_moves_that_would_be_drawn():
    scores = torch.tensor([[0.1 * Q_TO_LOGIT, 0, ILLEGAL]])
    output = Output(scores, torch.tensor([0.5]), scores > ILLEGAL)
    # At this temperature the first move is drawn three times in four.
    assert output.advantages(0.1 / math.log(3))[0, :2].tolist() == pytest.approx([0.025, -0.075])


@pytest.mark.parametrize(("trace_decay", "first"), [(0, -0.4), (0.5, -0.55), (1, -0.7)])
def test_lambda_targets_count_a_later_move_by_its_td_error_alone(trace_decay, first):
    # X moves. The online network would answer with move 1, which the target network thinks second
    # best. O explores with move 2, expects 0.7, and wins. The last row is of the next game.
    target_q = floats([[0.2, 0, 0], [0.9, 0.4, 0.7], [0.8, 0.8, 0.8]])[:, None]
    batch = Trajectories(
        None, target_q, np.array([[0], [2]]), floats([[0], [1]]), floats([[-1], [0]])
    )
    targets = lambda_targets(batch, np.array([[0], [1], [0]]), 1, trace_decay)
    assert targets.ravel() == pytest.approx([first, 1])


def refined(**changes):
    config = AgentConfig(algorithm="ddqn-lambda", steps=1, network=TINY, games=8, horizon=1)
    method = RefinedQLearning(fresh_network(), replace(config, **changes))
    method.target = fresh_network(seed=1).requires_grad_(False)
    return method


def test_a_refined_update_is_double_and_weighs_the_moves_share_of_the_error(rng, monkeypatch):
    method, arena = refined(target_rate=0.25), Arena(8, varied_starts(8, rng), rng)
    monkeypatch.setattr(method.optimiser, "step", lambda _: None)
    temperature, old_place = method.config.first_exploration, method.target.place.clone()
    batch = method._play(arena, temperature, rng)

    def q(network, time):
        output = run_network(network, batch.states[time])
        return output.values[:, None] + output.advantages(temperature)

    choices = q(method.network, 1).argmax(1)
    assert (choices != q(method.target, 1).argmax(1)).any() and (batch.discounts == -1).all()
    errors = q(method.network, 0)[range(8), batch.moves[0]] + q(method.target, 1)[range(8), choices]
    heads = method.network.value_head.weight, method.network.move_head.weight
    plain = torch.autograd.grad(errors.square().mean(), heads)

    assert method.update(batch, 0, rng)["value_loss"] == pytest.approx(
        errors.square().mean().item()
    )
    assert torch.allclose(heads[0].grad, plain[0], atol=1e-6)
    assert torch.allclose(heads[1].grad, ADVANTAGE_WEIGHT * plain[1], atol=1e-6)
    assert torch.allclose(method.target.place, 0.75 * old_place + 0.25 * method.network.place)


@pytest.mark.parametrize("symmetry", range(8))
def test_a_transformed_trajectory_keeps_each_q_value_with_its_move(symmetry, rng):
    played = refined(horizon=3)._play(Arena(8, varied_starts(8, rng), rng), 0.1, rng)
    transformed, choices = _transformed(played, symmetry), played.target_q.argmax(2)
    legal = rules.legal_masks(np.concatenate(transformed.states))
    assert (legal == (np.concatenate(transformed.target_q) > -10)).all()
    assert lambda_targets(transformed, transformed.target_q.argmax(2), 1, 0.9) == pytest.approx(
        lambda_targets(played, choices, 1, 0.9)
    )


def test_replay_keeps_only_the_newest_moves(rng):
    replay = ReplayBuffer(4)
    for moves, kept in ([1, 2, 3], {1, 2, 3}), ([4, 5, 6], {3, 4, 5, 6}):
        states, zeros = rules.empty_states(3), floats([0, 0, 0])
        replay.add(Transitions(states, np.array(moves), zeros, zeros, states))
        assert set(replay.sample(100, rng).moves) == kept


def test_the_arena_reports_wins_losses_and_whose_turn_is_next(rng):
    player = RandomPlayer(0)
    won = next(g for g in play_games(player, player, [UltimateGame()] * 5) if g.winner)
    states = [UltimateGame(won.moves[:-back]).state for back in (3, 2, 1)]

    def step(back, opponent):
        arena = Arena(1, rules.empty_states(1), rng)
        arena.states = states[3 - back]
        arena.set_opponents([opponent])
        result = arena.step(np.array([won.moves[-back]]), rng)
        return result.rewards.item(), result.discounts.item(), arena.states.tolist()

    assert step(2, None) == (0, -1, states[2].tolist())
    assert step(1, None) == (1, 0, rules.empty_states(1).tolist())
    assert step(3, lambda _: np.array([won.moves[-2]])) == (0, 1, states[2].tolist())
    assert step(2, lambda _: np.array([won.moves[-1]]))[:2] == (-1, 0)


def test_a_frozen_opponent_starts_half_of_its_games(rng):
    arena = Arena(400, rules.empty_states(1), rng)
    arena.set_opponents([lambda states: rules.legal_masks(states).argmax(1)])
    opened = []
    for _ in range(40):
        result = arena.step(rules.random_moves(rules.legal_masks(arena.states), rng), rng)
        opened += arena.states[result.discounts == 0, :9].any(1).tolist()
    assert np.mean(opened) == pytest.approx(0.5, abs=0.07)


def test_augmentation_shows_all_eight_images_with_their_moves(rng):
    game = UltimateGame("1")
    states, moves = augment(game.state.repeat(200, axis=0), np.full(200, 11), rng)
    assert len(np.unique(states, axis=0)) == 8
    assert rules.legal_masks(states)[np.arange(200), moves].all()


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muon_in_bfloat16_steps_as_torchs_does(shape):
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    muon = Muon({"matrix": ours}, torch.bfloat16)
    muon.param_groups[0]["lr"] = 0.1
    reference = torch.optim.Muon(
        [theirs], 0.1, WEIGHT_DECAY, MUON_MOMENTUM, adjust_lr_fn="match_rms_adamw"
    )
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        muon.step()
        reference.step()
    assert torch.allclose(ours, theirs, atol=1e-5) and (ours - 1).abs().max() > 0.05


@pytest.mark.parametrize(("tied", "bfloat16"), [(True, False), (True, True), (False, False)])
def test_tied_weights_keep_the_network_symmetric_through_training(tied, bfloat16, rng):
    network = replace(TINY, width=16, residual=True)
    config = AgentConfig(algorithm="ppo", steps=1, network=network, games=16, batch_size=16)
    config = replace(config, tied=tied, bfloat16=bfloat16, muon=True, learning_rate=0.02)
    method = PolicyGradient(fresh_network(config=network), config)
    method.train_round(Arena(16, varied_starts(16, rng), rng), 0, rng)

    states = play_randomly(rules.empty_states(20), np.full(20, 45), rng)
    original, gaps = run_network(method.network, states), []
    for symmetry in range(1, 8):
        image = run_network(method.network, transform_states(states, np.full(20, symmetry)))
        moves = transform_moves(np.arange(81), np.full(81, symmetry))
        gaps.append((image.scores[:, moves] - original.scores).abs().max().item())
        gaps.append((image.values - original.values).abs().max().item())
    assert (max(gaps) < 1e-4) == tied
