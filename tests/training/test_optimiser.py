import pytest
import torch

from tictacformer.training.optimiser import Soap


def test_soap_solves_a_problem_whose_weights_only_matter_together():
    def final_loss(kind):
        torch.manual_seed(0)
        mixing = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -2.5, 8)
        layer, target = torch.nn.Linear(8, 4, bias=False), torch.randn(4, 8)
        optimiser = kind(layer.parameters(), lr=0.05)
        for _ in range(300):
            optimiser.zero_grad()
            ((layer.weight - target) @ mixing @ torch.randn(8, 64)).square().mean().backward()
            optimiser.step()
        return (layer.weight - target).square().mean()

    assert final_loss(Soap) < final_loss(torch.optim.Adam) / 3


def test_soap_takes_a_scheduler_a_closure_and_weights_of_any_shape():
    weights = [torch.ones(shape, requires_grad=True) for shape in ((), (3,), (3, 2), (2, 3, 4))]
    unused = torch.ones(2, 3, requires_grad=True)
    optimiser = Soap([*weights, unused], lr=0.1)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, 1, gamma=0)

    def closure():
        optimiser.zero_grad()
        (loss := sum(weight.square().sum() for weight in weights)).backward()
        return loss.item()

    first = optimiser.step(closure)
    schedule.step()
    assert first > optimiser.step(closure) == optimiser.step(closure)
    assert all((weight < 1).all() for weight in weights)
    assert (unused == 1).all()


@pytest.mark.parametrize("seed", range(3))
def test_gradients_of_low_rank_give_no_huge_step(seed):
    """One example gives a gradient of rank 1, which leaves most of the first axes arbitrary."""
    torch.manual_seed(seed)
    weight = torch.zeros(32, 128, requires_grad=True)
    optimiser, largest = Soap([weight], lr=1, weight_decay=0), 0
    for _ in range(60):
        weight.grad = torch.randn(32, 1) @ (torch.rand(1, 128) < 0.1).float()
        before = weight.detach().clone()
        optimiser.step()
        largest = max(largest, (weight - before).square().mean().sqrt())
    assert 0 < largest < 1.5  # Adam moves each weight by about the rate, or less.


def test_a_long_axis_is_not_rotated():
    weight = torch.ones(20_000, 8, requires_grad=True)
    optimiser, weight.grad = Soap([weight]), torch.randn(20_000, 8)
    optimiser.step()
    held = sum(torch.as_tensor(value).numel() for value in optimiser.state[weight].values())
    assert held < 3 * weight.numel() and (weight != 1).all()
