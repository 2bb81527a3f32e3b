"""Record the README's animation from a real game: `python docs/record_demo.py`."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))
from browser_support import LAUNCH, game_in, serve, settle, square  # noqa: E402

from tictacformer import solve  # noqa: E402

OPENING = {0: 0, 2: 1}  # By ply: two in a row, for the model to block. Then X resists.
PULSE_FRAMES = 6
# A screenshot is slower than the pulse, so the pulse is held at each frame's moment.
HOLD_PULSE = """(picture, part) => {
  picture.running.pause();
  picture.running.currentTime = part * picture.running.effect.getTiming().duration;
}"""

frames, durations = [], []
with (
    tempfile.TemporaryDirectory() as folder,
    serve(folder) as (url, _),
    sync_playwright() as driver,
):
    page = driver.chromium.launch(**LAUNCH).new_page(viewport={"width": 1366, "height": 860})
    page.set_default_timeout(300_000)
    page.goto(f"{url}?temperature=0.2")  # cool enough to play the same game each time
    picture = page.locator("transformer-picture")
    page.get_by_text("when it can").wait_for()
    page.get_by_text("Trying every opponent").wait_for(state="detached")
    area = page.locator(".play").bounding_box()
    area = {"x": 16, "y": area["y"] - 8, "width": 1334, "height": area["height"] + 16}

    def snap(pulse: float, milliseconds: int) -> None:
        picture.evaluate(HOLD_PULSE, pulse)
        frames.append(Image.open(io.BytesIO(page.screenshot(clip=area))).convert("RGB"))
        durations.append(milliseconds)

    snap(1, 1800)
    while not (game := game_in(page.url)).is_over:
        square(page, OPENING.get(len(game.moves), solve(game).best[-1])).click()
        page.wait_for_url(lambda url, game=game: game_in(url) != game)
        settle(page)
        page.mouse.move(0, 0)
        page.wait_for_timeout(1200)  # for the oldest marks to fade
        for frame in range(1, PULSE_FRAMES):
            snap(frame / PULSE_FRAMES, 130)
        snap(1, 2600)  # long enough to read the reason
    durations[-1] = 4000

# With one palette, a frame need hold only the pixels that have changed.
width, height = frames[0].size
boxes = [(0, top, width, top + height) for top in range(0, height * len(frames), height)]
sheet = Image.new("RGB", (width, height * len(frames)))
for frame, box in zip(frames, boxes, strict=True):
    sheet.paste(frame, box)
sheet = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
first, *rest = map(sheet.crop, boxes)
first.save(DOCS / "play.gif", save_all=True, append_images=rest, duration=durations, loop=0)
