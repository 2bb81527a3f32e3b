"""The circuit's instruments. test_findings.py holds what they find."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import FadingGame, InputError, ModelConfig, load, predict, save, solve
from tictacformer.data.labels import held_out, positions_in, token_labels
from tictacformer.data.tokenizer import encode_batch
from tictacformer.interpret import trace
from tictacformer.interpret.circuit import (
    check_circuit,
    fit_circuit,
    groups,
    memory,
    seen_and_unseen,
)
from tictacformer.interpret.circuit.claims import _from_corrupted_input
from tictacformer.interpret.circuit.surrogates import (
    Pass,
    WithSurrogates,
    checking_sample,
    fitting_sample,
    skills_with,
)
from tictacformer.interpret.circuit.tables import Marks, Table
from tictacformer.interpret.circuit.verdicts import judge
from tictacformer.model.transformer import untrained
from tictacformer.solvers.positions import all_positions

circuit_of = cache(fit_circuit)


def test_marks_are_by_age_with_the_side_to_move():
    marks = Marks.of(encode_batch([FadingGame(), MID_GAME.after(3), LONG_GAME]))
    assert marks.side.tolist() == [0, 1, 0]
    assert marks.squares.tolist() == [[9] * 6, [4, 6, 5, 9, 9, 9], list(LONG_GAME.marks[::-1])]


def test_a_table_finds_what_is_planted_in_its_terms_and_nothing_else():
    fitted, tried = (Marks.of(sample().windows) for sample in (fitting_sample, checking_sample))
    secret = torch.randn(2, 10, 10, 3, generator=torch.Generator().manual_seed(0))

    def planted(marks):
        return secret[marks.side, marks.squares[:, 1], marks.squares[:, 3]]

    def error(*terms):
        return (Table.fit(terms, fitted, planted(fitted))(tried) - planted(tried)).square().mean()

    assert error((1, 3)) < 0.02
    assert min(error((0, 2)), error((1,), (3,))) > 0.5


def test_explanations_are_tested_on_other_positions_by_games_of_every_length():
    classes = all_positions().symmetry_class
    fitted, tried = (classes[sample().positions] for sample in (fitting_sample, checking_sample))
    assert not np.isin(tried, fitted).any()
    assert set(range(4, 17)) <= set(checking_sample().games.lengths.tolist())


def test_a_surrogate_replaces_its_part_and_leaves_the_rest_of_the_model_running():
    model, mute = load("2-head"), load("2-head")
    with torch.no_grad():
        mute.block(0).mlp.contract.weight.zero_()
    silenced = WithSurrogates(model, mlp_post=lambda now: 0 * now.last["mlp_post"])
    assert predict(silenced, MID_GAME).logits == pytest.approx(predict(mute, MID_GAME).logits)
    assert skills_with(model, **silenced.surrogates) == skills_with(mute) != skills_with(model)


@pytest.mark.parametrize("name", ["q", "k", "v"])
def test_corrupted_positions_change_only_a_model_that_has_them(name):
    tokens = torch.from_numpy(encode_batch([LONG_GAME])).long()
    for positions in (True, False, "rotary"):
        model = untrained(ModelConfig(heads=2, positions=positions))
        true = model.run_with_cache(tokens)[f"blocks.0.{name}"]
        changed = {
            corruption: not torch.allclose(
                _from_corrupted_input(model, name, corruption)(Pass(tokens)), true, atol=1e-5
            )
            for corruption in ("squares", "sides", "places")
        }
        has_positions = positions is True or (positions == "rotary" and name != "v")
        assert changed == {"squares": True, "sides": True, "places": has_positions}


@pytest.mark.parametrize("game", [FadingGame(), MID_GAME.after(1), MID_GAME, LONG_GAME, FINISHED])
def test_a_walk_adds_up_to_the_model_s_own_neurons_and_logits(game):
    walk, seen = circuit_of("2-head").walk(game), trace(load("2-head"), game)
    steps = walk.steps.values()
    assert sum(step.change for step in steps) == pytest.approx(seen["logits"][-1], abs=1e-3)
    assert sum(s.neurons for s in steps) == pytest.approx(seen["blocks.0.mlp_post"][-1], abs=1e-4)
    assert len(walk.vectors) == walk.attention.shape[1] == len(game.marks)
    assert walk.attention == pytest.approx(walk.usual_attention, abs=0.15)


def test_a_walk_shows_a_win_in_my_pair_and_a_threat_in_theirs():
    for game, layer in (("X0 O3 X1 O7", "my pair"), ("X0 O3 X1", "their pair")):
        change = circuit_of("2-head").walk(game).steps[layer].by_square
        assert max(change, key=change.get) == 2


def test_the_search_finds_the_only_neurons_that_have_any_effect():
    model = load("2-head")
    mlp, idle = model.block(0).mlp, torch.arange(128)
    crowded = untrained(replace(model.config, mlp_width=256))
    weights = model.state_dict()
    for name, axis in (("expand.weight", 0), ("expand.bias", 0), ("contract.weight", 1)):
        real = mlp.get_parameter(name).detach()
        weights[f"blocks.0.mlp.{name}"] = torch.cat([real * (axis == 0), real], axis)
    crowded.load_state_dict(weights)
    group = groups._group(fit_circuit(crowded), "takes a win")
    assert 0 < group.shape[1] <= 128
    assert not torch.isin(group[:, : groups.LEADERS], idle).any()


def test_the_claims_fail_for_a_model_that_they_are_not_true_of():
    # Without positions, attention cannot tell a live mark from a faded one.
    assert circuit_of("no-pos").attention[14, 0, 6:].sum() > 0.1
    walk = circuit_of("no-pos").walk(LONG_GAME)
    usual = circuit_of("2-head").walk(LONG_GAME)
    misfit = [np.linalg.norm(w.stream - w.summed) / np.linalg.norm(w.stream) for w in (walk, usual)]
    assert misfit[0] > 2 * misfit[1]


def test_an_edited_model_with_every_option_is_measured_through_its_own_forward():
    config = ModelConfig(width=8, positions="rotary", norm="after", activation="gelu", mlp_width=4)
    model = untrained(config)
    model.unembed.register_forward_hook(lambda _, __, logits: logits + 99 * torch.eye(20)[4])
    centre_is_free = (all_positions().legal[:, 4] & ~all_positions().o_to_move).astype(float)
    for skills in check_circuit(model, "sum").values():
        expected = centre_is_free[checking_sample().positions].mean()
        assert skills["plays legally"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: fit_circuit("no-MLP"), "has no MLP"),
        (lambda: fit_circuit(untrained(ModelConfig(depth=2))), "has 2 blocks"),
        (lambda: check_circuit("2-head", "everything"), "Unknown topic"),
        (lambda: skills_with(load("no-MLP"), mlp_post=None), "no tensor mlp_post"),
        (lambda: seen_and_unseen("2-head"), "shown every position"),
    ],
)
def test_what_does_not_apply_says_why(call, reason):
    with pytest.raises(InputError, match=reason):
        call()


def test_a_model_that_only_stores_is_found_out(monkeypatch):
    """It knows the answer wherever it saw the position or a sibling, and elsewhere says PAD."""
    table = all_positions()
    family = (table.marks[:, 1:] + 1) @ 10 ** np.arange(5) * 2 + table.o_to_move
    seen = ~held_out(0.5, seed=3) & table.legal.any(1)
    answers = token_labels().best * np.isin(family, family[seen])[:, None] + 0.5 * np.eye(20)[19]

    def look_up(contexts):
        last = (contexts != 19).sum(1) - 1
        return answers[positions_in(contexts)[np.arange(len(contexts)), last]]

    monkeypatch.setattr(memory, "predictor", lambda _: look_up)
    save(untrained(ModelConfig()), "m.safetensors", {"holdout": 0.5, "seed": 3, "edition": 2})
    found = {row: skills["wins in 5"] for row, skills in seen_and_unseen("m.safetensors").items()}
    assert (found["seen"], found["unseen, with no seen sibling"]) == (1, 0)
    assert found["unseen"] > 0.7
    assert 0.2 < found["control: wins and blocks only"] < 0.9


def test_the_control_for_deep_play_wins_and_blocks_and_otherwise_guesses():
    for text, squares in {"X0 O3 X1 O4": [2], "X0 O3 X1": [2], "X0": range(1, 9)}.items():
        game = predict("2-head", text).game
        probabilities = memory._short_sighted(np.array([all_positions().number_of(game)]))[0]
        assert np.flatnonzero(probabilities).tolist() == [
            s + 9 * (game.to_move == "O") for s in squares
        ]
        assert set(solve(game).best) <= set(squares)


@pytest.mark.parametrize(
    ("own", "explained", "control", "answer"),
    [
        (1.0, 0.99, 0.6, "Yes"),
        (1.0, 0.91, 0.45, "Mostly"),
        (1.0, 0.88, 0.74, "In part"),
        (1.0, 0.65, 0.6, "No. The model scores"),  # hardly better than the control
        (1.0, 1.0, 1.0, "No. The model scores"),  # the model does it by another route
        (0.6, 0.86, 0.53, "No. The explanation scores"),  # better than the model itself
        (0.07, 0.07, 0.01, "No. The model itself"),
    ],
)
def test_a_claim_holds_only_if_it_matches_the_model_and_beats_its_controls(
    own, explained, control, answer
):
    rates = {"the model itself": own, "claim": explained, "weak": 0.0, "control": control}
    rows = {name: {"skill": rate} for name, rate in rates.items()}
    verdict = judge(rows, "skill", "claim", ["weak", "control"])
    assert verdict.sentence.startswith(answer)
    assert verdict.holds != answer.startswith("No")
