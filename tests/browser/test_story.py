"""The story on the offline page: every step shows what Python computes, for everyone."""

import re

import pytest
import torch
from browser_support import SMALL_TEXT, game_in, square
from explanation_support import games_by_tactic
from marionette_driver import Wait
from offline_support import default_page, watched
from picture_support import MODELS
from playwright.sync_api import expect
from support import LONG_GAME, ROOT, drawn_game

from tictacformer import encode, format_game, load, parse_game, predict
from tictacformer.interpret import explain
from tictacformer.interpret.boards import fit_board_readers
from tictacformer.interpret.captions import token_likeness
from tictacformer.offline import page_html
from tictacformer.offline.recording import read_recording

STEPS = [
    *("Play", "Tokens", "Embedding", "Position", "Attention", "Heads", "Stream", "MLP"),
    *("Choice", "Learning", "Parts", "Language", "Explore"),
]
PHONE = {"width": 390, "height": 760}
MODEL, EXAMPLE = MODELS["2-head"], parse_game("X0 O4 X1")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("story") / "page.html"
    file.write_text(default_page(), "utf-8")
    return file


@pytest.fixture(scope="module")
def page(browser, file):
    with watched(browser, file, viewport={"width": 1366, "height": 768}) as page:
        yield page


@pytest.fixture
def at(page, file):
    """Open a step by its link, and give its section."""

    def at(name, query=""):
        number = STEPS.index(name) + 1
        page.goto(f"{file.as_uri()}?step={number}&{query}")
        return page.locator(".step").nth(number - 1)

    return at


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def steps_of(page):
    return page.get_by_role("navigation", name="Steps").get_by_role("link").all_inner_texts()


def assert_predicts(board, game, hook=lambda name, tensor: tensor):
    """The board's numbers are the probabilities that PyTorch gives with `hook`."""
    first = 9 * (len(game.moves) % 2)
    with torch.no_grad():
        expected = MODEL(torch.tensor([encode(game)]), hook)[0, -1].softmax(0)[first : first + 9]
    said = re.findall(r"square (\d) >?(\d+)%", board.get_attribute("aria-label"))
    shown = {int(number): int(percent) for number, percent in said}
    wanted = {number: 100 * p for number, p in enumerate(expected.tolist()) if p >= 0.02}
    assert shown == pytest.approx(wanted, abs=1)


def predictions(step):
    return step.get_by_role("img", name="Prediction:")


def ribbon(page, head, query, key):
    found = page.locator(f'[data-head="{head}"][data-query="{query}"][data-key="{key}"]')
    return float(found.get_attribute("data-weight"))


def test_the_reader_plays_is_told_why_and_follows_that_move(page, at):
    at("Play")
    assert steps_of(page) == STEPS
    square(page, 0).click()
    page.keyboard.press("1")
    expect(page.get_by_label("Why it played 2")).to_have_text(explain(MODEL, EXAMPLE).sentence)
    expect(page.get_by_role("button", name="part of the reason")).to_have_count(2)
    expect(page.locator("[data-weight]")).to_have_count(0)  # Attention has not been met yet.

    page.get_by_role("heading", name="Attention fetches").evaluate("h => h.scrollIntoView()")
    page.wait_for_url("**?step=5&moves=X0O4X1O2")
    pattern = MODEL.run_with_cache(torch.tensor([encode(EXAMPLE)]))["blocks.0.pattern"]
    assert ribbon(page, 0, 3, 1) == pytest.approx(pattern[0, 0, 3, 1].item(), abs=1e-4)
    page.reload()
    expect(page.get_by_role("heading", name="Attention fetches")).to_be_in_viewport()
    expect(page.get_by_label("Why it played 2")).to_be_visible()


def test_the_teachers_lesson_links_to_every_step_by_its_name():
    lesson = (ROOT / "docs" / "teachers.md").read_text("utf-8")
    links = re.findall(r"\[(\w+)\]\(index\.html\?step=(\d+)\)", lesson)
    assert links == [(name, str(number)) for number, name in enumerate(STEPS, 1)]


def test_a_double_click_on_let_it_move_makes_one_move(page, at):
    at("Explore", "moves=X0O4X1&temperature=0")
    page.get_by_role("button", name="Let it move").dblclick()
    assert game_in(page.url) == EXAMPLE.play(2)


def test_an_explanation_equals_python_s(page, at):
    at("Play")
    games = [
        some[0] for full in (True, False) for some in games_by_tactic(2, "long", full).values()
    ]
    games += [parse_game(moves) for moves in ("", "X4", "X0 O4", "X0 O4 X1")]
    found_kinds = set()
    for name, some in (
        ("2-head", games),
        ("no-pos", games[:3]),
        ("imitation/no-causal", games[:3]),
    ):
        for game in some:
            expected = explain(load(name), game)
            found = page.evaluate(
                "([n, g]) => tictacformer.explain(n, g)", [name, format_game(game)]
            )
            assert found == {**vars(expected), "marks": list(expected.marks)}, (name, game)
            found_kinds.add((expected.kind, len(expected.marks)))
    assert found_kinds >= {("win", 2), ("block", 2), ("other", 1), ("other", 0)}


def test_tokens_and_embeddings(at):
    step = at("Tokens", "moves=X5O6X4")
    press(step, "O6")
    expect(step.locator(".finding")).to_contain_text(f"X{predict(MODEL, 'X5 O6').top_move}")

    step = at("Embedding")
    expect(step.locator(".finding")).to_be_empty()  # until the reader has guessed
    press(step, "X5")
    cosine = token_likeness(MODEL).cosines[4, 13]
    expect(step.locator(".finding")).to_contain_text(f"It is O4, with a similarity of {cosine:.2f}")


def test_only_the_model_with_positions_notices_a_swap(at):
    step, without = at("Position"), lambda name, x: 0 * x if name == "pos_embed" else x
    said = []
    for moves in ("X0 O5 X3 O6 X1 O2 X4", "X1 O5 X3 O6 X0 O2 X4"):
        assert_predicts(predictions(step).first, parse_game(moves))
        assert_predicts(predictions(step).last, parse_game(moves), without)
        said.append([board.get_attribute("aria-label") for board in predictions(step).all()])
        step.get_by_role("button", name="Swap").click()
    assert said[0][0] != said[1][0] and said[0][1] == said[1][1]
    expect(step.locator(".finding")).to_contain_text("every number stays the same")
    press(step.page, "New game")
    expect(step.locator(".finding")).to_be_empty()


def test_a_dragged_score_and_a_muted_head_change_the_real_pass(page, at):
    def dragged(name, tensor):
        if name == "blocks.0.masked_scores":
            tensor[0, 0, -1, 2] = 3
        return tensor

    step = at("Attention")
    expect(
        step.get_by_role("img", name=re.compile("value of O4: .*% of square 4$"))
    ).to_be_visible()
    expect(step).to_contain_text("What was played 2 moves back?")
    step.get_by_role("slider", name="Score of O4").fill("3")
    assert_predicts(predictions(step), EXAMPLE, dragged)
    assert ribbon(page, 0, 3, 2) > 0.7
    expect(step.locator(".finding")).to_contain_text("the others fall")
    press(step, "Put the scores back")
    assert_predicts(predictions(step), EXAMPLE)

    def muted(name, tensor):
        return tensor * torch.tensor([1, 0])[:, None, None] if name == "blocks.0.z" else tensor

    game = drawn_game(17)
    step = at("Heads", f"moves={format_game(game)}")
    expect(step).to_contain_text(re.compile("Head 0.*opponent's marks.*Head 1.*own marks"))
    press(step, "Mute head 1")
    assert_predicts(predictions(step).last, game, muted)


def test_the_board_appears_in_the_stream_after_attention(at):
    step = at("Stream")
    read = step.get_by_role("img", name="What the probe reads")
    expect(read).not_to_have_accessible_name("What the probe reads: X0 X1 O4")
    press(step, "After attention")
    expect(read).to_have_accessible_name("What the probe reads: X0 X1 O4")
    control = fit_board_readers(MODEL)["attention"].untrained_accuracy
    expect(step.locator(".finding")).to_contain_text(f"against {control:.0%}")


def test_the_neuron_is_an_and_only_with_its_relu(at):
    step = at("MLP")
    for button, output in [
        ("A mark on square 1", 1),
        *[(f"A mark on square {n}", 0) for n in (0, 1)],
        ("ReLU", -1),
    ]:
        press(step, button)
        expect(step.get_by_role("img", name=f"Output {output}", exact=True)).to_be_visible()


def test_the_temperature_sets_the_probabilities_and_a_sampled_move_is_called_one(page, at):
    step = at("Choice", "moves=X0O4X1")
    step.get_by_role("slider", name="Temperature").fill("2")
    shown = [int(text[:-1]) for text in step.locator(".bar-rows :text('%')").all_inner_texts()]
    expected = predict(MODEL, EXAMPLE, 2).move_probabilities
    assert shown == [round(100 * p) for p in expected.values()]
    page.evaluate("Math.random = () => 0.999")
    press(page, "Let it move")
    expect(page.get_by_label("Why it played 8")).to_contain_text("its favourite was 2")


def test_the_move_is_retold_with_the_heads_weights_and_the_mlp_s_effect(at):
    def without_mlp(name, tensor):
        return 0 * tensor if name == "blocks.0.mlp_out" else tensor

    tokens = torch.tensor([encode(EXAMPLE)])
    cache = MODEL.run_with_cache(tokens)
    weight, head = cache["blocks.0.pattern"][0, :, -1, 1].max(0)
    assert MODEL(tokens, without_mlp)[0, -1].softmax(0)[11] < 0.005
    step = at("Choice")
    expect(step).to_contain_text(
        f"because of X0 and X1. Attention brought X0 through head {head}, "
        f"with a weight of {weight:.0%}"
    )
    expect(step).to_contain_text(f"from <1% to {cache['logits'][0, -1].softmax(0)[11]:.0%}")


def test_training_lowers_the_loss_stays_live_and_adds_your_model(page, at):
    step = at("Learning")
    assert "yours" not in page.evaluate("tictacformer.models")
    page.evaluate("() => { window.ended = tictacformer.train() }")
    expect(step.get_by_role("button", name="Train", exact=True)).to_be_disabled()
    square(page, 4).click()
    expect(page.get_by_role("button", name="O, latest move")).to_be_visible()
    expect(step.get_by_role("img", name=re.compile(r"after \d{3,} steps"))).to_be_visible(
        timeout=120_000
    )
    press(step, "Stop")
    ended = page.evaluate("ended")
    assert ended["ending"] == "stopped" and ended["legal"] > 0.4  # It starts below 0.2.
    began, now = re.findall(
        r"\d+\.\d+", step.get_by_role("img", name="The loss").get_attribute("aria-label")
    )
    assert float(now) < float(began) - 0.5

    trained = page.evaluate("tictacformer.logits('yours', [18, 4])")
    assert 9 <= trained.index(max(trained)) < 18  # It has learned whose turn it is.
    press(step, "Start again")
    assert page.evaluate("tictacformer.logits('yours', [18, 4])") != trained

    step.get_by_role("slider", name="Learning rate").press("End")
    press(step, "Train")
    expect(step.locator(".finding")).to_contain_text("You broke it", timeout=120_000)


def test_each_missing_part_goes_wrong_and_the_mask_s_cheat_is_drawn(page, at):
    step = at("Parts")
    for part in ("MLP", "Stream", "Positions", "Causal mask"):
        press(step, part)
        verdicts = step.locator(".captioned > :last-child").all_inner_texts()
        assert ["sound" in verdict for verdict in verdicts] == [True, False], part
    assert ribbon(page, 0, 1, 2) > 0.8


def test_gpt2_is_shown_from_its_recording_in_the_same_picture(page, at):
    step = at("Language")
    expect(step).to_contain_text("This is a recording")
    for prompt in read_recording()["prompts"]:
        press(step, prompt["title"])
        picture = prompt["picture"]
        weight = ribbon(page, picture["head"], len(picture["words"]) - 1, prompt["source"])
        assert weight > 0.3
        expect(step.locator(".finding")).to_contain_text(f"{weight:.0%} of its attention")
        expect(step.locator(".bar-rows > :first-child")).to_have_text(prompt["answer"])


def test_every_step_suits_a_dark_phone_a_thumb_and_a_screen_reader(browser, file):
    too_small = """() => [...document.querySelectorAll("button, input, select, summary, a")]
      .filter((e) => e.checkVisibility() && !e.matches(".opener"))
      .filter((e) => Math.min(e.offsetWidth, e.offsetHeight) < 42).map((e) => e.outerHTML)"""
    with watched(browser, file, viewport=PHONE, color_scheme="dark", has_touch=True) as page:
        page.goto(f"{file.as_uri()}?step=1&moves={format_game(LONG_GAME)}")
        press(page, "Show picture")
        for number, name in enumerate(STEPS, 1):
            expect(page.locator("[aria-current=step]")).to_have_text(name)
            expect(page.locator(f"#title-{number}")).to_be_in_viewport(ratio=1)
            expect(page.get_by_role("img", name="Transformer diagram")).to_be_in_viewport()
            if name != "Language":
                expect(page.get_by_role("group", name="Board", exact=True)).to_be_in_viewport(
                    ratio=1
                )
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
            assert page.evaluate(too_small) == []
            if name != "Explore":
                page.locator(".next").nth(number - 1).press("Enter")
        assert page.locator(".scene.dark").evaluate_all(SMALL_TEXT) == []
        # A heatmap is one named image, whatever is inside it.
        page.locator("heat-map > svg").evaluate_all("all => all.forEach((svg) => svg.remove())")
        unnamed = r"- (button|slider|img|link|combobox|textbox)(?! \")"
        assert not re.findall(unnamed, page.locator("body").aria_snapshot())


def test_on_a_phone_a_link_keeps_its_step_in_view_and_the_last_tap_lights_a_row(browser, file):
    with watched(browser, file, viewport=PHONE, has_touch=True) as page:
        page.goto(f"{file.as_uri()}?step=2")
        expect(page.get_by_role("button", name="part of the reason")).to_have_count(2)
        expect(page.locator(".finding").first).to_be_empty()  # The reader has not been blocked.
        assert page.locator("#title-2").bounding_box()["y"] < 40

        lit = page.locator("[data-guess][data-lit]")
        page.locator("[data-guess] > .token").nth(1).tap(force=True)
        expect(lit).to_have_attribute("data-pos", "1")
        page.get_by_role("group", name="Tokens", exact=True).get_by_text("O4").tap()
        expect(lit).to_have_attribute("data-pos", "2")
        page.get_by_role("img", name="Transformer diagram").press("ArrowUp")
        expect(lit).to_have_attribute("data-pos", "1")


def test_a_page_for_your_own_model_tells_only_what_is_true_of_it(browser, tmp_path):
    file = tmp_path / "own.html"
    file.write_text(page_html({"mine": MODELS["bare"]}), "utf-8")
    with watched(browser, file) as page:
        page.goto(f"{file.as_uri()}?step=4")
        kept = ["Play", "Tokens", "Embedding", "Attention", "Choice", "Learning", "Language"]
        assert steps_of(page) == [*kept, "Explore"]
        expect(page.get_by_text("follows no simple rule")).to_be_visible()
        expect(page.get_by_text("training changed it")).to_have_count(0)

        file.write_text(page_html({"no-pos": MODELS["no-pos"]}), "utf-8")
        page.reload()
        expect(page.locator(".ledger > :first-child")).to_have_text("embedding")


def test_firefox_plays_and_trains_from_a_file(file, firefox):
    def until_said(text):
        said = "return document.body.textContent"
        Wait(firefox, 120, 0.3).until(lambda _: re.search(text, firefox.execute_script(said)))

    firefox.navigate(file.as_uri())
    for number in (0, 1):
        firefox.find_element("css selector", f"[data-digit='{number}']").click()
    until_said("X0 and X1 made it play 2")
    firefox.navigate(f"{file.as_uri()}?step={STEPS.index('Learning') + 1}")
    firefox.find_element("css selector", "[data-action='step train']").click()
    until_said(r"after [1-9]\d* steps of training")


def test_the_app_offers_the_story_from_its_navigation(open_page):
    page = open_page()
    page.get_by_test_id("stTopNavLink").filter(has_text="Story").click()
    story = page.frame_locator(".st-key-story iframe")
    square(story, 0).click(timeout=120_000)
    expect(story.get_by_role("button", name="Square 4, O, latest move")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download it")
    assert download.value.path().read_text("utf-8").startswith("<!doctype html>")
