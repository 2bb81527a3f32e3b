"""The story: the offline page, shown in a frame and offered as a download."""

from functools import cache

import streamlit as st

from tictacformer.offline import open_models, page_html
from tictacformer.ui.components.nodes import note
from tictacformer.ui.components.scene import scene


def show() -> None:
    with st.spinner("Writing the page…"):
        page = _page()
    with st.container(key="story"):
        st.iframe(page, height=640, alt="The story of how the transformer plays")
    st.download_button("Download it", page, "tictacformer.html", "text/html", on_click="ignore")
    scene("about", note("The story is one HTML file, which opens in any browser, offline."))


@cache
def _page() -> str:
    """Written in memory, because an installed package has no docs/, and a host may be read-only."""
    return page_html(open_models())
