"""A served app and a real browser, for the browser tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from support import COMMAND

from tictacformer import parse_game

APP = (*COMMAND, "app", "--no-browser")
# The first has no tabs or address bar, which cost more CPU than our pages do.
CHROMIUM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
LAUNCH = {
    "executable_path": CHROMIUM,
    "args": ["--disable-background-networking", "--disable-component-update", "--disable-gpu"],
}
IDLE = '[data-test-script-state="notRunning"]'
# Each pair of texts in one drawing that cover each other, or a text and a tree's other node.
OVERPRINTED = """(root) => [root, ...root.querySelectorAll("svg")].filter((e) => e.matches("svg"))
  .flatMap((svg) => [...svg.querySelectorAll("text, .shape")].flatMap((a, i, all) => all.slice(0, i)
    .filter((b) => b.parentNode !== a.parentNode || b.tagName === a.tagName)
    .filter((b) => {
      const [p, q] = [a, b].map((e) => e.getBoundingClientRect());
      const across = Math.min(p.right, q.right) - Math.max(p.left, q.left);
      return across > 1 && Math.min(p.bottom, q.bottom) - Math.max(p.top, q.top) > p.height / 4;
    }).map((b) => [a.textContent, b.textContent])))"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def serve(folder, command=(*APP, "--port"), checkout=None):
    """Start `command PORT` in `folder`, and yield its address and its process.

    With a `checkout`, tictacformer is imported from there.
    """
    env = {**os.environ, "PYTHONPATH": str(checkout)} if checkout else None
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(
        [*command, str(port)], cwd=folder, env=env, stdout=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(2400):
                assert server.poll() is None, "the app did not start"
                with suppress(OSError), opener.open(f"{address}/_stcore/health", timeout=5):
                    break
                time.sleep(0.025)
            yield address, server
        finally:
            server.terminate()


def square(page, number):
    return page.get_by_role("button", name=f"Square {number},")


def press(page, name):
    """Click a button, a tab or an option of a segmented control, and wait for the answer."""
    button, tab, option = (
        page.get_by_role(role, name=name, exact=True) for role in ("button", "tab", "radio")
    )
    button.or_(tab).or_(option).filter(visible=True).first.click()
    settle(page)


def settle(page):
    """Wait until every element has loaded, every press is answered, and no run is going."""
    for _ in range(2):
        page.locator('.scene[aria-busy="true"]').first.wait_for(state="detached")
        page.locator(IDLE).wait_for()
        page.get_by_test_id("stSkeleton").first.wait_for(state="detached")
        page.wait_for_timeout(100)


def query_of(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def game_in(url):
    return parse_game(dict(parse_qsl(urlsplit(url).query)).get("moves", ""))
