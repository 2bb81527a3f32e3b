"""Checks for the fourth notebook."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import combinations

import torch
from torch import Tensor

import tictacformer
from checks.verdicts import judge, require, try_cases
from tictacformer.interpret import rates_with
from tictacformer.model.by_hand import DIMENSIONS

# What a neuron reads from the stream, its bias, and what it writes, by the dimensions' names.
Neuron = tuple[Mapping[str, float], float, Mapping[str, float]]


def _vector(weights: Mapping[str, float]) -> Tensor:
    unknown = sorted(set(weights) - set(DIMENSIONS))
    require(not unknown, f"The stream has no dimension named {unknown[:1]}. See DIMENSIONS.")
    return torch.tensor([float(weights.get(name, 0)) for name in DIMENSIONS])


def check_neuron(line_neuron: Callable[[str, tuple[int, int, int], float], Neuron]) -> None:
    # Every way to put up to two marks on each of the two boards, one board at a time.
    marks = [squares for count in range(3) for squares in combinations(range(9), count)]
    streams = torch.stack(
        [_vector({f"{b} {s}": 1 for s in held}) for b in ("mine", "theirs") for held in marks]
    )

    def trial(board: str, line: tuple[int, int, int], worth: float) -> None:
        def code(bias: float, source: str) -> Tensor:
            reads = _vector({f"{source} {square}": 1 for square in line})
            writes = _vector({f"play {square}": worth for square in line})
            return (streams @ reads + bias).relu()[:, None] * writes

        neuron = line_neuron(board, line, worth)
        require(isinstance(neuron, tuple) and len(neuron) == 3, "Return (reads, bias, writes).")
        reads, bias, writes = neuron
        decisions = {
            "bias": {
                -1: "",
                0: "With a bias of 0, one mark is enough to fire it. That is an OR.",
                1: "The bias is added, so this neuron fires on an empty line. Make it negative.",
                -2: "It never fires. A head fetches only two marks, so they add up to 2 at most.",
            },
            "source": {
                board: "",
                "theirs" if board == "mine" else "mine": "It reads the other board.",
            },
        }
        hint = "With two marks on the line it should add `worth` to each of the line's squares."
        answer = (streams @ _vector(reads) + bias).relu()[:, None] * _vector(writes)
        judge(answer, code, decisions, hint)

    try_cases(trial, ("mine", (0, 1, 2), 8), {"another board and line": ("theirs", (2, 4, 6), 4)})


@cache
def _safe_rate_to_beat() -> float:
    return rates_with("by-hand").safe


def check_player(model: tictacformer.Transformer) -> None:
    given, original = model.state_dict(), tictacformer.load("by-hand").state_dict()
    require(
        given.keys() == original.keys()
        and all(".mlp." in name or weight.equal(given[name]) for name, weight in original.items()),
        "Change only the MLP's neurons, and keep the rest of by-hand.",
    )
    rates, to_beat = rates_with(model), _safe_rate_to_beat()
    require(
        rates.legal == 1,
        f"Its top token is illegal in {1 - rates.legal:.2%} of positions. A taken square loses 20, "
        "so keep the sum of what your neurons add to or take from a square below that.",
    )
    require(
        rates.safe > to_beat,
        f"Its safe rate is {rates.safe:.1%}, which does not beat by-hand's {to_beat:.1%}.",
    )
    print(f"Correct. Its safe rate is {rates.safe:.1%}, against by-hand's {to_beat:.1%}.")
