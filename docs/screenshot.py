"""Take the README's picture of Play, from a real game: `python docs/screenshot.py`."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))
from browser_support import LAUNCH, serve, settle, square  # noqa: E402

with (
    tempfile.TemporaryDirectory() as folder,
    serve(folder) as (address, _),
    sync_playwright() as driver,
):
    page = driver.chromium.launch(**LAUNCH).new_page(
        viewport={"width": 1280, "height": 800}, device_scale_factor=1.5, reduced_motion="reduce"
    )
    page.set_default_timeout(300_000)
    page.goto(f"{address}/?moves=X0O4")
    square(page, 1).click()  # two in a row, for the model to block
    page.get_by_role("region", name="Why it played").wait_for()
    page.locator("svg.picture").wait_for()
    page.mouse.move(0, 0)
    settle(page)
    page.wait_for_timeout(1500)  # for Streamlit's own sign of a run to go
    page.screenshot(path=DOCS / "play.png")
