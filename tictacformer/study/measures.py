"""What the study measures of each run. It is kept on disk until the model changes."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.generator import generate_games
from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import positions_in, token_labels
from tictacformer.errors import InputError
from tictacformer.evaluation.matches import Score
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.evaluation.reference_players import reference_scores
from tictacformer.evaluation.report import evaluate
from tictacformer.model.config import CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.runs.folder import Run
from tictacformer.solvers.positions import Flags, all_positions
from tictacformer.storage.checkpoint import load
from tictacformer.storage.files import read_json, write_json
from tictacformer.study.file import MEASURED_FORMAT

FRESH_GAMES = 2_000
SAMPLE = 512  # positions


def measure_run(run: Run) -> dict[str, Any]:
    """One seed's entry in the study file."""
    model, history = load(run.checkpoint), run.history()
    settings = history.settings

    def measure() -> dict[str, Any]:
        # Each token names its side, so in up to three moves the last one gives the order away.
        early = np.flatnonzero(all_positions().depth <= 3)
        return {
            **evaluate(run.checkpoint).as_json(),
            "future": loss_with_and_without_future(model, settings["recipe"]),
            "safe_early": measure_rates(predictor(model), positions=early).safe,
            "blocks": {
                "untrained": through_the_blocks(untrained(model.config, settings["seed"])),
                "trained": through_the_blocks(model),
            },
        }

    return {
        **_kept(run.folder / f"{run.name}.measured.json", _fingerprint(model), measure),
        "settings": settings,
        "loss": history.rows[-1]["loss"],
        "cpu_seconds": history.rows[-1]["cpu_seconds"],
        "curves": {name: history.column(name) for name in ("step", "loss", "safe")},
    }


def play_matches(run: Run, seed: int, openings: int) -> dict[str, Score]:
    """The run's score against each reference player."""
    model, path = load(run.checkpoint), run.folder / f"{run.name}.matches.measured.json"

    def play() -> dict[str, Any]:
        return {"model": {k: asdict(s) for k, s in reference_scores(model, seed, openings).items()}}

    scores = _kept(path, f"{_fingerprint(model)} {openings}", play)["model"]
    return {opponent: Score(**score) for opponent, score in scores.items()}


@torch.no_grad()
def loss_with_and_without_future(model: Transformer, recipe: str) -> dict[str, float]:
    """The loss on fresh games: shown whole, as in training, and cut off at each move, as in play.

    It is the negative log-likelihood of the solver's best moves, or for imitation of the next move.
    """
    games = generate_games(FRESH_GAMES, max_moves=CONTEXT_LENGTH - 1).last_contexts()
    tokens, has_next = torch.from_numpy(games).long(), games[:, 1:] != PAD
    if recipe == "solver":
        right = token_labels().best[positions_in(games)[:, :-1][has_next]]
    else:
        right = np.eye(VOCAB_SIZE, dtype=bool)[games[:, 1:][has_next]]
    whole = model(tokens)[:, :-1]
    cut = torch.zeros_like(whole)
    for pos, rows in enumerate(has_next.T):
        if rows.any():
            cut[rows, pos] = model(tokens[rows, : pos + 1])[:, -1]
    return {
        "with": float(_nll(whole[has_next], right)),
        "without": float(_nll(cut[has_next], right)),
    }


def through_the_blocks(model: Transformer) -> dict[str, list[float]]:
    """Three measures, on a fixed sample of positions.

    `gradient`, for each block: the norm of the gradient of its weights, for the negative
    log-likelihood of the best moves. The other two are of the last token's residual stream, before
    the first block and after each. `size` is its root mean square. `signal` is its variance over
    the games, divided by its mean square: at 0, every game looks the same from there on.
    """
    positions = np.random.default_rng(0).choice(all_positions().unfinished, SAMPLE, replace=False)
    games = games_reaching(positions, 0)
    tokens = torch.from_numpy(games.last_contexts()).long()[:, : games.lengths.max() + 1]
    last = (torch.arange(SAMPLE), torch.from_numpy(games.lengths))
    streams: list[Tensor] = []

    def record(name: str, tensor: Tensor) -> Tensor:
        if name == "blocks.0.resid_pre" or name.endswith(".resid_post"):
            streams.append(tensor.detach()[last].double())
        return tensor

    def gradient_norm(weights: list[torch.nn.Parameter]) -> float:
        parts = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return float(torch.cat([part.flatten() for part in parts]).double().norm())

    with torch.enable_grad():
        loss = _nll(model(tokens, record)[last], token_labels().best[positions])
    return {
        "gradient": [gradient_norm(list(block.parameters())) for block in model.blocks],
        "size": [float(stream.square().mean().sqrt()) for stream in streams],
        "signal": [float(s.var(0).mean() / s.square().mean().clamp(min=1e-30)) for s in streams],
    }


def _nll(logits: Tensor, right: Flags) -> Tensor:
    """The mean of −log of the total probability on the `right` tokens."""
    on_right = logits.log_softmax(1).masked_fill(torch.from_numpy(~right), -torch.inf)
    return -on_right.logsumexp(1).mean()


def _fingerprint(model: Transformer) -> str:
    """Made from logits, so that it changes with the weights and with the model's code."""
    logits = predictor(model)(generate_games(64).last_contexts())
    return hashlib.sha256(logits.tobytes()).hexdigest()


def _kept(path: Path, subject: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    with suppress(InputError):  # A file that is missing or damaged is made again.
        kept = read_json(path, MEASURED_FORMAT)
        if kept["subject"] == subject:
            return dict(kept["figures"])
    write_json(path, MEASURED_FORMAT, {"subject": subject, "figures": measure()})
    return dict(read_json(path, MEASURED_FORMAT)["figures"])
