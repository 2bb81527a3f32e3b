"""The ablation study: every variant by both recipes, and the fair pairs, over several seeds."""

import os
from dataclasses import asdict
from functools import partial
from typing import Any

from tictacformer.errors import check_path, check_whole
from tictacformer.evaluation.elo import elo_ratings
from tictacformer.evaluation.matches import Score
from tictacformer.model.config import DEFAULT_VARIANT, EXPERIMENTS, VARIANTS
from tictacformer.runs.folder import Run
from tictacformer.runs.workers import on_all_cores
from tictacformer.storage.files import write_json
from tictacformer.storage.shipped import SHIPPED
from tictacformer.study.examples import shipped_examples, shipped_failures
from tictacformer.study.file import STUDY_FILE, Study, read_study
from tictacformer.study.formats import STUDY_FORMAT
from tictacformer.study.imitation import beside_teacher
from tictacformer.study.measures import measure_run, play_round
from tictacformer.study.questions import PAIRS
from tictacformer.training.config import RECIPES, TrainConfig, shipped_name
from tictacformer.training.launch import train_many

HOLDOUT = 0.2


def run_study(
    out: str | os.PathLike[str],
    *,
    seeds: int = 3,
    preset: str = "default",
    steps: int | None = None,
    openings: int = 50,
    device: str = "auto",
) -> Study:
    """Train and measure whatever `out` still lacks, and write `out/study.json`."""
    out = check_path("out", out)
    seeds = check_whole("seeds", seeds, 1, 100)
    openings = check_whole("openings", openings, 1, 504)
    config = partial(TrainConfig, preset=preset, steps=steps)
    jobs = {
        (name, seed): (config(seed=seed, **settings), out / folder / f"seed-{seed}")
        for name, (folder, settings) in _entries().items()
        for seed in range(seeds)
    }
    train_many(list(jobs.values()), device=device, resume=True)

    runs = {key: Run(folder, trained.variant) for key, (trained, folder) in jobs.items()}
    players = [name for name in _entries() if name != "holdout"]
    rounds = [
        partial(play_round, {name: runs[name, seed] for name in players}, seed, openings, out)
        for seed in range(seeds)
    ]
    measures = [partial(measure_run, run) for run in runs.values()]
    of_shipped: list[partial[Any]] = [
        partial(job) for job in (shipped_examples, shipped_failures, beside_teacher)
    ]
    examples, failures, teacher, *results = on_all_cores(
        [*of_shipped, *rounds, *measures], "measuring"
    )
    measured = dict(zip(runs, results[seeds:], strict=True))
    models = {name: [measured[name, seed] for seed in range(seeds)] for name in _entries()}
    holdout = {"variant": DEFAULT_VARIANT, "share": HOLDOUT, "runs": models.pop("holdout")}
    study = {
        "seeds": seeds,
        "steps": config().total_steps,
        "models": models,
        "holdout": holdout,
        "tournament": _tournament(results[:seeds]),
        "failures": failures,
        "examples": examples,
        "teacher": asdict(teacher),
    }
    write_json(out / STUDY_FILE, STUDY_FORMAT, study)
    return read_study(out / STUDY_FILE)


def _entries() -> dict[str, tuple[str, dict[str, Any]]]:
    """By name: the folder of its runs, and its settings. A user's own variant is left out."""
    paired = {name for pair in PAIRS for name in pair.names}
    models = [(recipe, name) for recipe in RECIPES for name in VARIANTS if name in SHIPPED]
    models += [("solver", name) for name in EXPERIMENTS if name in paired]
    return {
        shipped_name(recipe, variant): (recipe, {"variant": variant, "recipe": recipe})
        for recipe, variant in models
    } | {"holdout": ("holdout", {"holdout": HOLDOUT})}


def _tournament(rounds: list[dict[str, Any]]) -> dict[str, Any]:
    """The seeds' round robins, each from its own openings, added together."""
    scores = {
        (first, second): sum((Score(**played[first][second]) for played in rounds), Score())
        for first, rivals in rounds[0].items()
        for second in rivals
    }
    table: dict[str, dict[str, Any]] = {}
    for (first, second), score in scores.items():
        for one, other, seen in ((first, second, score), (second, first, score.reversed())):
            table.setdefault(one, {})[other] = {**asdict(seen), "share": seen.share}
    ratings = elo_ratings(scores, anchor="random")
    return {"scores": table, "elo": {name: asdict(rating) for name, rating in ratings.items()}}
