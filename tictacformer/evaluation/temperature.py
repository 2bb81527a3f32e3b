"""What temperature does to a model's play, over every position."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.data.labels import token_labels
from tictacformer.errors import check_number
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.predictions import Floats
from tictacformer.evaluation.rates import position_logits
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE
from tictacformer.solvers.positions import all_positions
from tictacformer.solvers.retrograde import solution
from tictacformer.storage.checkpoint import ModelName

NOTICEABLE = 0.1  # of probability


@dataclass(frozen=True)
class TemperatureFigures:
    """Fractions from 0 to 1. The first four are among the legal moves, as in play."""

    safe_at_default: float  # the mean probability on safe moves, in critical positions, at 0.42
    safe_at_1: float
    safe_at_2: float
    moved: float  # the positions in which over 0.1 of probability moves between 0.42 and 2
    illegal_at_1: float  # the mean probability on illegal tokens, of all 20


@dataclass(frozen=True)
class TemperatureProfile:
    """A model's logits for the legal moves in each critical position."""

    logits: Tensor  # [9, critical positions], with −∞ for a square that is taken
    _known: dict[float, float] = field(default_factory=dict)

    def error_rate(self, temperature: float) -> float:
        """How often a move drawn at this temperature gives away a win or a draw."""
        temperature = round(check_number("temperature", temperature, 0, MAX_TEMPERATURE), 3)
        if temperature not in self._known:
            unsafe = torch.from_numpy(~solution().safe[solution().critical].T)
            probabilities = _probabilities(self.logits, temperature)
            self._known[temperature] = float((probabilities * unsafe).sum(0).double().mean())
        return self._known[temperature]


def temperature_profile(model: nn.Module | ModelName, seed: int = 0) -> TemperatureProfile:
    """Ask about every position once, by a short history."""
    return _profile(_legal_logits(position_logits(cached_predictor(model), "short", seed)))


def temperature_figures(logits: Floats) -> TemperatureFigures:
    """From the logits [unfinished positions, 20]."""
    legal = _legal_logits(logits)
    profile = _profile(legal)
    shift = _probabilities(legal, DEFAULT_TEMPERATURE) - _probabilities(legal, MAX_TEMPERATURE)
    illegal = torch.from_numpy(~token_labels().legal[all_positions().unfinished])
    return TemperatureFigures(
        safe_at_default=1 - profile.error_rate(DEFAULT_TEMPERATURE),
        safe_at_1=1 - profile.error_rate(1),
        safe_at_2=1 - profile.error_rate(MAX_TEMPERATURE),
        moved=float((shift.abs().sum(0) / 2 > NOTICEABLE).double().mean()),
        illegal_at_1=float((torch.from_numpy(logits).softmax(1) * illegal).sum(1).double().mean()),
    )


def _legal_logits(logits: Floats) -> Tensor:
    table = all_positions()
    o_to_move = table.o_to_move[table.unfinished, None]
    own_side = np.where(o_to_move, logits[:, 9:18], logits[:, :9])
    return torch.from_numpy(np.where(table.legal[table.unfinished], own_side, -np.inf).T.copy())


def _profile(legal: Tensor) -> TemperatureProfile:
    critical = torch.from_numpy(solution().critical[all_positions().unfinished])
    return TemperatureProfile(legal[:, critical])


def _probabilities(logits: Tensor, temperature: float) -> Tensor:
    if temperature == 0:
        return (torch.arange(len(logits))[:, None] == logits.argmax(0)).float()
    return (logits / temperature).softmax(0)
