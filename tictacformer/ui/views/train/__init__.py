"""Train: start a run and follow it, or look at one step of training."""

import streamlit as st

from tictacformer.ui.hosting import REFUSAL, read_only
from tictacformer.ui.views.train import new_run, one_step, runs
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import every, linked

VIEWS = ("Train a model", "One step")
POLL_SECONDS = 1.5


def show() -> None:
    visit = current_visit()
    training, step = st.tabs(VIEWS, **linked("view", VIEWS))
    if training.open:
        said = {key: st.session_state.pop(key, "") for key in ("form problem", "run problem")}
        form, run = training.columns([1, 1.9], gap="large")
        with form:
            if read_only():
                st.info(REFUSAL)
            else:
                new_run.form(said["form problem"])
                new_run.upload()
            if refused := visit.catalogue.refused:
                with st.expander(f"Files in runs/ that do not open: {len(refused)}"):
                    st.text("\n\n".join(refused.values()))
        with run:
            if runs.show(visit, said["run problem"]):
                every(POLL_SECONDS, lambda: st.session_state.update(said))  # until the next click
    if step.open:
        with step:
            one_step.show()
