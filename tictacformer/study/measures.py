"""The study's slow measurements, cached on disk until their models change."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tictacformer.data.generator import generate_games
from tictacformer.errors import InputError
from tictacformer.evaluation.failures import loss_with_and_without_future
from tictacformer.evaluation.matches import Player, RandomPlayer, random_openings, round_robin
from tictacformer.evaluation.players import PerfectPlayer, RefereedGame, TopTokenPlayer
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.evaluation.report import evaluate
from tictacformer.games.fading import FadingGame
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.runs.folder import Run
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.checkpoint import load
from tictacformer.storage.files import read_json, write_json
from tictacformer.study.depth import through_the_blocks
from tictacformer.study.formats import MEASURED_FORMAT

OPENING_PLIES = 3


def measure_run(run: Run) -> dict[str, Any]:
    """One seed's entry in the study file."""
    model, history = load(run.checkpoint), run.history()
    settings = history.settings

    def measure() -> dict[str, Any]:
        return {
            **evaluate(run.checkpoint).as_json(),
            "future": loss_with_and_without_future(model, settings["recipe"]),
            "safe_early": _safe_early(model),
            "blocks": {
                "untrained": through_the_blocks(untrained(model.config, settings["seed"])),
                "trained": through_the_blocks(model),
            },
        }

    return {
        **_kept(run.folder / f"{run.name}.measured.json", _fingerprint([model]), measure),
        "settings": settings,
        "loss": history.rows[-1]["loss"],
        "cpu_seconds": history.rows[-1]["cpu_seconds"],
        "curves": {name: history.column(name) for name in ("step", "loss", "safe")},
    }


def play_round(runs: Mapping[str, Run], seed: int, openings: int, out: Path) -> dict[str, Any]:
    """One seed's round robin: first name -> second name -> the score of the first."""
    models = {name: load(run.checkpoint) for name, run in runs.items()}

    def play() -> dict[str, Any]:
        players: dict[str, Player[RefereedGame]] = {
            name: TopTokenPlayer(predictor(model)) for name, model in models.items()
        }
        players |= {"perfect": PerfectPlayer(seed), "random": RandomPlayer(seed)}
        plain = random_openings(FadingGame(), openings, OPENING_PLIES, seed)
        table: dict[str, Any] = {}
        for (first, second), score in round_robin(
            players, [RefereedGame(opening.moves) for opening in plain]
        ).items():
            table.setdefault(first, {})[second] = asdict(score)
        return table

    subject = f"{_fingerprint(models.values())} {openings}"
    return _kept(out / "tournament" / f"seed-{seed}.measured.json", subject, play)


def _safe_early(model: Transformer) -> float:
    """The safe rate in games of up to three moves. Each token names its side, so there the last
    move gives the whole order away."""
    table = all_positions()
    return measure_rates(predictor(model), positions=np.flatnonzero(table.depth <= 3)).safe


def _fingerprint(models: Iterable[Transformer]) -> str:
    """Made from logits, so that it changes with the weights and with the model's code."""
    contexts = generate_games(64).last_contexts()
    return hashlib.sha256(b"".join(predictor(m)(contexts).tobytes() for m in models)).hexdigest()


def _kept(path: Path, subject: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    with suppress(InputError):  # A file that is missing or damaged is made again.
        kept = read_json(path, MEASURED_FORMAT)
        if kept["subject"] == subject:
            return dict(kept["figures"])
    write_json(path, MEASURED_FORMAT, {"subject": subject, "figures": measure()})
    return dict(read_json(path, MEASURED_FORMAT)["figures"])
