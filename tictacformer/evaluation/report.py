"""Everything that `evaluate` measures about one model."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from torch import nn

from tictacformer.data.labels import held_out
from tictacformer.errors import MAX_SEED, check_whole
from tictacformer.evaluation.array_matches import (
    Policy,
    perfect_policy,
    random_policy,
    score_of_x,
    top_token_policy,
)
from tictacformer.evaluation.certificate import Certificate, certify
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.matches import Score
from tictacformer.evaluation.predictions import Predictor, predict
from tictacformer.evaluation.rates import Rates, measure_rates, position_logits
from tictacformer.evaluation.temperature import TemperatureFigures, temperature_figures
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.positions import Flags, all_positions
from tictacformer.storage.checkpoint import ModelName, as_model, read_info
from tictacformer.torch_helpers import count_parameters

MATCH_GAMES = 500  # against each opponent, from each side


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
        matches={
            "random": _both_sides(next_logits, random_policy(seed)),
            "perfect": _both_sides(next_logits, perfect_policy(seed)),
        },
        openings={square: float(first_move[square]) for square in solve(FadingGame()).best},
        temperature=temperature_figures(on_short),
        unfinished=_unfinished(training),
    )


def _unfinished(training: dict[str, Any]) -> str | None:
    step, planned = training.get("steps"), training.get("planned_steps")
    if isinstance(step, int) and isinstance(planned, int) and step < planned:
        return f"step {step:,} of {planned:,}"
    return None


def kept_out_of(training: dict[str, Any]) -> Flags | None:
    """[positions] those that a run never labelled, from what its checkpoint says of it."""
    if not training.get("holdout"):
        return None
    run_seed = check_whole("the checkpoint's seed", training.get("seed", 0), 0, MAX_SEED)
    return held_out(training["holdout"], run_seed, swap_sides="edition" in training)


def _holdout_rates(next_logits: Predictor, training: dict[str, Any], seed: int) -> Rates | None:
    if (kept_out := kept_out_of(training)) is None:
        return None
    unseen = np.flatnonzero(kept_out & all_positions().legal.any(1))
    return measure_rates(next_logits, "short", seed, unseen) if len(unseen) else None


def _both_sides(next_logits: Predictor, opponent: Policy) -> dict[str, Score]:
    model, start = top_token_policy(next_logits), [FadingGame()]
    return {
        "X": score_of_x(model, opponent, start, MATCH_GAMES),
        "O": score_of_x(opponent, model, start, MATCH_GAMES).reversed(),
    }
