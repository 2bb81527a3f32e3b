import asyncio
import http.client
import socket
import subprocess
import sys
import time
import tomllib
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support import COMMAND, ROOT

from tictacformer.cli import main
from tictacformer.ui import background, hosting, launch


@pytest.fixture
def started(monkeypatch):
    """Run `app` up to the point where it would listen, and give its settings."""
    servers = []
    monkeypatch.setattr(hosting, "_writable", None)
    monkeypatch.setattr(launch, "_warm_up", lambda: None)
    monkeypatch.setattr(launch, "_free_port", lambda host, port: 8501)
    monkeypatch.setattr(launch.st, "App", lambda *_, **parts: Server(parts))

    class Server(dict):
        def run(self, config):
            servers.append(self | config)

    def start(*options):
        main(["app", "--no-browser", *options])
        monkeypatch.setattr(hosting.st, "get_option", servers[-1].get)
        return servers[-1]

    return start


@pytest.mark.parametrize(
    ("options", "read_only", "any_name"),
    [
        ("", False, False),
        ("--host ::1", False, False),
        ("--read-only", True, False),
        ("--host 0.0.0.0", True, True),
        ("--host ::", True, True),
        ("--host 0.0.0.0 --writable", False, True),
        ("--allow-host class.example", True, False),
        ("--allow-host class.example --writable", False, False),
    ],
)
def test_an_app_that_others_can_reach_is_read_only(started, options, read_only, any_name):
    names = started(*options.split())["server.allowedHosts"]
    assert (hosting.read_only(), names == ["*"]) == (read_only, any_name)
    assert ("class.example" in names) == ("class.example" in options)


def test_streamlit_run_has_the_same_settings():
    def flat(table, prefix=""):
        for name, value in table.items():
            is_table = isinstance(value, dict)
            yield from flat(value, f"{prefix}{name}.") if is_table else [(prefix + name, value)]

    assert (
        dict(flat(tomllib.loads((ROOT / ".streamlit/config.toml").read_text()))) == launch.SETTINGS
    )


def test_a_server_that_winds_down_stops_its_runs(started, monkeypatch):
    stops = []
    monkeypatch.setattr(background, "stop_all", lambda: stops.append("stopped"))

    async def serve_briefly():
        async with started()["lifespan"](None):
            assert not stops

    with ThreadPoolExecutor() as pool:  # Playwright may have a loop running in this thread.
        pool.submit(asyncio.run, serve_briefly()).result()
    assert stops == ["stopped"]


def test_a_port_in_use(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try another --port" in refused("app", "--port", taken.getsockname()[1])


def handshake(port, name):
    """The status with which our own server answers a page that knows it by `name`."""
    headers = {
        "Host": f"{name}:{port}",
        "Origin": f"http://{name}:{port}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/class/_stcore/stream", headers=headers)
        return connection.getresponse().status


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_a_read_only_server_opens_at_its_base_path_and_takes_no_upload_or_other_name(monkeypatch):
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
            statuses = {name: handshake(port, name) for name in ("localhost", "rebound.example")}
            assert statuses == {"localhost": 101, "rebound.example": 403}
        finally:
            server.terminate()
