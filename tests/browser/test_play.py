import re
from xml.etree import ElementTree

from browser_support import game_in, press, settle, square, unfold
from playwright.sync_api import expect
from support import MID_GAME

from tictacformer import load, solve
from tictacformer.evaluation.defeats import find_defeat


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


def test_a_game_that_outgrows_the_context_by_keyboard(open_page):
    page = open_page("/?temperature=0")
    game = move(page, 4)
    while len(game.moves) < 20:
        page.keyboard.press(str(solve(game).best[0]))
        settle(page)
        game, before = game_in(page.url), game
        assert len(game.moves) == len(before.moves) + 2
    expect(page.get_by_role("button", name="about to fade")).to_have_count(2)
    expect(square(page, game.moves[-1])).to_have_accessible_name(re.compile("O, latest move"))
    expect(page.locator('[data-query="15"]').first).to_be_attached()
    latest = page.locator(".board .mark.latest").evaluate("mark => getComputedStyle(mark).stroke")
    red, green, blue = map(int, re.findall(r"\d+", latest))
    assert green > max(red, blue) + 50


def test_the_model_wins_as_x(open_page):
    page = open_page("/?temperature=0")
    unfold(page)
    press(page, "O")
    expect(status(page)).to_have_text("Your move, as O")
    while not (game := game_in(page.url)).is_over:
        move(page, game.legal_moves[0])
    expect(status(page)).to_have_text("X wins (2-head)")


def test_a_first_visit_shows_the_board_and_the_whole_picture_on_a_laptop(open_page):
    page = open_page("/?moves=X5O6X4O3X0O8", viewport={"width": 1366, "height": 768})
    expect(page.locator(".board")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label(re.compile("^Transformer diagram"))).to_be_in_viewport(ratio=0.99)


def test_a_block_is_explained_beside_the_board_and_the_picture_holds_on_it(open_page):
    page = open_page("/?temperature=0", viewport={"width": 1366, "height": 768})
    move(page, 0)
    assert move(page, 1).moves == (0, 4, 1, 2)
    why = page.get_by_role("region", name="Why it played 2")
    expect(why).to_contain_text("X0 and X1 made it play 2: that blocks their line.")
    expect(why).to_be_in_viewport(ratio=1)
    marked = page.get_by_role("button", name="part of the reason")
    assert marked.evaluate_all("all => all.map((square) => square.dataset.digit)") == ["0", "1"]
    expect(page.locator('[data-query="3"]').first).to_be_attached()
    expect(page.locator('[data-query="4"]')).to_have_count(0)
    expect(page.get_by_label("Type or paste a game")).to_be_hidden()


def test_keys_and_clicks_all_count_once_and_in_order(open_page):
    page = open_page("/?seat=Both")
    unfold(page)
    page.keyboard.type("40176352")
    settle(page)
    assert game_in(page.url).moves == (4, 0, 1, 7, 6, 3, 5, 2)
    page.get_by_role("button", name="New game").click()
    square(page, 4).dblclick(force=True)
    page.locator(".board").evaluate("board => [0, 0, 1].forEach(n => board.children[n].click())")
    page.keyboard.press("8")
    page.get_by_role("button", name="Step back").click(click_count=2, force=True)
    settle(page)
    assert "moves=X4O0&later=1+8" in page.url


def test_a_click_that_meets_a_change_of_page_breaks_nothing(open_page):
    page = open_page("/?seat=Both")
    both = """async (link) => {
      link.click();
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      document.querySelector("[data-testid=stTopNavLink][href$=inside]").click();
    }"""
    page.locator(".next-step a").evaluate(both)
    page.wait_for_url("**/inside?*model=*")
    settle(page)
    assert move(page, 4).moves == (4,)


def test_your_own_mark_does_not_wait_for_the_server(open_page):
    page = open_page()
    marked = "square => (square.click(), square.querySelectorAll('.mark.latest').length)"
    assert square(page, 4).evaluate(marked) == 1


def test_a_digit_is_a_move_after_a_pasted_game_or_a_chosen_model(open_page):
    page = open_page("/?seat=Both")
    unfold(page)
    page.get_by_label("Type or paste a game").fill("X5 O6 X4 O3 X0 O8 X2 O1")
    page.keyboard.type("\n6")
    square(page, 6).click(force=True)
    models = page.get_by_label("Model", exact=True)
    models.focus()
    models.select_option("no-pos")
    page.keyboard.type("41")
    settle(page)
    assert game_in(page.url).moves == (5, 6, 4, 3, 0, 8, 2, 1, 6, 4)
    expect(models).to_have_value("no-pos")


def test_typing_stepping_undoing_and_verdicts(open_page):
    page = open_page()
    unfold(page)
    box = page.get_by_label("Type or paste a game")
    box.press_sequentially("X0 O0\n")
    expect(page.get_by_role("alert")).to_contain_text("square 0 is taken")
    assert game_in(page.url).moves == ()
    expect(box).to_have_value("X0 O0")
    box.fill("1. x0 o1 2. x4 o8")
    box.press("Enter")
    expect(square(page, 8)).to_have_accessible_name(re.compile("latest"))
    press(page, "Perfect play")
    expect(page.get_by_role("button", name="a mistake")).to_have_text(["X0?", "O1?", "X4?"])
    expect(square(page, 3)).to_contain_text(str(solve(game_in(page.url)).moves[3]))
    for button, length in (("Step back", 3), ("Step forward", 4), ("Undo", 2), ("New game", 0)):
        press(page, button)
        assert len(game_in(page.url).moves) == length


def test_a_watched_game_is_one_step_of_the_history(open_page):
    page = open_page("/?moves=X5O6X4O3X0O8&opponent=perfect+solver&temperature=0")
    unfold(page)
    press(page, "Watch")
    expect(status(page)).to_have_text("X wins (2-head)")
    settle(page)
    page.go_back()
    expect(status(page)).to_have_text("Your move, as X")
    assert game_in(page.url) == MID_GAME


def test_show_me_how_to_beat_it(open_page):
    expect(open_page().get_by_label("Certificate")).to_contain_text("Certified")
    page = open_page("/?model=no-MLP", viewport={"width": 390, "height": 800})
    defeat = find_defeat(load("no-MLP"))
    press(page, "Show me how to beat it")
    expect(square(page, 4)).to_be_in_viewport()
    expect(page.get_by_role("button", name="Pause")).to_have_count(0)
    settle(page)
    assert game_in(page.url) == defeat.game.after(defeat.mistake + 1)
    press(page, "New game")
    expect(page.get_by_text("To beat no-MLP")).to_be_visible()


def test_an_export_names_its_model_and_temperature(open_page):
    page = open_page("/?model=1-head&temperature=1&probabilities=on")
    page.get_by_text("How it chooses a move").click()
    page.get_by_role("button", name="Export Probabilities for the next token").click()
    page.keyboard.press("4")  # A redrawn page leaves the menu open.
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="SVG", exact=True).click()
    assert download.value.suggested_filename.endswith("token-1-head-temperature-1.svg")
    words = ElementTree.parse(download.value.path()).getroot().itertext()
    assert "Probabilities for the next token (1-head, temperature 1)" in words


def test_the_url_survives_pages_refresh_and_back_and_visitors_stay_apart(open_page):
    page, other = open_page("/?moves=5,6,4,3,0,8&model=no-res&temperature=1.5"), open_page()
    page.get_by_role("link", name="Look inside").first.click()
    page.wait_for_url("**/inside?*")
    page.reload()
    expect(page.get_by_label("Model", exact=True)).to_have_value("no-res")
    expect(page.get_by_role("slider", name="Temperature")).to_have_value("1.5")
    settle(page)
    assert game_in(page.url) == MID_GAME
    assert move(other, 4).moves[0] == 4
    assert move(page, 1).after(7) == MID_GAME.play(1)
    page.go_back()
    expect(square(page, 1)).to_have_accessible_name(re.compile("empty"))
    page.go_back()
    expect(page.get_by_text("How it chooses a move")).to_be_visible()
    settle(page)
    assert game_in(page.url) == MID_GAME
