import copy
import math

import numpy as np
import pytest
import torch
from support import FINISHED, LONG_GAME, MID_GAME
from torch.nn.functional import cross_entropy

from tictacformer import FadingGame, InputError, encode, parse_game, predict, solve
from tictacformer.model.config import VARIANTS
from tictacformer.model.transformer import MLP
from tictacformer.training.demo import Demo, Example, examples_in

WIN, LABEL = parse_game("X0 O3 X1 O4"), 2


def same_weights(one, other):
    pairs = zip(one.parameters(), other.parameters(), strict=True)
    return all(torch.allclose(a, b, atol=1e-6) for a, b in pairs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_single_step_is_pytorch_s_own_cross_entropy_and_sgd(variant):
    demo = Demo(VARIANTS[variant])
    control, step = copy.deepcopy(demo.model), demo.examine(WIN)
    held = {}

    def keep(name, tensor):
        if tensor.requires_grad:
            tensor.retain_grad()
            held[name] = tensor
        return tensor

    loss = cross_entropy(control(torch.tensor([encode(WIN)]), keep)[:, -1], torch.tensor([LABEL]))
    loss.backward()
    assert (step.example.label, step.example.loss) == ([LABEL], pytest.approx(loss.item()))
    for name in ("embed", "blocks.0.z", "blocks.0.attn_out", "logits"):
        np.testing.assert_allclose(
            step.activation_gradients[name], held[name].grad[0], atol=1e-5, err_msg=name
        )

    weight, after = step.weight("embed.weight"), step.taken(0.03)
    assert same_weights(demo.model, control) and same_weights(step.model, control)
    torch.optim.SGD(control.parameters(), 0.03).step()
    assert same_weights(after.model, control)
    moved = after.model.embed.weight[weight.row, weight.column].item()
    assert weight.moved(0.03) == pytest.approx(moved, abs=1e-6) != weight.value
    assert after.example.loss < step.example.loss


def test_a_weight_s_gradient_is_the_slope_of_the_loss():
    step = Demo().examine(WIN)
    for table in ("unembed.weight", "blocks.0.attention.value.weight"):
        weight = step.weight(table)
        low, high = (step.loss_if(weight, weight.value + by) for by in (-0.01, 0.01))
        assert (high - low) / 0.02 == pytest.approx(weight.gradient, rel=0.01)
        assert abs(weight.gradient) == np.abs(step.gradient(table)).max()


def test_a_step_that_would_put_a_weight_out_of_range_is_refused():
    demo = Demo()
    with torch.no_grad():
        demo.model.unembed.weight.mul_(100)
    before = copy.deepcopy(demo.model)
    assert demo.examine(WIN).taken(1_000) is None
    demo.train(1, 1_000)
    assert (demo.blown_up, demo.step) == (True, 0)
    assert same_weights(demo.model, before)


def test_steps_taken_in_parts_are_the_same_steps():
    whole, parts = Demo(), Demo()
    whole.train(6, 0.3)
    for steps in (1, 2, 3):
        parts.train(steps, 0.3)
    assert same_weights(whole.model, parts.model)


def test_a_small_rate_crawls_a_fair_one_learns_and_a_large_one_blows_up():
    small, fair, large = demos = Demo(), Demo(), Demo()
    for demo, rate in zip(demos, (0.003, 0.3, 3), strict=True):
        demo.train(40, rate)
    start = fair.curve[0]
    assert 0 < start.loss - small.curve[-1].loss < 0.1
    assert fair.curve[-1].loss < start.loss - 0.8
    assert fair.curve[-1].legal > fair.curve[-1].best > 3 * start.best
    assert [demo.blown_up for demo in demos] == [False, False, True]
    assert large.curve[-1].step == large.step < 40
    assert large.curve[-1].loss > 5 * start.loss
    assert predict(large.model, MID_GAME).top_move in MID_GAME.legal_moves


def test_the_demo_goes_through_the_model_s_own_forward(monkeypatch):
    monkeypatch.setattr(MLP, "forward", lambda self, x, hook=None: 0 * x)
    demo = Demo()
    before = copy.deepcopy(demo.model)
    assert demo.examine(WIN).weight("blocks.0.mlp.contract.weight").gradient == 0
    demo.train(2, 0.3)
    assert same_weights(demo.model.blocks[0].mlp, before.blocks[0].mlp)
    assert not same_weights(demo.model, before)


@pytest.mark.parametrize(("variant", "masked"), [("2-head", True), ("no-causal", False)])
def test_only_the_mask_makes_each_token_an_example_of_its_own(variant, masked):
    model = Demo(VARIANTS[variant]).model
    together = examples_in(model, MID_GAME)
    apart = [Example.of(model, MID_GAME.after(pos)) for pos in range(7)]
    assert together[0].label == solve(FadingGame()).best
    assert [e.label for e in together] == [e.label for e in apart]
    assert np.allclose([e.loss for e in together], [e.loss for e in apart], atol=1e-5) == masked


def test_bad_input_is_refused():
    demo = Demo()
    for attempt, message in (
        (lambda: demo.examine(FINISHED), "game is over"),
        (lambda: demo.train(1, math.nan), "learning rate"),
        (lambda: demo.train(-1, 0.1), "steps"),
        (lambda: examples_in(demo.model, LONG_GAME), "at most 15 moves"),
    ):
        with pytest.raises(InputError, match=message):
            attempt()


def test_the_script_that_1_1_showed_still_runs():
    from tictacformer.lesson import Lesson

    lesson = Lesson()
    step = lesson.examine("X0 O3 X1 O4")
    for rate in (0.3, 0.01):
        lesson.take(step, rate)
    assert lesson.examine("X0 O3 X1 O4").guess.loss < step.guess.loss
    lesson.train(2, 0.3)
    assert [point.step for point in lesson.curve] == [0, 1, 2, 3]
