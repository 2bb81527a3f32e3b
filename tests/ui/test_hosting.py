import asyncio
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import COMMAND

from tictacformer.cli import main
from tictacformer.ui import background, hosting, launch


@pytest.fixture
def started(monkeypatch, capsys):
    """Run `app` up to the point where it would listen, and give its warnings and its server."""
    servers = []
    monkeypatch.setattr(hosting, "_read_only", threading.Event())
    monkeypatch.setattr(launch, "_warm_up", lambda: None)
    monkeypatch.setattr(launch, "_free_port", lambda host, port: 8501)
    monkeypatch.setattr(launch.st, "App", lambda *_, **parts: Server(parts))

    class Server(dict):
        def run(self, config):
            servers.append(self | config)

    def start(*options):
        main(["app", "--no-browser", *options])
        return capsys.readouterr().err, servers[-1]

    return start


@pytest.mark.parametrize(
    ("options", "warns", "shown"),
    [
        ((), False, "127.0.0.1"),
        (("--host", "::1"), False, "[::1]"),
        (("--host", "0.0.0.0"), True, "127.0.0.1"),
        (("--host", "::"), True, "[::1]"),
        (("--host", "192.0.2.7"), True, "192.0.2.7"),
        (("--host", "0.0.0.0", "--read-only"), False, "127.0.0.1"),
    ],
)
def test_facing_the_network_warns_unless_read_only(started, options, warns, shown):
    printed, server = started(*options)
    assert ("Add --read-only" in printed, server["browser.serverAddress"]) == (warns, shown)
    assert hosting.read_only() == ("--read-only" in options)


def test_a_server_that_winds_down_stops_its_runs(started, monkeypatch):
    stops = []
    monkeypatch.setattr(background, "stop_all", lambda: stops.append("stopped"))

    async def serve_briefly():
        async with started()[1]["lifespan"](None):
            assert not stops

    with ThreadPoolExecutor() as pool:  # Playwright may have a loop running in this thread.
        pool.submit(asyncio.run, serve_briefly()).result()
    assert stops == ["stopped"]


def test_a_port_in_use(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try another --port" in refused("app", "--port", taken.getsockname()[1])


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_a_read_only_server_opens_at_its_base_path_and_takes_no_upload(monkeypatch):
    browser, opened = Path("browser").absolute(), Path("opened")
    browser.write_text('#!/bin/sh\necho "$1" > address && mv address opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    monkeypatch.setenv("STREAMLIT_SERVER_BASE_URL_PATH", "/class/")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [*COMMAND, "app", "--read-only", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 300
            while not opened.exists():
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            address = opened.read_text().strip()
            assert address == f"http://127.0.0.1:{port}/class"
            assert opener.open(f"{address}/train").status == 200
            route = f"{address}/_stcore/upload_file/a/b"
            with pytest.raises(urllib.error.HTTPError) as refusal:
                opener.open(urllib.request.Request(route, b"x", method="PUT"))
            assert (refusal.value.code, refusal.value.read().decode()) == (403, hosting.REFUSAL)
        finally:
            server.terminate()
