"""Start the app's server."""

import gc
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from importlib.util import find_spec

import streamlit as st
from starlette.middleware import Middleware

from tictacformer.errors import InputError, check_whole
from tictacformer.solvers.retrograde import solution
from tictacformer.ui.hosting import LOOPBACK_NAMES, is_loopback, refuse_writes, set_writable

FIRST_PORT = 8501
# .streamlit/config.toml repeats these for `streamlit run app.py`.
SETTINGS = {
    "server.address": "127.0.0.1",  # Streamlit's default is every interface.
    "server.allowedHosts": LOOPBACK_NAMES,
    "server.headless": True,  # We open the browser ourselves, once there is something to see.
    "server.fileWatcherType": "none",
    "server.maxUploadSize": 10,  # MB; the largest model that we allow takes 5
    "browser.gatherUsageStats": False,
    "runner.fastReruns": False,  # One run of a visitor's at a time, or a quick click may be lost.
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,  # With torch loaded, a collection doubles each move's time.
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#5430c8",
    "theme.light.backgroundColor": "#faf9f6",
    "theme.light.secondaryBackgroundColor": "#efede8",
    "theme.light.textColor": "#1f2029",
    "theme.dark.primaryColor": "#9d84f7",
    "theme.dark.backgroundColor": "#121318",
    "theme.dark.secondaryBackgroundColor": "#22232c",
    "theme.dark.textColor": "#ececf1",
}


def launch(
    host: str,
    port: int | None,
    *,
    open_browser: bool,
    writable: bool | None = None,
    allowed_hosts: Sequence[str] = (),
) -> None:
    """`allowed_hosts` are further names to answer to, such as a proxy's."""
    port = _free_port(host, port)
    set_writable(writable)
    # A web page can point its own name at 127.0.0.1, so there the app answers only to known names.
    names = [*LOOPBACK_NAMES, host, *allowed_hosts] if is_loopback(host) or allowed_hosts else ["*"]
    is_shared = not all(map(is_loopback, names))
    if is_shared and writable is None:
        print("Others can reach the app, so it is read-only. See --writable.", file=sys.stderr)
    own_host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    shown_host = f"[{own_host}]" if ":" in own_host else own_host
    threading.Thread(target=_warm_up, daemon=True).start()
    if open_browser:
        opening = [own_host, port, shown_host]
        threading.Thread(target=_open_when_ready, args=opening, daemon=True).start()
    address = {"server.address": host, "server.port": port, "browser.serverAddress": shown_host}
    script = find_spec("tictacformer.script.app")
    assert script and script.origin
    app = st.App(script.origin, middleware=[Middleware(refuse_writes)], lifespan=_stop_runs)
    # A traceback names the server's paths, so others see only the kind of error.
    access = {
        "server.allowedHosts": names,
        "client.showErrorDetails": "type" if is_shared else "full",
    }
    app.run(config={**SETTINGS, **address, **access})


@asynccontextmanager
async def _stop_runs(app: object) -> AsyncIterator[None]:
    """After SIGTERM the server winds down, but Python's exit handlers never run."""
    yield
    import_module("tictacformer.ui.background").stop_all()


def _warm_up() -> None:
    """Do the first page's slow work while the server starts and the browser loads its scripts."""
    gc.disable()  # These imports make many objects and no garbage.
    try:
        import_module("tictacformer.ui.shell")
        import_module("tictacformer.ui.views.play")
        solution()
        import_module("pandas")  # Streamlit's widgets do, on first use.
        gc.freeze()
    finally:
        gc.enable()


def _free_port(host: str, wanted: int | None) -> int:
    if wanted is not None:
        check_whole("--port", wanted, 1, 65535)
    for port in range(FIRST_PORT, FIRST_PORT + 100) if wanted is None else [wanted]:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, port), family=family):
                return port
        except OSError as error:
            reason = (error.strerror or str(error)).partition(" (")[0]
    raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Try another --port.")


def _open_when_ready(host: str, port: int, shown_host: str) -> None:
    for _ in range(300):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            # Only now has Streamlit read its settings from files and from the environment.
            scheme = "https" if st.get_option("server.sslCertFile") else "http"
            path = st.get_option("server.baseUrlPath").strip("/")
            webbrowser.open(f"{scheme}://{shown_host}:{port}/{path}")
            return
        time.sleep(0.1)
