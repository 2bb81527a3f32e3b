"""The game tree, Ultimate's board, and a whole training run, in a browser."""

import shutil

from browser_support import OVERPRINTED, press, query_of, settle, square
from playwright.sync_api import expect

from tictacformer import load
from tictacformer.ultimate import UltimateGame, load_agent

PHONE = {"width": 390, "height": 800}


def download(page, click):
    with page.expect_download() as started:
        click()
    return started.value.path().read_bytes()


def test_a_tree_prints_no_label_over_another_and_can_be_saved(open_page):
    leaves = [f"{sign}100.000{digit}" for digit in range(1, 9) for sign in ("", "-")]
    page = open_page(f"/minimax?shape=4+4+1&leaves={'+'.join(leaves)}&classic=X0O4X1O2X6")
    tree = page.locator(".drawing.tree")
    expect(tree.get_by_text("100.0002", exact=True)).to_be_attached()
    for source in ("Your numbers", "Under the board"):
        press(page, source)
        press(page, "End")
        expect(tree.locator(".edge.chosen")).to_have_count(1)
        assert not tree.evaluate(OVERPRINTED)
    page.get_by_role("button", name="Save Game tree").click()
    assert b"Max" in download(page, page.get_by_role("button", name="SVG").click)


def test_ultimate_plays_every_fast_key_once_and_keeps_its_game(open_page):
    agent, game, keys = load_agent("ppo"), UltimateGame([40]), ""
    for _ in range(4):
        game = game.play(agent.choose(game))
        game = game.play(game.legal_moves[0])
        keys += str(game.moves[-1] % 9)
    moves = " ".join(map(str, game.play(agent.choose(game)).moves))

    page = open_page("/ultimate?agent=ppo", viewport=PHONE)
    square(page, 40).dblclick()
    page.keyboard.type(keys)
    expect(page.locator(".square > .mark:not(.ghost)")).to_have_count(10)
    settle(page)
    assert query_of(page)["ultimate"] == moves
    corner = square(page, 80).bounding_box()
    assert corner["width"] >= 32 and corner["x"] + corner["width"] <= PHONE["width"]

    press(page, "Undo")
    expect(page.locator(".square > .mark:not(.ghost)")).to_have_count(8)
    page.go_back()
    page.reload()
    expect(page.locator(".square > .mark:not(.ghost)")).to_have_count(10)


def test_a_run_is_started_stopped_resumed_and_downloaded(open_page, app_folder):
    page, runs = open_page("/train"), app_folder / "runs"
    progress = page.get_by_text("Step ").filter(has_text="safe rate")
    page.get_by_role("combobox", name="Length").click()
    page.get_by_role("option", name="full").click()  # so that it cannot finish before Stop
    try:
        page.get_by_role("button", name="Start training").dblclick()
        expect(page.get_by_role("heading", name="Training", exact=True)).to_be_visible()
        page.get_by_label("Name", exact=True).fill("../up")
        press(page, "Start training")
        expect(progress).to_be_visible(timeout=180_000)
        expect(progress).not_to_have_text(progress.inner_text(), timeout=180_000)
        expect(page.get_by_test_id("stAlertContentError")).to_be_visible()  # It outlasts a poll.
        press(page, "Stop")
        page.reload()
        expect(page.get_by_role("heading", name="Unfinished")).to_be_visible()
        (stored,) = runs.glob("*/2-head.safetensors")
        button = page.get_by_role("button", name="Download", exact=True)
        assert download(page, button.click) == stored.read_bytes()

        stopped_at = progress.inner_text()
        press(page, "Resume")
        expect(progress).not_to_have_text(stopped_at, timeout=180_000)
        press(page, "Stop")
        assert load(stored).config.heads == 2
    finally:
        shutil.rmtree(runs, ignore_errors=True)
