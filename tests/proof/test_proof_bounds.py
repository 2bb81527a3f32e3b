"""The proof's parts, held against brute force on pieces of the space."""

from collections import Counter

import numpy as np
import pytest
import torch
from model_support import scrambled

from tictacformer import FadingGame, ModelConfig, encode, load
from tictacformer.evaluation.predictions import predictor
from tictacformer.proof import bounds
from tictacformer.proof.network import Network
from tictacformer.proof.regions import CONTEXT_COUNT, GROUPS, Group
from tictacformer.proof.search import BEST, margins_of, search, weak_contexts
from tictacformer.solvers.positions import all_positions

SHAPES = [
    {},
    {"heads": 4, "positions": "rotary"},
    {"heads": 2, "norm": "after", "activation": "gelu"},
    {"norm": "after", "mlp": False, "positions": "sinusoidal"},
    {"norm": "none", "activation": "tanh", "causal": False},
    {"residual": False, "activation": "none", "positions": False},
    {"width": 4, "heads": 2, "mlp_width": 3},
]


def every_context(regions):
    """And for each, the region that holds it."""
    owners = np.arange(len(regions))
    while regions.open_moves:
        regions, source = regions.split()
        owners = owners[source]
    return regions, owners


def test_the_groups_hold_the_known_number_of_contexts():
    counts = Counter()
    for group in GROUPS:
        counts[group.has_start] += group.regions().context_count
    assert counts == {True: 546_261_602, False: 1_828_015_088}
    assert counts.total() == CONTEXT_COUNT


def test_splitting_gives_just_the_games_that_the_rules_do():
    games = [FadingGame((4, 0, 8))]
    for _ in range(6):
        games = [game.play(square) for game in games for square in game.legal_moves]
    expected = sorted(encode(game) for game in games if not game.is_over)
    contexts = np.concatenate(
        [every_context(group.regions())[0].tokens for group in GROUPS if group.moves == 9]
    )
    assert sorted(contexts[(contexts[:, 1:4] == (4, 9, 8)).all(1)].tolist()) == expected


@pytest.mark.parametrize("group", [Group(15, 3), Group(16, 3), Group(16, 13)])
def test_a_region_knows_its_contexts_and_each_has_a_legal_game(group):
    regions = group.regions()[::1000]
    contexts, owners = every_context(regions)
    assert len(np.unique(contexts.tokens, axis=0)) == len(contexts) == regions.context_count
    seen = np.zeros_like(regions.open_squares())
    for index, pos in enumerate(regions.open_pos):
        seen[owners, index, contexts.tokens[:, pos] % 9] = True
    assert (seen == regions.open_squares()).all()
    for row in range(0, len(contexts), len(contexts) // 20):
        game = contexts.game(row)
        assert encode(game) == contexts.tokens[row].tolist()
        assert all_positions().number_of(game) == contexts.positions[row]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_restated_network_gives_the_logits_of_forward(shape):
    model = scrambled(ModelConfig(**shape))
    network = Network(model)
    for group in GROUPS[::17]:
        contexts = group.regions()[::200].one_of_each(np.random.default_rng(0))
        assert network.logits(contexts).numpy() == pytest.approx(
            predictor(model)(contexts.padded()), abs=1e-4
        )


def layers_of(layer):
    yield layer
    if not isinstance(layer, bounds.Sums):
        yield from layers_of(getattr(layer, "branch", layer.source))


@pytest.mark.parametrize("shape", ["2-head", *SHAPES])
@pytest.mark.parametrize("group", [Group(7, 2), Group(10, 13)])
def test_no_context_escapes_any_layer_s_bounds(shape, group):
    network = Network(load(shape) if isinstance(shape, str) else scrambled(ModelConfig(**shape)))
    regions = group.regions()[:: 200 if group.moves == 7 else 900]
    contexts, owners = every_context(regions)
    rows, generator = torch.from_numpy(owners), torch.Generator().manual_seed(0)
    layers, exact = (list(layers_of(network.final_stream(each))) for each in (regions, contexts))
    offsets = {
        layer: one.centre - layer.centre[rows] for layer, one in zip(layers, exact, strict=True)
    }
    for layer, offset in offsets.items():
        matrix = torch.randn(5, offset.shape[1], dtype=torch.float64, generator=generator)
        max_offset, radius = (
            b(matrix).expand(len(regions), -1)[rows] for b in (layer.max_offset, layer.radius)
        )
        assert not ((offset @ matrix.T).abs() > max_offset + 1e-9).any()
        assert not ((offset @ matrix.T).norm(dim=1, keepdim=True) > radius + 1e-9).any()
        # Each context is tried along its own offset, and along the error of the linear part.
        directions = [-offset, matrix[:1].expand_as(offset), layer.centre[rows]]
        if not isinstance(layer, bounds.Sums):
            axes = torch.eye(offset.shape[1], dtype=torch.float64)
            linear = [layer.back_substitute(axis.expand_as(offset), rows)[0] for axis in axes]
            guess = (torch.stack(linear, 1) * offsets[layer.source][:, None]).sum(2)
            directions.append(guess - offset)
        for direction in directions:
            along = (direction * offset).sum(1) + 1e-9
            assert not (along < layer.lower_bound(direction, rows)).any()
            if not isinstance(layer, bounds.Sums):
                earlier, slack = layer.back_substitute(direction, rows)
                assert not (along < (earlier * offsets[layer.source]).sum(1) - slack).any()
    for direction in (*network.unembed[:4], *-network.unembed[:4]):
        too_much = exact[0].centre @ direction + 1e-9
        assert not layers[0].at_least(direction.expand(len(rows), -1), too_much, rows).any()


def test_layer_norm_s_bounds_hold_where_they_are_tight():
    """With three numbers and one open pos, little else is loose."""
    random = torch.Generator().manual_seed(0)
    centres, choices, matrix = (
        torch.randn(rows, 3, dtype=torch.float64, generator=random) for rows in (2_000, 2, 50)
    )
    choices, layer = choices[None] / 3, torch.nn.LayerNorm(3).double().requires_grad_(False)
    sums = bounds.Sums(centres, choices, torch.ones(2_000, 1, 2, dtype=torch.bool))
    norm = bounds.Norm(sums, layer, is_last=False)
    for choice in choices[0]:
        moved = bounds.Norm(bounds.Sums(centres + choice, choices, sums.allowed), layer, False)
        assert not ((moved.std / norm.std - 1).abs() > norm._s_range + 1e-9).any()
        offsets = moved.centre - norm.centre
        assert not ((offsets @ matrix.T).abs() > norm.max_offset(matrix) + 1e-9).any()


@pytest.mark.parametrize("name", ["2-head", "no-res", "no-MLP"])
def test_the_search_finds_what_brute_force_through_forward_does(name):
    model, regions = load(name), Group(12, 13).regions()[::80]
    contexts, _ = every_context(regions)
    margins = margins_of(predictor(model)(contexts.padded()), contexts.positions)
    cutoff = np.quantile(margins, 0.03, axis=0)
    steps = list(search(Network(model), regions, np.tile(cutoff, (len(all_positions()), 1))))
    assert sum(step.covered for step in steps) == len(contexts)
    computed = {bytes(tokens) for step in steps for tokens in step.contexts.tokens}
    assert {
        bytes(tokens) for tokens in contexts.tokens[(margins < cutoff - 1e-3).any(1)]
    } <= computed
    if name.endswith("head"):
        assert len(computed) < len(contexts) / 3

    below = cutoff[BEST] + 0.0123  # away from any context's own margin
    weak = {bytes(tokens[:13]) for tokens in weak_contexts(Network(model), regions, below)}
    rows = [row for row, tokens in enumerate(contexts.tokens) if bytes(tokens) in weak]
    assert (margins[rows, BEST] < below + 1e-3).all()
    assert set(contexts.positions[margins[:, BEST] < below - 1e-3]) <= set(contexts.positions[rows])
    assert len(set(contexts.positions[rows])) == len(rows)


def test_an_activation_is_no_steeper_or_more_curved_than_the_bounds_assume():
    x = torch.linspace(-8, 8, 160_001, dtype=torch.float64)
    for kind, steepest in bounds.Activation.STEEPEST.items():
        slopes = kind()(x).diff() / 1e-4
        assert slopes.abs().max() <= steepest + 1e-6
        assert (slopes.diff() / 1e-4).abs().max() <= bounds.Activation.CURVATURE.get(
            kind, 1e5
        ) + 1e-6
