"""Train: how a model learns, on one of the visitor's own, and then full runs."""

import streamlit as st

from tictacformer.ui.components.nodes import Node, box, element, notice
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.hosting import REFUSAL, read_only
from tictacformer.ui.views.train.examples import many_examples
from tictacformer.ui.views.train.files import downloads, uploads
from tictacformer.ui.views.train.many_steps import many_steps
from tictacformer.ui.views.train.new_run import new_run
from tictacformer.ui.views.train.one_step import one_step
from tictacformer.ui.views.train.run_card import Runs, run_card
from tictacformer.ui.views.train.session import Session
from tictacformer.ui.visit import current_visit

PARTS = {
    "one-step": "One step",
    "many-steps": "Many steps",
    "many-examples": "Examples",
    "full-runs": "Full runs",
}
GOES_ON = (
    "A run that you start here goes on if you leave the page, and from its first save it is in "
    "every list of models."
)


def show() -> None:
    visit = current_visit()
    session, runs = Session.of(visit), Runs(visit)
    sections = one_step(visit, session), many_steps(visit, session), many_examples(visit, session)
    scene("demo", _heading(session, len(runs.training)), *sections, _full_runs())
    card, form = st.columns([2, 1])
    with card:
        scene("run", run_card(visit, runs))
        if runs.entry:
            downloads(runs.entry)
    with form:
        scene("new_run", notice(REFUSAL) if read_only() else new_run(visit))
        uploads(visit)


def _heading(session: Session, in_training: int) -> Node:
    labels = PARTS | ({"full-runs": f"Full runs: {in_training} training"} if in_training else {})
    jumps = (element("button", "button", text, data_scroll_to=to) for to, text in labels.items())
    return box(
        "train-head",
        box(
            "stack",
            element("h1", "", "How it learns"),
            paragraph(
                f"Here is a model of your own: {session.demo.model.parameter_count:,} numbers, "
                "called *weights*, that start out random. Training repeats five things: batch, "
                "forward, loss, backward, step. The file ",
                element("code", "", "train.py"),
                " does the same five, in the same order. A reload gives you a fresh model.",
            ),
        ),
        element("nav", "toolbar", *jumps, aria_label="On this page"),
    )


def _full_runs() -> Node:
    return box(
        "stack full-runs",
        element("h1", "", "Full runs"),
        paragraph(
            "The shipped models were trained by the loop in ",
            element("code", "", "train.py"),
            ". It adds far larger batches, a few refinements of the loss, a learning rate that "
            "falls to zero, and a better *optimiser*: the rule that turns gradients into changes "
            "of the weights. ",
            None if read_only() else GOES_ON,
        ),
        data_anchor="full-runs",
    )
