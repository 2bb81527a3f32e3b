import re
import shutil

import pytest
from browser_support import OVERPRINTED, press, settle, square
from playwright.sync_api import expect
from support import FIXTURES

from tictacformer import load

SMALLEST_LABEL = """(card) => Math.min(...[...card.querySelectorAll(".plot text")].map(
  (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""


@pytest.fixture(autouse=True)
def no_runs_left(app_folder):
    yield
    shutil.rmtree(app_folder / "runs", ignore_errors=True)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label, exact=True).click()
    return started.value


def test_the_demo_on_a_phone(open_page):
    page = open_page("/train", viewport={"width": 390, "height": 800})
    card = page.locator('[data-anchor="one-step"]')
    for label in ("Next: forward", "Next: loss", "Next: backward", "Next: step", "Take the step"):
        press(page, label)
        assert card.evaluate(SMALLEST_LABEL) >= 10
        assert not card.evaluate(OVERPRINTED)
        expect(card.locator(".words > p").first).to_be_in_viewport()
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
    press(page, "Next: many steps")
    press(page, "10 steps")
    expect(page.get_by_text("After 10 steps: a loss of")).to_be_in_viewport()
    expect(page.get_by_role("img", name="The loss went from")).to_be_in_viewport()
    page.go_back()
    page.go_forward()
    settle(page)
    expect(page.get_by_text("After 10 steps: a loss of")).to_be_visible()
    press(page, "Start again")
    press(page, "10 steps")  # The new curve ends just where the grey one does.
    expect(page.get_by_text("After 10 steps: a loss of")).to_be_visible()
    assert not page.get_by_role("img", name="The loss went from").evaluate(OVERPRINTED)

    page.get_by_role("button", name="1,000 steps").click()
    square(page, 4).click()  # while it trains
    expect(page.get_by_role("button", name="O, latest move")).to_be_visible()
    press(page, "Pause")
    expect(page.get_by_role("button", name="Pause")).to_be_disabled()


def test_double_clicks_start_one_run_and_stop_it_and_it_can_be_kept(open_page, app_folder):
    page = open_page("/train", viewport={"width": 390, "height": 800})
    page.get_by_role("combobox", name="Heads").select_option("4")
    page.get_by_role("combobox", name="Length").select_option("full")
    settle(page)
    page.get_by_role("textbox", name="Name").fill("mine")
    page.get_by_role("button", name="Start training").dblclick()
    expect(page.get_by_role("heading", name="Training", exact=True)).to_be_in_viewport()
    expect(page.get_by_role("link", name="Play it")).to_be_visible(timeout=180_000)
    expect(page.get_by_role("alert")).to_have_count(0)

    page.get_by_role("button", name="Stop training").dblclick()
    settle(page)
    page.reload()
    expect(page.get_by_role("heading", name="Unfinished")).to_be_visible()
    assert [folder.name for folder in (app_folder / "runs").iterdir()] == ["mine"]

    file, stored = download(page, "Download"), app_folder / "runs/mine/2-head.safetensors"
    assert file.suggested_filename == "runs-mine-2-head.safetensors"
    assert file.path().read_bytes() == stored.read_bytes()
    assert load(stored).config.heads == 4
    page.get_by_role("link", name="Play it").click()
    expect(page).to_have_url(re.compile(r"/\?.*model=runs%2Fmine%2F2-head"))


def test_a_checkpoint_goes_up_and_comes_down(open_page):
    page, file = open_page("/train"), FIXTURES / "run-v1" / "2-head.safetensors"
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("Added as runs/uploads/2-head.")).to_be_visible()
    settle(page)
    assert download(page, "Download").path().read_bytes() == file.read_bytes()
    offline = download(page, "Download as a page")
    assert offline.suggested_filename == "tictacformer-runs-uploads-2-head.html"
    assert '"first": "runs/uploads/2-head"' in offline.path().read_text("utf-8")
