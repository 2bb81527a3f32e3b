"""Train: start a run and follow it, or look at one step of training."""

import streamlit as st

from tictacformer.ui.hosting import REFUSAL, read_only
from tictacformer.ui.views.train import new_run, one_step, runs
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import linked

VIEWS = ("Train a model", "One step")


def show() -> None:
    visit = current_visit()
    training, step = st.tabs(VIEWS, **linked("view", VIEWS))
    if training.open:
        form, run = training.columns([1, 1.9], gap="large")
        with form:
            if read_only():
                st.info(REFUSAL)
            else:
                new_run.form()
                new_run.upload()
            if refused := visit.catalogue.refused:
                with st.expander(f"Files in runs/ that do not open: {len(refused)}"):
                    st.text("\n\n".join(refused.values()))
        with run:
            runs.show(visit)
    if step.open:
        with step:
            one_step.show()
