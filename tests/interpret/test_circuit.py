"""The circuit's instruments. test_findings.py holds what they find."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import FadingGame, ModelConfig, load, save
from tictacformer.data.labels import held_out, positions_in, token_labels
from tictacformer.interpret import check_circuit, fit_circuit, seen_and_unseen, trace
from tictacformer.interpret.circuit import groups, memory
from tictacformer.interpret.circuit.surrogates import checking_sample, fitting_sample
from tictacformer.interpret.circuit.tables import Marks, Table
from tictacformer.model.transformer import untrained
from tictacformer.solvers.positions import all_positions

circuit_of = cache(fit_circuit)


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


@pytest.mark.parametrize("game", [FadingGame(), MID_GAME, LONG_GAME, FINISHED])
def test_a_walk_adds_up_to_the_model_s_own_neurons_and_logits(game):
    walk, seen = circuit_of("2-head").walk(game), trace(load("2-head"), game)
    steps = walk.steps.values()
    assert sum(step.change for step in steps) == pytest.approx(seen["logits"][-1], abs=1e-3)
    assert sum(s.neurons for s in steps) == pytest.approx(seen["blocks.0.mlp_post"][-1], abs=1e-4)
    assert len(walk.vectors) == walk.attention.shape[1] == len(game.marks)
    assert walk.attention == pytest.approx(walk.usual_attention, abs=0.15)


def test_corrupted_positions_cost_nothing_to_a_model_without_positions(small_samples):
    rows = check_circuit(untrained(ModelConfig(width=8, positions=False, mlp_width=4)), "reading")
    own = pytest.approx(rows["the model itself"], abs=1e-3)
    assert all(rows[f"{part}, wrong places"] == own for part in ("query", "keys", "values"))
    assert rows["values, wrong squares"] != own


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


def test_an_edited_model_with_every_option_is_measured_through_its_own_forward(small_samples):
    config = ModelConfig(width=8, positions="rotary", norm="after", activation="gelu", mlp_width=4)
    model = untrained(config)
    model.unembed.register_forward_hook(lambda _, __, logits: logits + 99 * torch.eye(20)[4])
    centre_is_free = (all_positions().legal[:, 4] & ~all_positions().o_to_move).astype(float)
    for skills in check_circuit(model, "sum").values():
        expected = centre_is_free[small_samples.positions].mean()
        assert skills["plays legally"] == pytest.approx(expected)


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
