"""Checkpoints in and out, and the offline page."""

from functools import lru_cache, partial

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.offline import open_models, page_html, why_not_reproduced
from tictacformer.runs.catalogue import Entry, add_upload, file_stem
from tictacformer.ui.components.nodes import disclosure, note, notice
from tictacformer.ui.components.scene import scene
from tictacformer.ui.hosting import check_writable, read_only
from tictacformer.ui.visit import Visit


def downloads(entry: Entry) -> None:
    reason = _why_no_page(entry)
    with st.container(horizontal=True):
        st.download_button("Download", entry.path.read_bytes, entry.file_name, on_click="ignore")
        st.download_button(
            "Download as a page",
            partial(_offline_page, entry),
            f"tictacformer-{file_stem(entry.name)}.html",
            "text/html",
            on_click="ignore",
            disabled=reason is not None,
        )
    page = "The page is one HTML file that plays it, and the six variants, in any browser, offline."
    if reason:
        page = f"The offline page cannot play it: {reason}."
    scene("downloads", note(f"Download gives the checkpoint, {entry.file_name}. {page}"))


@lru_cache(maxsize=64)
def _why_no_page(entry: Entry) -> str | None:
    if entry.warning:
        return "it no longer answers as it did when it was saved"
    return why_not_reproduced(entry.load())


@lru_cache(maxsize=4)
def _offline_page(entry: Entry) -> str:
    return page_html({**open_models(), entry.name: entry.load()}, first=entry.name)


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
