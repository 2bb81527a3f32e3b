"""A study's results in words and rows, for the terminal and the app alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tictacformer.formatting import percent
from tictacformer.model.config import ABLATIONS
from tictacformer.training.config import shipped_name

Study = dict[str, Any]


def summary_rows(study: Study) -> list[dict[str, str]]:
    """One row for each recipe and variant."""
    rows = []
    for name, runs in study["models"].items():
        rating = study["tournament"]["elo"][name]
        rows.append(
            {
                "model": name,
                "safe, short": _with_range(_figures(runs, "short", "safe"), percent),
                "safe, long": _with_range(_figures(runs, "long", "safe"), percent),
                "best": _with_range(_figures(runs, "short", "best"), percent),
                "legal": percent(_figures(runs, "short", "legal").mean()),
                "loss": f"{_figures(runs, 'loss').mean():.3f}",
                "mistakes": _with_range(
                    _figures(runs, "certificate", "mistakes"), "{:,.0f}".format
                ),
                "certified": f"{_figures(runs, 'certificate', 'certified').sum():.0f}/{len(runs)}",
                "Elo (95%)": "{elo:.0f} ({low:.0f} to {high:.0f})".format(**rating),
            }
        )
    return rows


def curve(study: Study, name: str, metric: str) -> dict[str, list[float]]:
    """A metric at each saved step: its mean, lowest and highest over the seeds."""
    runs = study["models"][name]
    values = _figures(runs, "curves", metric)
    return {
        "step": runs[0]["curves"]["step"],
        "mean": values.mean(0).tolist(),
        "low": values.min(0).tolist(),
        "high": values.max(0).tolist(),
    }


def worth_of_parts(study: Study, recipe: str) -> str:
    """What each ablation costs, and which cost no more than another seed would."""
    whole = _figures(study["models"][shipped_name(recipe, "1-head")], "short", "safe")
    changes, unclear = [], []
    for variant in ABLATIONS:
        rates = _figures(study["models"][shipped_name(recipe, variant)], "short", "safe")
        changes.append(f"{variant} {100 * (rates.mean() - whole.mean()):+.2f}")
        if rates.max() >= whole.min() and rates.min() <= whole.max():
            unclear.append(variant)
    text = f"Points of safe rate against 1-head, by the {recipe} recipe: {', '.join(changes)}."
    if unclear:
        text += f" The seeds of {' and '.join(unclear)} overlap those of 1-head: no clear effect."
    return text


def future_lesson(study: Study, recipe: str) -> str:
    cheat, honest = (study["models"][shipped_name(recipe, v)] for v in ("no-causal", "1-head"))
    seeing, blind = (_figures(cheat, "future", view).mean() for view in ("with", "without"))
    return (
        f"By the {recipe} recipe, no-causal's loss on fresh games is {seeing:.3f} when it can see "
        f"the future and {blind:.3f} when it cannot. That of 1-head is "
        f"{_figures(honest, 'future', 'without').mean():.3f} either way."
    )


def holdout_lesson(study: Study) -> str:
    holdout = study["holdout"]
    unseen, overall = (_figures(holdout["runs"], part, "safe") for part in ("holdout", "short"))
    return (
        f"With {holdout['share']:.0%} of the symmetry classes never labelled, {holdout['variant']} "
        f"is safe on {_with_range(unseen, percent)} of those positions, and on "
        f"{_with_range(overall, percent)} of all."
    )


def _figures(runs: list[Any], *keys: str) -> NDArray[np.float64]:
    """`run[key][key]...` of each seed's run."""
    for key in keys:
        runs = [run[key] for run in runs]
    return np.array(runs, np.float64)


def _with_range(values: NDArray[np.float64], show: Callable[[float], str]) -> str:
    if values.min() == values.max():
        return show(values[0])
    return f"{show(values.mean())} ({show(values.min())} to {show(values.max())})".replace(
        "% to", " to"
    )
