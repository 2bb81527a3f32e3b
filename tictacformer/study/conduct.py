"""The ablation study: every variant, by both recipes, over several seeds."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tictacformer.errors import check_whole
from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.failures import loss_with_and_without_future, typical_failure
from tictacformer.evaluation.matches import (
    Player,
    RandomPlayer,
    Score,
    random_openings,
    round_robin,
)
from tictacformer.evaluation.players import PerfectPlayer, RefereedGame, TopTokenPlayer
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.report import evaluate
from tictacformer.games.fading import FadingGame
from tictacformer.model.checkpoint import load
from tictacformer.model.config import ABLATIONS, DEFAULT_VARIANT, VARIANTS
from tictacformer.runs.folder import Run
from tictacformer.storage.files import Format, read_json, shipped_folder, write_json
from tictacformer.training.config import RECIPES, TrainConfig, shipped_name
from tictacformer.training.launch import train_many

STUDY_FORMAT = Format("study", 1)
STUDY_FILE = "study.json"
HOLDOUT = 0.2
OPENING_PLIES = 3


def run_study(
    out: Path,
    *,
    seeds: int = 3,
    preset: str = "default",
    steps: int | None = None,
    openings: int = 50,
    device: str = "auto",
) -> dict[str, Any]:
    """Train whatever `out` still lacks, measure it all, and write `out/study.json`."""
    check_whole("seeds", seeds, 1, 100)
    check_whole("openings", openings, 1, 504)
    budget: dict[str, Any] = {"preset": preset, "steps": steps}
    entries = {
        shipped_name(recipe, variant): [
            (TrainConfig(variant=variant, recipe=recipe, seed=seed, **budget), out / recipe)
            for seed in range(seeds)
        ]
        for recipe in RECIPES
        for variant in VARIANTS
    }
    entries["holdout"] = [
        (TrainConfig(holdout=HOLDOUT, seed=seed, **budget), out / "holdout")
        for seed in range(seeds)
    ]
    jobs = {
        name: [(config, folder / f"seed-{config.seed}") for config, folder in group]
        for name, group in entries.items()
    }
    train_many([job for group in jobs.values() for job in group], device=device, resume=True)
    runs = {name: [Run(folder, c.variant) for c, folder in group] for name, group in jobs.items()}

    holdout = [_measure(run) for run in runs.pop("holdout")]
    study = {
        "seeds": seeds,
        "steps": TrainConfig(**budget).total_steps,
        "models": {name: [_measure(run) for run in group] for name, group in runs.items()},
        "holdout": {"variant": DEFAULT_VARIANT, "share": HOLDOUT, "runs": holdout},
        "tournament": _tournament(runs, seeds, openings),
        "failures": shipped_failures(),
    }
    write_json(out / STUDY_FILE, STUDY_FORMAT, study)
    return read_study(out / STUDY_FILE)


def read_study(path: Path | None = None) -> dict[str, Any]:
    """A study's results; by default, those that ship."""
    return read_json(path or shipped_folder() / STUDY_FILE, STUDY_FORMAT)


def shipped_failures() -> dict[str, Any]:
    """Found on the shipped weights, so that the app can replay them."""
    names = [shipped_name(recipe, variant) for recipe in RECIPES for variant in ABLATIONS]
    failures = {name: typical_failure(load(name)) for name in names}
    return {name: asdict(failure) if failure else None for name, failure in failures.items()}


def _measure(run: Run) -> dict[str, Any]:
    history = run.history()
    return {
        **evaluate(run.checkpoint).as_json(),
        "loss": history.rows[-1]["loss"],
        "cpu_seconds": history.rows[-1]["cpu_seconds"],
        "future": loss_with_and_without_future(load(run.checkpoint), history.settings["recipe"]),
        "curves": {name: [row[name] for row in history.rows] for name in ("step", "loss", "safe")},
    }


def _tournament(runs: dict[str, list[Run]], seeds: int, openings: int) -> dict[str, Any]:
    """One round robin for each seed, each with its own openings, added together."""
    scores: dict[tuple[str, str], Score] = {}
    for seed in range(seeds):
        players: dict[str, Player[RefereedGame]] = {
            name: TopTokenPlayer(predictor(load(group[seed].checkpoint)))
            for name, group in runs.items()
        }
        players |= {"perfect": PerfectPlayer(seed), "random": RandomPlayer(seed)}
        plain = random_openings(FadingGame(), openings, OPENING_PLIES, seed)
        starts = [RefereedGame(opening.moves) for opening in plain]
        for pair, score in round_robin(players, starts).items():
            scores[pair] = scores.get(pair, Score()) + score
    table: dict[str, dict[str, Any]] = {name: {} for name in players}
    for (first, second), score in scores.items():
        for one, other, seen in ((first, second, score), (second, first, score.reversed())):
            table[one][other] = {**asdict(seen), "share": seen.share}
    ratings = elo_ratings(scores, anchor="random")
    return {"scores": table, "elo": {name: asdict(rating) for name, rating in ratings.items()}}
