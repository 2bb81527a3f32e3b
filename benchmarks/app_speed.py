"""From a click to the painted page, beside a bare button: `python benchmarks/app_speed.py`.

Times are taken in the browser, from the click to just after the first frame that shows the change.
The pages take turns, so a busy machine slows them alike. The reply is painted from a scene that the
server prepared beforehand; the next move is possible once the server has confirmed this one.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import LAUNCH, game_in, press, serve, settle, square
from support import ROOT

from tictacformer import solve

MOVES = 40
BARE_APP = """
import streamlit as st
st.session_state.clicks = st.session_state.get("clicks", 0) + st.button("Press")
st.text(f"clicks {st.session_state.clicks}")
"""
TIMER = """
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const until = (root, ready) => new Promise((done) => {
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
TIME_MOVE = f"""async ([square, tensor]) => {{ {TIMER}
  const scene = square.closest(".scene");
  const drawn = () => [...tensor.querySelectorAll("path")].map((p) => p.getAttribute("d")).join();
  const latest = () => scene.querySelector(".square.latest")?.dataset.digit;
  const [tensorBefore, latestBefore, start] = [drawn(), latest(), performance.now()];
  const time = (event) => event.then(painted).then(() => performance.now() - start);
  const replied = () => ![latestBefore, square.dataset.digit].includes(latest());
  const times = [
    time(until(scene, () => square.querySelector(".mark:not(.ghost, .gone)"))),
    time(until(scene, () => replied() && drawn() !== tensorBefore)),
    time(until(scene, () => scene.ariaBusy === "false")),
  ];
  square.click();
  return [...(await Promise.all(times)), !tensor.isConnected || !square.isConnected];
}}"""


def time_move(page: Page, tensor: str) -> list[float]:
    """Play on in a drawn game, starting afresh before it settles into a loop."""
    if len(game_in(page.url).moves) >= 20:
        press(page, "New game")
    game = game_in(page.url)
    target = square(page, solve(game).best[0] if game.moves else 4)
    handles = [target.element_handle(), page.get_by_role("img", name=tensor).element_handle()]
    times = page.evaluate(TIME_MOVE, handles)
    settle(page)
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        Path(folder, "bare.py").write_text(BARE_APP)
        shutil.copytree(ROOT / ".streamlit", Path(folder, ".streamlit"))  # the same settings
        bare_command = (sys.executable, "-m", "streamlit", "run", "bare.py", "--server.port")
        browser = playwright.chromium.launch(**LAUNCH)
        bare, play, inside = (
            browser.new_page(viewport={"width": 1280, "height": 800}) for _ in "123"
        )
        time.sleep(2)  # The browser is open already when someone launches the app.
        start = time.perf_counter()
        with serve(folder) as (address, _):
            play.goto(f"{address}/?temperature=0")
            square(play, 4).wait_for()
            print(f"Launch to playable: {time.perf_counter() - start:.1f} s (target 5)")
            with serve(folder, bare_command) as (bare_address, _):
                bare.goto(bare_address)
                inside.goto(f"{address}/inside?temperature=0")
                inside.get_by_role("img", name="Softmax weights").scroll_into_view_if_needed()
                button = bare.get_by_role("button", name="Press")
                bare_times, moves = [], {"Play": [], "Inside": []}
                for _ in range(MOVES):
                    bare_times.append(button.evaluate(TIME_BARE))
                    time.sleep(0.3)
                    for name, page, tensor in (
                        ("Play", play, "Attention, head 0"),
                        ("Inside", inside, "Softmax weights"),
                    ):
                        moves[name].append(time_move(page, tensor))
                        time.sleep(0.8)  # Let the marks finish fading.
    baseline = median(bare_times)
    print(f"Bare button: {baseline:.0f} ms (median of {MOVES})")
    for (name, times), target in zip(moves.items(), (2, 3), strict=True):
        own, reply, confirmed, remounted = zip(*times, strict=True)
        print(
            f"{name}: own mark {median(own):.0f} ms (target 50), reply {median(reply):.0f} ms, "
            f"{median(reply) / baseline:.2f} times the bare button (target {target}), "
            f"confirmed by the server after {median(confirmed):.0f} ms, {sum(remounted)} blinks"
        )


if __name__ == "__main__":
    main()
