"""The model whose weights are set by hand does what its file says, and its labels are true."""

import numpy as np
import pytest
import torch

from tictacformer import encode, load
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import Rates, position_logits
from tictacformer.games.base import LINES
from tictacformer.model import by_hand
from tictacformer.solvers.positions import all_positions


def third_squares(pairs):
    """[n, 9] the square that would make each pair of marks a line."""
    third = np.zeros((len(pairs), 9), bool)
    for line in LINES:
        both = np.isin(pairs, line).all(1)
        third[np.ix_(both, line)] = True
    return third


def test_only_the_weights_that_the_file_builds_have_labels():
    model = load("by-hand")
    assert by_hand.labels_of(model) == by_hand.Labels()
    model.unembed.weight.data[0, 0] = 1
    assert by_hand.labels_of(model) is by_hand.labels_of(load("2-head")) is None


@pytest.mark.parametrize("history", ["short", "long"])
def test_it_plays_legally_wins_at_once_and_blocks(history):
    table = all_positions()
    positions = table.unfinished[:: 1 if history == "short" else 8]
    tokens = position_logits(predictor(by_hand.build()), history, 0, positions).argmax(1)
    marks, legal = table.marks[positions], table.legal[positions]
    wins, blocks = (third_squares(marks[:, ages]) & legal for ages in ([2, 4], [3, 5]))
    needed = np.where(wins.any(1, keepdims=True), wins, blocks)
    urgent = needed.any(1)
    assert wins.any(1).sum() > 1000 and urgent.sum() > wins.any(1).sum() + 1000
    assert needed[np.arange(len(tokens)), tokens % 9][urgent].all()
    rates = Rates.of(positions, tokens)
    assert rates.legal == 1
    assert rates.safe == pytest.approx(0.776, abs=0.001 if history == "short" else 0.015)


def test_the_labels_say_what_the_numbers_hold():
    model, labels = by_hand.build(), by_hand.Labels()
    cache = model.run_with_cache(torch.tensor([encode("X3 O8 X0 O4 X1")]))

    def held(names, numbers):
        assert len(names) <= len(numbers) and numbers[len(names) :].abs().sum() < 1e-6
        return {name: round(n, 4) for name, n in zip(names, numbers.tolist()) if abs(n) > 1e-6}  # noqa: B905

    assert held(labels.dimensions, cache["blocks.0.resid_post"][0, -1]) == {
        **dict.fromkeys(["square 1", "O to move", "position 5", "fading 3"], 1),
        **dict.fromkeys(["mine 8", "mine 4", "theirs 0", "theirs 1"], 1),
        **{"play 0": 12, "play 1": 4, "play 2": 4, "play 4": 8, "play 8": 8},
    }
    assert held(labels.neurons, cache["blocks.0.mlp_post"][0, -1]) == {
        "win on 0-4-8": 1,
        "block 0-1-2": 1,
    }
    theirs = labels.heads.index("their marks")
    assert set(held(labels.queries_and_keys, cache["blocks.0.q"][0, theirs, -1])) == {
        "position 3",
        "position 5",
    }
    assert held(labels.values, cache["blocks.0.z"][0, theirs, -1]) == {
        "square 0": 0.5,
        "square 1": 0.5,
    }
