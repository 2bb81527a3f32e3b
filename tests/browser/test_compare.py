"""Compare, in a browser."""

import shutil

from browser_support import game_in, press, settle
from playwright.sync_api import expect
from support import ROOT

from tictacformer import parse_game, predict
from tictacformer.study import why_mlp


def test_on_a_phone_a_question_leads_to_the_next_and_to_its_failure_on_the_board(open_page):
    page = open_page(
        "/compare?temperature=2&opponent=solver", viewport={"width": 390, "height": 800}
    )
    press(page, "Next: Why the MLP?")
    expect(page.get_by_role("heading", name="Why the MLP?")).to_be_in_viewport()
    expect(page.get_by_label("Transformer diagram")).to_have_count(2)

    trial = why_mlp().trials[0]
    game = parse_game(trial.games[0])
    page.get_by_role("link", name="Play from here").last.click()
    page.get_by_role("heading", name="Why the MLP?").wait_for(state="detached")
    settle(page)
    press(page, "Let it move")
    assert game_in(page.url) == game.play(predict(trial.lacking.name, game).top_move)


def test_markup_in_a_run_s_name_stays_text_in_the_legend_and_on_hover(open_page, app_folder):
    name = "runs/<b>bold &amp; <i>with a long tail"
    (app_folder / "runs").mkdir(exist_ok=True)
    try:
        for suffix in (".safetensors", ".history.json"):
            shutil.copy(ROOT / f"checkpoints/no-MLP{suffix}", app_folder / f"{name}{suffix}")
        page = open_page("/compare?section=models")
        expect(page.locator(".legendtext")).to_have_text(["2-head", name] * 2)
        chart = page.locator(".js-plotly-plot").first
        chart.evaluate("(chart) => Plotly.Fx.hover(chart, [{curveNumber: 1, pointNumber: 3}])")
        expect(chart.locator(".hovertext .name")).to_have_text(name)
    finally:
        shutil.rmtree(app_folder / "runs")
