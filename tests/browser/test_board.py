"""The board and the address, without a server. Python feeds the board as the app does."""

import json

import pytest
from browser_support import square
from module_support import module_page
from playwright.sync_api import expect
from support import FINISHED, MID_GAME

from tictacformer import ClassicGame, FadingGame, solve
from tictacformer.ui.components.boards import board, small_board


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    modules = ("board.js", "patch.js", "app/address.js")
    with module_page(browser, tmp_path_factory.mktemp("board"), *modules) as page:
        yield page


def draw(page, node):
    page.evaluate(
        """(json) => {
             const main = Object.assign(document.querySelector("main"), { style: "width: 140px" });
             web.patchChildren(main, [web.withBoards(JSON.parse(json))]);
           }""",
        json.dumps(node, default=lambda action: action.name, allow_nan=False),
    )


def names(page):
    return page.locator(".square").evaluate_all("all => all.map((each) => each.ariaLabel)")


def test_each_square_is_a_button_for_a_thumb_whose_name_says_all_that_it_shows(page):
    game = FadingGame((5, 0, 4, 3, 1, 7))
    shown = {"probabilities": {2: 0.997, 6: 0.003, 8: float("nan")}, "hints": {8: "try"}}
    draw(page, board(game, print, verdict=solve(game), reason=(4, 1), **shown))
    outcomes = solve(game).moves
    assert names(page) == [
        "Square 0, O, about to fade, still blocks",
        "Square 1, X, part of the reason for the move",
        f"Square 2, empty, model >99%, {outcomes[2]}",
        "Square 3, O",
        "Square 4, X, part of the reason for the move",
        "Square 5, X, about to fade, still blocks",
        f"Square 6, empty, model 0%, {outcomes[6]}",
        "Square 7, O, latest move",
        f"Square 8, empty, {outcomes[8]}, try",
    ]
    expect(page.locator(".square.reason")).to_have_count(2)
    expect(page.locator(".square:not([aria-disabled])")).to_have_count(3)
    expect(square(page, 2)).to_have_attribute("data-action", "move 6 to 2")
    box = square(page, 4).bounding_box()
    assert min(box["width"], box["height"]) >= 44


@pytest.mark.parametrize(
    "game", [FINISHED, MID_GAME, ClassicGame((0, 4, 8, 2, 6, 7, 3)), ClassicGame((0, 4, 8, 2, 6))]
)
def test_both_boards_draw_python_s_marks_and_winning_line(page, game):
    fading = getattr(game, "fading_squares", ())
    draw(page, board(game, None))
    assert [name.split(", ")[1] for name in names(page)] == [s or "empty" for s in game.board]
    assert {s for s, name in enumerate(names(page)) if "fade" in name} == set(fading)
    expect(page.locator(".winning-line")).to_have_count(int(game.winner is not None))

    draw(page, small_board(game))
    expect(page.locator(".mark")).to_have_count(len(game.marks))
    expect(page.locator(".mark.fading")).to_have_count(len(fading))
    expect(page.locator(".winning-line")).to_have_count(int(game.winner is not None))


def test_a_small_board_shades_a_vector_by_sign_and_size(page):
    draw(page, small_board(FadingGame(), {0: 1.0, 5: -0.5}, limit=2, ringed=5))
    for number, css, opacity, text in [(0, "up", "0.500", "+1.0"), (5, "down", "0.250", "-0.5")]:
        cell = page.locator(f"[data-tip^='square {number}']")
        expect(cell.locator(f".fill-{css}")).to_have_attribute("fill-opacity", opacity)
        expect(cell).to_have_text(text)
        expect(cell.locator(".outline")).to_have_count(int(number == 5))


def test_the_address_catches_up_after_safari_has_refused_to_change_it(page):
    refused = page.evaluate(
        """() => {
          history.pushState = history.replaceState = () => {
            throw new DOMException("More than 100 times per 10 seconds", "SecurityError");
          };
          const address = new web.Address();
          for (const query of ["moves=X5", "moves=X5O6"]) address.update({ query, answered: "" });
          delete history.pushState;
          delete history.replaceState;
          return location.search;
        }"""
    )
    assert refused == ""
    page.wait_for_url("**?moves=X5O6")
