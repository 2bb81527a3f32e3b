"""The files that `compare` writes: its table as CSV or Markdown, and a Plotly figure."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from html import escape
from itertools import cycle
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np

from tictacformer.cli.sweep import FIGURES, Group, labels, summary_table
from tictacformer.errors import InputError
from tictacformer.runs.folder import Run
from tictacformer.storage.checkpoint import locate
from tictacformer.storage.files import explain_write_errors, write_bytes

CURVES = {"safe": "Safe rate in training, on a sample", "loss": "Training loss"}
RESULTS = {"safe": "Final safe rate, short histories", "elo": "Final Elo, with random play at 0"}
RANGE = "Figures are means over the seeds, with the lowest and highest."


def check_free(paths: Sequence[Path], *, overwrite: bool) -> None:
    """Refuse a file's name before the measuring, rather than after it."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--csv, --markdown and --figure each need a file of their own.")
    for path in paths:
        with explain_write_errors(path):
            if path.exists() and not overwrite:
                raise InputError(f"{path} exists. Add --overwrite, or choose another file.")


def write_files(files: Mapping[str, Path], groups: Sequence[Group], notes: Sequence[str]) -> None:
    writers = {"csv": as_csv, "markdown": as_markdown, "figure": as_html}
    for kind, path in files.items():
        write_bytes(path, writers[kind](groups, notes).encode())


def as_csv(groups: Sequence[Group], notes: Sequence[str]) -> str:
    """A row for each group, with unrounded numbers. Its training settings show what differs."""
    rows = [
        {
            "name": label,
            "seeds": len(group["runs"]),
            "parameters": group["parameters"],
            **{f"{key}_{end}": group[key][end] for key in FIGURES for end in group[key]},
            "certified": group["certified"],
            **{key: value for key, value in group["settings"].items() if key != "name"},
            **group["runs"][0]["training"],
        }
        for label, group in zip(labels(groups), groups, strict=True)
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_markdown(groups: Sequence[Group], notes: Sequence[str]) -> str:
    def literal(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    header, rows = summary_table(groups)
    lines = [f"| {' | '.join(map(literal, row))} |" for row in (header, *rows)]
    lines.insert(1, "| --- |" + " ---: |" * (len(header) - 1))
    return "\n\n".join(["\n".join(lines), RANGE, *map(literal, notes)]) + "\n"


def as_html(groups: Sequence[Group], notes: Sequence[str]) -> str:
    """A page that needs no network: the curves above, and the final results below."""
    return str(figure(groups, notes).to_html(config={"displaylogo": False}))


def figure(groups: Sequence[Group], notes: Sequence[str]) -> Any:
    from plotly.colors import qualitative
    from plotly.subplots import make_subplots

    plots = make_subplots(2, 2, subplot_titles=[*CURVES.values(), *RESULTS.values()])
    for name, group, colour in zip(labels(groups), groups, cycle(qualitative.D3), strict=False):
        label = escape(name, quote=False)  # Plotly reads tags in every label.
        shared = {"name": label, "legendgroup": label, "showlegend": False}
        for column, metric in enumerate(CURVES, 1):
            for trace in _curve(group, metric, colour):
                plots.add_trace(trace | shared, 1, column)
        for column, key in enumerate(RESULTS, 1):
            point = _point(label, colour, **group[key])
            plots.add_trace(point | shared | {"showlegend": column == 1}, 2, column)

    plots.update_xaxes(title_text="step", type="log", row=1)
    plots.update_yaxes(tickformat=".0%", row=1, col=1)
    plots.update_xaxes(tickformat=".2~%", row=2, col=1)
    plots.update_yaxes(type="category", autorange="reversed", row=2)
    plots.update_yaxes(showticklabels=False, row=2, col=2)
    lines = [escape(line, quote=False) for note in (RANGE, *notes) for line in wrap(note, 130)]
    title = {"text": "<br>".join(lines), "font": {"size": 13}, "y": 0.97, "yanchor": "top"}
    top = 70 + 18 * len(lines)
    return plots.update_layout(
        title=title, template="plotly_white", margin={"t": top}, height=top + 650 + 12 * len(groups)
    )


def _curve(group: Group, metric: str, colour: str) -> list[dict[str, Any]]:
    """A band from the lowest seed to the highest, and the mean, at the steps that all recorded."""
    seeds = []
    for run in group["runs"]:
        path = locate(run["model"])
        with suppress(InputError):  # A checkpoint need not have a history.
            rows = Run(path.parent, path.stem).history().rows
            seeds.append({row["step"]: row[metric] for row in rows})
    if not seeds:
        return []
    steps = [step for step in seeds[0] if all(step in seed for seed in seeds)]
    values = np.array([[seed[step] for step in steps] for seed in seeds])
    outline = [*values.max(0).tolist(), *values.min(0).tolist()[::-1]]
    band = {"x": steps + steps[::-1], "y": outline, "fill": "toself", "fillcolor": colour}
    return [
        {"mode": "lines", **band, "opacity": 0.2, "line": {"width": 0}, "hoverinfo": "skip"},
        {"mode": "lines", "x": steps, "y": values.mean(0).tolist(), "line": {"color": colour}},
    ]


def _point(label: str, colour: str, mean: float, low: float, high: float) -> dict[str, Any]:
    bar = {"array": [high - mean], "arrayminus": [mean - low], "color": colour}
    marker = {"color": colour, "size": 9}
    return {"mode": "markers", "x": [mean], "y": [label], "error_x": bar, "marker": marker}
