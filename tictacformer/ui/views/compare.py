"""Compare: the six variants in one table, then on your position, in the study, and your runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from statistics import fmean

import plotly.graph_objects as go
import streamlit as st

from tictacformer.errors import InputError
from tictacformer.evaluation.curves import Curve, curve_of, training_curves
from tictacformer.evaluation.predictions import predict
from tictacformer.evaluation.reference_players import rate
from tictacformer.evaluation.report import evaluate
from tictacformer.formatting import count, percent
from tictacformer.games import parse_game
from tictacformer.model.config import VARIANTS
from tictacformer.runs.catalogue import Catalogue, Entry
from tictacformer.runs.fairness import SETTINGS, check_fairness
from tictacformer.runs.folder import Run
from tictacformer.storage.checkpoint import read_info
from tictacformer.study import summary
from tictacformer.study.comparisons import comparison
from tictacformer.study.file import read_study
from tictacformer.study.questions import QUESTIONS
from tictacformer.study.variants import Variant, six_variants
from tictacformer.ui import controls
from tictacformer.ui.charts import ORANGE, VIOLET, show_chart
from tictacformer.ui.components.figures import figures, prediction_board
from tictacformer.ui.measurements import measured
from tictacformer.ui.visit import Visit, current_visit
from tictacformer.ui.widgets import failure_link, link, linked, show_problem, synced

SECTIONS = ("Your position", "The study", "Your runs")
RECIPES = {"solver": "Taught by the solver", "imitation": "Taught the next move"}
AT_MOST = 8  # models side by side; each takes some seconds to measure

Curves = Mapping[str, Sequence[Curve]]

_six_variants = st.cache_resource(show_spinner=False)(six_variants)
_read_study = st.cache_resource(show_spinner=False)(read_study)


def show() -> None:
    visit, variants = current_visit(), _six_variants()
    st.subheader("Six models: two whole, and four with a part taken out", anchor=False)
    table, chart = st.columns([3, 2], gap="medium")
    with table:
        _table(variants)
    with chart:
        _chart(variants)
    _ablations(variants)

    position, study, runs = st.tabs(SECTIONS, **linked("section", SECTIONS))
    if position.open:
        with position:
            _your_position(visit)
    if study.open:
        with study:
            _study()
    if runs.open:
        with runs:
            _your_runs(visit)


def _table(variants: list[Variant]) -> None:
    rows = [
        {
            "model": f"**{variant.name}**",
            "safe rate, taught by the solver": percent(variant.solver.safe),
            "safe rate, taught the next move": percent(variant.imitation.safe),
            "parameters": f"{variant.parameters:,}",
            "certificate (solver's model)": variant.solver.verdict,
        }
        for variant in variants
    ]
    st.table(rows, border="horizontal", hide_index=True)
    further = " and ".join(variant.name for variant in variants if variant.solver.repair_steps)
    st.caption(
        "A move is **safe** if it gives away no win or draw. The safe rate is how often a model's "
        "top token is safe, over every position where a move can be unsafe. A **certified** model "
        "stays safe at temperature 0 against every opponent. These are the models that you play"
        + (f", and {further} were trained further, on their own mistakes." if further else ".")
    )


def _chart(variants: list[Variant]) -> None:
    figure = go.Figure(layout={"title": "Mistakes in 1,000 positions"})
    for (recipe, label), colour in zip(RECIPES.items(), (VIOLET, ORANGE), strict=True):
        figure.add_bar(
            name=label,
            x=[variant.name for variant in variants],
            y=[1000 * (1 - getattr(variant, recipe).safe) for variant in variants],
            marker_color=colour,
            texttemplate="%{y:.3~r}",
            textposition="outside",
            cliponaxis=False,
        )
    figure.update_layout(legend_orientation="h", uniformtext={"minsize": 11, "mode": "show"})
    show_chart(figure, "mistakes")


def _ablations(variants: list[Variant]) -> None:
    st.markdown(
        "**At an equal budget.** The study trains both models of a pair alike. These are means "
        f"over {count(_read_study()['seeds'], 'seed')}, in mistakes for every 1,000 positions."
    )
    for variant in variants:
        if variant.trial is None:
            continue
        line, failure = st.columns([4, 1], vertical_alignment="center")
        lacking, whole = variant.trial.lacking, variant.trial.whole
        line.markdown(
            f"**{lacking.name}** :gray[({variant.description})] makes "
            f"**{1000 * fmean(lacking.errors):.1f}** mistakes, where {whole.name} makes "
            f"{1000 * fmean(whole.errors):.1f}."
        )
        if variant.failure:
            model, game = variant.failure.model, parse_game(variant.failure.game)
            with failure:
                failure_link(f"See {model} fail", model, game)


def _your_position(visit: Visit) -> None:
    board, models = st.columns([1, 2.3], gap="medium")
    with board:
        controls.fading_board(visit)
        controls.game_box(visit.table)
    with models:
        with st.container(horizontal=True, gap="large"):
            recipe = st.segmented_control(
                "Models",
                RECIPES,
                format_func=RECIPES.__getitem__,
                required=True,
                **linked("recipe", list(RECIPES)),
            )
            controls.temperature_slider(visit)
        position, boards = controls.latest_position(visit.game), []
        for variant in _six_variants():
            entry = visit.catalogue.find(getattr(variant, recipe or "solver").name)
            prediction = predict(entry.load(), position.game, visit.temperature)
            boards.append(prediction_board(entry.name, prediction))
        figures("six", *boards, about=f"temperature {visit.temperature:g}", min_width=220)
        st.caption(f"Each model's probabilities {position.name}. A move in red is not safe.")


def _study() -> None:
    study = _read_study()
    st.dataframe(summary.summary_rows(study), height="content", hide_index=True)
    st.caption(
        "Each figure is the mean over the seeds, with the lowest and the highest. A short history "
        "reaches a position by a shortest game, and a long one fills the context. "
        + summary.holdout_result(study)
    )
    key = st.segmented_control(
        "Question",
        QUESTIONS,
        format_func=lambda key: QUESTIONS[key][0],
        required=True,
        **linked("question", list(QUESTIONS)),
    )
    found = comparison(key or "positions", study)
    st.markdown(f"{found.answer} {found.limits}\n\n{found.evidence}")
    names = [result.name for trial in found.trials for result in (trial.whole, trial.lacking)]
    _curves(*(summary.curves(study, names, metric) for metric in ("safe", "loss")))


def _your_runs(visit: Visit) -> None:
    catalogue = visit.catalogue
    if not catalogue.own:
        st.info("You have no model of your own yet. Whatever you train or upload will stand here.")
        link("Train one", "train")
    asked = visit.choices.get("models")
    names = _newest_and_control(catalogue) if asked is None else asked.split(";")
    names = [name for name in dict.fromkeys(names) if name in catalogue.listed()][:AT_MOST]
    st.multiselect(
        "Models side by side",
        catalogue.listed(),
        max_selections=AT_MOST,
        **synced("models", names, lambda names: visit.choices.update(models=";".join(names))),
    )
    if catalogue.refused:
        show_problem("Some files in runs/ do not open.", "\n".join(catalogue.refused.values()))
    entries = [catalogue.models[name] for name in names]
    if not entries:
        return

    table = st.container()
    if differences := check_fairness({e.name: e.path for e in entries}).differences:
        st.warning("These were not trained alike, so a gap may be due to their training.")
        st.text("\n".join(differences.values()))
    histories = {}
    for entry in entries:
        with suppress(InputError):  # An upload has none.
            histories[entry.name] = Run.of(entry.path).history().rows
    if histories:
        safe, loss = (
            {name: [curve_of(rows, metric)] for name, rows in histories.items()}
            for metric in ("safe", "loss")
        )
        _curves(safe, loss)
    with table:  # It is filled last, since it is slow.
        st.dataframe([_measured_row(entry) for entry in entries], hide_index=True, placeholder="")
        st.caption("Measured here, on every position. Elo is against five fixed players.")


def _newest_and_control(catalogue: Catalogue) -> list[str]:
    """Your newest model, after the one that differs from it least, but in more than its seed."""
    newest_first = sorted(catalogue.own, key=lambda n: catalogue.models[n].version, reverse=True)
    if not newest_first:
        return []
    newest, *others = [*newest_first[:50], *(n for n in VARIANTS if n in catalogue.models)]

    def traits(name: str) -> dict[str, object]:
        info = read_info(catalogue.models[name].path)
        training = {setting: info.training.get(setting) for setting in (*SETTINGS, "seed")}
        return {**asdict(info.config), **training, "code": info.model_file}

    own = traits(newest)
    differing = {n: {key for key, it in traits(n).items() if it != own.get(key)} for n in others}
    candidates = [name for name in others if differing[name] - {"seed"}]
    return [min(candidates, key=lambda name: len(differing[name])), newest]


def _measured_row(entry: Entry) -> dict[str, object]:
    size = {"parameters": entry.load().parameter_count, "steps": read_info(entry.path).steps}
    if Run.of(entry.path).is_training:  # Its weights would change before the figures were ready.
        return {"model": entry.name, **size, "certificate": "still training"}
    report, rating = measured(evaluate, entry), measured(rate, entry)
    return {
        "model": entry.name,
        **size,
        "safe, short": percent(report.short.safe),
        "safe, long": percent(report.long.safe),
        "best": percent(report.short.best),
        "certificate": report.certificate.verdict,
        "Elo (95%)": f"{rating.elo:.0f} ({rating.low:.0f} to {rating.high:.0f})",
    }


def _curves(safe: Curves, loss: Curves) -> None:
    left, right = st.columns(2)
    with left:
        show_chart(training_curves(safe, "Safe rate", percent=True, log_x=True), "safe-rate")
    with right:
        show_chart(training_curves(loss, "Training loss", log_x=True), "loss")
    st.caption("Compare the loss only between models that were taught in the same way.")
