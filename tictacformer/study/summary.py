"""A study's results in words and rows, for the terminal and the app alike."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tictacformer.formatting import percent, with_range
from tictacformer.study.file import Study, figures


def summary_rows(study: Study) -> list[dict[str, str]]:
    """One row for each model."""
    rows = []
    for name, runs in study["models"].items():
        rating = study["tournament"]["elo"][name]
        rows.append(
            {
                "model": name,
                "steps": f"{runs[0]['curves']['step'][-1]:,}",
                "safe, short": _with_range(figures(runs, "short", "safe"), percent),
                "safe, long": _with_range(figures(runs, "long", "safe"), percent),
                "best": _with_range(figures(runs, "short", "best"), percent),
                "legal": percent(figures(runs, "short", "legal").mean()),
                "loss": f"{figures(runs, 'loss').mean():.3f}",
                "certified": f"{figures(runs, 'certificate', 'certified').sum():.0f}/{len(runs)}",
                "Elo (95%)": "{elo:.0f} ({low:.0f} to {high:.0f})".format(**rating),
            }
        )
    return rows


def curve(study: Study, name: str, metric: str) -> dict[str, list[float]]:
    """A metric at each saved step: its mean, lowest and highest over the seeds."""
    runs = study["models"][name]
    values = figures(runs, "curves", metric)
    return {
        "step": runs[0]["curves"]["step"],
        "mean": values.mean(0).tolist(),
        "low": values.min(0).tolist(),
        "high": values.max(0).tolist(),
    }


def holdout_result(study: Study) -> str:
    """A sentence on how a model does in positions that it never trained on."""
    holdout = study["holdout"]
    unseen, overall = (figures(holdout["runs"], part, "safe") for part in ("holdout", "short"))
    return (
        f"With {holdout['share']:.0%} of the positions and their symmetries held out of training, "
        f"{holdout['variant']} is safe on {_with_range(unseen, percent)} of those, and on "
        f"{_with_range(overall, percent)} of all."
    )


def _with_range(values: NDArray[np.float64], show: Callable[[float], str]) -> str:
    return with_range(values.mean(), values.min(), values.max(), show)
