"""From a click to the painted page: `python benchmarks/app_speed.py [--beside CHECKOUT]`.

Times are taken in the browser, from the click to just after the first frame that shows the change,
with a full context of 16 tokens. The pages take turns, so a busy machine slows them alike.
"""

import argparse
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import LAUNCH, game_in, serve, settle, square, unfold
from support import ROOT, drawn_game

from tictacformer import FadingGame, format_game, solve
from tictacformer.solvers.positions import SYMMETRIES

# Turned and mirrored, so that no reply finds its explanation already computed.
OPENINGS = [format_game(FadingGame(image[list(drawn_game(16).moves)])) for image in SYMMETRIES]
MOVES_PER_OPENING = 7  # After those, a drawn game settles into a loop.
STREAMLIT = (sys.executable, "-m", "streamlit", "run")
BARE_APP = """
import streamlit as st
st.session_state.clicks = st.session_state.get("clicks", 0) + st.button("Press")
st.text(f"clicks {st.session_state.clicks}")
"""
APP_WITHOUT_PICTURE = """
from tictacformer.ui.main import main
from tictacformer.ui.views.play import page
page.picture = lambda *arguments, **options: None
main()
"""
TIMER = """
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const until = (root, ready) => new Promise((done, fail) => {
  setTimeout(() => fail(new Error(`Still waiting for ${ready}`)), 60000);
  const watcher = new MutationObserver(() => ready() && (watcher.disconnect(), done()));
  watcher.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
});
"""
TIME_BARE = f"""async (button) => {{ {TIMER}
  const text = () => document.querySelector("[data-testid=stText]")?.textContent;
  const [before, start] = [text(), performance.now()];
  const changed = until(document.body, () => text() && text() !== before);
  button.click();
  await changed;
  await painted();
  return performance.now() - start;
}}"""
TIME_MOVE = f"""async (square) => {{ {TIMER}
  const scene = square.closest(".scene");
  const latest = () => scene.querySelector(".square.latest")?.dataset.digit;
  const drawing = () => scene.querySelector("transformer-picture")?.innerHTML;
  const [drawnBefore, latestBefore, start] = [drawing(), latest(), performance.now()];
  const time = (event) => event.then(painted).then(() => performance.now() - start);
  const replied = () => ![latestBefore, square.dataset.digit].includes(latest());
  const times = [
    time(until(scene, () => square.querySelector(".mark:not(.ghost, .gone)"))),
    time(until(scene, () => replied() && (!drawnBefore || drawing() !== drawnBefore))),
    time(until(scene, () => scene.ariaBusy === "false")),
  ];
  square.click();
  return [...(await Promise.all(times)), !square.isConnected];
}}"""


def time_move(page: Page, number: int) -> list[float]:
    """Play on in a drawn game."""
    if number % MOVES_PER_OPENING == 0:
        opening = OPENINGS[number // MOVES_PER_OPENING % len(OPENINGS)]
        unfold(page)
        page.get_by_label("Type or paste a game").fill(opening)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: format_game(game_in(url)) == opening)
        settle(page)
        page.wait_for_timeout(2000)
    before = page.url
    times = square(page, solve(game_in(before)).best[0]).evaluate(TIME_MOVE)
    page.wait_for_url(lambda url: url != before)
    settle(page)
    page.wait_for_timeout(2000)  # Let the marks finish fading, and the pulse run through.
    return times


def measure(moves: int, beside: Path | None) -> tuple[list[float], dict[str, list[list[float]]]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / ".streamlit", folder / ".streamlit")  # the same settings for all
        browser = stack.enter_context(sync_playwright()).chromium.launch(**LAUNCH)

        def serve_script(name: str, source: str) -> str:
            (folder / name).write_text(source)
            return stack.enter_context(serve(folder, (*STREAMLIT, name, "--server.port")))[0]

        def new_page() -> Page:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.set_default_timeout(120_000)
            return page

        bare = new_page()
        time.sleep(2)  # The browser is open already when someone launches the app.
        start = time.perf_counter()
        ours, _ = stack.enter_context(serve(folder))
        bare.goto(ours)
        square(bare, 4).wait_for()
        print(f"Launch to playable: {time.perf_counter() - start:.1f} s (target 5)")

        addresses = {
            "Play": ours,
            "Play without the picture": serve_script("plain.py", APP_WITHOUT_PICTURE),
            "Inside": f"{ours}/inside",
        }
        if beside:
            theirs, _ = stack.enter_context(serve(folder, checkout=beside.absolute()))
            addresses |= {f"Play in {beside}": theirs, f"Inside in {beside}": f"{theirs}/inside"}
        bare.goto(serve_script("bare.py", BARE_APP))
        pages = {name: new_page() for name in addresses}
        for name, page in pages.items():
            page.goto(f"{addresses[name]}?temperature=0")
            square(page, 4).wait_for()
            page.get_by_text("Trying every opponent").wait_for(state="detached")
            settle(page)
        bare_times, times = [], {name: [] for name in pages}
        for number in range(moves):
            bare_times.append(bare.get_by_role("button", name="Press").evaluate(TIME_BARE))
            time.sleep(0.3)
            for name, page in pages.items():
                times[name].append(time_move(page, number))
        return bare_times, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to take turns with this one")
    parser.add_argument("--moves", type=int, default=20, help="on each page")
    given = parser.parse_args()
    bare_times, times = measure(given.moves, given.beside)
    bare, replies = median(bare_times), {}
    print(f"Bare button: {bare:.0f} ms (medians of {given.moves})")
    for name, rows in times.items():
        own, reply, ready, remounted = zip(*rows, strict=True)
        replies[name] = median(reply)
        print(
            f"{name}: own mark {median(own):.0f} ms, reply {median(reply):.0f} ms, "
            f"next move sent after {median(ready):.0f} ms, {sum(remounted)} blinks"
        )
    print(f"Play's reply: {replies['Play'] / bare:.2f} times the bare button (target 6)")
    cost = replies["Play"] / replies["Play without the picture"]
    print(f"With the picture: {cost:.2f} times the reply without it (target 1.5)")
    if given.beside:
        ratio = replies["Play"] / replies[f"Play in {given.beside}"]
        print(f"Play's reply: {ratio:.2f} times that in {given.beside}")


if __name__ == "__main__":
    main()
