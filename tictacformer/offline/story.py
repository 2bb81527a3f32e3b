"""What the story needs beside the weights, such as measurements over thousands of games.

The steps themselves are in web/story/.
"""

import inspect
from collections.abc import Collection
from textwrap import dedent
from typing import Any

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.formatting import percent
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.heads import SquareReader, attention_profile, fit_head_readers
from tictacformer.interpret.probes import fit_probes
from tictacformer.interpret.sample import last_activations
from tictacformer.interpret.skills import LEGAL, measure_skills
from tictacformer.model import by_hand
from tictacformer.model.transformer import MLP, Attention, Block, Transformer
from tictacformer.offline import program, program_check
from tictacformer.offline.recording import read_recording
from tictacformer.study.variants import Shipped, six_variants

BASELINE = "1-head"  # Each ablation is this model without one part.
NEURONS = ("block 0-1-2", "block 0-3-6", "block 2-5-8")  # of `by-hand`
TRAINED_LEGAL_RATE = 0.6  # Random weights give about 0.2.


def story_of(narrator: Transformer, on_page: Collection[str]) -> dict[str, Any]:
    """For a page whose story is about `narrator`, and which holds the models named."""
    is_trained = measure_skills(narrator)[LEGAL] > TRAINED_LEGAL_RATE
    neurons = [
        {"index": list(by_hand.NEURONS).index(name), "line": by_hand.NEURONS[name][1]}
        for name in NEURONS
    ]
    return {
        "parameters": narrator.parameter_count,
        "trained": is_trained and by_hand.labels_of(narrator) is None,
        "fitted": {
            "heads": _heads(narrator),
            "stream": _stream(narrator),
            "neuron": _closest_neuron(narrator) if narrator.config.mlp else None,
        },
        "neurons": neurons,
        "ablations": [each for each in ablations() if set(each["pair"]) <= set(on_page)],
        "gpt2": read_recording(),
        "program": inspect.getsource(program),
        "check": inspect.getsource(program_check.check),
        "sources": {
            module.__name__: dedent(inspect.getsource(module.forward))
            for module in (Transformer, Block, Attention, MLP)
        },
    }


def ablations() -> list[dict[str, Any]]:
    """The rows of the app's Compare page, each with a game in which one of a `pair` goes wrong."""
    variants = {variant.name: variant for variant in six_variants()}
    baseline = variants[BASELINE]

    def bar(model: Shipped) -> dict[str, Any]:
        return {"safe": model.safe, "text": percent(model.safe), "further": model.repair_steps > 0}

    return [
        {
            "name": name,
            "solver": [bar(baseline.solver), bar(variant.solver)],
            "imitation": [bar(baseline.imitation), bar(variant.imitation)],
            "pair": [variant.failure.model.replace(name, BASELINE), variant.failure.model],
            "game": variant.failure.game,
            "study": str(variant.trial),
        }
        for name, variant in variants.items()
        if name.startswith("no-") and variant.failure
    ]


def _heads(model: Transformer) -> list[dict[str, Any]]:
    """For each head of the first block: where it looks, and how to read its vectors as boards."""

    def reader(fitted: SquareReader) -> dict[str, Any] | None:
        linear = {"weight": _listed(fitted.weight), "bias": _listed(fitted.bias)}
        return linear if fitted.holds else None

    return [
        {
            "value": reader(readers.value),
            "output": reader(readers.output),
            "byAge": {
                side: _listed(own.by_age[: FadingGame.MARKS_KEPT])
                for side, own in profile.by_side.items()
            },
        }
        for readers, profile in zip(fit_head_readers(model), attention_profile(model), strict=True)
    ]


def _stream(model: Transformer) -> list[dict[str, Any]]:
    """A probe for the board at each stage of the first block's residual stream."""
    return [
        {
            "tensor": probe.tensor,
            "bySide": {
                side: {"weight": _listed(own.weight), "bias": _listed(own.bias)}
                for side, own in probe.by_side.items()
            },
            "accuracy": probe.accuracy,
            "control": probe.untrained_accuracy,
        }
        for probe in fit_probes(model).values()
        if probe.tensor.startswith("blocks.0.")
    ]


def _closest_neuron(model: Transformer) -> dict[str, Any]:
    """The neuron of the first block whose output correlates best with the first of NEURONS."""
    name = "blocks.0.mlp_post"
    hand_set, own = (last_activations(each, [name])[name] for each in (by_hand.build(), model))
    wanted = hand_set[:, list(by_hand.NEURONS).index(NEURONS[0])]
    with np.errstate(invalid="ignore", divide="ignore"):  # Some neurons never fire.
        correlations = np.nan_to_num(np.corrcoef(wanted, own, rowvar=False)[0, 1:])
    return {"index": int(correlations.argmax()), "correlation": float(correlations.max())}


def _listed(numbers: Floats) -> Any:
    """Nested lists, to five significant digits, which keeps the page small."""
    return np.vectorize(lambda number: float(f"{number:.5g}"))(numbers).tolist()
