"""The files that `compare` writes. In each, a user's text stays text."""

import csv
import io
import re
from contextlib import suppress
from html import escape

from plotly.graph_objects import Figure, Scatter

from tictacformer.cli.compare_tables import Results, Row
from tictacformer.errors import InputError
from tictacformer.evaluation.curves import curve_of, training_curves
from tictacformer.runs.folder import Metrics

CURVES = {
    "safe": "Safe rate in training, on a sample",
    "validation_loss": "Validation loss",
    "loss": "Training loss",
}
FINAL = {"safe": "Final safe rate, short histories", "elo": "Final Elo, with random play at 0"}
RANGE = "Over several seeds, a figure is their mean, with the lowest and highest."


def as_csv(results: Results) -> str:
    """With a byte-order mark, without which Excel misreads accents."""

    def literal(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
        return f"'{cell}" if is_formula else cell

    text, rows = io.StringIO(), [results.records[0], *map(dict.values, results.records)]
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(literal, row) for row in rows)
    return "\ufeff" + text.getvalue()


def as_markdown(results: Results) -> str:
    def literal(cell: object) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(str(cell).split()))

    header = results.summary[0]
    rows = [header, *map(dict.values, results.summary)]
    lines = [f"| {' | '.join(map(literal, row))} |" for row in rows]
    lines.insert(1, "| --- |" + " ---: |" * (len(header) - 1))
    return "\n\n".join(["\n".join(lines), RANGE, *map(literal, results.notes)]) + "\n"


def as_figure(results: Results) -> str:
    """An HTML page that needs no network: the curves, and then the final results."""
    histories: dict[str, list[list[Metrics]]] = {label: [] for label in results.runs}
    for label, runs in results.runs.items():
        for run in runs:
            with suppress(InputError):  # A checkpoint need not have a history.
                histories[label].append(run.history().rows)
    figures = []
    for metric, title in CURVES.items():
        curves = {n: [curve_of(rows, metric) for rows in seeds] for n, seeds in histories.items()}
        if any(map(any, curves.values())):
            figures.append(training_curves(curves, title, percent=metric == "safe", log_x=True))
    figures += [_final(results.records, k) for k in FINAL if f"{k}_mean" in results.records[0]]
    parts = [f"<p>{escape(note)}</p>" for note in (RANGE, *results.notes)] + [
        figure.update_layout(template="plotly_white").to_html(
            {"displaylogo": False}, include_plotlyjs=figure is figures[0], full_html=False
        )
        for figure in figures
    ]
    head = '<!doctype html><meta charset="utf-8"><title>Comparison</title>'
    return f'{head}<body style="font-family: sans-serif">{"".join(parts)}</body>'


def _final(records: list[Row], key: str) -> Figure:
    mean, low, high = ([row[f"{key}_{end}"] for row in records] for end in ("mean", "low", "high"))
    above, below = ([abs(a - b) for a, b in zip(mean, end, strict=True)] for end in (high, low))
    names = [escape(row["name"], quote=False) for row in records]  # Plotly reads tags in labels.
    points = Scatter(x=mean, y=names, mode="markers", error_x={"array": above, "arrayminus": below})
    figure = Figure(points, {"title": FINAL[key], "height": 220 + 24 * len(records)})
    figure.update_xaxes(tickformat=".2~%" if key == "safe" else None)
    return figure.update_yaxes(type="category", autorange="reversed")


WRITERS = {"csv": as_csv, "markdown": as_markdown, "figure": as_figure}
