"""Play in a real browser: what `AppTest` cannot click, and what depends on timing."""

import csv
import re

import numpy as np
import pytest
from browser_support import game_in, press, query_of, settle, square
from playwright.sync_api import expect

from tictacformer import FadingGame, predict, solve
from tictacformer.interpret import trace
from tictacformer.model.config import VARIANTS


def reply_to(model, game):
    return game.play(predict(model, game).top_move)


def test_the_job_fits_the_first_screen_and_a_move_mounts_nothing_anew(open_page):
    page = open_page("/?moves=X0O4&temperature=0", viewport={"width": 1280, "height": 800})
    picture = page.get_by_role("img", name="Transformer diagram")
    kept = [square(page, 1).element_handle(), picture.element_handle()]
    own_mark = "(square) => (square.click(), square.ariaLabel)"
    assert square(page, 1).evaluate(own_mark).startswith("Square 1, X")
    why = page.get_by_role("region", name="Why it played 2")
    models = [page.get_by_role("radio", name=name) for name in VARIANTS]
    for part in (why, picture, square(page, 8), page.get_by_test_id("stSlider"), *models):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert all(element.evaluate("(element) => element.isConnected") for element in kept)
    square(page, 4).hover()
    expect(page.locator(".ribbons[data-lit]")).to_have_attribute("data-pos", "2")

    press(page, "Attention")
    press(page, "1-head")
    maps = page.get_by_role("img", name="Attention map")
    expect(maps).to_have_count(1)
    expect(maps).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Save Attention map").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    header, *rows = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    assert header == ["", "START", "X0", "O4", "X1"]
    weights = trace("1-head", "X0O4X1")["blocks.0.pattern"][0]
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), weights, atol=1e-6)


def test_no_fast_key_is_lost_or_doubled_beside_other_controls(open_page):
    page = open_page("/?temperature=0&model=1-head")
    square(page, 0).wait_for()
    keys, game = "", FadingGame()
    while len(keys) < 12 and not game.is_over:
        move = solve(game).best[0]
        game, keys = game.play(move), keys + str(move)
        game = game if game.is_over else reply_to("1-head", game)
    page.keyboard.type(keys)
    settle(page)
    assert game_in(page.url) == game

    press(page, "Sides and rules")
    press(page, "Both")
    page.keyboard.press("Escape")
    new_game = page.get_by_role("button", name="New game")
    for model in ("no-pos", "no-res", "no-MLP"):
        page.keyboard.type("78")
        new_game.dispatch_event("click")
        page.keyboard.type("04")
        page.get_by_role("radio", name=model).dispatch_event("click")
        page.keyboard.type("1")
        settle(page)
        assert (query_of(page)["moves"], query_of(page)["model"]) == ("X0O4X1", model)


def test_a_view_lasts_through_a_change_of_page_back_forward_and_a_reload(open_page):
    start = {"moves": "X0O4", "model": "no-res", "temperature": "0", "classic": "X4O0"}
    page = open_page("/?moves=X0O4&model=no-res&temperature=0&classic=X4O0")
    square(page, 1).click()
    settle(page)
    played = query_of(page)
    assert played["moves"].startswith("X0O4X1O")
    page.get_by_role("link", name="Inside").click()
    for go, path, query in [
        (lambda: None, "/inside", played),
        (page.go_back, "/", played),
        (page.go_back, "/", start),
        (page.go_forward, "/", played),
        (page.go_forward, "/inside", played),
        (page.reload, "/inside", played),
    ]:
        go()
        expect(page).to_have_title(re.compile("Inside" if path == "/inside" else "Play"))
        expect(square(page, 1)).to_have_accessible_name(
            re.compile("Square 1, " + ("X" if query is played else "empty"))
        )
        settle(page)
        assert (page.url.split("?")[0].endswith(path), query_of(page)) == (True, query)


def test_compare_s_link_plays_a_failure_and_a_watched_game_plays_itself(open_page):
    page = open_page("/compare?moves=X0O4")
    page.get_by_role("link", name="no-pos").click()
    expect(page.get_by_role("radio", name="no-pos")).to_be_checked()
    before = game_in(page.url)
    press(page, "Let it move")
    assert game_in(page.url) == reply_to("no-pos", before)
    press(page, "Sides and rules")
    press(page, "Watch")
    page.keyboard.press("Escape")
    press(page, "New game")
    expect(page.locator(".square .mark:not(.ghost)").nth(2)).to_be_attached()


@pytest.mark.parametrize("path", ["/", "/inside", "/compare"])
def test_a_phone_does_not_scroll_sideways(open_page, path):
    page = open_page(f"{path}?moves=X5O6X4O3", viewport={"width": 390, "height": 800})
    square(page, 0).wait_for()
    assert page.get_by_test_id("stMain").evaluate("(main) => main.scrollWidth") <= 390


def test_the_story_keeps_its_step_and_follows_the_theme(open_page):
    page = open_page("/story?step=3", color_scheme="light")
    story = page.frame_locator("iframe")
    story.get_by_role("link", name="Next").first.click()
    expect(page).to_have_url(re.compile("step=4"))
    page.get_by_role("button", name="Main menu").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    expect(story.locator(".scene.dark").first).to_be_attached()
