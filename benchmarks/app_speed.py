"""From a click on Play to the painted reply: `python benchmarks/app_speed.py [--beside CHECKOUT]`.

Times are taken in the browser. A reply counts once the board and the picture both show it. With
`--visitors 20`, that many pages play at once, and each moves every two seconds or so. Two checkouts
take turns, so a busy machine slows them alike.
"""

import argparse
import asyncio
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from playwright.async_api import Browser, Page, async_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import IDLE, LAUNCH, game_in, serve
from support import ROOT, drawn_game

from tictacformer import FadingGame, format_game, solve
from tictacformer.solvers.positions import SYMMETRIES

# Full contexts, turned and mirrored, so that few replies find their explanation already computed.
OPENINGS = [format_game(FadingGame(image[list(drawn_game(16).moves)])) for image in SYMMETRIES]
MODELS = ("2-head", "1-head")  # Neither loses a drawn game, so the game goes on.
MOVES_PER_TURN, THINKING_SECONDS = 5, 2
# One call for a whole move: Playwright's own waiting would cost a third as much as the app does.
MOVE = f"""async (number) => {{
  const roots = [...document.querySelectorAll("div")].flatMap((div) => div.shadowRoot ?? []);
  const find = (selector) => roots.map((root) => root.querySelector(selector)).find(Boolean);
  const [square, picture] = [find(`.square[data-digit="${{number}}"]`), find("svg.picture")];
  const [address, board, start] = [location.href, square.closest(".scene"), performance.now()];
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const changed = (element, ready) => new Promise((done) => {{
    const watcher = new MutationObserver(() => ready() && done(watcher.disconnect()));
    watcher.observe(element, {{ subtree: true, childList: true, attributes: true }});
  }});
  const time = (event) => event.then(painted).then(() => performance.now() - start);
  const tokens = () => [...picture.querySelectorAll(".token-row .name")].map((e) => e.textContent);
  const before = tokens().join();
  const times = [
    time(changed(board, () => square.querySelector(".mark:not(.ghost, .gone)"))),
    time(Promise.all([
      changed(board, () => board.ariaBusy === "false"),
      changed(picture, () => tokens().join() !== before),
    ])),
  ];
  square.click();
  const [own, reply] = await Promise.all(times);
  while (location.href === address || !document.querySelector('{IDLE}')) {{
    await new Promise((done) => setTimeout(done, 100));
  }}
  return [own, reply, !(square.isConnected && picture.isConnected), location.href];
}}"""


async def open_game(page: Page, address: str, number: int) -> None:
    opening, model = OPENINGS[number % len(OPENINGS)], MODELS[number // len(OPENINGS) % 2]
    await page.goto(f"{address}/?moves={opening}&model={model}&temperature=0")
    await page.locator("svg.picture").wait_for()
    await page.get_by_text("Certified").first.wait_for()
    await page.locator(IDLE).wait_for()


async def take_turn(page: Page, rng: random.Random) -> list[list[float]]:
    """After each move, the game must be the one before it, with that move and one reply."""
    rows, game = [], game_in(page.url)
    for _ in range(MOVES_PER_TURN):
        await asyncio.sleep(rng.uniform(0.5, 1.5) * THINKING_SECONDS)
        square = rng.choice(solve(game).safe)
        *row, address = await asyncio.wait_for(page.evaluate(MOVE, square), 300)
        expected, game = game.play(square), game_in(address)
        if game.moves[:-1] != expected.moves:
            sys.exit(f"Expected {expected} and a reply, but found {game}.")
        rows.append(row)
    return rows


async def open_pages(browser: Browser, address: str, visitors: int) -> list[Page]:
    motion = "reduce" if visitors > 1 else "no-preference"  # They share one machine's browser.
    pages = []
    for number in range(visitors):
        page = await browser.new_page(
            viewport={"width": 1280, "height": 800}, reduced_motion=motion
        )
        page.set_default_timeout(300_000)
        await open_game(page, address, number)
        pages.append(page)
    return pages


async def measure(servers: dict[Path, tuple[str, psutil.Process]], visitors: int, turns: int):
    rng = random.Random(0)
    rows, cpu = {checkout: [] for checkout in servers}, dict.fromkeys(servers, 0.0)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**LAUNCH)
        pages = {c: await open_pages(browser, url, visitors) for c, (url, _) in servers.items()}
        for _ in range(turns):
            for checkout, (_, server) in servers.items():
                cpu[checkout] -= sum(server.cpu_times()[:2])
                for played in await asyncio.gather(*(take_turn(p, rng) for p in pages[checkout])):
                    rows[checkout] += played
                cpu[checkout] += sum(server.cpu_times()[:2])
    replies = []
    for checkout, found in rows.items():
        own, reply, remounted = np.array(found).T
        replies.append(np.percentile(reply, [50, 95]))
        print(
            f"{checkout}: {len(found)} moves, {remounted.sum():.0f} blinks\n"
            f"  Own mark: median {np.median(own):.0f} ms\n"
            f"  Reply: median {replies[-1][0]:.0f} ms, 95th percentile {replies[-1][1]:.0f} ms\n"
            f"  Server: {1000 * cpu[checkout] / len(found):.0f} ms of CPU a move"
        )
    if len(replies) > 1:
        print(
            "Ours over theirs: median {:.2f}, 95th percentile {:.2f}".format(*np.divide(*replies))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to take turns with this one")
    parser.add_argument("--visitors", type=int, default=1)
    parser.add_argument("--turns", type=int, default=6, help=f"of {MOVES_PER_TURN} moves a visitor")
    given = parser.parse_args()
    with ExitStack() as stack:
        folder, servers = stack.enter_context(tempfile.TemporaryDirectory()), {}
        for checkout in filter(None, [ROOT, given.beside]):
            address, server = stack.enter_context(serve(folder, checkout=checkout.absolute()))
            servers[checkout] = address, psutil.Process(server.pid)
        asyncio.run(measure(servers, given.visitors, given.turns))


if __name__ == "__main__":
    main()
