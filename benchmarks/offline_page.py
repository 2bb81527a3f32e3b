"""How soon the offline page is ready, answers and learns: `python benchmarks/offline_page.py`.

Each move is made with a full context of 16 tokens. The processor time of the page's main thread is
given too, since other programs hardly change it.

Training is what the Train button does. Python then measures the weights over every position. With
a number as its argument, the benchmark also trains from that many other seeds, without drawing.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import torch
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import LAUNCH, game_in, square
from module_support import TO_BASE64, from_base64
from support import drawn_game

from tictacformer import format_game, load, solve
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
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
KEEP_LAST_REPORT = """window.Worker = class extends Worker {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => (window.lastReport = data));
  }
}"""
TRAIN_FROM_SEED = """async (seed) => {
  const { train } = await import("web/model/trainer.js");
  const { untrained } = await import("web/model/transformer.js");
  const { outcomes } = JSON.parse(document.getElementById("contents").textContent);
  await train({ model: untrained(lastReport.model.config, seed), outcomes, seed }).done;
}"""


def browser_cpu_seconds() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def time_training(page, name: str, script: str, *arguments) -> None:
    wall, cpu = time.perf_counter(), browser_cpu_seconds()
    page.evaluate(script, *arguments)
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
    # Without the pulse, whose later frames are no part of the answer.
    page = driver.chromium.launch(**LAUNCH).new_page(
        viewport={"width": 1366, "height": 768}, reduced_motion="reduce"
    )
    page.add_init_script(WHEN_READY)
    page.add_init_script(KEEP_LAST_REPORT)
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

    page.goto(f"{file.as_uri()}?step=9")
    time_training(page, "Train", "tictacformer.train()")
    for seed in range(1, 1 + int(sys.argv[1] if sys.argv[1:] else 0)):
        time_training(page, f"Seed {seed}", TRAIN_FROM_SEED, seed)
