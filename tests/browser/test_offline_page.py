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
    while len(games) < 3000:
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
    page = visit("model=linear&temperature=0")
    game = FadingGame()
    for play in (
        lambda move: square(page, move).click(),
        lambda move: page.keyboard.press(f"{move}"),
    ):
        move = solve(game).best[0]
        play(move)
        game = game.play(move)
        game = game.play(predict(MODELS["linear"], game).top_move)
        assert game_in(page.url) == game
    page.reload()
    expect(page.get_by_role("img", name="Transformer diagram of linear: 5 tokens")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("img", name="Transformer diagram of linear: 3 tokens")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    assert game_in(page.url) == FadingGame()


def test_the_board_shows_the_model_s_probabilities_and_the_solver_s_verdicts(visit):
    page = visit(f"model=waves&temperature=2&verdicts=on&moves={format_game(MID_GAME)}")
    for move, probability in predict(MODELS["waves"], MID_GAME, 2).move_probabilities.items():
        said = f"Square {move}, empty, model {probability:.0%}, {solve(MID_GAME).moves[move]}"
        expect(square(page, move)).to_have_accessible_name(said)
    page.get_by_label("Type or paste a game").fill(format_game(FINISHED))
    page.keyboard.press("Enter")
    expect(page.get_by_text("X wins", exact=True)).to_be_visible()


def test_a_reply_is_drawn_by_the_model_s_probabilities(visit):
    page, probabilities = visit(), predict(MODELS["waves"], "X4", 1).move_probabilities
    before = 0
    for move, probability in list(probabilities.items())[:3]:
        visit("model=waves&temperature=1")
        page.evaluate("draw => { Math.random = () => draw }", before + probability / 2)
        page.keyboard.press("4")
        assert game_in(page.url).moves == (4, move)
        before += probability


def test_every_close_up_opens_for_every_model_and_a_name_stays_text(visit):
    page = visit("moves=X5O6")
    for name in ("2-head", "rotary", "bare", MARKUP):
        page.get_by_label("Model", exact=True).select_option(name)
        headings = page.evaluate(
            """[...document.querySelectorAll('[aria-label="Close-up"] button')].map((tab) => {
                 tab.click();
                 return document.querySelector("[data-anchor] h3").textContent === tab.textContent;
               })"""
        )
        assert headings == [True] * 8
    expect(page.get_by_text(f"{MARKUP}, temperature 0.42")).to_be_visible()
    page.get_by_role("button", name="Open Embedding").click()
    expect(page.get_by_role("img", name="Embedding table, 20 rows by 9")).to_be_in_viewport()


def test_a_bad_link_is_explained_and_the_rest_of_it_counts(visit):
    page = visit("moves=X5X6&model=no-pos&temperature=9&head=1")
    for reason in ("it is O's move", "a number from 0 to 2", "head could not be used"):
        expect(page.get_by_role("alert")).to_contain_text(reason)
    expect(page.get_by_role("img", name="Transformer diagram of no-pos: 1 token,")).to_be_visible()
