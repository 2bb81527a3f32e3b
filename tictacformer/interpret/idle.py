"""Interventions that do nothing in a game, and why."""

from collections.abc import Mapping

import numpy as np

from tictacformer.evaluation.predictions import Floats, predict
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.interventions import (
    EdgeOff,
    Intervention,
    NeuronOff,
    Patch,
    intervene,
)
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.model.transformer import Transformer

ROUNDING = 1e-5
LONGEST_SHORT_GAME = FadingGame.MARKS_KEPT + 1  # moves, which reach any position


def idle_changes(
    model: Transformer, game: FadingGame, changes: Mapping[str, Intervention]
) -> dict[str, str]:
    """By name, each change without which the logits would be the same, with the reason."""

    def logits(*names: str) -> Floats:
        hook = intervene(model, *(changes[name] for name in names))
        return predict(model, game, hook=hook).logits

    seen, with_all, reasons = trace(model, game), logits(*changes), {}
    for name, change in changes.items():
        if _same(with_all, logits(*(other for other in changes if other != name))):
            alone_too = _same(logits(name), seen["logits"][-1])
            reasons[name] = _why(seen, change) if alone_too else "another change overrides it"
    return reasons


def _why(seen: Trace, change: Intervention) -> str:
    if isinstance(change, EdgeOff) and change.moves_back >= len(seen.tokens):
        return "the game does not go back that far"
    if isinstance(change, EdgeOff) and len(seen.tokens) == 1:
        return "there is nothing else to look at"
    if isinstance(change, NeuronOff):
        firing = seen[f"blocks.{change.block}.mlp_post"][-1, change.neuron]
        return "too little of it reaches the logits" if firing else "that neuron is not firing"
    if isinstance(change, Patch):
        source = trace(seen.model, change.source)
        if _same(source[change.name][..., -1, :], seen[change.name][..., -1, :]):
            return "the other game has the same numbers there"
    return "too little of it reaches the logits"


def _same(one: Floats, other: Floats) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=ROUNDING)
