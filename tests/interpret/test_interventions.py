from functools import cache

import numpy as np
import pytest
import torch
from support import LONG_GAME, MID_GAME, PERFECT

from tictacformer import FadingGame, InputError, ModelConfig, encode, load, parse_game, predict
from tictacformer.data.tokenizer import encode_batch
from tictacformer.interpret import (
    EdgeOff,
    HeadOff,
    NeuronOff,
    Patch,
    PositionsOff,
    Push,
    activations,
    intervene,
    interventions,
    labelled_positions,
    patching_sweep,
    rates_with,
    trace,
)
from tictacformer.model.config import PAD
from tictacformer.model.transformer import MLP, untrained

OTHER = parse_game("X1 O4 X0 O2 X6 O3")  # as long as MID_GAME
SHAPES = {
    "deep": ModelConfig(depth=2, width=48, heads=4),
    "rotary": ModelConfig(heads=2, positions="rotary", norm="after", activation="gelu"),
}


@cache
def model_of(name):
    return untrained(SHAPES[name]) if name in SHAPES else load(name)


def logits(model, *changes, game=MID_GAME):
    return predict(model, game, hook=intervene(model, *changes)).logits


@pytest.mark.parametrize(
    ("change", "weights"),
    [
        (HeadOff(np.int64(1)), lambda model: model.block(0).attention.output.weight[:, 16:]),
        (NeuronOff(torch.tensor(9)), lambda model: model.block(0).mlp.contract.weight[:, 9]),
        (PositionsOff(), lambda model: model.pos_embed.weight),
    ],
)
def test_switching_off_equals_zeroing_the_weights(change, weights):
    model, edited = (untrained(ModelConfig(heads=2, activation="tanh")) for _ in range(2))
    with torch.no_grad():
        weights(edited).zero_()
    assert logits(model, change) == pytest.approx(logits(edited), abs=1e-5)
    assert logits(model, change) != pytest.approx(logits(model), abs=1e-3)


def test_mean_ablation_gives_the_mean_of_the_model_as_it_is_now(monkeypatch):
    model, sample = untrained(ModelConfig(heads=2)), labelled_positions(200)
    monkeypatch.setattr(interventions, "last_activations", lambda m, n: activations(m, sample, n))
    z, post = "blocks.0.z", "blocks.0.mlp_post"
    for _ in range(2):
        means = {n: a.mean(0) for n, a in activations(model, sample, [z, post]).items()}
        hook = intervene(model, HeadOff(1, to="mean"), NeuronOff(5, to="mean"))
        seen = trace(model, MID_GAME, hook)
        assert np.allclose(seen[z][1], means[z][1]) and np.allclose(
            seen[post][:, 5], means[post][5]
        )
        assert (seen[z][0] == trace(model, MID_GAME)[z][0]).all()
        model.block(0).attention.value.bias.data += 1
    seen = trace(model, MID_GAME, intervene(model, PositionsOff(to="mean")))
    assert np.allclose(seen["pos_embed"], model.pos_embed.weight.detach().mean(0))


def test_hiding_an_edge_moves_its_weight_to_the_others():
    model = model_of("2-head")
    before, after = (
        trace(model, MID_GAME, intervene(model, *c)) for c in ((), (EdgeOff(2, head=0),))
    )
    expected = before.attention(0).copy()
    expected[-3] = 0
    assert after.attention(0) == pytest.approx(expected / expected.sum(), abs=1e-5)
    assert (after.attention(1) == before.attention(1)).all()
    assert np.isfinite(logits(model, EdgeOff(0), game=FadingGame())).all()


@pytest.mark.parametrize("name", ["2-head", "no-causal", "no-MLP", "no-res", *SHAPES])
def test_patching_all_that_matters_gives_the_other_game_s_logits(name):
    model = model_of(name)
    patch = Patch(f"blocks.{model.config.depth - 1}.resid_post", LONG_GAME)
    assert logits(model, patch) == pytest.approx(logits(model, game=LONG_GAME), abs=1e-3)
    patch = Patch("embed", "X1 O4 X0 O2 X6 O3", place="all")
    assert logits(model, patch) == pytest.approx(logits(model, game=OTHER), abs=1e-3)


@pytest.mark.parametrize("name", ["blocks.0.k", "blocks.0.v", "blocks.0.pattern"])
def test_a_patch_reaches_only_its_head_and_positions(name):
    model = model_of("2-head")
    expected = trace(model, MID_GAME)[name].copy()
    expected[1, [2, -2]] = trace(model, OTHER)[name][1, [2, -2]]
    hook = intervene(model, Patch(name, OTHER, head=1, place=np.array([2, -2])))
    assert trace(model, MID_GAME, hook)[name] == pytest.approx(expected, abs=1e-6)


def test_a_pattern_from_a_game_of_another_length_keeps_its_weights_by_age():
    model = model_of("2-head")
    long, short = (trace(model, game).attention(0) for game in (LONG_GAME, MID_GAME))
    into_short = trace(model, MID_GAME, intervene(model, Patch("blocks.0.pattern", LONG_GAME)))
    into_long = trace(model, LONG_GAME, intervene(model, Patch("blocks.0.pattern", MID_GAME)))
    assert into_short.attention(0) == pytest.approx(long[-7:] / long[-7:].sum(), abs=1e-6)
    assert into_long.attention(0) == pytest.approx([0] * 9 + short.tolist(), abs=1e-6)


@pytest.mark.parametrize("name", ["2-head", "rotary"])
@pytest.mark.parametrize(
    "change",
    [
        EdgeOff(1),
        Patch("blocks.0.pattern", OTHER, head=0),
        Patch("blocks.0.v", OTHER, place=1),
        Patch("embed", OTHER, place="all"),
        Push("blocks.0.resid_mid", np.arange(32)),
    ],
)
def test_a_padded_batch_is_changed_as_each_game_alone_is(name, change):
    model, games = model_of(name), [PERFECT.after(2), MID_GAME, LONG_GAME.after(14), LONG_GAME]
    alone = np.stack([logits(model, change, game=game) for game in games])
    assert alone[1] != pytest.approx(logits(model), abs=1e-3)
    hook, tokens = intervene(model, change), [encode(game) for game in games]
    with torch.no_grad():
        on_right = model(torch.from_numpy(encode_batch(games)).long(), hook)
        on_left = model(torch.tensor([[PAD] * (16 - len(row)) + row for row in tokens]), hook)
    assert on_right[range(4), [len(row) - 1 for row in tokens]] == pytest.approx(alone, abs=2e-3)
    assert on_left[:, -1] == pytest.approx(alone, abs=2e-3)


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("no-MLP", NeuronOff(0), "no MLP"),
        ("no-pos", PositionsOff(), "no positional encoding"),
        ("rotary", PositionsOff(), "Rotary"),
        ("1-head", HeadOff(0, block=1), "block must be"),
        ("1-head", HeadOff(0, to="median"), "zero, mean"),
        ("1-head", HeadOff, "such as HeadOff"),
        ("no-MLP", Patch("blocks.0.mlp_out", MID_GAME), "Unknown activation"),
        ("2-head", Patch("embed", MID_GAME, head=0), "no heads"),
        ("2-head", Patch("embed", MID_GAME, place=7), "from -7 to 6"),
        ("1-head", Push("ln_final", (1.0,)), "vector of 32"),
    ],
)
def test_an_intervention_that_does_not_apply_says_why(name, change, reason):
    with pytest.raises(InputError, match=reason):
        intervene(model_of(name), change)


def test_a_tensor_that_an_edit_has_unhooked_cannot_be_changed(monkeypatch):
    monkeypatch.setattr(MLP, "forward", lambda self, x, hook: self.contract(self.expand(x)))
    with pytest.raises(InputError, match="mlp_post"):
        intervene(untrained(ModelConfig()), NeuronOff(0))


def test_a_raw_hook_may_stand_among_the_changes():
    def silence(name, tensor):
        return tensor * torch.tensor([0, 1])[:, None, None] if name == "blocks.0.z" else tensor

    assert (logits("2-head", silence) == logits("2-head", HeadOff(0))).all()
    assert rates_with("2-head", hook=silence).safe < 0.9


def test_the_default_metric_is_the_source_s_top_logit_less_the_game_s():
    sweep, own = patching_sweep("2-head", MID_GAME, OTHER), predict("2-head", MID_GAME)
    assert (sweep.token, sweep.rival) == (predict("2-head", OTHER).top_token, own.top_token)
    assert sweep.unpatched == pytest.approx([own.logits[sweep.token] - own.logits[sweep.rival]])


def test_a_sweep_of_many_pairs_is_the_mean_of_each_pair_s_own_patches():
    model = model_of("2-head")
    games, sources = ["X5 O6 X4 O3", LONG_GAME, [5, 6, 4]], [OTHER, "X0 O4 X1", LONG_GAME]

    def probability(logits):
        return float(logits[-1].softmax(0)[7])

    def by_hand(game, *changes):
        return probability(torch.from_numpy(logits(model, *changes, game=game))[None])

    sweep = patching_sweep(model, games, sources, metric=probability)
    assert sweep.columns == ["-4", "-3", "-2", "-1"]
    assert sweep._repr_html_().count("<td") == sweep.effects.size
    start, end = (np.mean([by_hand(game) for game in some]) for some in (games, sources))
    for name, place in (("blocks.0.v", -3), ("blocks.0.pattern", -1), ("blocks.0.mlp_out", -1)):
        patched = [
            by_hand(game, Patch(name, source, place=place))
            for game, source in zip(games, sources, strict=True)
        ]
        row = sweep.rows.index(name)
        assert sweep.patched[:, row, place] == pytest.approx(patched, abs=1e-4)
        expected = (np.mean(patched) - start) / (end - start)
        assert sweep.effects[row, place] == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(
    ("games", "pairs"),
    [
        (["X5", "O6", "X4"], 1),
        (np.array([5, 6, 4]), 1),
        ([], 1),
        (["X5", "X4"], 2),
        (["X5 O6", "X4 O3"], 2),
        (np.array([[5, 6], [4, 3]]), 2),
        (labelled_positions(3), 3),
    ],
)
def test_a_list_of_moves_is_one_game_and_a_list_of_games_is_not(games, pairs):
    assert len(patching_sweep(model_of("2-head"), games, "X0 O4 X1").patched) == pairs
