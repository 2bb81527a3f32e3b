"""The app: `streamlit run app.py`, or `tictacformer app` from any folder.

Each page is the `show` function of a module in tictacformer/ui/views.
"""

import streamlit as st

from tictacformer.ui.shell import run, view

if __name__ == "__main__":
    run(
        [
            st.Page(view("story"), title="Story", url_path="story"),
            st.Page(view("play"), title="Play", default=True),
            st.Page(view("inside"), title="Inside", url_path="inside"),
            st.Page(view("compare"), title="Compare", url_path="compare"),
            st.Page(view("train"), title="Train", url_path="train"),
            st.Page(view("lab"), title="Lab", url_path="lab"),
            st.Page(view("language_model"), title="Language model", url_path="language-model"),
            st.Page(view("minimax"), title="Minimax", url_path="minimax"),
            st.Page(view("ultimate"), title="Ultimate", url_path="ultimate"),
        ]
    )
