"""Train and measure the models of the study's pairs, over several seeds."""

import os
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from tictacformer.errors import check_path, check_whole
from tictacformer.evaluation.matches import Score
from tictacformer.evaluation.reference_players import EPSILONS, OPENINGS, rating_from
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.runs.folder import Run
from tictacformer.runs.workers import on_all_cores
from tictacformer.script.train import hyperparameters, train
from tictacformer.storage.files import check_free, write_json
from tictacformer.study.file import STUDY_FILE, STUDY_FORMAT, Study, read_study
from tictacformer.study.imitation import beside_teacher
from tictacformer.study.measures import measure_run, play_matches
from tictacformer.study.questions import MODELS
from tictacformer.study.variants import BOTH_RECIPES, find_examples, measure_shipped
from tictacformer.training.config import TrainConfig
from tictacformer.training.sweep import train_many

HOLDOUT = 0.2


def run_study(
    out: str | os.PathLike[str],
    *,
    seeds: int = 3,
    preset: str = "default",
    steps: int | None = None,
    openings: int = OPENINGS,
    device: str = "auto",
) -> Study:
    """Train and measure whatever `out` still lacks, and write `out/study.json`."""
    out = check_path("out", out)
    seeds = check_whole("seeds", seeds, 1, 100)
    openings = check_whole("openings", openings, 1, 10_000)
    budget = TrainConfig(preset=preset, steps=steps)
    # An earlier release trained more variants by imitation. Those that it began go on too.
    begun = [name for name in BOTH_RECIPES if _run(*_plan(name, budget, out)).exists]
    # A study that goes on may replace its own result, which follows from its runs.
    check_free(out / STUDY_FILE, overwrite=bool(begun), remedy="Choose another --out folder.")
    names = list(dict.fromkeys([*MODELS, *begun]))
    plans = {
        (name, seed): _plan(name, replace(budget, seed=seed), out)
        for name in (*names, "holdout")
        for seed in range(seeds)
    }
    train_many(train, list(plans.values()), device=device, resume=True)

    runs = {key: _run(*plan) for key, plan in plans.items()}
    tasks: dict[Any, partial[Any]] = {
        "shipped": partial(measure_shipped),
        "examples": partial(find_examples),
        "teacher": partial(beside_teacher),
    }
    for (name, seed), run in runs.items():
        tasks["figures", name, seed] = partial(measure_run, run)
        if name in names:
            tasks["matches", name, seed] = partial(play_matches, run, seed, openings)
    done = dict(zip(tasks, on_all_cores(list(tasks.values()), "measuring"), strict=True))

    def by_seed(kind: str, name: str) -> list[Any]:
        return [done[kind, name, seed] for seed in range(seeds)]

    study = {
        "seeds": seeds,
        "steps": done["figures", DEFAULT_VARIANT, 0]["settings"]["steps"],
        "models": {name: by_seed("figures", name) for name in names},
        "holdout": {
            "variant": DEFAULT_VARIANT,
            "share": HOLDOUT,
            "runs": by_seed("figures", "holdout"),
        },
        "tournament": _tournament({name: by_seed("matches", name) for name in names}),
        "shipped": done["shipped"],
        "examples": done["examples"],
        "teacher": asdict(done["teacher"]),
    }
    write_json(out / STUDY_FILE, STUDY_FORMAT, study)
    return read_study(out / STUDY_FILE)


def _plan(name: str, budget: TrainConfig, out: Path) -> tuple[TrainConfig, Path]:
    """The settings of one run, and its folder."""
    if name == "holdout":
        return replace(budget, holdout=HOLDOUT), out / "holdout" / f"seed-{budget.seed}"
    recipe, _, variant = name.rpartition("/")
    config = replace(budget, variant=variant, recipe=recipe or "solver")
    folder = out / config.recipe / f"seed-{budget.seed}"
    if (depth := config.model_config().depth) > 1 and budget.steps is None:
        # Deep models are compared only with each other. With fewer steps they cost no more.
        begun = _run(config, folder).settings()
        usual_steps, _, _ = hyperparameters(budget)
        config = replace(config, steps=begun["steps"] if begun else usual_steps // depth)
    return config, folder


def _run(config: TrainConfig, folder: Path) -> Run:
    return Run(folder, config.run_name)


def _tournament(matches: dict[str, list[dict[str, Score]]]) -> dict[str, Any]:
    """Each model's scores against the reference players, added over its seeds, and its Elo."""
    scores, elo = {}, {}
    for name, seeds in matches.items():
        total = {rival: sum((seed[rival] for seed in seeds), Score()) for rival in EPSILONS}
        scores[name] = {rival: {**asdict(s), "share": s.share} for rival, s in total.items()}
        elo[name] = asdict(rating_from(total))
    return {"scores": scores, "elo": elo}
