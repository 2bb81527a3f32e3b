"""`explain` finds the reason that a model has, and invents none for a model that has none."""

import json

import pytest
import torch
from explanation_support import games_by_tactic, tactic

from tictacformer import InputError, ModelConfig, load, parse_game
from tictacformer.interpret import explain
from tictacformer.model import by_hand
from tictacformer.model.transformer import untrained


def found(model, game):
    explanation = explain(model, game)
    return explanation.kind, explanation.marks, explanation.move


@pytest.mark.parametrize(("name", "blocks"), [("by-hand", 20), ("2-head", 18)])
def test_it_names_the_line_of_a_win_or_a_block_and_seldom_explains_a_deep_move(name, blocks):
    model, games = load(name), games_by_tactic(20)
    assert all(found(model, game) == tactic(game) for game in games["win"])
    assert sum(found(model, game) == tactic(game) for game in games["block"]) >= blocks
    assert sum(bool(explain(model, game).marks) for game in games["deep"]) <= 20 - blocks


def test_the_reason_is_the_models_and_not_the_games():
    """Rewire one neuron so that X0 and X1 call for 8, which no rule of the game suggests."""
    model = by_hand.build()
    contract = model.block(0).mlp.contract.weight.data
    contract[:, list(by_hand.NEURONS).index("block 0-1-2")] = 0
    contract[by_hand.DIMENSION["play 8"], list(by_hand.NEURONS).index("block 0-1-2")] = 4
    assert found(model, "X0 O4 X1") == ("other", (0, 1), 8)
    assert explain(model, "X0 O4 X1", 2).marks == ()


def test_one_mark_can_be_the_whole_reason():
    model = by_hand.build()
    model.unembed.weight.data[9 + 5, by_hand.DIMENSION["theirs 0"]] = 10
    explanation = explain(model, "X0 O4 X7")
    assert (explanation.move, explanation.marks) == (5, (0,))


def test_a_model_that_ignores_the_board_gets_no_reason():
    games = [game for some in games_by_tactic(20).values() for game in some[:5]]
    stubborn = by_hand.build()
    stubborn.unembed.weight.data[[2, 11], by_hand.DIMENSION["position 3"]] = 50
    habit = explain(stubborn, "X0 O4 X1")
    assert (habit.move, habit.marks, habit.control) == (2, (), 1)
    random = untrained(ModelConfig(heads=2))
    assert not any(explain(random, game).marks for game in ["X0 O4 X1", *games])


def test_it_gives_one_answer_and_leaves_the_random_state_alone():
    model, state = by_hand.build(), torch.get_rng_state()
    assert explain(model, "X0 O4 X1") == explain(model, parse_game("0 4 1"), 2)
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize(
    ("moves", "move", "message"),
    [("0 3 1 4 2", None, "game is over"), ("0 4", 4, "taken by O"), ("0", "x", "no square 'x'")],
)
def test_what_cannot_be_explained_is_refused(moves, move, message):
    with pytest.raises(InputError, match=message):
        explain("by-hand", moves, move)


def test_squares_that_tie_are_named_together_and_the_lowest_gets_no_credit():
    first, last = explain("by-hand", "X6 O8"), explain("by-hand", "X6 O8", 7)
    assert first.tied == last.tied == (0, 1, 2, 3, 4, 5, 7)
    assert first.control == last.control == pytest.approx(1 / 7)
    assert first.sentence == last.sentence
    assert explain("by-hand", "X0 O4 X1").tied == explain("by-hand", "X0 O4 X1", 8).tied == ()


def test_the_commands(cli):
    answer = json.loads(cli("explain", "X0 O4 X1", "--json"))
    assert (answer["move"], answer["marks"], answer["kind"]) == (2, [0, 1], "block")
    assert answer["sentence"] in cli("explain", "X0 O4 X1")
    assert json.loads(cli("explain", "X0 O4 X1", "--move", "8", "--json"))["marks"] == []
    for command in ("explain", "predict"):
        tie = (command, "X6 O8", "--model", "by-hand")
        assert json.loads(cli(*tie, "--json"))["tied"] == [0, 1, 2, 3, 4, 5, 7]
        assert "0, 1, 2, 3, 4, 5" in cli(*tie)
