"""Train: start a run, watch it, and move checkpoints in and out."""

from collections.abc import Callable
from functools import partial

import streamlit as st
import torch

from tictacformer.catalogue import RUNS, add_upload
from tictacformer.errors import MAX_SEED, InputError
from tictacformer.formatting import percent
from tictacformer.model.config import DEFAULT_VARIANT, MAX_DEPTH, MAX_WIDTH, SHIPPED, VARIANTS
from tictacformer.runs.folder import History, Run
from tictacformer.training.config import PRESET_STEPS, RECIPES, TrainConfig
from tictacformer.ui import background
from tictacformer.ui.charts import COLOURS
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    disclosure,
    element,
    note,
    notice,
    prose,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import bound, model_picker
from tictacformer.ui.visit import Visit, current_visit


def show() -> None:
    visit = current_visit()
    form, progress = st.columns([1, 2], gap="medium")
    with form:
        _new_run(visit)
        _files(visit)
    with progress:
        training = any(job.running for job in background.jobs().values())
        st.fragment(_watch, run_every=1 if training else None)(visit, training)


def _attempt(visit: Visit, where: str, act: Callable[[], str | None]) -> None:
    """Do something, and keep what it says, or its error, for `_outcome`."""
    try:
        visit.setter(where)((act(), False))
    except InputError as error:
        visit.setter(where)((str(error), True))


def _outcome(visit: Visit, where: str) -> Node | None:
    text, problem = visit.get(where, ("", False))
    return notice(text, problem=problem)


def _new_run(visit: Visit) -> None:
    def start() -> None:
        given = {name: st.session_state[f"new_{name}"] for name in settings}
        config = TrainConfig(**given)
        run = background.named_run(st.session_state["new_name"] or _free_name(), config.variant)
        background.start(run, config, st.session_state["new_device"])
        visit.setter("watched run")(run)

    settings = ("variant", "recipe", "preset", "depth", "width", "seed")
    with st.form("new_run"):
        with st.container(horizontal=True):
            variants = list(VARIANTS)
            st.selectbox("Variant", variants, variants.index(DEFAULT_VARIANT), key="new_variant")
            st.selectbox("Recipe", RECIPES, key="new_recipe")
        st.selectbox(
            "Length",
            list(PRESET_STEPS),
            format_func=lambda preset: f"{preset}: {PRESET_STEPS[preset]:,} steps",
            key="new_preset",
        )
        with st.container(horizontal=True):
            st.number_input("Blocks", 1, MAX_DEPTH, 1, key="new_depth")
            st.number_input("Width", 8, MAX_WIDTH, 32, step=8, key="new_width")
            st.number_input("Seed", 0, MAX_SEED, 0, key="new_seed")
        with st.container(horizontal=True):
            devices = ["auto", "cpu", *["cuda"] * torch.cuda.is_available()]
            st.selectbox("Device", devices, key="new_device")
            st.text_input("Name", placeholder="automatic", max_chars=40, key="new_name")
        begin = partial(_attempt, visit, "training outcome", start)
        st.form_submit_button("Start training", type="primary", width="stretch", on_click=begin)


def _free_name() -> str:
    taken, number = {run.folder for run in background.jobs()}, 1
    while (folder := RUNS / f"run-{number}").exists() or folder in taken:
        number += 1
    return folder.name


def _files(visit: Visit) -> None:
    def keep() -> str | None:
        if not (upload := st.session_state["upload"]):
            return None
        visit.model_name = add_upload(upload.name, upload.getvalue())
        return f"Added as {visit.model_name}."

    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            model_picker(visit)
            path = visit.entry.path
            st.download_button("Download", path.read_bytes, path.name, on_click="ignore")
        on_upload = partial(_attempt, visit, "upload outcome", keep)
        st.file_uploader("Upload a checkpoint", key="upload", on_change=on_upload)
        refused = [note(reason) for reason in visit.catalogue.refused.values()]
        skipped = disclosure(f"Files in runs/ that do not open: {len(refused)}", *refused)
        scene("files", _outcome(visit, "upload outcome"), skipped if refused else None)


def _watch(visit: Visit, was_training: bool) -> None:
    jobs = background.jobs()
    if visit.go_to or was_training != any(job.running for job in jobs.values()):
        st.rerun()  # The whole page: the timer and the model pickers must follow.
    on_disk = [RUNS.parent / name for name in visit.catalogue.models if name not in SHIPPED]
    stored = [Run(path.parent, path.name) for path in on_disk]
    runs = list(dict.fromkeys([*reversed(jobs), *(r for r in stored if r.history_file.exists())]))
    if not runs:
        scene("run", _outcome(visit, "training outcome"), _introduction())
        return
    watched = visit.get("watched run", runs[0])
    by_name = {_model_name(run): run for run in runs}
    name = _model_name(watched if watched in runs else runs[0])
    choose = bound("watched", name, lambda chosen: visit.setter("watched run")(by_name[chosen]))
    st.selectbox("Run", list(by_name), **choose)
    run = by_name[name]
    try:
        history = run.history() if run.history_file.exists() else None
    except InputError as error:
        scene("run", _outcome(visit, "training outcome"), notice(str(error), problem=True))
        return
    scene("run", _outcome(visit, "training outcome"), _progress(visit, run, history))
    if history:
        for column, metric, title in zip(
            st.columns(2), ("loss", "safe"), ("loss", "safe rate"), strict=True
        ):
            points = {"step": history.column("step"), title: history.column(metric)}
            # Unlike a Plotly chart, this one takes new points without being drawn afresh.
            column.line_chart(points, x="step", y=title, color=COLOURS[1], height=300)


def _introduction() -> Node:
    return section(
        "Train your own",
        prose(
            "A model starts as random numbers. The solver recipe shows it perfect play's best "
            "moves, and drills whatever it gets wrong. Imitation only has it predict the next "
            "move of games that contain blunders, as a language model would."
        ),
        prose(
            "Training goes on if you leave or refresh this page. The model joins every model "
            "picker at once, so you can play it while it learns."
        ),
    )


def _progress(visit: Visit, run: Run, history: History | None) -> Node:
    def resume() -> None:
        background.start(run, background.config_to_resume(run), "auto", resume=True)

    def play() -> None:
        visit.model_name, visit.go_to = _model_name(run), "play"

    job, name = background.jobs().get(run), _model_name(run)
    if job and job.running:
        state, control = "Training", button("Stop training", Action(f"stop {name}", job.stop))
    elif history and not history.finished:
        action = Action(f"resume {name}", partial(_attempt, visit, "training outcome", resume))
        state, control = "Unfinished", button("Resume", action)
    else:
        state, control = "Finished" if history else "Stopped", None
    figures, done = "No step yet.", 0.0
    if history and history.rows:
        loss, safe = history.column("loss")[-1], history.column("safe")[-1]
        figures = f"Step {history.step:,} of {history.total_steps:,}: loss {loss:.3f}, safe rate "
        figures += f"{percent(safe)} on a sample of positions."
        done = history.step / history.total_steps
    playable = button("Play it", Action(f"play {name}", play), "primary") if history else None
    return section(
        state,
        element("progress", value=done, aria_label="Progress"),
        prose(figures),
        notice(job.error if job else None, problem=True),
        box("toolbar", playable, control),
    )


def _model_name(run: Run) -> str:
    return (run.folder / run.name).as_posix()
