"""Who may write. In a read-only app, nothing that a visitor does reaches the disk."""

import ipaddress

import streamlit as st
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tictacformer.errors import InputError

REFUSAL = "This app is read-only. To train or upload a model, run tictacformer on your own machine."
LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"]

# What `--writable` or `--read-only` chose. It is not session state, so no request can change it.
_writable: bool | None = None


def set_writable(writable: bool | None) -> None:
    global _writable
    _writable = writable


def read_only() -> bool:
    """Unless an option says otherwise, it is so whenever other machines can reach the app."""
    if _writable is not None:
        return not _writable
    names = st.get_option("server.allowedHosts") or ["*"]
    return not all(map(is_loopback, [st.get_option("server.address") or "0.0.0.0", *names]))


def is_loopback(host: str) -> bool:
    """A name other than localhost does not count: it may be a proxy's."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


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
