import re
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from browser_support import game_in, press, serve, settle, square
from playwright.sync_api import expect
from support import FIXTURES, MID_GAME, ROOT

from tictacformer import ModelConfig, load, save
from tictacformer.interpret import trace
from tictacformer.model.transformer import untrained

INSIDE = "/inside?moves=X5O6X4O3X0O8"


def test_a_heatmap_shows_exports_and_explains_the_model_s_values(open_page):
    page, pattern = open_page(INSIDE), trace(load("2-head"), MID_GAME)["blocks.0.pattern"][0]
    heatmap = page.get_by_role("img", name="Softmax weights")
    heatmap.scroll_into_view_if_needed()
    frame = heatmap.locator(".frame").bounding_box()
    x, y = frame["x"] + frame["width"] * 2.5 / 7, frame["y"] + frame["height"] * 4.5 / 7
    page.mouse.click(x, y)
    expect(page.get_by_text("Arithmetic of O3 looking at O6", exact=True)).to_be_visible()
    page.mouse.move(x + 1, y)
    label, value = page.locator(".tooltip:visible").inner_text().split(": ")
    assert (label, float(value)) == ("O3, O6", pytest.approx(pattern[4, 2], rel=1e-3))

    files = {}
    for kind in ("CSV", "SVG", "PNG"):
        page.get_by_role("button", name="Export Softmax weights").click()
        with page.expect_download() as download:
            page.get_by_role("button", name=kind, exact=True).click()
        files[kind] = download.value.path()
    exported = np.loadtxt(files["CSV"], delimiter=",", skiprows=1, usecols=range(1, 8))
    assert exported == pytest.approx(pattern, abs=1e-6)
    assert files["PNG"].read_bytes().startswith(b"\x89PNG")
    # The darker a drawn cell, the larger its weight.
    shades = np.zeros((7, 7))
    for path in ElementTree.parse(files["SVG"]).iter("{http://www.w3.org/2000/svg}path"):
        for column, row in re.findall(r"M(\d+) (\d+)", path.get("d")):
            shades[int(row), int(column)] = -sum(map(int, re.findall(r"\d+", path.get("fill"))))
    assert np.corrcoef(shades.ravel(), pattern.ravel())[0, 1] > 0.99

    with page.expect_download() as download:
        page.get_by_role("button", name="NPZ").click()
    assert np.load(download.value.path())["blocks.0.pattern"][0] == pytest.approx(pattern, abs=1e-6)


def test_a_move_redraws_the_tensors_in_place_and_the_tour_goes_in_order(open_page):
    page = open_page(INSIDE)
    page.get_by_role("img", name="Softmax weights, 7 rows").evaluate("map => { map.kept = true }")
    square(page, 2).click()
    assert page.get_by_role("img", name="Softmax weights, 9 rows").evaluate("map => map.kept")
    press(page, "Take the tour")
    for stop in range(1, 8):
        expect(page.get_by_role("heading", name=re.compile(r"^\d\. "))).to_have_text(
            [re.compile(f"^{stop}")]
        )
        press(page, "Next" if stop < 7 else "Finish")


def test_a_typical_failure_is_one_click_from_the_board(open_page):
    page = open_page("/compare")
    show = page.get_by_role("button", name="Show X").first
    moves = show.inner_text().removeprefix("Show ")
    show.click()
    expect(page.get_by_role("heading", name="What no-pos is thinking")).to_be_visible()
    assert f"moves={moves.replace(' ', '')}" in page.url


def test_train_stop_resume_and_play(open_page, app_folder):
    page = open_page("/train")
    page.get_by_label("Name", exact=True).fill("mine")
    page.get_by_role("spinbutton", name="Blocks").fill("2")  # slow enough to be stopped
    press(page, "Start training")
    expect(page.get_by_text(re.compile(r"Step \d+ of 500"))).to_be_visible()
    page.reload()
    press(page, "Stop training")
    expect(page.get_by_role("heading", name="Unfinished")).to_be_visible()
    press(page, "Resume")
    expect(page.get_by_role("heading", name="Training")).to_be_visible()
    press(page, "Stop training")
    press(page, "Play it")
    expect(page.get_by_role("heading", name="What runs/mine/2-head is thinking")).to_be_visible()
    assert load(app_folder / "runs/mine/2-head.safetensors").config.depth == 2


def test_a_checkpoint_goes_up_and_comes_down(open_page):
    page, file = open_page("/train"), FIXTURES / "run-v1" / "2-head.safetensors"
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("Added as runs/uploads/2-head.")).to_be_visible()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    assert download.value.path().read_bytes() == file.read_bytes()


def test_markup_stays_text(open_page, app_folder):
    markup = "<img src=x onerror=alert(1)> **bold** ![](x) [a](b)"
    folder = app_folder / "runs" / markup
    save(untrained(ModelConfig()), folder / "m.safetensors", {"recipe": markup})
    (folder / "bad.safetensors").write_text(markup)
    try:
        page = open_page(f"/?model=runs/{markup}/m&moves=<b>x</b>")
        expect(page.get_by_role("alert")).to_contain_text("<b>x</b>")
        for name, landmark in (
            ("Inside", "1. Tokenizer"),
            ("Compare", "One position, six models"),
            ("Train", "Files in runs/ that do not open"),
            ("Play", "is thinking"),
        ):
            page.get_by_role("link", name=name).click()
            expect(page.get_by_text(landmark)).to_be_visible()
            expect(page.get_by_role("combobox", name="Model", exact=True)).to_have_value(
                f"runs/{markup}/m"
            )
            assert page.locator("img[src$=x], a[href=b], b, strong").count() == 0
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


@pytest.mark.parametrize("path", ["/", INSIDE, "/compare", "/lab", "/minimax"])
def test_a_dark_phone_gets_a_three_by_three_board_and_no_sideways_scroll(open_page, path):
    page = open_page(path, viewport={"width": 390, "height": 800}, color_scheme="dark")
    boxes = [square(page, number).bounding_box() for number in range(9)]
    assert [len({round(box[axis]) for box in boxes}) for axis in "xy"] == [3, 3]
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
    expect(page.locator(".scene").first).to_contain_class("dark")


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
