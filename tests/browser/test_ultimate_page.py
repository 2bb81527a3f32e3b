import re
from urllib.parse import parse_qs, urlsplit

from browser_support import press, settle, square
from playwright.sync_api import expect

from tictacformer.evaluation.matches import play_games
from tictacformer.ultimate import UltimateGame, load_agent


def moves_in(page):
    return UltimateGame.parse(parse_qs(urlsplit(page.url).query).get("ultimate", [""])[0]).moves


def test_the_agent_answers_a_click_with_its_own_move_and_a_reload_keeps_the_game(open_page):
    page, agent = open_page("/ultimate?agent=ppo"), load_agent("ppo")
    square(page, 40).dblclick()
    reply = agent.choose([40])
    expect(
        page.get_by_role("button", name=f"Move 2: O in board 4, cell {reply % 9}")
    ).to_be_visible()
    settle(page)
    expect(page.get_by_role("group", name="play here")).to_have_count(1)
    expect(page.get_by_role("group", name=f"Board {reply % 9}, play here")).to_be_visible()
    opinion = agent.opinion(UltimateGame.from_moves([40, reply]))
    expect(square(page, opinion.move)).to_have_text(f"{opinion.preferences[opinion.move]:.0%}")

    square(page, 39 if reply != 39 else 41).click(force=True)  # not in the lit board
    page.keyboard.press(str(opinion.move % 9))
    expect(page.get_by_role("button", name="Move 4:")).to_be_visible()
    settle(page)
    page.reload()
    expect(page.get_by_role("button", name="Move 4:")).to_be_visible()
    assert moves_in(page)[:3] == (40, reply, opinion.move)

    press(page, "Undo")
    expect(page.get_by_role("button", name="Move 3:")).to_have_count(0)


def test_a_watched_game_plays_itself_to_the_end_and_fits_a_phone(open_page):
    (game,) = play_games(load_agent("champion"), load_agent("dqn"), [UltimateGame()])
    link = "+".join(map(str, game.moves[:-3]))
    page = open_page(f"/ultimate?rival=dqn&ultimate={link}", viewport={"width": 390, "height": 800})
    press(page, "Watch")
    expect(page.get_by_text("How the game went")).to_be_visible()
    settle(page)
    assert moves_in(page) == game.moves
    corner = square(page, 80).bounding_box()
    assert corner["width"] >= 32 and corner["x"] + corner["width"] <= 390

    for topic in ("Tournament", "Exploitability"):
        press(page, topic)
        expect(page.get_by_role("table").last).to_contain_text(re.compile(r"\d+/\d+/\d+"))
        overflows = "(boxes) => boxes.map((box) => box.scrollWidth - box.clientWidth)"
        assert set(page.locator(".scrolls").evaluate_all(overflows)) == {0}


def test_a_typed_game_that_is_wrong_is_reported_as_text(open_page):
    page = open_page("/ultimate?ultimate=40+36")
    page.get_by_label("Type or paste a game").fill("<b>40</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("'<b>40</b>' is not a move")
    assert moves_in(page) == (40, 36)
