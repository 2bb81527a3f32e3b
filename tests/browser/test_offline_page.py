"""Free exploration and the console on the offline page. test_story.py has the steps before it."""

import random

import numpy as np
import pytest
import torch
from browser_support import game_in, square
from offline_support import watched
from picture_support import MODELS
from playwright.sync_api import Error, expect
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import FadingGame, encode, format_game, predict, solve
from tictacformer.offline import page_html

MARKUP = "</script><img src=x> <!-- $script"


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    file = tmp_path_factory.mktemp("offline") / "page.html"
    file.write_text(page_html(MODELS | {MARKUP: MODELS["waves"]}), "utf-8")
    with watched(browser, file) as page:

        def visit(query=""):
            page.goto(f"{file.as_uri()}?{query}")
            return page

        yield visit


def test_every_named_tensor_equals_python_s(visit):
    page = visit()
    for name, model in MODELS.items():
        for tokens in ([19, 18, 5, 19], encode(LONG_GAME)):
            expected = model.run_with_cache(torch.tensor([tokens]))
            found = page.evaluate(
                """([name, tokens]) => Object.entries(tictacformer.tensors(name, tokens))
                     .map(([key, tensor]) => [key, String(tensor)])""",
                [name, tokens],
            )
            assert [key for key, _ in found] == list(expected)
            for key, numbers in found:
                tensor = expected[key].flatten().numpy()
                error = 1e-4 * np.abs(tensor[np.isfinite(tensor)]).max()
                numbers = np.array(numbers.split(","), float)
                np.testing.assert_allclose(numbers, tensor, atol=error, err_msg=f"{name} {key}")

    logits = page.evaluate("tictacformer.logits('NO-mlp', [18, 5, 15])")
    np.testing.assert_allclose(logits, predict(MODELS["no-MLP"], "X5 O6").logits, atol=1e-3)
    for call in ("'3-head', [18]", "'1-head', []", "'1-head', [20]", "'1-head', Array(17).fill(0)"):
        with pytest.raises(Error, match="RangeError"):
            page.evaluate(f"tictacformer.logits({call})")


def test_the_rules_and_the_verdicts_equal_python_s(visit):
    rng, games = random.Random(0), [FadingGame()]
    while len(games) < 1000:
        last = games[-1]
        games.append(FadingGame() if last.is_over else last.play(rng.choice(last.legal_moves)))
    found = visit().evaluate(
        """games => games.split("|").map(tictacformer.solve).map((v) => [
             v.result, v.plies, v.safe, v.best,
             v.legal.map((square) => [square, v.moves[square].result, v.moves[square].plies]),
           ].flat(2).join(" "))""",
        "|".join(map(format_game, games)),
    )
    for game, said in zip(games, found, strict=True):
        verdict = solve(game)
        facts = [verdict.outcome.result, verdict.outcome.plies, *verdict.safe, *verdict.best]
        for move in game.legal_moves:
            facts += [move, verdict.moves[move].result, verdict.moves[move].plies]
        assert said.split() == [str(fact) for fact in facts if fact is not None]


def test_the_model_replies_and_the_address_holds_the_game(visit):
    page = visit("model=linear&temperature=0&moves=")
    game = FadingGame()
    for _ in range(2):
        move = solve(game).best[0]
        square(page, move).click()
        game = game.play(move)
        game = game.play(predict(MODELS["linear"], game).top_move)
        assert game_in(page.url) == game
    page.reload()
    page.go_back()
    expect(page.locator("[data-guess]")).to_have_count(3)
    page.get_by_role("button", name="Undo").click()
    assert game_in(page.url) == FadingGame()


def test_the_board_shows_the_model_s_probabilities_and_the_solver_s_verdicts(visit):
    page = visit(f"model=waves&temperature=2&verdicts=on&moves={format_game(MID_GAME)}")
    for move, probability in predict(MODELS["waves"], MID_GAME, 2).move_probabilities.items():
        expect(square(page, move)).to_contain_text(f"{probability:.0%}")
        expect(square(page, move)).to_contain_text(str(solve(MID_GAME).moves[move]))
    page.get_by_label("Type or paste a game").fill(format_game(FINISHED))
    page.keyboard.press("Enter")
    assert game_in(page.url) == FINISHED


def test_a_reply_is_drawn_by_the_model_s_probabilities(visit):
    page, probabilities = visit(), predict(MODELS["waves"], "X4", 1).move_probabilities
    before = 0
    for move, probability in list(probabilities.items())[:3]:
        visit("model=waves&temperature=1&moves=")
        page.evaluate("draw => { Math.random = () => draw }", before + probability / 2)
        page.keyboard.press("4")
        assert game_in(page.url).moves == (4, move)
        before += probability


def test_explore_opens_on_a_game_and_every_close_up_opens_and_a_name_stays_text(visit):
    page = visit("step=13")
    expect(page.get_by_role("img", name="4 rows by 4 columns")).to_have_count(3)
    for name in ("rotary", "bare", MARKUP):
        page.get_by_label("Model", exact=True).select_option(name)
        headings = page.evaluate(
            """[...document.querySelectorAll('[aria-label="Close-up"] button')].map((tab) => {
                 tab.click();
                 return document.querySelector(".close-up h2").firstChild.data === tab.textContent;
               })"""
        )
        assert headings == [True] * 8
    expect(page.locator(".about")).to_contain_text(MARKUP)


def test_a_bad_link_is_explained_and_the_rest_of_it_counts(visit):
    page = visit("moves=X5X6&model=no-pos&temperature=9&head=1")
    for cause in ("X6", "temperature", "head"):
        expect(page.get_by_role("alert")).to_contain_text(cause)
    expect(page.get_by_label("Model", exact=True)).to_have_value("no-pos")
