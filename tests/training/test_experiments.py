"""Options, names, sweeps and batches: what can be tried without editing the source."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import LONG_GAME

from tictacformer import (
    FadingGame,
    InputError,
    ModelConfig,
    TrainConfig,
    encode,
    labelled_batch,
    load,
    solve,
    train,
)
from tictacformer.data.tokenizer import token_of
from tictacformer.model.config import PAD, START, VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.runs.folder import Run
from tictacformer.storage.checkpoint import read_info
from tictacformer.training.options import option_parser
from tictacformer.training.setup import config_to_resume
from tictacformer.training.sweep import plan_runs

pytestmark = pytest.mark.usefixtures("rough_history")

TOKENS = torch.tensor([encode(LONG_GAME)])
BRIEF = {"steps": 2, "batch": 32}


def plans_of(*options):
    return plan_runs(option_parser().parse_args(options))


def test_the_mlp_s_width_follows_the_width_unless_it_was_chosen():
    assert replace(ModelConfig(), width=8).mlp_width == 32
    chosen = replace(ModelConfig(mlp_width=128), width=8)
    assert untrained(chosen).run_with_cache(TOKENS)["blocks.0.mlp_post"].shape == (1, 16, 128)


@pytest.mark.parametrize(
    ("name", "function"),
    [("relu", torch.relu), ("GELU", torch.nn.GELU()), ("tanh", torch.tanh), ("none", torch.clone)],
)
def test_each_activation(name, function):
    cache = untrained(ModelConfig(activation=name)).run_with_cache(TOKENS)
    assert torch.equal(cache["blocks.0.mlp_post"], function(cache["blocks.0.mlp_pre"]))


def test_sinusoidal_positions_are_the_first_transformer_s():
    table = untrained(ModelConfig(positions="sinusoidal")).run_with_cache(TOKENS)["pos_embed"][0]
    angle = 5 / 10_000 ** (6 / 32)
    assert table[5, 6:8].tolist() == pytest.approx([math.sin(angle), math.cos(angle)])


def test_rotary_scores_depend_on_distance_alone():
    cache = untrained(ModelConfig(positions="rotary")).run_with_cache(torch.full((1, 16), 4))
    scores = cache["blocks.0.scores"][0, 0]
    torch.testing.assert_close(scores[1:, 1:], scores[:-1, :-1])
    assert scores[15].std() > 0.01


def test_layer_norm_after_equals_torch_s_own_layer():
    model = untrained(ModelConfig(norm="after", heads=2, causal=False))
    ours, cache = model.block(0), model.run_with_cache(TOKENS)
    theirs = torch.nn.TransformerEncoderLayer(32, 2, 128, dropout=0, batch_first=True)
    projections = (ours.attention.query, ours.attention.key, ours.attention.value)
    theirs.self_attn.in_proj_weight.data = torch.cat([p.weight for p in projections]).detach()
    theirs.self_attn.out_proj.load_state_dict(ours.attention.output.state_dict())
    theirs.linear1, theirs.linear2 = ours.mlp.expand, ours.mlp.contract
    torch.testing.assert_close(cache["ln_final"], theirs(cache["blocks.0.resid_pre"]))


def test_no_norm_has_no_layer_norm():
    layers = untrained(ModelConfig(norm="none", depth=2)).modules()
    assert not any(isinstance(layer, torch.nn.LayerNorm) for layer in layers)


def test_every_option_reaches_the_run_and_its_checkpoint(cli):
    shape = {"width": 8, "mlp_width": 5, "activation": "gelu", "positions": "rotary"}
    teaching = {"optimiser": "sgd", "learning_rate": 0.001, "batch": 40, "steps": 2}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in (shape | teaching).items()]
    cli("train", "--name=mine", "--without=causal", "--without=residual", *options)
    info = read_info("runs/mine")
    assert info.config == ModelConfig(heads=2, causal=False, residual=False, **shape)
    assert teaching.items() <= info.training.items()

    config = config_to_resume(Run(Path("runs"), "mine").history().settings)
    assert config.model_config() == info.config
    assert plans_of(*config.arguments()) == [(config, Path("runs"))]


@pytest.mark.parametrize(
    "change", [{"optimiser": "adamw"}, {"optimiser": "sgd"}, {"learning_rate": 0.1}, {"batch": 33}]
)
def test_each_training_option_changes_the_result(change):
    usual = TrainConfig(width=8, learning_rate=0.01, **BRIEF)
    first, second = (load(train(usual, name=n, **c)) for n, c in (("a", {}), ("b", change)))
    assert not torch.equal(first.embed.weight, second.embed.weight)


def test_a_model_config_trains_as_it_is():
    assert train(ModelConfig(heads=2), **BRIEF).name == "2-head.safetensors"
    config = ModelConfig(width=8, positions=False, mlp=False)
    path = train(config, **BRIEF)
    assert (path.stem, load(path).config) == ("1-head-width-8-positions-none-without-mlp", config)


def test_a_new_variant_trains(monkeypatch):
    monkeypatch.setitem(VARIANTS, "thin", ModelConfig(width=4))
    assert load(train("thin", **BRIEF)).config.width == 4


@pytest.mark.usefixtures("one_core")
def test_a_sweep_trains_resumes_and_is_summed_up(cli):
    sweep = "train --without mlp --width 2 4 --seed 0 1 --steps 2 --batch 32 --out grid".split()  # noqa: SIM905
    paths = [line.split(":")[0] for line in cli(*sweep).splitlines()]
    assert sorted(paths) == [
        str(Path("grid", f"seed-{seed}", f"2-head-width-{width}.safetensors"))
        for seed in (0, 1)
        for width in (2, 4)
    ]
    lost = Path(paths[0]).read_bytes()
    Path(paths[0]).unlink()
    cli(*sweep, "--resume")
    assert Path(paths[0]).read_bytes() == lost

    narrow, wide = json.loads(cli("compare", "grid", "--json"))
    assert (narrow["settings"]["width"], wide["settings"]["width"]) == (2, 4)
    rates = sorted(run["short"]["safe"] for run in wide["runs"])
    assert wide["safe"] == pytest.approx(
        {"low": rates[0], "high": rates[1], "mean": np.mean(rates)}
    )
    assert rates[0] < rates[1]


def test_a_sweep_s_names_never_collide():
    options = "--name a --variant 1-head 2-head --lr 0.1 --lr 0.01 --recipe solver imitation"
    plans = plans_of(*options.split())
    assert len({Run(folder, config.run_name).checkpoint for config, folder in plans}) == 8


def test_a_batch_has_the_solver_s_label_at_each_place_that_shows_the_board():
    batch = labelled_batch(60, seed=1)
    slid = batch.tokens[:, 0] != START
    assert slid.any()
    assert torch.equal(
        batch.labelled, (batch.tokens != PAD) & ~(slid[:, None] & (torch.arange(16) < 5))
    )
    assert not batch.legal[~batch.labelled].any()
    for tokens, best, safe in zip(
        *(t[~slid] for t in (batch.tokens, batch.best, batch.safe)), strict=True
    ):
        game = FadingGame()
        for place, token in enumerate(tokens[tokens != PAD].tolist()):
            game = game.play(token % 9) if place else game
            for labels, squares in ((best, solve(game).best), (safe, solve(game).safe)):
                assert labels[place].nonzero()[:, 0].tolist() == [
                    token_of(game.to_move, square) for square in squares
                ]
    position = batch.positions[slid][0, -1:]
    assert (labelled_batch(9, among=position).positions == position).any(1).all()
    with pytest.raises(InputError, match="among"):
        labelled_batch(9, among=batch.positions)
