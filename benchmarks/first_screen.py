"""Count what a newcomer meets on Play: `python benchmarks/first_screen.py [--beside CHECKOUT]`.

The screen is 1366 by 768, with the menu. A word is any visible text between spaces that has a
letter or a digit, and a control is anything that Tab can reach.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser_support import LAUNCH, serve, settle, square

COUNT = r"""() => {
  const within = (root) => [...root.querySelectorAll("*")]
    .flatMap((element) => [element, ...(element.shadowRoot ? within(element.shadowRoot) : [])]);
  const shown = within(document).filter((element) => {
    const { width, height, top, bottom } = element.getBoundingClientRect();
    return width && height && top < innerHeight && bottom > 0 && element.checkVisibility({ visibilityProperty: true });
  });
  const words = shown
    .flatMap((element) => [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE))
    .flatMap((node) => node.data.split(/\s+/))
    .filter((word) => /[\p{L}\p{N}]/u.test(word));
  const control = 'a[href], button, input, select, summary, [role=button], [tabindex="0"]:not(section)';
  return `${words.length} words, ${shown.filter((element) => element.matches(control)).length} controls`;
}"""  # noqa: E501


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to count in the same way")
    beside = parser.parse_args().beside
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(**LAUNCH)
        for checkout in [None, beside.absolute()] if beside else [None]:
            with serve(folder, checkout=checkout) as (address, _):
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.set_default_timeout(120_000)
                page.goto(address)
                square(page, 4).wait_for()
                page.get_by_text("Trying every opponent").wait_for(state="detached")
                page.locator(".remark", has_not_text="…").wait_for()
                settle(page)
                page.wait_for_timeout(2000)  # for Streamlit's own sign of a run to go
                print(f"{checkout or 'This checkout'}: {page.evaluate(COUNT)}")


if __name__ == "__main__":
    main()
