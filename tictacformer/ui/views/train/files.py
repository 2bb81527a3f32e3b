"""Checkpoints in and out."""

import streamlit as st

from tictacformer.catalogue import Entry, add_upload
from tictacformer.errors import InputError
from tictacformer.ui.components.nodes import disclosure, note, notice
from tictacformer.ui.components.scene import scene
from tictacformer.ui.hosting import check_writable, read_only
from tictacformer.ui.visit import Visit


def downloads(entry: Entry) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "Download", entry.path.read_bytes, entry.file_name, on_click="ignore", key="download"
        )


def uploads(visit: Visit) -> None:
    def keep() -> None:
        outcome = None
        if upload := st.session_state["upload"]:
            try:
                check_writable()
                visit.model_name = name = add_upload(upload.name, upload.getvalue())
                visit.setter("run")(name)
                outcome = notice(f"Added as {name}.")
            except InputError as error:
                outcome = notice(str(error), problem=True)
        visit.setter("upload outcome")(outcome)

    held = (
        None
        if read_only()
        else st.file_uploader("Upload a checkpoint", key="upload", on_change=keep)
    )
    refused = [note(reason) for reason in visit.catalogue.refused.values()]
    skipped = disclosure(f"Files in runs/ that do not open: {len(refused)}", *refused)
    scene(
        "files", visit.get("upload outcome", None) if held else None, skipped if refused else None
    )
