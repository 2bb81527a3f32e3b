"""The story: the offline page, shown in a frame and offered as a download."""

import streamlit as st

from tictacformer.offline import open_models, page_html
from tictacformer.ui.components import mount
from tictacformer.ui.measurements import computed_once
from tictacformer.ui.visit import current_visit


def show() -> None:
    # It is written in memory: an installed package has no docs/, and a host may be read-only.
    page = computed_once("story", lambda: page_html(open_models()), "Writing the page…")
    with st.container(key="story"):
        st.iframe(page, height=640, alt="The story of how the transformer plays")
    # This tells the frame the theme and the address's step, and reports each new step.
    step = {"step": current_visit().choices.get("step")}
    mount("story", "story_step", step, on_step_change=_keep_step)
    st.download_button(
        "Download it", lambda: page, "tictacformer.html", "text/html", on_click="ignore"
    )
    st.caption("The story is one HTML file, which opens in any browser, offline.")


def _keep_step() -> None:
    if step := st.session_state.story_step.get("step"):
        current_visit().choices["step"] = str(step)
