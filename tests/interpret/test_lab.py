"""The lens, attribution, probes, neurons, heads, skills and the timeline."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from model_support import scrambled
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import (
    FadingGame,
    InputError,
    ModelConfig,
    interpret,
    load,
    parse_game,
    predict,
    solve,
)
from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import held_out
from tictacformer.interpret import attribute, fit_probes, logit_lens, probes, steering_effect, trace
from tictacformer.interpret.heads import fit_head_readers
from tictacformer.interpret.sample import lab_sample
from tictacformer.interpret.skills import rows_by_skill, skills_shown
from tictacformer.model.config import VARIANTS
from tictacformer.solvers.positions import all_positions

OPTIONS = {
    "deep": ModelConfig(depth=2, width=48, heads=4),
    "deep, no residuals": ModelConfig(depth=2, heads=2, residual=False),
    "norm after": ModelConfig(depth=2, heads=2, norm="after"),
    "norm after, bare": ModelConfig(norm="after", mlp=False, residual=False),
    "no norm": ModelConfig(norm="none", activation="none"),
    "rotary": ModelConfig(heads=2, positions="rotary", activation="gelu"),
    "sinusoidal": ModelConfig(positions="sinusoidal", activation="tanh", mlp_width=7),
}


@cache
def model_of(name):
    return scrambled(OPTIONS[name]) if name in OPTIONS else load(name)


@cache
def board_probes(target):
    return fit_probes("2-head", target)


@cache
def sampled_games(count):
    return [lab_sample().games[row] for row in range(count)]


@pytest.mark.parametrize("name", [*VARIANTS, *OPTIONS])
@pytest.mark.parametrize(("game", "token"), [(FadingGame(), 0), (LONG_GAME, 13), (FINISHED, 19)])
def test_the_lens_ends_at_the_logits_and_the_parts_add_up_to_them(name, game, token):
    model = model_of(name)
    expected = predict(model, game).logits
    assert list(logit_lens(model, game).values())[-1].logits == pytest.approx(expected, abs=1e-3)
    split = attribute(model, game, token)
    assert sum(split.parts.values()) == pytest.approx(expected[token], abs=2e-3)
    for amounts, part in ((split.by_move, "head"), (split.by_neuron, "MLP")):
        total = sum(amount for key, amount in split.parts.items() if part in key)
        assert amounts.sum() == pytest.approx(total, abs=1e-3)


def test_each_stage_of_the_lens_is_the_model_without_its_later_parts():
    model = model_of("2-head")
    for stage, later in {"embedding": ("attn_out", "mlp_out"), "attention": ("mlp_out",)}.items():
        without = predict(model, MID_GAME, hook=lambda n, t, off=later: t * (not n.endswith(off)))
        assert logit_lens(model, MID_GAME)[stage].logits == pytest.approx(without.logits, abs=1e-3)


def test_each_direct_effect_is_what_the_logit_loses_without_that_move_neuron_or_embedding():
    # Without LayerNorm, the last block's writes reach the logit by no other way.
    attending, thinking = (
        scrambled(ModelConfig(depth=2, heads=2, norm="none", mlp=mlp)) for mlp in (False, True)
    )

    def loss_without(model, name, index):
        def hook(at, tensor):
            if at == name:
                tensor = tensor.clone()
                tensor[0][index] = 0
            return tensor

        return (predict(model, MID_GAME).logits - predict(model, MID_GAME, hook=hook).logits)[3]

    by_move = attribute(attending, MID_GAME, 3).by_move[1]
    for head, pos in np.ndindex(by_move.shape):
        lost = loss_without(attending, "blocks.1.pattern", (head, -1, pos))
        assert by_move[head, pos] == pytest.approx(lost, abs=1e-5)
    by_neuron = attribute(thinking, MID_GAME, 3).by_neuron[1]
    lost = [loss_without(thinking, "blocks.1.mlp_post", (-1, neuron)) for neuron in range(20)]
    assert by_neuron[:20] == pytest.approx(lost, abs=1e-5)

    seen, parts = trace(thinking, MID_GAME), attribute(thinking, MID_GAME, 3).parts
    row = thinking.unembed.weight[3].detach().numpy()
    assert parts["embedding"] == pytest.approx(seen["embed"][-1] @ row, abs=1e-5)
    assert parts["position"] == pytest.approx(seen["pos_embed"][-1] @ row, abs=1e-5)
    assert "position" not in attribute(model_of("rotary"), MID_GAME, 3).parts


def test_attribution_follows_an_edit_or_says_why_it_cannot():
    model = load("2-head")
    attention, usual = model.block(0).attention, attribute(model, MID_GAME, 7)
    edit = attention.register_forward_hook(lambda _, __, output: 0 * output)
    silenced = attribute(model, MID_GAME, 7)
    assert silenced.parts["head 0"] == 0 != usual.parts["head 0"]
    assert sum(silenced.parts.values()) == pytest.approx(silenced.logit, abs=1e-3)
    edit.remove()

    model.unembed.register_forward_hook(lambda _, __, logits: logits.square())
    for tool in (lambda: attribute(model, MID_GAME, 7), lambda: interpret.survey_neurons(model)):
        with pytest.raises(InputError, match="forward pass must differ"):
            tool()


def test_probes_read_the_board_better_than_their_controls():
    model, stages = model_of("2-head"), board_probes("owner")
    probe = stages["attention"]
    assert probe.accuracy > 0.9
    assert probe.accuracy > probe.untrained_accuracy + 0.05
    assert probe.untrained_accuracy > probe.guess_accuracy
    assert stages["embedding"].accuracy < 0.55  # It knows only the last move.
    assert probe.truth(parse_game("X0 O1"))[:3] == ["mine", "theirs", "empty"]
    for reader, expected in (
        (probe, probe.accuracy),
        (replace(probe, by_side={}), probe.pooled_accuracy),
    ):
        right = [np.equal(reader.decode(model, g), probe.truth(g)) for g in sampled_games(150)]
        assert np.mean(right) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("moves", [8, 10, 12])
def test_a_probe_reads_a_game_of_middle_length_as_well_as_it_claims(moves):
    model, probe = model_of("2-head"), board_probes("owner")["attention"]
    games = games_reaching(all_positions().unfinished[::3000], moves)
    right = [np.equal(probe.decode(model, game), probe.truth(game)) for game in games]
    assert np.mean(right) == pytest.approx(probe.accuracy, abs=0.02)


def test_a_probe_for_each_side_reads_what_one_for_both_cannot(small_samples):
    def opposite_by_side(game):
        return bool(game.moves) and (game.moves[-1] < 4) == (game.to_move == "X")

    blind = scrambled(ModelConfig(mlp=False))
    with torch.no_grad():  # A move is its square plus its side, so no one plane sorts this target.
        blind.embed.weight[9:18] = blind.embed.weight[:9] + blind.embed.weight[19]
    probe = fit_probes(blind, opposite_by_side)["embedding"]
    assert probe.accuracy > 0.99 > 0.85 > probe.pooled_accuracy
    assert [probe.decode(blind, text) for text in ("X0", "X0 O1", "X5", "X5 O6")] == [0, 1, 1, 0]
    with pytest.raises(InputError, match="probe of the board"):
        steering_effect(blind, probe)
    with pytest.raises(InputError, match="another shape"):
        probe.decode(model_of("deep"), MID_GAME)


def test_steering_follows_the_probe_for_both_sides_and_beats_a_random_vector():
    probe = board_probes("owner")["attention"]
    for side, one in (*probe.by_side.items(), (None, probe)):
        direction = one.weight[7, 1] - one.weight[7, 0]
        gap = direction @ (one.class_means[7, 1] - one.class_means[7, 0])
        vector = probe.push(7, "empty", "theirs", side=side).vector
        assert direction @ vector == pytest.approx(gap, rel=1e-3)
    effect = steering_effect("2-head", probe)
    assert effect == steering_effect("2-head", replace(probe, by_side={}))
    assert effect["probe"] > 0.9 > 0.6 > effect["random"]


def test_a_probe_is_scored_on_positions_that_it_was_not_fitted_to(small_samples):
    # The answer is turned round in the test positions: only a probe that never met them gets 0%.
    unseen, table = held_out(probes.TEST_SHARE, seed=0), all_positions()

    def contrary(game):
        return (4 in game.marks[-1:]) != unseen[table.number_of(game)]

    probe = fit_probes(model_of("no-MLP"), contrary)["embedding"]
    assert max(probe.accuracy, probe.pooled_accuracy, probe.untrained_accuracy) < 0.01
    assert probe.guess_accuracy < 0.2


def test_a_neuron_s_figures_are_its_own_for_each_side_and_for_both():
    model, games = model_of("2-head"), sampled_games(600)
    both = max(
        interpret.survey_neurons(model),
        key=lambda n: min(s.fires * (1 - s.fires) for s in n.by_side.values()),
    )

    def activation(game):
        return trace(model, game)["blocks.0.mlp_post"][-1, both.index]

    values, facts = np.array([activation(game) for game in games]), lab_sample().facts()
    for sides, neuron in {**both.by_side, "XO": both}.items():
        assert all(game.to_move in sides for game, _ in neuron.top_games)
        tops = [value for _, value in neuron.top_games]
        assert [activation(game) for game, _ in neuron.top_games] == pytest.approx(tops, abs=1e-3)
        rows = np.flatnonzero([game.to_move in sides for game in games])
        assert tops[0] >= values[rows].max() - 1e-3
        assert neuron.fires == pytest.approx((values[rows] > 0).mean(), abs=0.1)
        fact, strength = next(iter(neuron.correlations.items()))
        assert np.corrcoef(values[rows], facts[fact][rows])[0, 1] == pytest.approx(
            strength, abs=0.15
        )
    assert both.by_side["X"].correlations["O is to move"] == 0


def test_a_head_s_profile_is_by_age_for_each_side():
    model = model_of("2-head")
    games = [game for game in sampled_games(300) if len(game.moves) >= 16]
    for head, profile in enumerate(interpret.attention_profile(model)):
        assert profile.mine + profile.theirs + profile.faded == pytest.approx(1)
        for sides, one in {**profile.by_side, "XO": profile}.items():
            looks = [trace(model, g).attention(head) for g in games if g.to_move in sides]
            assert one.by_age == pytest.approx(np.mean(looks, axis=0)[::-1], abs=0.03)
            assert one.mine == pytest.approx(one.by_age[[1, 3, 5]].sum())
            assert one.faded < 0.05
    assert interpret.attention_profile(model_of("no-pos"))[0].faded > 0.3


def test_a_trained_head_s_values_read_as_their_squares_and_a_random_one_s_do_not():
    values, squares = trace("2-head", MID_GAME)["blocks.0.v"], np.eye(9)[list(MID_GAME.moves)]
    for head, readers in enumerate(fit_head_readers("2-head")):
        assert readers.value.holds and readers.output.holds
        read = values[head, 1:] @ readers.value.weight.T + readers.value.bias
        assert read == pytest.approx(squares, abs=0.2)
    assert not any(readers.value.holds for readers in fit_head_readers(model_of("deep")))


def test_each_skill_is_asked_where_it_is_needed():
    sample, games = lab_sample(), sampled_games(300)
    rows, verdicts = rows_by_skill(sample), [solve(game) for game in games]
    wins_in = [v.outcome.plies if v.outcome.result == "win" else 0 for v in verdicts]
    for skill, wanted in {"takes a win": [1], "wins in 3": [3], "wins in 5": [5]}.items():
        assert rows[skill][:300].tolist() == [plies in wanted for plies in wins_in]
    assert rows["wins in 7 or more"][:300].tolist() == [plies >= 7 for plies in wins_in]
    table = all_positions()
    first_legal = table.legal[sample.positions].argmax(1) + 9 * table.o_to_move[sample.positions]
    careless = skills_shown(sample, first_legal)
    assert careless.pop("plays legally") == 1 > 0.6 > max(careless.values())
    assert min(interpret.measure_skills("2-head").values()) > 0.99


def test_skills_appear_over_the_shipped_snapshots(small_samples):
    moments = interpret.learning_timeline("2-head")
    assert max(moments[0].skills.values()) < 0.3
    assert min(moments[-1].skills.values()) > 0.99
