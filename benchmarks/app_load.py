"""Twenty visitors play at once on loopback, for two minutes: `python benchmarks/app_load.py`.

Each is a real browser page with a game of its own, and moves every two seconds or so. After each
move, its game must be the one that it had, plus its own move and at most one reply.
"""

import asyncio
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.async_api import Page, async_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import IDLE, LAUNCH, game_in, serve

from tictacformer.model.config import VARIANTS

VISITORS, SECONDS, THINKING_SECONDS = 20, 120, 2
CLICK = """(button) => new Promise((done) => {
  const [scene, start] = [button.closest(".scene"), performance.now()];
  const answered = () => scene.ariaBusy === "false" && done(performance.now() - start);
  new MutationObserver(answered).observe(scene, { attributeFilter: ["aria-busy"] });
  button.click();
})"""


async def visit(page: Page, seed: int, latencies: list[float], problems: list[str]) -> None:
    rng, end = random.Random(seed), time.monotonic() + SECONDS
    page.on("pageerror", lambda error: problems.append(str(error)))
    while time.monotonic() < end:
        await asyncio.sleep(rng.uniform(0, 2 * THINKING_SECONDS))
        game = game_in(page.url)
        expected = game.after(0) if game.is_over else game.play(rng.choice(game.legal_moves))
        button = (
            "button:text-is('New game')" if game.is_over else f"[data-digit='{expected.moves[-1]}']"
        )
        latencies.append(await page.locator(button).evaluate(CLICK))
        await page.locator(IDLE).wait_for()
        now = game_in(await page.evaluate("location.href"))
        if now.after(len(expected.moves)) != expected or len(now.moves) > len(expected.moves) + 1:
            problems.append(f"expected {expected}, found {now}")
    problems += await page.get_by_test_id("stException").all_inner_texts()


async def run(address: str, server: psutil.Process) -> None:
    latencies, problems, memory = [], [], []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**LAUNCH)
        pages = [await browser.new_page(reduced_motion="reduce") for _ in range(VISITORS)]
        for number, page in enumerate(pages):
            await page.goto(f"{address}/?model={list(VARIANTS)[number % len(VARIANTS)]}")
            await page.locator(".board").wait_for(timeout=120_000)
        playing = asyncio.gather(*(visit(p, n, latencies, problems) for n, p in enumerate(pages)))
        for _ in range(4):
            await asyncio.sleep(SECONDS / 4)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        await playing
    middle, slow = np.percentile(latencies, [50, 95])
    print(
        f"{VISITORS} visitors, {len(latencies):,} clicks, {len(problems)} errors or crossed games"
    )
    print(f"Click to answer: median {middle:.0f} ms, 95th percentile {slow:.0f} ms")
    print(f"Server memory at each quarter: {', '.join(memory)} MB")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, serve(folder) as (url, process):
        asyncio.run(run(url, psutil.Process(process.pid)))
