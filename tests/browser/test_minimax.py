"""Minimax's trees, in a browser."""

from browser_support import OVERPRINTED, press
from playwright.sync_api import expect


def test_a_tree_tells_close_leaves_apart_and_prints_no_label_over_another(open_page):
    leaves = [f"{sign}100.000{digit}" for digit in range(1, 9) for sign in ("", "-")]
    page = open_page(f"/minimax?shape=4+4+1&leaves={'+'.join(leaves)}&classic=X0O4X1O2X6")
    tree = page.locator(".drawing.tree")
    for leaf in ("100.0001", "100.0002"):
        expect(tree.get_by_text(leaf, exact=True)).to_be_attached()
    for source in ("Your numbers", "Under the board"):
        press(page, source)
        press(page, "End")
        assert not tree.evaluate(OVERPRINTED)
