"""Everything that `evaluate` measures about one model."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tictacformer.data.labels import held_out
from tictacformer.errors import MAX_SEED, check_whole
from tictacformer.evaluation.certificate import Certificate, certify
from tictacformer.evaluation.matches import Player, RandomPlayer, Score, play_games
from tictacformer.evaluation.players import PerfectPlayer, RefereedGame, TopTokenPlayer
from tictacformer.evaluation.predictions import Predictor, predict, predictor
from tictacformer.evaluation.rates import Rates, measure_rates
from tictacformer.games.fading import FadingGame
from tictacformer.model.checkpoint import load, read_info
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.positions import all_positions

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

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["certificate"]["certified"] = self.certificate.certified
        return fields


def evaluate(model: Transformer | str | os.PathLike[str], seed: int = 0) -> Report:
    """Measure a model, a shipped name or a checkpoint. `seed` picks histories and opponents."""
    check_whole("seed", seed, 0, MAX_SEED)
    training = {} if isinstance(model, Transformer) else read_info(model).training
    network = model if isinstance(model, Transformer) else load(model)
    next_logits = predictor(network)
    first_move = predict(network, FadingGame(), temperature=1).token_probabilities
    return Report(
        parameters=network.parameter_count,
        short=measure_rates(next_logits, "short", seed),
        long=measure_rates(next_logits, "long", seed),
        holdout=_holdout_rates(next_logits, training, seed),
        certificate=certify(network),
        matches={
            "random": _both_sides(next_logits, RandomPlayer(seed)),
            "perfect": _both_sides(next_logits, PerfectPlayer(seed)),
        },
        openings={square: float(first_move[square]) for square in solve(FadingGame()).best},
    )


def _holdout_rates(next_logits: Predictor, training: dict[str, Any], seed: int) -> Rates | None:
    if not training.get("holdout"):
        return None
    run_seed = training.get("seed", 0)
    check_whole("the checkpoint's seed", run_seed, 0, MAX_SEED)
    unseen = np.flatnonzero(held_out(training["holdout"], run_seed) & all_positions().legal.any(1))
    return measure_rates(next_logits, "short", seed, unseen) if len(unseen) else None


def _both_sides(next_logits: Predictor, opponent: Player[RefereedGame]) -> dict[str, Score]:
    player, starts = TopTokenPlayer(next_logits), [RefereedGame()] * MATCH_GAMES
    return {
        "X": Score.of("X", play_games(player, opponent, starts)),
        "O": Score.of("O", play_games(opponent, player, starts)),
    }
