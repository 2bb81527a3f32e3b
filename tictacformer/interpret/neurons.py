"""What each MLP neuron responds to, and which logits it raises."""

from dataclasses import dataclass, field, replace

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.games.base import Side
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.attribution import direct_effects
from tictacformer.interpret.sample import lab_sample, last_activations
from tictacformer.interpret.tracing import as_transformer, neuron_tensor
from tictacformer.model.config import START, VOCAB_SIZE
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.storage.checkpoint import ModelName

EXAMPLES = 6


@dataclass(frozen=True, repr=False)
class Neuron:
    """Read `by_side` first: a neuron may follow one thing on X's turn and another on O's.

    The other fields pool the two.
    """

    index: int
    fires: float  # the fraction of positions in which it is above zero
    top_games: list[tuple[FadingGame, float]]  # those that excite it most, with its activation
    promotes: Floats  # [20] its direct effect on each logit per unit, before LayerNorm's scale
    correlations: dict[str, float]  # with facts that the solver knows, the strongest first
    by_side: dict[Side, "Neuron"] = field(default_factory=dict)  # by the side to move

    @property
    def clarity(self) -> float:
        """The size of its strongest correlation, for either side to move."""
        views = self.by_side.values() or [self]
        return max(abs(next(iter(view.correlations.values()))) for view in views)

    def __repr__(self) -> str:
        return f"Neuron({self.index}: {self})"

    def __str__(self) -> str:
        if self.by_side:
            return "; ".join(f"{side} to move, {one}" for side, one in self.by_side.items())
        fact, strength = next(iter(self.correlations.items()))
        return f"{strength:+.2f} with '{fact}'" if strength else "it never changes"


def survey_neurons(model: Transformer | ModelName, block: int = 0) -> list[Neuron]:
    """Every neuron of one block, over the lab's sample of 12,000 positions."""
    model = as_transformer(model)
    name, sample = neuron_tensor(model, block), lab_sample()
    promotes = direct_effects(model, [START], range(VOCAB_SIZE), scaled=False)[0][name].T
    activations = last_activations(model, [name])[name]
    pooled = _survey(activations, promotes, np.arange(len(activations)))
    sides = {
        side: _survey(activations, promotes, np.flatnonzero(rows))
        for side, rows in sample.rows_by_side().items()
    }
    return [
        replace(neuron, by_side={side: neurons[neuron.index] for side, neurons in sides.items()})
        for neuron in pooled
    ]


def _survey(activations: Floats, promotes: Floats, rows: Ints) -> list[Neuron]:
    """The neurons as these rows of the sample show them."""
    sample = lab_sample()
    activations, facts = activations[rows], sample.facts()
    truths = np.stack(list(facts.values()), axis=1)[rows]
    correlations = _standardised(activations).T @ _standardised(truths) / len(rows)
    neurons = []
    for index, column in enumerate(np.ascontiguousarray(activations.T)):
        top = [i for i in np.argsort(-column, kind="stable")[:EXAMPLES] if column[i] > 0]
        by_fact = zip(facts, correlations[index].tolist(), strict=True)
        neurons.append(
            Neuron(
                index=index,
                fires=float((column > 0).mean()),
                top_games=[(sample.games[rows[i]], float(column[i])) for i in top],
                promotes=promotes[index],
                correlations=dict(sorted(by_fact, key=lambda pair: -abs(pair[1]))),
            )
        )
    return neurons


def _standardised(columns: Floats | Flags) -> Floats:
    """A column that never changes becomes zeros."""
    exact = columns.astype(np.float64)
    spread = exact.std(0)
    return np.asarray((exact - exact.mean(0)) / np.where(spread > 1e-9, spread, np.inf), np.float32)
