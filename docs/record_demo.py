"""Record the README's animation from a real game: `python docs/record_demo.py`."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))
from browser_support import LAUNCH, game_in, press, serve, settle, square  # noqa: E402

from tictacformer import solve  # noqa: E402

with (
    tempfile.TemporaryDirectory() as folder,
    serve(folder) as (url, _),
    sync_playwright() as driver,
):
    page = driver.chromium.launch(**LAUNCH).new_page(viewport={"width": 1280, "height": 790})
    page.goto(url)
    frames = []

    def snap() -> None:
        page.mouse.move(0, 0)
        page.wait_for_timeout(900)
        frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))

    square(page, 0).wait_for()
    snap()
    press(page, "Perfect play")
    snap()
    while not (game := game_in(page.url)).is_over:
        square(page, solve(game).best[-1]).click()
        settle(page)
        snap()

frames = [frame.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2) for frame in frames]
durations = [1300] * (len(frames) - 1) + [3000]
frames[0].save(
    DOCS / "play.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0
)
