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
from tictacformer.training.demo import Guess, Lesson, examples_in

WIN, LABEL = parse_game("X0 O3 X1 O4"), 2


def same_weights(one, other):
    pairs = zip(one.parameters(), other.parameters(), strict=True)
    return all(torch.allclose(a, b, atol=1e-6) for a, b in pairs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_slow_step_is_pytorch_s_own_cross_entropy_and_sgd(variant):
    lesson = Lesson(VARIANTS[variant])
    twin, step = copy.deepcopy(lesson.model), lesson.examine(WIN)
    held = {}

    def keep(name, tensor):
        if tensor.requires_grad:
            tensor.retain_grad()
            held[name] = tensor
        return tensor

    loss = cross_entropy(twin(torch.tensor([encode(WIN)]), keep)[:, -1], torch.tensor([LABEL]))
    loss.backward()
    assert (step.guess.label, step.guess.loss) == ([LABEL], pytest.approx(loss.item()))
    for name in ("embed", "blocks.0.z", "blocks.0.attn_out", "logits"):
        np.testing.assert_allclose(step.flow[name], held[name].grad[0], atol=1e-6, err_msg=name)
    assert same_weights(lesson.model, twin), "nothing moves until the step is taken"

    weight = step.weight("embed.weight")
    lesson.take(step, 0.03)
    torch.optim.SGD(twin.parameters(), 0.03).step()
    assert same_weights(lesson.model, twin)
    moved = lesson.model.embed.weight[weight.row, weight.column].item()
    assert weight.moved(0.03) == pytest.approx(moved, abs=1e-6) != weight.value
    assert Guess.of(lesson.model, WIN).loss < step.guess.loss


def test_a_weight_s_gradient_is_the_slope_of_the_loss():
    step = Lesson().examine(WIN)
    for table in ("unembed.weight", "blocks.0.attention.value.weight"):
        weight = step.weight(table)
        low, high = (step.loss_if(weight, weight.value + by) for by in (-0.01, 0.01))
        assert (high - low) / 0.02 == pytest.approx(weight.gradient, rel=0.01)
        assert abs(weight.gradient) == np.abs(step.table_gradient(table)).max()


def test_taking_a_step_again_replaces_it():
    once, twice = Lesson(), Lesson()
    once.take(once.examine(WIN), 0.03)
    step = twice.examine(WIN)
    for rate in (3, 0.03):
        twice.take(step, rate)
    assert (twice.step, twice.curve) == (1, once.curve)
    assert same_weights(once.model, twice.model)


def test_steps_taken_in_parts_are_the_same_steps():
    whole, parts = Lesson(), Lesson()
    whole.train(6, 0.3)
    for steps in (1, 2, 3):
        parts.train(steps, 0.3)
    assert same_weights(whole.model, parts.model)


def test_a_small_rate_crawls_a_fair_one_learns_and_a_large_one_blows_up():
    small, fair, large = lessons = Lesson(), Lesson(), Lesson()
    for lesson, rate in zip(lessons, (0.003, 0.3, 3), strict=True):
        lesson.train(40, rate)
    start = fair.curve[0]
    assert 0 < start.loss - small.curve[-1].loss < 0.1
    assert fair.curve[-1].loss < start.loss - 0.8
    assert fair.curve[-1].legal > fair.curve[-1].best > 3 * start.best
    assert [lesson.blown_up for lesson in lessons] == [False, False, True]
    assert large.curve[-1].step == large.step < 40
    assert 100 < large.curve[-1].loss < math.inf
    assert predict(large.model, MID_GAME).top_move in MID_GAME.legal_moves


def test_the_lesson_goes_through_the_model_s_own_forward(monkeypatch):
    monkeypatch.setattr(MLP, "forward", lambda self, x, hook=None: 0 * x)
    lesson = Lesson()
    before = copy.deepcopy(lesson.model)
    assert lesson.examine(WIN).weight("blocks.0.mlp.contract.weight").gradient == 0
    lesson.train(2, 0.3)
    assert same_weights(lesson.model.blocks[0].mlp, before.blocks[0].mlp)
    assert not same_weights(lesson.model, before)


@pytest.mark.parametrize(("variant", "masked"), [("2-head", True), ("no-causal", False)])
def test_only_the_mask_makes_each_place_an_example_of_its_own(variant, masked):
    model = Lesson(VARIANTS[variant]).model
    together = examples_in(model, MID_GAME)
    apart = [Guess.of(model, MID_GAME.after(place)) for place in range(7)]
    assert together[0].label == solve(FadingGame()).best
    assert [guess.label for guess in together] == [guess.label for guess in apart]
    assert np.allclose([g.loss for g in together], [g.loss for g in apart], atol=1e-5) == masked


def test_bad_input_is_refused():
    lesson = Lesson()
    for attempt, message in (
        (lambda: lesson.examine(FINISHED), "game is over"),
        (lambda: lesson.train(1, math.nan), "learning rate"),
        (lambda: lesson.train(-1, 0.1), "steps"),
        (lambda: examples_in(lesson.model, LONG_GAME), "at most 15 moves"),
    ):
        with pytest.raises(InputError, match=message):
            attempt()
