"""How soon the offline page is ready, and answers: `python benchmarks/offline_page.py`.

Each move is made with a full window of 16 tokens. The processor time of the page's main thread is
given too, since other programs hardly change it.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import LAUNCH, game_in, square
from support import drawn_game

from tictacformer import format_game, solve
from tictacformer.offline import open_models, page_html

MOVES = 20
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
WHEN_READY = f"""addEventListener("load", async () => {{
  {PAINTED};
  window.readyAfter = document.querySelector("[data-weight]") && performance.now();
}})"""
TIME_MOVE = f"""async (square) => {{
  const start = performance.now();
  square.click();
  {PAINTED};
  return performance.now() - start;
}}"""

with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    file = Path(folder, "page.html")
    file.write_text(page_html(open_models()), "utf-8")
    # Without the pulse, whose later frames are no part of the answer.
    page = driver.chromium.launch(**LAUNCH).new_page(
        viewport={"width": 1366, "height": 768}, reduced_motion="reduce"
    )
    page.add_init_script(WHEN_READY)
    page.goto(f"{file.as_uri()}?temperature=0&moves={format_game(drawn_game(16))}")
    ready = page.wait_for_function("window.readyAfter").json_value()
    print(
        f"{file.stat().st_size / 1e6:.2f} MB (limit 2), ready after {ready:.0f} ms (target 1,000)"
    )

    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def processor_ms() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    answers, work = [], []
    for _ in range(MOVES):
        target = square(page, solve(game_in(page.url)).best[0]).element_handle()
        before = processor_ms()
        answers.append(target.evaluate(TIME_MOVE))
        work.append(processor_ms() - before)
        page.wait_for_timeout(300)
    print(
        f"Your move, the reply and the picture: {median(answers):.0f} ms (target 33, two frames), "
        f"and {median(work):.0f} ms of processor time (medians of {MOVES})"
    )
