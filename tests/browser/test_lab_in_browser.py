"""What only a browser shows of the Lab: its lists, a reload, and a phone."""

from browser_support import SMALL_TEXT, press, settle
from playwright.sync_api import expect

from tictacformer.ui.views.lab.page import TOOLS

GAME = "moves=X5O6X4O3X0O8"
CUT_OFF = """(boxes) => boxes.filter((box) => box.checkVisibility())
  .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText)"""


def test_interventions_are_picked_one_after_another_and_outlast_a_reload(open_page):
    page = open_page(f"/lab?{GAME}&tool=Intervene")
    for head in ("head 0", "head 1"):
        page.get_by_label("Switch off a part").select_option(head)
        expect(page.get_by_role("button", name=f"Restore {head}")).to_be_visible()
    expect(page.get_by_label("Switch off a part")).to_have_value("Choose")
    press(page, "Restore head 0")
    page.wait_for_url("**off=head+1*")
    page.reload()
    expect(page.get_by_text("Head 1 is off")).to_be_visible()
    expect(page.get_by_role("button", name="Restore head 0")).to_have_count(0)


def test_on_a_phone_every_tool_fits_and_a_button_s_result_comes_into_view(open_page):
    page = open_page(f"/lab?{GAME}&donor=X1O4", viewport={"width": 390, "height": 800})
    for tool in TOOLS:
        box = page.get_by_role("button", name=tool, exact=True).bounding_box()
        assert 0 <= box["x"] <= 390 - box["width"]
    for tool, sign in {
        "Intervene": "Patching sweep",
        "Heads": "By age",
        "Circuit": "Does it hold",
        "Probes": "untrained model",
        "Neurons": "excite",
    }.items():
        press(page, tool)
        expect(page.get_by_text(sign).first).to_be_visible()
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
        assert page.locator(".scene").evaluate_all(SMALL_TEXT) == []
        assert page.locator(".scrolls").evaluate_all(CUT_OFF) == []
    press(page, "Load")
    expect(page.locator(".board")).to_be_in_viewport(ratio=0.99)
    press(page, "Circuit")
    page.get_by_role("button", name="4. Find a win").click()
    settle(page)
    expect(page.get_by_role("heading", name="4. Find a win")).to_be_in_viewport()
