"""Each claim about the circuit, tested by putting a surrogate in place of the part.

A topic gives rows of skills. Those named "control" make a change of the same kind and size that
the explanation says should not work.
"""

from collections.abc import Callable
from functools import partial
from itertools import permutations

import torch
from torch import Tensor

from tictacformer.data.tokenizer import square_of
from tictacformer.errors import check_choice
from tictacformer.games.base import LINES
from tictacformer.interpret.attribution import direct_effects
from tictacformer.interpret.circuit.fitting import SINGLES, Circuit, as_circuit, context_kinds
from tictacformer.interpret.circuit.groups import check_groups
from tictacformer.interpret.circuit.surrogates import OWN, Pass, Surrogate, skills_with
from tictacformer.interpret.circuit.tables import AGES, NO_MARK, Marks, Table
from tictacformer.interpret.skills import Skills
from tictacformer.model.config import START
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName
from tictacformer.torch_helpers import torch_defaults

Rows = dict[str, Skills]


def _sum(circuit: Circuit) -> Rows:
    """Attention adds up one vector for each live mark, chosen by its age and its token."""

    def without_ages(marks: Marks) -> Marks:
        """Each side's three marks in the order of their squares, which keeps only the board."""
        by_owner = marks.squares.view(-1, 3, 2).sort(dim=1).values
        return Marks(marks.side, by_owner.flatten(1))

    ageless = Table.fit([(), *SINGLES], without_ages(circuit.marks), circuit.streams)
    check = partial(skills_with, circuit.model)
    return {
        "a vector for each age and token": check(resid_mid=lambda now: circuit.stream(now.marks)),
        "control: the board, without ages": check(
            resid_mid=lambda now: ageless(without_ages(now.marks))
        ),
    }


def _ages(circuit: Circuit) -> Rows:
    """How much a head looks at a move depends on its age and the side to move, and no more."""

    def pattern(now: Pass, *, pooled: bool = False) -> Tensor:
        length, sides = torch.tensor(now.tokens.shape[1]), now.marks.side
        by_age = circuit.attention[context_kinds(length, sides)]
        if pooled:
            by_age = by_age + circuit.attention[context_kinds(length, 1 - sides)]
        return _normalised(by_age[..., :length].flip(-1))

    def live_only(now: Pass) -> Tensor:
        return _normalised(now.last["pattern"] * (live(now) | (now.tokens == START)[:, None]))

    def equal(now: Pass) -> Tensor:
        return _normalised(torch.ones_like(now.last["pattern"]) * live(now))

    def live(now: Pass) -> Tensor:
        return torch.arange(now.tokens.shape[1]).flip(0) < len(AGES)

    check = partial(skills_with, circuit.model)
    return {
        "faded moves hidden": check(pattern=live_only),
        "fixed weights by age and side": check(pattern=pattern),
        "the same, by age alone": check(pattern=partial(pattern, pooled=True)),
        "control: equal weights on live marks": check(pattern=equal),
    }


def _reading(circuit: Circuit) -> Rows:
    """What the query, keys and values read: each is computed from a corrupted context."""

    def check(corruption: str, *names: str) -> Skills:
        return skills_with(
            circuit.model, **{n: _from_corrupted_input(circuit.model, n, corruption) for n in names}
        )

    rows = {
        f"{part}, wrong {corruption}": check(corruption, name)
        for name, part in {"q": "query", "k": "keys", "v": "values"}.items()
        for corruption in ("squares", "sides", "places")
    }
    return {**rows, "query and keys, both wrong sides": check("sides", "q", "k")}


def _neurons(circuit: Circuit) -> Rows:
    """Single marks give legality, the mover's pair wins, and the opponent's pair blocks."""
    check, singles = partial(skills_with, circuit.model), circuit.neurons_up_to("single marks")

    return {
        "control: the side to move alone": check(mlp_post=circuit.neurons_up_to("side to move")),
        "every neuron straightened": check(
            mlp_post=lambda now: circuit.linearised(now.last["mlp_pre"], now.marks.side)
        ),
        "single marks": check(mlp_post=singles),
        "+ my pair": check(mlp_post=circuit.neurons_up_to("my pair")),
        "+ their pair": check(mlp_post=circuit.neurons_up_to("their pair")),
        "control: two mixed pairs instead": check(
            mlp_post=lambda now: singles(now) + circuit.mixed_pairs(now.marks)
        ),
        "+ other pairs": check(mlp_post=circuit.neurons_up_to("other pairs")),
        "the same, with attention replaced too": check(
            resid_mid=lambda now: circuit.stream(now.marks),
            mlp_post=circuit.neurons_up_to("other pairs"),
        ),
    }


TOPICS: dict[str, Callable[[Circuit], Rows]] = {
    "sum": _sum,
    "ages": _ages,
    "reading": _reading,
    "neurons": _neurons,
    "groups": check_groups,
}


@torch_defaults()
def check_circuit(circuit: Circuit | Transformer | ModelName, topic: str) -> Rows:
    """The skills that remain under each explanation and control, on 12,000 other positions.

    `topic` is "sum", "ages" or "reading" for attention, and "neurons" or "groups" for the MLP.
    The first row is "the model itself". A row of "groups" also gives the number of "neurons"
    that it leaves working. The others are not zeroed: see `groups.py`.
    """
    topic, circuit = check_choice("topic", topic, TOPICS), as_circuit(circuit)
    working = {"neurons": float(circuit.neuron_count)} if topic == "groups" else {}
    return {OWN: {**circuit.own_skills, **working}, **TOPICS[topic](circuit)}


@torch_defaults()
def aims(circuit: Circuit) -> dict[str, float]:
    """How often a table's entry points at the square that its name says, by its direct effect.

    A mark should lower its own square most. Two marks in a line should raise its third most, of
    the seven other squares.
    """
    effects = direct_effects(circuit.model, [START], range(START), scaled=False)[0]
    by_square = torch.from_numpy(effects["blocks.0.mlp_post"]).view(2, 9, -1)

    def votes(table: Table) -> Tensor:
        """[side, entry, square]"""
        return table.vectors @ by_square.mT

    def completes_lines(table: Table) -> float:
        hits, cast = [], votes(table)
        for first, second, third in (order for line in LINES for order in permutations(line)):
            entry = cast[:, first + 10 * second].index_fill(1, torch.tensor([first, second]), -1e9)
            hits.append(entry.argmax(1) == third)
        return float(torch.cat(hits).float().mean())

    singles = votes(circuit.layers["single marks"]).view(2, len(AGES), 10, 9)[:, :, :NO_MARK]
    return {
        "a mark lowers its own square": float(
            (singles.argmin(3) == torch.arange(9)).float().mean()
        ),
        "my pair raises the third square": completes_lines(circuit.layers["my pair"]),
        "their pair raises the third square": completes_lines(circuit.layers["their pair"]),
        "control: a mixed pair does": completes_lines(circuit.mixed_pairs),
    }


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp(1e-12)


def _from_corrupted_input(model: Transformer, name: str, corruption: str) -> Surrogate:
    """The tensor as it would be if every move had another square, side or position."""
    generator = torch.Generator().manual_seed(0)

    def surrogate(now: Pass) -> Tensor:
        tokens, (count, length) = now.tokens, now.tokens.shape
        squares = torch.from_numpy(square_of(tokens.numpy()))
        positions = torch.arange(length).repeat(count, 1)
        if corruption == "squares":
            others = (squares + torch.randint(1, 9, tokens.shape, generator=generator)) % 9
            corrupted = tokens - squares + others
        elif corruption == "sides":
            corrupted = (tokens + 9) % 18
        else:  # The live marks change positions, and each result is moved back.
            live = min(length - 1, len(AGES))
            turn = torch.randint(1, max(live, 2), (count, 1), generator=generator)
            positions[:, length - live :] = (
                length - live + (torch.arange(live) + turn) % max(live, 1)
            )
            corrupted = tokens.scatter(1, positions, tokens)
        made = model.run_with_cache(corrupted.where(tokens != START, START))[f"blocks.0.{name}"]
        return made.take_along_dim(positions[:, None, :, None], dim=2)

    return surrogate
