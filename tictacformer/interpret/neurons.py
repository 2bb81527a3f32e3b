"""What each MLP neuron responds to, and which moves it argues for."""

from dataclasses import dataclass

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.attribution import readout
from tictacformer.interpret.interventions import block_tensor, check_has_neurons
from tictacformer.interpret.sample import lab_sample, last_activations
from tictacformer.interpret.tracing import weights
from tictacformer.model.transformer import Transformer

EXAMPLES = 6


@dataclass(frozen=True)
class Neuron:
    index: int
    fires: float  # the share of positions in which it is above zero
    top_games: list[tuple[FadingGame, float]]  # those that excite it most, with its activation
    promotes: Floats  # [20] its direct effect on each logit per unit, before the final scale
    correlations: dict[str, float]  # with facts that the solver knows, the strongest first


def survey_neurons(model: Transformer, block: int = 0) -> list[Neuron]:
    """Every neuron of one block, over the lab's sample of 12,000 positions."""
    check_has_neurons(model)
    name, sample = block_tensor(model, block, "mlp_post"), lab_sample()
    activations, facts = last_activations(model, [name])[name], sample.facts()
    truths = np.stack(list(facts.values()), axis=1).astype(np.float32)
    correlations = _standardised(activations).T @ _standardised(truths) / len(truths)
    mlp = model.block(block).mlp
    assert mlp is not None
    effects = (readout(model) @ weights(mlp.contract)).T
    neurons = []
    for index, column in enumerate(np.ascontiguousarray(activations.T)):
        top = np.argsort(-column, kind="stable")[:EXAMPLES]
        by_fact = zip(facts, correlations[index].tolist(), strict=True)
        neurons.append(
            Neuron(
                index=index,
                fires=float((column > 0).mean()),
                top_games=[(sample.games[i], float(column[i])) for i in top if column[i] > 0],
                promotes=effects[index],
                correlations=dict(sorted(by_fact, key=lambda pair: -abs(pair[1]))),
            )
        )
    return neurons


def _standardised(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(0)) / columns.std(0).clip(1e-9))
