"""The lab's tools must find the circuit that was written into `by-hand`, and nothing else."""

import numpy as np
import pytest

from tictacformer import interpret, parse_game, predict
from tictacformer.data.tokenizer import token_of
from tictacformer.interpret.sample import lab_sample
from tictacformer.model.by_hand import HEADS, NEURONS, build

MODEL = build()
MINE, THEIRS = map(list(HEADS).index, ("mine", "theirs"))
BLOCK = parse_game("X0 O4 X1")


def test_attribution_credits_a_block_to_its_neuron_and_a_taken_square_to_its_head_and_move():
    block = interpret.attribute(MODEL, BLOCK, token_of("O", 2))
    nothing = dict.fromkeys(block.parts, 0)
    assert block.parts == pytest.approx(nothing | {"embedding": 12, "MLP": 4}, abs=1e-4)
    assert np.flatnonzero(block.by_neuron[0]).tolist() == [list(NEURONS).index("block 0-1-2")]

    taken, expected = interpret.attribute(MODEL, BLOCK, token_of("O", 4)), np.zeros((len(HEADS), 4))
    expected[MINE, 2] = -20  # O4 is the third token
    assert taken.by_move[0] == pytest.approx(expected, abs=1e-4)
    assert taken.parts[f"head {MINE}"] == pytest.approx(-20)


def test_patching_finds_the_head_and_the_tensor_that_carry_a_threat_or_a_win():
    def sweep(games, sources, tokens, by):
        metrics = [lambda logits, token=token: logits[-1, token] for token in tokens]
        found = interpret.patching_sweep(MODEL, games, sources, by, metric=metrics)
        return dict(zip((row.rpartition(".")[2] for row in found.rows), found.effects, strict=True))

    threats = ["X5 O4 X1", "X1 O4 X8"], ["X0 O4 X1", "X6 O4 X8"], [11, 16]
    wins = ["X5 O4 X1 O8"], ["X0 O4 X1 O8"], [2]
    for pairs, head in ((threats, THEIRS), (wins, MINE)):
        effects = sweep(*pairs, by="head")
        for name in ("v", "z"):
            assert effects[name] == pytest.approx(np.eye(len(HEADS))[head], abs=1e-4)
        for name in ("q", "k", "pattern"):  # Attention goes by position alone.
            assert effects[name] == pytest.approx([0] * len(HEADS), abs=1e-4)
    effects = sweep(*threats, by="place")
    assert effects["resid_pre"] == pytest.approx([0, 1, 0, 0], abs=1e-4)
    assert effects["v"] == pytest.approx([0, 1, 0, 0], abs=1e-4)
    assert effects["mlp_out"] == pytest.approx([0, 0, 0, 1], abs=1e-4)


def test_probes_read_what_the_heads_wrote_and_cannot_read_what_they_did_not():
    probes, sample = interpret.fit_probes(MODEL, by_side=False), lab_sample()
    assert probes["embedding"].accuracy < 0.5
    # One head fetches both fading marks, so nothing says which of the two is whose.
    probe, right = probes["attention"], []
    for game in sample.games[:200]:
        right.append(np.equal(probe.decode(MODEL, game), probe.truth(game)))
    is_fading = sample.ages[:200] >= 4
    assert np.array(right)[~is_fading].all()
    assert np.array(right)[is_fading].mean() < 0.7
    steered = interpret.intervene(MODEL, probe.push(2, "empty", "theirs"))
    assert predict(MODEL, BLOCK, hook=steered).top_move != predict(MODEL, BLOCK).top_move == 2
    # This push could only settle ties, of which by-hand has many, and a tie is not a choice.
    assert interpret.steering_effect(MODEL, probe, 1e-4) == {"probe": 0, "random": 0}


def test_each_neuron_promotes_the_line_that_it_is_named_for():
    for neuron, (_, line, worth) in zip(
        interpret.survey_neurons(MODEL), NEURONS.values(), strict=True
    ):
        assert neuron.promotes[:9] == pytest.approx([worth * (s in line) for s in range(9)])
