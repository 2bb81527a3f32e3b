from xml.etree import ElementTree

from browser_support import game_in
from marionette_driver import Wait
from marionette_driver.errors import StaleElementException

IN_SCENES = """return [...document.querySelectorAll("div")]
  .flatMap((host) => [...(host.shadowRoot?.querySelectorAll(arguments[0]) ?? [])]);"""


def test_firefox_plays_goes_back_and_exports(address, firefox, tmp_path):
    def until(condition):
        # A redraw may replace an element between finding it and using it.
        return Wait(firefox, 120, 0.2, ignored_exceptions=StaleElementException).until(
            lambda _: condition()
        )

    def find(selector):
        return firefox.execute_script(IN_SCENES, [selector])

    def click(selector):
        until(lambda: (found := find(selector)) and found[0].click() is None)

    def shows(plies):
        return len(find(".chip")) == len(game_in(firefox.get_url()).moves) == plies

    firefox.navigate(f"{address}/?moves=X5O6")
    until(lambda: "model=" in firefox.get_url())
    click("[data-digit='4']")
    until(lambda: shows(4))
    assert game_in(firefox.get_url()).moves[:3] == (5, 6, 4)
    firefox.go_back()
    until(lambda: shows(2))

    def export(number, kind):
        click("figure:has(transformer-picture) [data-export]")
        click(f".menu .button:nth-child({number})")
        return until(lambda: [f for f in tmp_path.glob(f"*.{kind}") if f.stat().st_size])[0]

    assert "X5" in ElementTree.parse(export(1, "svg")).getroot().itertext()
    assert export(2, "png").read_bytes().startswith(b"\x89PNG")
