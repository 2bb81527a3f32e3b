"""Search for the fewest neurons that keep a skill, while the others are ablated."""

import numpy as np
import torch
from torch import Tensor

from tictacformer.games.base import SIDES, Side
from tictacformer.interpret.circuit.fitting import Circuit, as_circuit
from tictacformer.interpret.circuit.surrogates import (
    Pass,
    Surrogate,
    WithSurrogates,
    fitting_sample,
    skills_with,
)
from tictacformer.interpret.circuit.tables import Marks
from tictacformer.interpret.skills import BLOCKS, LEGAL, WINS, Skills, right_tokens, rows_by_skill
from tictacformer.model.config import START
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName
from tictacformer.torch_helpers import torch_defaults

GROUPS = {"taken squares": LEGAL, "wins": WINS, "threats": BLOCKS}
ENOUGH = 0.995  # on the fitting sample, to leave room above 99% on other positions
LEADERS = 16
SIZES = 32  # group sizes to try
STEPS, BATCH = 400, 384


@torch_defaults()
def neuron_groups(circuit: Circuit | Transformer | ModelName) -> dict[str, dict[Side, list[int]]]:
    """The neurons for "taken squares", "wins" and "threats", by side to move, the leaders first."""
    circuit = as_circuit(circuit)
    return {
        name: dict(zip(SIDES, _group(circuit, skill).tolist(), strict=True))
        for name, skill in GROUPS.items()
    }


def check_groups(circuit: Circuit) -> dict[str, Skills]:
    """Each group and its leaders, beside as many neurons drawn at random."""
    nobody = torch.zeros(len(SIDES), circuit.neuron_count)
    shuffled = torch.randperm(nobody.shape[1], generator=torch.Generator().manual_seed(0))

    def check(skill: str, working: Tensor) -> Skills:
        skills = skills_with(circuit.model, mlp_post=_only(circuit, skill, working))
        return {**skills, "neurons": float(working.sum() / len(SIDES))}

    rows, in_any = {}, nobody
    for name, skill in GROUPS.items():
        members = _group(circuit, skill)
        group, leaders = (nobody.scatter(1, some, 1) for some in (members, members[:, :LEADERS]))
        tests = {"the group": group, "its leaders": leaders, "all but its leaders": 1 - leaders}
        for test, working in tests.items():
            rows[f"{name}: {test}"] = check(skill, working)
            rows[f"{name}: control for {test}"] = check(skill, working[:, shuffled])
        in_any = in_any.maximum(group)
    return {**rows, "all three groups": check(WINS, in_any)}


def _only(circuit: Circuit, skill: str, working: Tensor, marks: Marks | None = None) -> Surrogate:
    """`working` [side, neuron] is 1 for a neuron that is left as it is, and 0 for an idle one.

    An idle neuron responds to single marks, but cannot combine them. That is enough to rule out
    taken squares, so for that skill it is held at its mean.
    """
    layers = ["side to move"] if skill == LEGAL else ["side to move", "single marks"]

    def surrogate(now: Pass) -> Tensor:
        known = marks or now.marks
        idle = torch.stack([circuit.layers[layer](known) for layer in layers]).sum(0)
        return idle.lerp(now.last["mlp_post"], working[known.side])

    return surrogate


def _group(circuit: Circuit, skill: str) -> Tensor:
    if skill not in circuit.groups:
        circuit.groups[skill] = _smallest_group(circuit, skill)
    return circuit.groups[skill]


def _smallest_group(circuit: Circuit, skill: str) -> Tensor:
    """[side, member] Learn a gate from 0 to 1 for each neuron, under a rising L1 penalty.

    Those whose gates stay open longest make the group. This is a search, so a smaller one may
    exist. It is all the neurons if no fewer will do.
    """
    sample, generator = fitting_sample(), torch.Generator().manual_seed(0)
    needed = torch.from_numpy(np.flatnonzero(rows_by_skill(sample)[skill]))
    right = torch.from_numpy(right_tokens(skill)[sample.positions])

    def logits(rows: Tensor, working: Tensor) -> Tensor:
        """The stream after attention is cached, so a context of one token is enough."""
        marks = Marks(circuit.marks.side[rows], circuit.marks.squares[rows])
        explained = WithSurrogates(
            circuit.model,
            resid_mid=lambda _: circuit.streams[rows],
            mlp_post=_only(circuit, skill, working, marks),
        )
        return explained.forward(torch.full((len(rows), 1), START))[:, 0]

    neurons = circuit.neuron_count
    gates = torch.ones(len(SIDES), neurons, requires_grad=True)
    optimiser, kept_on = torch.optim.Adam([gates], lr=0.04), torch.zeros_like(gates)
    temperature = logits(needed[:BATCH], gates.detach()).std() / 16
    for penalty in np.geomspace(1e-4, 2e-2, STEPS).tolist():
        rows = needed[torch.randint(len(needed), (BATCH,), generator=generator)]
        with torch.enable_grad():
            probabilities = (logits(rows, gates) / temperature).softmax(1)
            loss = -((probabilities * right[rows]).sum(1) + 1e-20).log()  # any right token will do
            optimiser.zero_grad()
            torch.autograd.backward(loss.mean() + penalty * gates.sum())
        optimiser.step()
        kept_on += gates.detach().clamp_(0, 1)

    order, rows = kept_on.argsort(descending=True, stable=True), needed[:6000]
    for size in range(0, neurons, max(neurons // SIZES, 1)):
        working = torch.zeros_like(kept_on).scatter(1, order[:, :size], 1)
        if right[rows, logits(rows, working).argmax(1)].float().mean() >= ENOUGH:
            return order[:, :size]
    return order
