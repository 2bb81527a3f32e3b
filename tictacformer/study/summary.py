"""A study's results as rows and curves, for the terminal and the app alike."""

from collections.abc import Callable, Iterable
from statistics import fmean

from tictacformer.formatting import percent, with_range
from tictacformer.study.file import Study, figures


def summary_rows(study: Study) -> list[dict[str, str]]:
    """One row for each model."""
    elo = "Elo (95%)" if study["format_version"] > 2 else "round-robin Elo (95%)"
    return [
        {
            "model": name,
            "steps": mean_and_range((run["curves"]["step"][-1] for run in runs), "{:,.0f}".format),
            "safe, short": mean_and_range(figures(runs, "short", "safe")),
            "safe, long": mean_and_range(figures(runs, "long", "safe")),
            "best": percent(figures(runs, "short", "best").mean()),
            "legal": percent(figures(runs, "short", "legal").mean()),
            "loss": f"{figures(runs, 'loss').mean():.3f}",
            "certified": f"{figures(runs, 'certificate', 'certified').sum():.0f}/{len(runs)}",
            elo: "{elo:.0f} ({low:.0f} to {high:.0f})".format(**study["tournament"]["elo"][name]),
        }
        for name, runs in study["models"].items()
    ]


def curves(study: Study, names: Iterable[str], metric: str) -> dict[str, list[dict[float, float]]]:
    """For `training_curves`: each model's "safe" or "loss" at each saved step, for each seed."""
    kept = {name: [run["curves"] for run in study["models"][name]] for name in names}
    return {
        name: [dict(zip(seed["step"], seed[metric], strict=False)) for seed in seeds]
        for name, seeds in kept.items()
    }


def holdout_result(study: Study) -> str:
    """How a model does in positions that it never trained on."""
    holdout = study["holdout"]
    unseen, overall = (figures(holdout["runs"], part, "safe") for part in ("holdout", "short"))
    return (
        f"With {holdout['share']:.0%} of the positions and their symmetries held out of training, "
        f"{holdout['variant']} is safe on {mean_and_range(unseen)} of those, and on "
        f"{mean_and_range(overall)} of all."
    )


def mean_and_range(seeds: Iterable[float], show: Callable[[float], str] = percent) -> str:
    values = list(seeds)
    return with_range(fmean(values), min(values), max(values), show)
