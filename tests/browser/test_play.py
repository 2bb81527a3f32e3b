import re

from browser_support import game_in, press, settle, square
from playwright.sync_api import expect
from support import MID_GAME

from tictacformer import certify, load, parse_game, solve


def move(page, number):
    square(page, number).click()
    settle(page)
    return game_in(page.url)


def status(page):
    return page.locator(".status")


def test_a_perfect_x_beats_the_model_and_sees_the_line(open_page):
    page = open_page()
    game = game_in(page.url)
    while not game.is_over:
        game = move(page, solve(game).best[0])
    expect(status(page)).to_have_text("X wins. Well played!")
    expect(page.locator(".board .winning-line")).to_have_count(1)
    expect(page.locator(".square:not([aria-disabled])")).to_have_count(0)


def test_a_game_that_outgrows_the_window_by_keyboard(open_page):
    page = open_page("/?temperature=0")
    game = move(page, 4)
    while len(game.moves) < 20:
        page.keyboard.press(str(solve(game).best[0]))
        settle(page)
        game, before = game_in(page.url), game
        assert len(game.moves) == len(before.moves) + 2
    expect(page.get_by_role("button", name="about to fade")).to_have_count(2)
    expect(square(page, game.moves[-1])).to_have_accessible_name(re.compile("O, latest move"))
    expect(page.get_by_role("img", name="Attention, head 0, 16 rows")).not_to_contain_text("START")
    latest = page.locator(".board .mark.latest").evaluate("mark => getComputedStyle(mark).stroke")
    red, green, blue = map(int, re.findall(r"\d+", latest))
    assert green > max(red, blue) + 50


def test_the_model_wins_as_x(open_page):
    page = open_page()
    press(page, "O")
    expect(status(page)).to_have_text("Your move, as O")
    while not (game := game_in(page.url)).is_over:
        move(page, game.legal_moves[0])
    expect(status(page)).to_have_text("X wins (2-head)")


def test_fast_and_double_clicks_play_once(open_page):
    page = open_page("/?seat=Both")
    square(page, 4).dblclick()
    settle(page)
    assert game_in(page.url).moves == (4,)
    page.locator(".board").evaluate("board => [0, 0, 1].forEach(n => board.children[n].click())")
    settle(page)
    assert game_in(page.url).moves == (4, 0)
    assert move(page, 8).moves == (4, 0, 8)


def test_typing_stepping_undoing_and_verdicts(open_page):
    page = open_page()
    box = page.get_by_label("Type or paste a game")
    box.press_sequentially("X0 O0\n")
    expect(page.get_by_role("alert")).to_contain_text("square 0 is taken")
    assert game_in(page.url).moves == ()
    box.fill("1. x0 o1 2. x4 o8")
    box.press("Enter")
    expect(square(page, 8)).to_have_accessible_name(re.compile("latest"))
    press(page, "Perfect play")
    expect(page.get_by_role("button", name="a mistake")).to_have_text(["X0?", "O1?", "X4?"])
    expect(square(page, 3)).to_contain_text(str(solve(game_in(page.url)).moves[3]))
    for button, length in (("Step back", 3), ("Step forward", 4), ("Undo", 2), ("New game", 0)):
        press(page, button)
        assert len(game_in(page.url).moves) == length


def test_watching_the_model_play_the_solver(open_page):
    page = open_page("/?moves=X5O6X4O3X0O8&opponent=perfect+solver")
    press(page, "Watch")
    expect(status(page)).to_have_text("X wins (2-head)")


def test_show_me_how_to_beat_it(open_page):
    expect(open_page().get_by_label("Certificate")).to_contain_text("Certified")
    page = open_page("/?model=no-MLP", viewport={"width": 390, "height": 800})
    example = certify(load("no-MLP")).counterexample
    press(page, "Show me how to beat it")
    expect(square(page, 4)).to_be_in_viewport()
    expect(page.locator(".notice")).to_contain_text(example.explanation)
    expect(page.get_by_role("button", name="Pause")).to_have_count(0)
    assert game_in(page.url) == parse_game(f"{example.moves} {example.token}")


def test_the_url_survives_pages_refresh_and_back_and_visitors_stay_apart(open_page):
    page, other = open_page("/?moves=5,6,4,3,0,8&model=no-res&temperature=1.5"), open_page()
    page.get_by_role("link", name="Inside").click()
    expect(page.get_by_role("heading", name="no-res: 14,560 parameters")).to_be_visible()
    settle(page)
    expect(page.get_by_role("combobox", name="Model", exact=True)).to_have_value("no-res")
    expect(page.get_by_role("slider")).to_have_value("1.5")
    page.reload()
    expect(page.get_by_text("Probabilities at temperature 1.5")).to_be_attached()
    assert game_in(page.url) == MID_GAME
    assert move(other, 4).moves[0] == 4
    assert move(page, 1).after(7) == MID_GAME.play(1)
    page.go_back()
    expect(square(page, 1)).to_have_accessible_name(re.compile("empty"))
