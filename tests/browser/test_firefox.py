from xml.etree import ElementTree

from browser_support import game_in
from marionette_driver import Wait
from marionette_driver.errors import StaleElementException
from support import ROOT

EVERYWHERE = """return [document, ...[...document.querySelectorAll("div")].map((e) => e.shadowRoot)]
  .flatMap((root) => [...(root?.querySelectorAll(arguments[0]) ?? [])]);"""


def test_firefox_plays_and_exports_in_the_app_and_trains_from_a_file(address, firefox, tmp_path):
    def until(condition):
        # A redraw may replace an element between finding it and using it.
        wait = Wait(firefox, 120, 0.2, ignored_exceptions=StaleElementException)
        return wait.until(lambda _: condition())

    def find(selector):
        return firefox.execute_script(EVERYWHERE, [selector])

    def click(selector):
        until(lambda: (found := find(selector)) and found[0].click() is None)

    def shows(plies):
        marks = find(".square .mark:not(.ghost)")
        return len(marks) == len(game_in(firefox.get_url()).moves) == plies

    def export(number, kind):
        click("figure:has(transformer-picture) [data-export]")
        click(f".menu .button:nth-child({number})")
        return until(lambda: [f for f in tmp_path.glob(f"*.{kind}") if f.stat().st_size])[0]

    firefox.navigate(f"{address}/?moves=X5O6")
    click("[data-digit='4']")
    until(lambda: shows(4) and find("[data-weight]"))
    ribbon = ElementTree.parse(export(1, "svg")).find(".//*[@data-weight]")
    assert ribbon.get("stroke").startswith("rgb")  # The styles are written into the file.
    assert export(2, "png").read_bytes().startswith(b"\x89PNG")

    firefox.navigate(f"{(ROOT / 'docs' / 'index.html').as_uri()}?step=10")
    click("[data-action='step train']")
    until(lambda: find(".curve")[0].get_attribute("points").count(",") > 2)
