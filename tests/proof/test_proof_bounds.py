"""The proof's parts, held against brute force on pieces of the space."""

from collections import Counter

import numpy as np
import pytest
import torch

from tictacformer import FadingGame, ModelConfig, encode, load
from tictacformer.evaluation.predictions import predictor
from tictacformer.model.transformer import untrained
from tictacformer.proof import bounds
from tictacformer.proof.network import Network
from tictacformer.proof.search import BEST, margins_of, search, weak_windows
from tictacformer.proof.windows import FAMILIES, WINDOW_COUNT, Family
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


def every_window(bundles):
    """And for each, the bundle that holds it."""
    owners = np.arange(len(bundles))
    while bundles.open_moves:
        bundles, source = bundles.split()
        owners = owners[source]
    return bundles, owners


def shaken(shape):
    """Random weights, with biases and gains that matter."""
    model, generator = untrained(ModelConfig(**shape)), torch.Generator().manual_seed(1)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn(weight.shape, generator=generator)
    return model


def test_the_families_hold_the_known_number_of_windows():
    counts = Counter()
    for family in FAMILIES:
        counts[family.has_start] += family.bundles().window_count
    assert counts == {True: 546_261_602, False: 1_828_015_088}
    assert counts.total() == WINDOW_COUNT


def test_splitting_gives_just_the_games_that_the_rules_do():
    games = [FadingGame((4, 0, 8))]
    for _ in range(6):
        games = [game.play(square) for game in games for square in game.legal_moves]
    expected = sorted(encode(game) for game in games if not game.is_over)
    windows = np.concatenate(
        [every_window(family.bundles())[0].tokens for family in FAMILIES if family.moves == 9]
    )
    assert sorted(windows[(windows[:, 1:4] == (4, 9, 8)).all(1)].tolist()) == expected


@pytest.mark.parametrize("family", [Family(15, 3), Family(16, 3), Family(16, 13)])
def test_a_bundle_knows_its_windows_and_each_has_a_legal_game(family):
    bundles = family.bundles()[::1000]
    windows, owners = every_window(bundles)
    assert len(np.unique(windows.tokens, axis=0)) == len(windows) == bundles.window_count
    seen = np.zeros_like(bundles.open_squares())
    for index, place in enumerate(bundles.open_places):
        seen[owners, index, windows.tokens[:, place] % 9] = True
    assert (seen == bundles.open_squares()).all()
    for row in range(0, len(windows), len(windows) // 20):
        game = windows.game(row)
        assert encode(game) == windows.tokens[row].tolist()
        assert all_positions().number_of(game) == windows.positions[row]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_restated_network_gives_the_logits_of_forward(shape):
    model = shaken(shape)
    network = Network(model)
    for family in FAMILIES[::17]:
        windows = family.bundles()[::200].one_of_each(np.random.default_rng(0))
        assert network.logits(windows).numpy() == pytest.approx(
            predictor(model)(windows.padded()), abs=1e-4
        )


def layers_of(cloud):
    yield cloud
    if not isinstance(cloud, bounds.Sums):
        yield from layers_of(getattr(cloud, "branch", cloud.source))


@pytest.mark.parametrize("shape", ["2-head", *SHAPES])
@pytest.mark.parametrize("family", [Family(7, 2), Family(10, 13)])
def test_no_window_escapes_any_layer_s_bounds(shape, family):
    network = Network(load(shape) if isinstance(shape, str) else shaken(shape))
    bundles = family.bundles()[:: 200 if family.moves == 7 else 900]
    windows, owners = every_window(bundles)
    rows, generator = torch.from_numpy(owners), torch.Generator().manual_seed(0)
    clouds, exact = (list(layers_of(network.final_stream(each))) for each in (bundles, windows))
    offsets = {
        cloud: one.centre - cloud.centre[rows] for cloud, one in zip(clouds, exact, strict=True)
    }
    for cloud, offset in offsets.items():
        matrix = torch.randn(5, offset.shape[1], dtype=torch.float64, generator=generator)
        reach, radius = (
            b(matrix).expand(len(bundles), -1)[rows] for b in (cloud.reach, cloud.radius)
        )
        assert not ((offset @ matrix.T).abs() > reach + 1e-9).any()
        assert not ((offset @ matrix.T).norm(dim=1, keepdim=True) > radius + 1e-9).any()
        # Each window is tried along its own offset, and along the error of the linear part.
        directions = [-offset, matrix[:1].expand_as(offset), cloud.centre[rows]]
        if not isinstance(cloud, bounds.Sums):
            axes = torch.eye(offset.shape[1], dtype=torch.float64)
            linear = [cloud.pull_back(axis.expand_as(offset), rows)[0] for axis in axes]
            guess = (torch.stack(linear, 1) * offsets[cloud.source][:, None]).sum(2)
            directions.append(guess - offset)
        for direction in directions:
            along = (direction * offset).sum(1) + 1e-9
            assert not (along < cloud.lowest(direction, rows)).any()
            if not isinstance(cloud, bounds.Sums):
                earlier, slack = cloud.pull_back(direction, rows)
                assert not (along < (earlier * offsets[cloud.source]).sum(1) - slack).any()
    for direction in (*network.unembed[:4], *-network.unembed[:4]):
        too_much = exact[0].centre @ direction + 1e-9
        assert not clouds[0].at_least(direction.expand(len(rows), -1), too_much, rows).any()


def test_layer_norm_s_bounds_hold_where_they_are_tight():
    """With three numbers and one open place, little else is loose."""
    random = torch.Generator().manual_seed(0)
    centres, choices, matrix = (
        torch.randn(rows, 3, dtype=torch.float64, generator=random) for rows in (2_000, 2, 50)
    )
    choices, layer = choices[None] / 3, torch.nn.LayerNorm(3).double().requires_grad_(False)
    sums = bounds.Sums(centres, choices, torch.ones(2_000, 1, 2, dtype=torch.bool))
    norm = bounds.Norm(sums, layer, is_last=False)
    for choice in choices[0]:
        moved = bounds.Norm(bounds.Sums(centres + choice, choices, sums.allowed), layer, False)
        assert not ((moved.spread / norm.spread - 1).abs() > norm._s_reach + 1e-9).any()
        offsets = moved.centre - norm.centre
        assert not ((offsets @ matrix.T).abs() > norm.reach(matrix) + 1e-9).any()


@pytest.mark.parametrize("name", ["1-head", "2-head", "no-res", "no-MLP"])
def test_the_search_finds_what_brute_force_through_forward_does(name):
    model, bundles = load(name), Family(12, 13).bundles()[::80]
    windows, _ = every_window(bundles)
    margins = margins_of(predictor(model)(windows.padded()), windows.positions)
    floor = np.quantile(margins, 0.03, axis=0)
    steps = list(search(Network(model), bundles, np.tile(floor, (len(all_positions()), 1))))
    assert sum(step.covered for step in steps) == len(windows)
    computed = {bytes(tokens) for step in steps for tokens in step.windows.tokens}
    assert {bytes(tokens) for tokens in windows.tokens[(margins < floor - 1e-3).any(1)]} <= computed
    if name.endswith("head"):
        assert len(computed) < len(windows) / 3

    below = floor[BEST] + 0.0123  # away from any window's own margin
    weak = {bytes(tokens[:13]) for tokens in weak_windows(Network(model), bundles, below)}
    rows = [row for row, tokens in enumerate(windows.tokens) if bytes(tokens) in weak]
    assert (margins[rows, BEST] < below + 1e-3).all()
    assert set(windows.positions[margins[:, BEST] < below - 1e-3]) <= set(windows.positions[rows])
    assert len(set(windows.positions[rows])) == len(rows)


def test_an_activation_is_no_steeper_or_more_curved_than_the_bounds_assume():
    x = torch.linspace(-8, 8, 160_001, dtype=torch.float64)
    for kind, steepest in bounds.Activation.STEEPEST.items():
        slopes = kind()(x).diff() / 1e-4
        assert slopes.abs().max() <= steepest + 1e-6
        assert (slopes.diff() / 1e-4).abs().max() <= bounds.Activation.CURVATURE.get(
            kind, 1e5
        ) + 1e-6
