"""Visitors play at once on loopback: `python benchmarks/app_load.py [--beside CHECKOUT] [--class]`.

Each is a real browser page with a game of its own, and moves every two seconds or so. After each
move, its game must be the one that it had, plus its own move and at most one reply.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
from playwright.async_api import Page, async_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import APP, IDLE, LAUNCH, game_in, serve
from support import ROOT

from tictacformer import FadingGame
from tictacformer.model.config import VARIANTS

THINKING_SECONDS = 2
PATIENCE_MS = 300_000
# One call for a whole turn: Playwright's own waiting would cost a third as much as the app does.
TURN = f"""async (square) => {{
  const hosts = [...document.querySelectorAll("div")].filter((div) => div.shadowRoot);
  const scene = hosts.map((h) => h.shadowRoot.querySelector(".scene:has(.board)")).find(Boolean);
  const button = scene.querySelector(
    square === null ? "[data-action='new game']" : `.square[data-digit='${{square}}']`);
  const [before, start] = [location.href, performance.now()];
  await new Promise((done) => {{
    const answered = () => scene.ariaBusy === "false" && done(watcher.disconnect());
    const watcher = new MutationObserver(answered);
    watcher.observe(scene, {{ attributeFilter: ["aria-busy"] }});
    button.click();
  }});
  const taken = performance.now() - start;
  while (location.href === before || !document.querySelector('{IDLE}')) {{
    if (performance.now() - start > {PATIENCE_MS}) break;
    await new Promise((done) => setTimeout(done, 100));
  }}
  return [taken, location.href];
}}"""


@dataclass(frozen=True)
class Crowd:
    visitors: int
    seconds: int
    pages: tuple[str, ...]  # taken in turn
    flags: tuple[str, ...] = ()


PLAYERS = Crowd(20, 120, ("/?",))
# Those in the Lab order slow measurements, each of another model.
CLASS = Crowd(30, 300, ("/?", "/?", "/inside?", "/?", "/lab?tool=Probes&"), ("--read-only",))


async def visit(page: Page, seed: int, end: float, times: list[float], problems: list[str]) -> None:
    rng, now = random.Random(seed), FadingGame()
    while time.monotonic() < end:
        await asyncio.sleep(rng.uniform(0, 2 * THINKING_SECONDS))
        square = None if now.is_over else rng.choice(now.legal_moves)
        expected = FadingGame() if square is None else now.play(square)
        taken, address = await page.evaluate(TURN, square)
        times.append(taken)
        now = game_in(address)
        if now.after(len(expected.moves)) != expected or len(now.moves) > len(expected.moves) + 1:
            problems.append(f"expected {expected}, found {now}")
    problems += await page.get_by_test_id("stException").all_inner_texts()


async def run(crowd: Crowd, address: str, server: psutil.Process, problems: list[str]) -> float:
    """Print the figures, and return the 95th percentile."""
    times, memory = [], []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**LAUNCH)
        pages = [await browser.new_page(reduced_motion="reduce") for _ in range(crowd.visitors)]
        for number, page in enumerate(pages):
            page.set_default_timeout(PATIENCE_MS)
            page.on("pageerror", lambda error: problems.append(str(error)))
            path, model = (
                crowd.pages[number % len(crowd.pages)],
                list(VARIANTS)[number % len(VARIANTS)],
            )
            await page.goto(f"{address}{path}model={model}")
            await page.wait_for_function("location.search.includes('temperature')", polling=100)
            await page.locator(".board").wait_for()
            await page.get_by_text("Trying every opponent").wait_for(state="detached")
        end, cpu = time.monotonic() + crowd.seconds, sum(server.cpu_times()[:2])
        playing = asyncio.gather(*(visit(p, n, end, times, problems) for n, p in enumerate(pages)))
        for _ in range(5):
            await asyncio.sleep(crowd.seconds / 5)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        await playing
        cpu = sum(server.cpu_times()[:2]) - cpu
    middle, slow = np.percentile(times, [50, 95])
    print(f"  {len(times):,} clicks, {len(problems)} errors or crossed games")
    print(f"  Click to answer: median {middle:.0f} ms, 95th percentile {slow:.0f} ms")
    print(f"  Server: {1000 * cpu / len(times):.0f} ms of CPU a click")
    print(f"  Its memory after each fifth: {', '.join(memory)} MB")
    return float(slow)


def measure(crowd: Crowd, checkout: Path) -> float:
    print(f"{checkout}: {crowd.visitors} visitors for {crowd.seconds} s {' '.join(crowd.flags)}")
    problems: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        with serve(folder, (*APP, *crowd.flags, "--port"), checkout) as (address, process):
            slow = asyncio.run(run(crowd, address, psutil.Process(process.pid), problems))
        problems += (f"it wrote {path.name}" for path in Path(folder).iterdir())
    if problems:
        sys.exit("\n".join(problems))
    return slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--beside", type=Path, help="another checkout, to measure after this one")
    either.add_argument(
        "--class",
        dest="crowd",
        action="store_const",
        const=CLASS,
        default=PLAYERS,
        help="30 visitors on three pages of a read-only app, for five minutes",
    )
    parser.add_argument("--visitors", type=int)
    parser.add_argument("--seconds", type=int)
    given = parser.parse_args()
    crowd = replace(
        given.crowd,
        visitors=given.visitors or given.crowd.visitors,
        seconds=given.seconds or given.crowd.seconds,
    )
    ours = measure(crowd, ROOT.absolute())
    if given.beside:
        theirs = measure(crowd, given.beside.absolute())
        print(f"Our 95th percentile is {ours / theirs:.2f} of theirs (target against 1.0: 0.5)")


if __name__ == "__main__":
    main()
