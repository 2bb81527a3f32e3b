"""Your own models beside the shipped ones: rates, certificate, Elo and training curves."""

from contextlib import suppress

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.evaluation.reference_players import rate
from tictacformer.evaluation.report import evaluate
from tictacformer.formatting import count, percent
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.runs.catalogue import Entry
from tictacformer.runs.fairness import check_fairness
from tictacformer.runs.folder import History, Run
from tictacformer.storage.checkpoint import read_info
from tictacformer.ui.charts import line_chart
from tictacformer.ui.components.fields import select
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    box,
    button,
    disclosure,
    element,
    note,
    notice,
    prose,
    results_table,
    section,
    span,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.links import link
from tictacformer.ui.remembered import when_ready
from tictacformer.ui.visit import Visit

COLUMNS = ("parameters", "steps", "safe, short", "safe, long", "best", "certificate", "Elo (95%)")
AT_FIRST = 3  # of your newest models; each takes some seconds to measure
AT_MOST = 8  # as many as a chart has colours
ADD = "Choose a model"


def show_models(visit: Visit, glossary: Glossary) -> None:
    catalogue = visit.catalogue
    newest = sorted(catalogue.own, key=lambda name: catalogue.models[name].version)[-AT_FIRST:]
    names = visit.several("models", catalogue.models)[:AT_MOST] or (DEFAULT_VARIANT, *newest)
    entries = [catalogue.models[name] for name in names]
    scene("choose_models", _chooser(visit, names))
    scene("models", _figures(entries, glossary))
    histories = {entry.name: history for entry in entries if (history := _history(entry))}
    if not histories:
        return
    safe, loss = st.columns(2)
    with safe:
        line_chart("Safe rate in training", _curves(histories, "safe"), percent=True, log_x=True)
    with loss:
        line_chart("Training loss", _curves(histories, "loss"), log_x=True)
    caution = "Compare the loss only between models that were taught in the same way."
    missing = [name for name in names if name not in histories]
    no_curve = f" There is no training record of {', '.join(missing)}." if missing else ""
    scene("about_curves", glossary.prose(caution + no_curve, "note"))


def _chooser(visit: Visit, names: tuple[str, ...]) -> Node:
    choose = visit.setter("models")

    def remove(name: str) -> Node:
        action = Action(f"remove {name}", lambda: choose(tuple(n for n in names if n != name)))
        return button(f"{name} ✕", action if len(names) > 1 else None, aria_label=f"Remove {name}")

    others = {
        title: {name: line for name, line in group.items() if name not in names}
        for title, group in visit.catalogue.groups.items()
    }
    options = {"": {ADD: ""}} | {title: group for title, group in others.items() if group}
    add = select("Add", options, ADD, lambda name: name != ADD and choose((*names, name)))
    return box(
        "stack",
        None
        if visit.catalogue.own
        else prose(
            "You have no model of your own yet. Whatever you train or upload will stand here. ",
            link(visit, "Train one", "train", css="button"),
        ),
        box("toolbar compare-chooser", *map(remove, names), add if len(names) < AT_MOST else None),
        _unopened(visit.catalogue.refused),
    )


def _figures(entries: list[Entry], glossary: Glossary) -> Node:
    fairness = check_fairness({entry.name: entry.path for entry in entries})
    rows = [_row(entry, entry.name in fairness.withheld) for entry in entries]
    return section(
        "Side by side",
        glossary.prose(
            "Each model is measured here and now, on every position: how often its first choice is "
            "safe, after a short history and after a long one, and how often it is a best move. "
            "Parameters and steps say how large it is and how long it trained."
        ),
        *(notice(reason, problem=True) for reason in fairness.withheld.values()),
        results_table(["model", *COLUMNS], rows),
        _differences(list(fairness.differences.values())),
        glossary.prose(
            "The last two columns are its certificate, and its Elo against five players, from "
            "perfect to random. Few games reach a hard position, so good models end up level.",
        ),
    )


def _differences(sentences: list[str]) -> Node | None:
    if not sentences:
        return None
    lead = "These models were not trained alike, so a gap between them may be due to the training."
    listed = element("ul", "", *(element("li", "", sentence) for sentence in sentences))
    return box("notice compare-differences", lead, listed)


def _unopened(refused: dict[str, str]) -> Node | None:
    """Such as a run that was trained with a model file which the app was not given."""
    reasons = (note(reason) for reason in refused.values())
    title = f"{count(len(refused), 'file')} in runs/ cannot be compared"
    return disclosure(title, *reasons) if refused else None


def _row(entry: Entry, withheld: bool) -> list[Child]:
    name = box("", entry.name, note(entry.description))
    steps = read_info(entry.path).steps
    parameters = "" if withheld else f"{entry.load().parameter_count:,}"
    size = [parameters, "" if steps is None else f"{steps:,}"]

    def without_figures(reason: str) -> list[Child]:
        return [name, *size, span("note", reason), "", "", "", ""]

    if withheld:
        return without_figures("not measured")
    if _run(entry).is_training:  # Its weights would change before the figures were ready.
        return without_figures("still training")
    report, rating = when_ready(evaluate, entry), when_ready(rate, entry)
    if not (report and rating):
        return without_figures("measuring…")
    certificate = report.certificate
    return [
        name,
        *size,
        *map(percent, (report.short.safe, report.long.safe, report.short.best)),
        span("wrong", "not certified") if certificate.mistakes else str(certificate),
        f"{rating.elo:.0f} ({rating.low:.0f} to {rating.high:.0f})",
    ]


def _run(entry: Entry) -> Run:
    return Run(entry.path.parent, entry.path.stem)


def _history(entry: Entry) -> History | None:
    with suppress(InputError):  # An upload or a snapshot has none.
        return _run(entry).history()
    return None


def _curves(histories: dict[str, History], metric: str) -> dict[str, dict[str, list[float]]]:
    return {
        name: {"step": history.column("step"), "mean": history.column(metric)}
        for name, history in histories.items()
    }
