import shutil
import sys

import pytest
from browser_support import SMALL_TEXT, game_in, press, serve, settle, square
from playwright.sync_api import expect
from support import ROOT

from tictacformer import ModelConfig, save
from tictacformer.model.transformer import untrained
from tictacformer.ui.links import PAGES, PATH

PHONE = {"width": 390, "height": 800}


def test_markup_stays_text(open_page, app_folder):
    markup = "<img src=x onerror=alert(1)> **bold** ![](x) [a](b)"
    folder = app_folder / "runs" / markup
    save(untrained(ModelConfig()), folder / "m.safetensors", {"recipe": markup})
    (folder / "bad.safetensors").write_text(markup)
    try:
        page = open_page(f"/?model=runs/{markup}/m&moves=<b>x</b>")
        expect(page.get_by_role("alert")).to_contain_text("<b>x</b>")
        for name in [*list(PATH)[1:], "play"]:
            page.get_by_test_id("stTopNavLink").filter(has_text=PATH[name].title).click()
            page.wait_for_url(f"**/{name.replace('play', '')}?*model=runs*")
            settle(page)
            assert page.locator("img[src$=x], a[href=b], strong:text-is('bold')").count() == 0
        expect(page.get_by_label("Model", exact=True)).to_have_value(f"runs/{markup}/m")
    finally:
        shutil.rmtree(folder)


def test_classic_minimax_holds_the_draw_and_the_tree_steps(open_page):
    page = open_page("/minimax")
    press(page, "Hints")
    for _ in range(5):
        page.locator(".square:has(.tag.best)").first.click()
        settle(page)
    expect(page.locator(".status")).to_have_text("A draw")
    for button, sentence in (
        ("End", "6 of the 8 leaves"),
        ("Back", "Max keeps 5"),
        ("Start", "Max is to"),
    ):
        press(page, button)
        expect(page.locator(".notice")).to_contain_text(sentence)
    assert game_in(page.url).moves == ()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_dark_phone_and_can_be_read(open_page, name):
    path = f"/{name.replace('play', '')}?moves=X5O6X4O3X0O8"
    page = open_page(path, viewport=PHONE, color_scheme="dark")
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
    expect(page.locator(".scene").first).to_contain_class("dark")
    assert page.locator(".scene").evaluate_all(SMALL_TEXT) == []
    if name in ("play", "inside", "lab", "minimax", "ultimate"):
        board = page.locator(".board").first
        expect(board).to_be_in_viewport(ratio=0.99)
        assert board.bounding_box()["y"] < page.locator(".fields").first.bounding_box()["y"]


def test_on_a_phone_the_menu_closes_and_a_wide_tree_follows_its_step(open_page):
    page = open_page(viewport=PHONE)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNavLink").filter(has_text="Minimax").click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    press(page, "End")
    for _ in range(4):
        press(page, "Back")
        expect(page.locator(".tree .current")).to_be_in_viewport(ratio=0.99)


def test_streamlit_run_serves_the_same_app(browser):
    with serve(ROOT, (sys.executable, "-m", "streamlit", "run", "app.py", "--server.port")) as (
        url,
        _,
    ):
        page = browser.new_page()
        page.goto(url)
        square(page, 4).click(timeout=60_000)
        expect(page.get_by_role("button", name="O, latest move")).to_be_visible()
        page.close()
