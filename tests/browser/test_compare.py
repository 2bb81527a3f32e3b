"""Compare, in a browser."""

import shutil
from contextlib import ExitStack
from urllib.parse import quote

from browser_support import game_in, press, settle
from playwright.sync_api import expect
from support import ROOT

from tictacformer import parse_game, predict
from tictacformer.runs.folder import Run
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


def test_on_a_phone_the_figures_of_a_table_are_in_view(open_page):
    page = open_page("/compare?section=study", viewport={"width": 390, "height": 800})
    cell = page.locator('[data-column="certified"]').first.bounding_box()
    assert 0 < cell["x"] < cell["x"] + cell["width"] < 390


def test_markup_in_a_run_s_name_stays_text_in_the_legend_and_on_hover(open_page, app_folder):
    runs = [Run(app_folder / "runs", name) for name in ("<b>bold & <i>with a long tail", "plain")]
    names = [f"runs/{run.name}" for run in runs]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, app_folder / "runs")
        for run in runs:
            stack.enter_context(run.locked())  # A run in training is not measured, which is slow.
            shutil.copy(ROOT / "checkpoints/no-MLP.safetensors", run.checkpoint)
            shutil.copy(ROOT / "checkpoints/no-MLP.history.json", run.history_file)
        page = open_page(f"/compare?section=models&models={quote(';'.join(names))}")
        expect(page.locator(".legendtext")).to_have_text(names * 2)
        chart = page.locator(".js-plotly-plot").first
        chart.scroll_into_view_if_needed()
        chart.evaluate("(plot) => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 3}])")
        expect(chart.locator(".hovertext .name")).to_have_text(names[0])
