"""`app --read-only`: visitors may look and play, but nothing that they do reaches the disk."""

import threading

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tictacformer.errors import InputError

REFUSAL = "This app is read-only. To train or upload a model, run tictacformer on your own machine."

# This is process state, not session state, so no request can change it.
_read_only = threading.Event()


def become_read_only() -> None:
    _read_only.set()


def read_only() -> bool:
    return _read_only.is_set()


def check_writable() -> None:
    """Whatever starts or stops a run, or writes a file, calls this first."""
    if read_only():
        raise InputError(REFUSAL)


def refuse_writes(app: ASGIApp) -> ASGIApp:
    """Middleware. Streamlit takes uploads by a route of its own, with or without an uploader."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        writes = scope["type"] == "http" and scope["method"] not in ("GET", "HEAD", "OPTIONS")
        answer = PlainTextResponse(REFUSAL, 403) if writes and read_only() else app
        await answer(scope, receive, send)

    return guarded
