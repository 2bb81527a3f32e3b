"""Everything that `evaluate` measures about one model."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from tictacformer.data.labels import kept_out_of, token_labels
from tictacformer.errors import MAX_SEED, check_whole
from tictacformer.evaluation.certificate import Certificate, certify
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.matches import Score
from tictacformer.evaluation.predictions import Floats, Predictor, predict
from tictacformer.evaluation.rates import Rates, measure_rates, position_logits
from tictacformer.evaluation.reference_players import (
    EPSILONS,
    epsilon_greedy,
    score_of_x,
    top_token_policy,
)
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.positions import Flags, all_positions
from tictacformer.solvers.retrograde import solution
from tictacformer.storage.checkpoint import ModelName, as_model, read_info
from tictacformer.torch_helpers import count_parameters

MATCH_GAMES = 500  # against each opponent, from each side


@dataclass(frozen=True)
class TemperatureFigures:
    """Fractions from 0 to 1. The first four are among the legal moves, as in play."""

    safe_at_default: float  # the mean probability on safe moves, in critical positions, at 0.42
    safe_at_1: float
    safe_at_2: float
    moved: float  # the positions in which over 0.1 of probability moves between 0.42 and 2
    illegal_at_1: float  # the mean probability on illegal tokens, of all 20

    @classmethod
    def of(cls, logits: Floats) -> "TemperatureFigures":
        """From the logits [unfinished positions, 20]."""
        labels, positions = token_labels(), all_positions().unfinished
        legal, critical = labels.legal[positions], solution().critical[positions]
        of_legal = np.where(legal, logits, -np.inf)

        def softmax(logits: NDArray[np.floating]) -> Floats:
            return torch.from_numpy(logits).softmax(1).numpy()

        def mean_on(tokens: Flags, probabilities: Floats) -> float:
            return float((probabilities * tokens).sum(1, np.float64).mean())

        cool, warm, hot = (softmax(of_legal / t) for t in (DEFAULT_TEMPERATURE, 1, MAX_TEMPERATURE))
        unsafe = ~labels.safe[positions[critical]]
        return cls(
            safe_at_default=1 - mean_on(unsafe, cool[critical]),
            safe_at_1=1 - mean_on(unsafe, warm[critical]),
            safe_at_2=1 - mean_on(unsafe, hot[critical]),
            moved=float((np.abs(cool - hot).sum(1) / 2 > 0.1).mean()),
            illegal_at_1=mean_on(~legal, softmax(logits)),
        )


@dataclass(frozen=True)
class Report:
    parameters: int
    short: Rates
    long: Rates
    holdout: Rates | None  # on short histories of the positions kept out of training, if any
    certificate: Certificate
    matches: dict[str, dict[str, Score]]  # opponent -> the model's side -> its score
    openings: dict[int, float]  # the probability of each winning first move at temperature 1
    temperature: TemperatureFigures  # on the short histories
    unfinished: str | None  # such as "step 80 of 2,000", if the checkpoint's run has not ended

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["certificate"]["certified"] = self.certificate.certified
        return fields


def evaluate(model: nn.Module | ModelName, seed: int = 0) -> Report:
    """Measure any module from tokens to logits, a shipped name or a checkpoint.

    `seed` picks the histories and the opponents' moves.
    """
    seed = check_whole("seed", seed, 0, MAX_SEED)
    network = as_model(model)
    training = {} if isinstance(model, nn.Module) else read_info(model).training
    next_logits = cached_predictor(network)
    first_move = predict(network, FadingGame(), temperature=1).token_probabilities
    on_short = position_logits(next_logits, "short", seed)
    return Report(
        parameters=count_parameters(network),
        short=Rates.of(all_positions().unfinished, on_short.argmax(1)),
        long=measure_rates(next_logits, "long", seed),
        holdout=_holdout_rates(next_logits, training, seed),
        certificate=certify(network),
        matches={name: _both_sides(next_logits, name, seed) for name in ("random", "perfect")},
        openings={square: float(first_move[square]) for square in solve(FadingGame()).best},
        temperature=TemperatureFigures.of(on_short),
        unfinished=_unfinished(training),
    )


def _unfinished(training: dict[str, Any]) -> str | None:
    step, planned = training.get("steps"), training.get("planned_steps")
    if isinstance(step, int) and isinstance(planned, int) and step < planned:
        return f"step {step:,} of {planned:,}"
    return None


def _holdout_rates(next_logits: Predictor, training: dict[str, Any], seed: int) -> Rates | None:
    if (kept_out := kept_out_of(training)) is None:
        return None
    unseen = np.flatnonzero(kept_out & all_positions().legal.any(1))
    return measure_rates(next_logits, "short", seed, unseen) if len(unseen) else None


def _both_sides(next_logits: Predictor, name: str, seed: int) -> dict[str, Score]:
    model, starts = top_token_policy(next_logits), [FadingGame()] * MATCH_GAMES
    opponent = epsilon_greedy(EPSILONS[name], np.random.default_rng(seed))
    return {
        "X": score_of_x(model, opponent, starts),
        "O": score_of_x(opponent, model, starts).reversed(),
    }
