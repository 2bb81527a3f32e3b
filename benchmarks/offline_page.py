"""How soon the offline page is ready, answers and learns: `python benchmarks/offline_page.py`.

Each move is made with a full context of 16 tokens. The processor time of the page's main thread is
given too, since other programs hardly change it.

Training is what the Train button does. Python then measures the weights over every position. With
a number as its argument, the benchmark also trains that many more times, from new weights.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import torch
from playwright.sync_api import Locator, sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import LAUNCH, game_in, square
from module_support import TO_BASE64, from_base64
from support import drawn_game

from tictacformer import format_game, load, solve
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.offline import open_models, page_html

LOADS, MOVES = 3, 10
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
WHEN_READY = f"""addEventListener("load", async () => {{
  do {PAINTED}; while (!document.querySelector("svg.picture"));
  window.readyAfter = performance.now();
}})"""
TIME_CLICK = f"""async (target) => {{
  const start = performance.now();
  target.click();
  {PAINTED};
  return performance.now() - start;
}}"""
KEEP_LAST_REPORT = """window.Worker = class extends Worker {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => (window.lastReport = data));
  }
}"""


class Visit:
    """The page in a new tab, with nothing cached."""

    def __init__(self, address: str) -> None:
        # Without the pulse, whose later frames are no part of the answer.
        self.page = browser.new_page(
            viewport={"width": 1366, "height": 768}, reduced_motion="reduce"
        )
        self.page.add_init_script(WHEN_READY)
        self.tools = self.page.context.new_cdp_session(self.page)
        self.tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.page.goto(address)
        self.ready = self.page.wait_for_function("window.readyAfter").json_value(), self.work()

    def work(self) -> float:
        metrics = self.tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    def click(self, target: Locator) -> tuple[float, float]:
        handle = target.element_handle()
        before = self.work()
        return handle.evaluate(TIME_CLICK), self.work() - before


def report(what: str, timings: list[tuple[float, float]], target: int) -> None:
    waited, worked = map(median, zip(*timings, strict=True))
    print(
        f"{what}: {waited:.0f} ms (target {target:,}), and {worked:.0f} ms of processor time "
        f"(medians of {len(timings)})"
    )


def browser_cpu_seconds() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def time_training(page, name: str) -> None:
    wall, cpu = time.perf_counter(), browser_cpu_seconds()
    page.evaluate("tictacformer.train()")
    wall, cpu = time.perf_counter() - wall, browser_cpu_seconds() - cpu
    model = load("2-head")
    weights = from_base64(page.evaluate(f"({TO_BASE64})(lastReport.model.weights)"))
    model.load_state_dict(
        {key: torch.tensor(weights[key]).view_as(old) for key, old in model.state_dict().items()}
    )
    short, long = (measure_rates(predictor(model), kind) for kind in ("short", "long"))
    print(
        f"{name}: {short.safe:.1%} safe (target 80%; {long.safe:.1%} in long games, and the page "
        f"says {page.evaluate('lastReport.rates.safe'):.1%}), {short.legal:.1%} legal, "
        f"in {wall:.0f} s (target 60) and {cpu:.0f} s of the whole browser's processor time",
        flush=True,
    )


with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    file = Path(folder, "page.html")
    file.write_text(page_html(open_models()), "utf-8")
    print(f"{file.stat().st_size / 1e6:.2f} MB (limit 2)")
    browser = driver.chromium.launch(**LAUNCH)

    loads = []
    for _ in range(LOADS):
        visit = Visit(file.as_uri())
        loads.append(visit.ready)
        visit.page.close()
    report("Ready", loads, 1000)

    visit = Visit(f"{file.as_uri()}?step=13&temperature=0&moves={format_game(drawn_game(16))}")
    page, moves = visit.page, []
    for _ in range(MOVES):
        moves.append(visit.click(square(page, solve(game_in(page.url)).best[0])))
        page.get_by_label("Why it played").wait_for()
    report("Your move, the reply and the picture", moves, 33)
    page.get_by_role("link", name="Heads").click()
    page.get_by_role("button", name="Your game").click()
    mute = page.get_by_role("button", name="Mute head 0")
    report("Muting a head", [visit.click(mute) for _ in range(MOVES)], 33)

    page.add_init_script(KEEP_LAST_REPORT)
    page.goto(f"{file.as_uri()}?step=10")
    for seed in range(1 + int(sys.argv[1] if sys.argv[1:] else 0)):
        time_training(page, f"Train, from seed {seed}")
        page.get_by_role("button", name="Start again").click()
