from xml.etree import ElementTree

from browser_support import game_in, settle, square
from playwright.sync_api import expect


def test_firefox_plays_goes_back_and_exports(address, firefox):
    page, problems = firefox.new_page(), []
    page.on("pageerror", problems.append)
    page.set_default_timeout(60_000)
    page.goto(f"{address}/?moves=X5O6")
    square(page, 4).click()
    expect(page.get_by_role("button", name="Move 4:")).to_be_visible()
    settle(page)
    assert game_in(page.evaluate("location.href")).moves[:3] == (5, 6, 4)
    page.evaluate("history.back()")
    expect(page.get_by_role("button", name="Move 3:")).to_have_count(0)

    files = {}
    for kind in ("SVG", "PNG"):
        page.get_by_role("button", name="Export Inside 2-head").click()
        with page.expect_download() as download:
            page.get_by_role("button", name=kind, exact=True).click()
        files[kind] = download.value.path()
    assert "O6" in ElementTree.parse(files["SVG"]).getroot().itertext()
    assert files["PNG"].read_bytes().startswith(b"\x89PNG")
    assert not problems
