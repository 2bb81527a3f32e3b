"""What the story needs beside the weights, such as measurements over thousands of games.

The steps themselves are in web/story/.
"""

import inspect
from collections.abc import Collection
from statistics import fmean
from textwrap import dedent
from typing import Any

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.games.base import SIDES
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.boards import SquareReader, fit_board_readers, fit_head_readers
from tictacformer.interpret.captions import HeadCaption, caption_heads, when_played
from tictacformer.interpret.skills import LEGAL, measure_skills
from tictacformer.model import by_hand
from tictacformer.model.transformer import MLP, Attention, Block, Transformer
from tictacformer.offline.recording import read_recording
from tictacformer.study import read_study, why_causal_mask, why_mlp, why_positions, why_residuals

NEURON = "block 0-1-2"  # of `by-hand`
TRAINED_LEGAL_RATE = 0.6  # Random weights give about 0.2.


def story_of(narrator: Transformer, shipped: Collection[str]) -> dict[str, Any]:
    """For a page whose story is about `narrator`, and which holds the `shipped` models."""
    is_trained = measure_skills(narrator)[LEGAL] > TRAINED_LEGAL_RATE
    return {
        "parameters": narrator.parameter_count,
        "trained": is_trained and by_hand.labels_of(narrator) is None,
        "fitted": {"heads": _heads(narrator), "stream": _stream(narrator)},
        "neuron": _neuron(),
        "ablations": _ablations(shipped),
        "gpt2": read_recording(),
        "sources": {
            module.__name__: dedent(inspect.getsource(module.forward))
            for module in (Transformer, Block, Attention, MLP)
        },
    }


def _heads(model: Transformer) -> list[dict[str, Any]]:
    """For each head of the first block: what it looks for, and how to read its vectors."""

    def reader(fitted: SquareReader) -> dict[str, Any] | None:
        linear = {"weight": _listed(fitted.weight), "bias": _listed(fitted.bias)}
        return linear if fitted.holds else None

    def caption(measured: HeadCaption) -> dict[str, Any]:
        return {
            "gathers": measured.gathers,
            "wanted": when_played(*measured.ages) if measured.ages else None,
            "byAge": _listed(measured.profile.by_age[: FadingGame.MARKS_KEPT]),
        }

    return [
        {
            "value": reader(readers.value),
            "output": reader(readers.output),
            "captions": {side: caption(measured.when(side)) for side in SIDES},
        }
        for readers, measured in zip(fit_head_readers(model), caption_heads(model), strict=True)
    ]


def _stream(model: Transformer) -> list[dict[str, Any]]:
    """A probe for the board at each stage of the first block's residual stream."""
    parts = {"resid_pre": "position", "resid_mid": "attention", "resid_post": "mlp"}
    return [
        {
            "part": parts[reader.tensor.removeprefix("blocks.0.")],
            "tensor": reader.tensor,
            "probe": {
                side: {"weight": _listed(weight), "bias": _listed(reader.bias[side])}
                for side, weight in reader.weight.items()
            },
            "accuracy": reader.accuracy,
            "control": reader.untrained_accuracy,
        }
        for reader in fit_board_readers(model).values()
        if reader.tensor.startswith("blocks.0.")
    ]


def _neuron() -> dict[str, Any]:
    """One neuron's weights: from its line's three squares, and on to their logits."""
    mlp, index = by_hand.build().block(0).mlp, list(by_hand.NEURONS).index(NEURON)
    assert mlp is not None
    board, line, _ = by_hand.NEURONS[NEURON]
    inputs = [by_hand.DIMENSION[f"{board} {square}"] for square in line]
    output = by_hand.DIMENSION[f"play {line[0]}"]
    return {
        "line": line,
        "inputs": mlp.expand.weight[index, inputs].tolist(),
        "bias": mlp.expand.bias[index].item(),
        "outputWeight": mlp.contract.weight[output, index].item(),
    }


def _ablations(shipped: Collection[str]) -> list[dict[str, Any]]:
    """For each part, the study's first pair of models that the page holds, if it holds one."""
    study, found = read_study(), []
    for why in (why_positions, why_mlp, why_causal_mask, why_residuals):
        comparison = why(study)
        main = comparison.trials[0]
        # Only a model that learns from the next move has anything to gain by looking ahead.
        trials = [main] if why is why_causal_mask else comparison.trials
        for trial in trials:
            if trial.whole.name in shipped and trial.lacking.name in shipped:
                found.append(
                    {
                        "key": comparison.key,
                        "game": trial.games[0],
                        "seeds": len(trial.whole.errors),
                        "whole": {"name": trial.whole.name, "errors": fmean(trial.whole.errors)},
                        "lacking": {
                            "name": trial.lacking.name,
                            "errors": fmean(trial.lacking.errors),
                        },
                        "mainTrial": [fmean(main.whole.errors), fmean(main.lacking.errors)],
                    }
                )
                break
    return found


def _listed(numbers: Floats) -> Any:
    """Nested lists, to five significant digits, which keeps the page small."""
    return np.vectorize(lambda number: float(f"{number:.5g}"))(numbers).tolist()
