import copy

import pytest
import torch
from support import FINISHED

from tictacformer import InputError, encode, parse_game
from tictacformer.model.config import VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.script.train import solver_loss
from tictacformer.training.one_step import Step

GAME = parse_game("X0 O3 X1 O4")
# X2 wins, and four more moves are legal.
RANKS = torch.tensor([0, 0, 3, 0, 0, 1, 1, 1, 1] + [0] * 11)


@pytest.mark.parametrize("variant", ["2-head", "no-res"])
def test_a_step_is_train_py_s_loss_and_pytorch_s_gradient_descent(variant):
    model = untrained(VARIANTS[variant])
    control, step = copy.deepcopy(model), Step(model, GAME)
    ranks = torch.from_numpy(step.ranks)
    assert (ranks > 0).equal(RANKS > 0) and (ranks == 3).equal(RANKS == 3)
    loss = solver_loss(control(torch.tensor([encode(GAME)]))[0, -1], ranks)
    loss.backward()
    assert step.loss == pytest.approx(loss.item())
    after = step.taken(0.03).model
    torch.testing.assert_close(model.state_dict(), control.state_dict())
    torch.optim.SGD(control.parameters(), 0.03).step()
    torch.testing.assert_close(after.state_dict(), control.state_dict())


@pytest.mark.parametrize("handicap", [0, 30, 300])
def test_the_best_move_s_logit_is_pushed_up_however_high_the_loss(handicap):
    model = untrained(VARIANTS["2-head"])
    model.register_forward_hook(lambda _, __, logits: logits - handicap * (RANKS == 3))
    step = Step(model, GAME)
    assert step.loss > 4 * handicap
    assert step.tensor_gradients()["logits"][-1, 2] < -1


def test_a_finished_game_and_a_step_that_blows_up_are_refused():
    model = untrained(VARIANTS["2-head"])
    with pytest.raises(InputError, match="over"):
        Step(model, FINISHED)
    with pytest.raises(InputError, match="learning rate"):
        Step(model, GAME).taken(1e9)
