"""The story on the offline page: every step shows what Python computes, for everyone."""

import json
import random
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from browser_support import game_in, square
from explanation_support import games_by_tactic
from offline_support import default_page, watched
from picture_support import MODELS
from playwright.sync_api import Error, expect
from support import LONG_GAME, MID_GAME, ROOT

from tictacformer import FadingGame, encode, format_game, load, parse_game
from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.interpret import explain, fit_probes
from tictacformer.offline import page_html
from tictacformer.offline.recording import read_recording
from tictacformer.study.variants import six_variants

STEPS = [
    *("Play", "Tokens", "Embedding", "Position", "Attention", "Heads", "Stream", "MLP"),
    *("Choice", "Learning", "Parts", "Language", "Explore"),
]
MODEL, EXAMPLE, O2 = MODELS["2-head"], parse_game("X0 O4 X1"), TOKEN_NAMES.index("O2")
# Uses the last control of each group, each from the foot of the screen, and lists what is amiss.
TRY_CONTROLS = """() => [...document.querySelectorAll("[data-slides], [data-choose]:last-of-type")]
  .flatMap((control) => {
    control.scrollIntoView({ block: "end" });
    if (control.type === "range") control.value = 1;
    for (const type of control.type === "range" ? ["input", "change"] : ["click"])
      control.dispatchEvent(new Event(type, { bubbles: true }));
    const result = control.closest("[data-section]")?.querySelector(".finding") ?? control;
    const fits = control.getBoundingClientRect().top >= 0
      && result.getBoundingClientRect().bottom <= innerHeight + 1;
    const holes = document.querySelector(".words").innerHTML.match(/undefined|NaN|null[^,}]/g);
    return [...(fits ? [] : [control.outerHTML]), ...(holes ?? [])];
  })"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("story") / "page.html"
    file.write_text(default_page(), "utf-8")
    return file


@pytest.fixture(scope="module")
def page(browser, file):
    with watched(browser, file, viewport={"width": 1280, "height": 800}) as page:
        yield page


@pytest.fixture
def at(page, file):
    """Open a step by its link, and give its sections."""

    def at(name, query=""):
        page.goto(f"{file.as_uri()}?step={STEPS.index(name) + 1}&{query}")
        return page.locator("[data-section]").all()

    return at


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).dispatch_event("click")


def go(page, name):
    page.locator("nav a").get_by_text(name, exact=True).dispatch_event("click")


def numbers(parts):
    texts = " ".join(parts.all_inner_texts()).replace("−", "-")
    return [float(number) for number in re.findall(r"(?<![\w.])-?\d+\.?\d*", texts)]


def close_to(expected, error=0.011):
    return pytest.approx(np.ravel(expected).tolist(), abs=error)


@torch.no_grad()
def run(game, edits=None, model=MODEL):
    """The last token's vectors by name, after `edits` have changed tensors in place."""
    seen = {}

    def hook(name, tensor):
        name, tensor = name.removeprefix("blocks.0."), tensor.clone()
        (edits or {}).get(name, id)(tensor[0])
        seen[name] = tensor[0][..., -1, :]
        return tensor

    model(torch.tensor([encode(game)]), hook)
    return seen | {"percents": 100 * seen["logits"].softmax(0)}


def assert_predicts(board, game, edits=None, model=MODEL):
    expected = run(game, edits, model)["percents"][9 * (len(game.moves) % 2) :][:9].tolist()
    said = re.findall(r"square (\d) >?(\d+)%", board.get_attribute("aria-label"))
    wanted = {number: percent for number, percent in enumerate(expected) if percent >= 2}
    assert {int(number): int(percent) for number, percent in said} == pytest.approx(wanted, abs=1)


def test_a_keyboard_reaches_the_board_at_once_and_the_game_and_its_reason_last(page, at):
    at("Play")
    for key in ("Tab", "ArrowRight", "ArrowLeft", "Tab", "Enter", "1"):
        page.keyboard.press(key)
    why, reason = page.get_by_label("Why it played 2"), explain(MODEL, EXAMPLE).sentence
    for move_on in (lambda: go(page, "Explore"), page.go_back, page.reload):
        move_on()
        expect(why).to_have_text(reason)
        assert game_in(page.url) == EXAMPLE.play(2)
    expect(page.locator(".square.reason .number")).to_have_text(["0", "1"])
    for _ in range(20):
        page.keyboard.press("Tab")
    expect(page.locator("[aria-current=step]")).to_have_text("Play")

    lesson = (ROOT / "docs" / "teachers.md").read_text("utf-8")
    links = re.findall(r"\[(\w+)\]\(index\.html\?step=(\d+)\)", lesson)
    assert links == [(name, str(number)) for number, name in enumerate(STEPS, 1)]


def test_an_explanation_equals_python_s(page, at):
    at("Play")
    games = [some[0] for full in (0, 1) for some in games_by_tactic(2, "long", full).values()]
    kinds = set()
    for name, game in [("no-pos", games[0]), *(("2-head", g) for g in (*games, FadingGame()))]:
        expected = explain(load(name), game)
        found = page.evaluate("([n, g]) => tictacformer.explain(n, g)", [name, format_game(game)])
        assert found == json.loads(json.dumps(vars(expected))), (name, game)
        kinds.add(expected.kind)
    assert kinds == {"win", "block", "other"}


def test_the_reader_s_query_changes_the_scores_weights_and_output_as_in_pytorch(at):
    scoring, softmax, mixing = at("Attention")

    def head(query=None):
        edits = {"q": lambda q: q[1, -1, :4].copy_(torch.tensor(query))} if query else None
        seen = run(EXAMPLE, edits, load("by-hand"))
        return {name: seen[name][1] for name in ("scores", "pattern", "z")}

    scoring.get_by_role("button").first.click()
    assert numbers(scoring.locator("td:last-child")) == close_to(head()["scores"], 0.5)
    softmax.get_by_role("slider").fill("3")
    assert numbers(softmax.locator(".bar-rows")) == close_to(100 * head([0, 5, 0, 5])["pattern"], 1)
    mixing.get_by_role("button", name="2").click()
    assert numbers(mixing.locator("tr.marked")) == []  # until the reader has guessed
    press(mixing, "none")
    assert numbers(mixing.locator("tr.marked")) == close_to(head([0, 0, 10, 0])["z"][[0, 1, 4]])


def test_positions_a_head_and_the_relu_are_taken_away_as_in_pytorch(page, at):
    at("Position")
    boards = page.locator(".exhibit .mini")
    page.get_by_role("button", name="Swap").click()
    swapped = parse_game("X1 O5 X3 O6 X0 O2 X4")
    assert_predicts(boards.first, swapped)
    assert_predicts(boards.last, swapped, {"pos_embed": torch.zero_})

    go(page, "Heads")
    press(page, "Mute head 1")
    assert_predicts(boards.last, EXAMPLE, {"z": lambda z: z[1].zero_()})

    go(page, "MLP")
    by_hand = load("by-hand")
    totals = run(EXAMPLE, model=by_hand)["mlp_pre"]
    assert_predicts(boards.first, EXAMPLE, model=by_hand)
    press(page, "Without it")
    assert_predicts(boards.first, EXAMPLE, {"mlp_post": lambda x: x[-1].copy_(totals)}, by_hand)


def test_the_temperature_and_each_cause_that_is_taken_away_act_as_in_pytorch(at):
    sampling, causes = at("Choice")
    sampling.get_by_role("slider").press("End")
    expected = (run(EXAMPLE)["logits"] / 2).softmax(0).topk(5).values
    assert numbers(sampling.locator(".bar-rows .amount"))[:5] == close_to(100 * expected, 1)

    table = MODEL.state_dict()["embed.weight"]
    cuts = [{"masked_scores": lambda s, k=key: s[:, -1, k].fill_(-torch.inf)} for key in (1, 2, 3)]
    own = {"resid_mid": lambda stream: stream[-1].add_(table[:9].mean(0) - table[1])}
    for button in causes.get_by_role("button").all():
        button.click()
    edits = [None, *cuts, own, cuts[-1] | own, {"mlp_out": torch.zero_}]
    expected = [run(EXAMPLE, each)["percents"][O2] for each in edits]
    assert numbers(causes.locator(".amount")) == close_to(expected, 1)


def test_the_program_on_the_page_is_the_download_and_gives_pytorch_s_logits(page, at):
    def python(file):
        command = [sys.executable, "-I", "-S", file, "X0 O4 X1"]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()[-1:]

    at("Play")
    shown = []
    for name in STEPS[:9]:
        go(page, name)
        shown += page.get_by_label("New lines").all_text_contents()
    for file in ("tiny_transformer.py", "write_attention.py"):
        with page.expect_download() as download:
            page.get_by_role("link", name=file).click()
        download.value.save_as(file)
    stage, code = (page.locator(css).bounding_box() for css in (".stage", ".program"))
    assert stage["y"] + stage["height"] <= code["y"]  # The picture does not follow down over it.
    program = Path("tiny_transformer.py").read_text("utf-8")
    assert program == page.evaluate("tictacformer.program('2-head')")
    assert len(program.splitlines()) <= 80 and python("tiny_transformer.py") == ["O2"]
    code = [re.sub("(?m)^WEIGHTS.*", "", text).split() for text in (program, "\n".join(shown))]
    assert code[0] == code[1]

    Path("one.py").write_text(page.evaluate("tictacformer.program('1-head')"), "utf-8")
    for name, file in (("2-head", "tiny_transformer.py"), ("1-head", "one.py")):
        logits = runpy.run_path(file)["logits"]
        for game in (FadingGame(), MID_GAME, LONG_GAME):
            assert logits(encode(game)) == close_to(run(game, model=MODELS[name])["logits"], 1e-3)
    with pytest.raises(Error, match="RangeError"):
        page.evaluate("tictacformer.program('no-res')")

    assert python("write_attention.py") == []
    blank, body = Path("write_attention.py"), re.search(r"(?s)scores = \[dot.*?put\n\n", program)
    blank.write_text(blank.read_text("utf-8").replace("...\n", body[0], 1), "utf-8")
    assert python("write_attention.py") == ["O2"]


def test_one_weight_moves_and_training_goes_by_the_model_that_it_leaves(page, at):
    def train(steps):
        page.evaluate("() => { window.ended = tictacformer.train() }")
        page.wait_for_function(
            "(n) => document.querySelector('.plot').ariaLabel.match(/(\\d+) steps/)?.[1] > n",
            arg=steps,
        )
        press(page, "Stop")
        return page.evaluate("ended")

    nudge, training = at("Learning")
    (gradient,) = numbers(nudge.locator(".task"))
    press(nudge, "Up" if gradient < 0 else "Down")
    weight, moved, _, _, loss, lower = numbers(nudge.locator("td"))
    assert moved == pytest.approx(weight - 0.1 * gradient, abs=0.002) and lower < loss

    ended, finding = train(40), training.locator(".finding")
    assert ended["ending"] == "stopped" and ended["loss"] < 0.9 * loss
    assert numbers(finding)[0] == pytest.approx(100 * ended["safe"], abs=1)
    assert np.argmax(page.evaluate("tictacformer.logits('yours', [18, 4])")) in range(9, 18)
    expect(page.locator(".board .mark:not(.ghost)")).to_have_count(0)

    for rate in ("5", "2"):  # far too high, and then the usual one again
        training.get_by_role("slider").fill(rate)
        ended = train(ended["steps"] + 10)
        assert ended["loss"] > loss and numbers(finding) == [0.015]  # no score, only the remedy


def test_parts_has_the_figures_of_compare_and_gpt2_reads_back_its_own_tokens(page, at):
    (parts,) = at("Parts")
    baseline = next(variant for variant in six_variants() if variant.name == "1-head")
    lacking = [each for each in six_variants() if each.name.startswith("no-") and each.failure]
    for button, variant in zip(parts.get_by_role("button").all(), lacking, strict=True):
        button.click()
        models = (baseline.solver, variant.solver, baseline.imitation, variant.imitation)
        rates = [100 * model.safe for model in models]
        assert numbers(parts.locator(".bar-rows .amount")) == close_to(rates)
        game, model = parse_game(variant.failure.game), load(variant.failure.model)
        assert_predicts(parts.locator(".mini").last, game, model=model)

    go(page, "Language")
    writing, recorded = page.locator("[data-section]").first, read_recording()["generation"]
    words = recorded["picture"]["words"]
    for count in range(recorded["given"], len(words)):
        assert writing.locator(".token").all_text_contents() == words[:count]
        expect(writing.locator(".bar-rows > :first-child")).to_have_text(words[count])
        writing.get_by_role("button").dispatch_event("click")


def random_game(seed, length):
    """A random game that ends in a win, or with a `length`, goes on for that long."""
    rng, game = random.Random(seed), FadingGame()
    while not game.is_over and len(game.moves) != length:
        options = [game.play(move) for move in game.legal_moves]
        game = rng.choice([each for each in options if not (length and each.is_over)])
    return game


def test_every_step_follows_any_game_or_says_the_same_whatever_it_is(page, at):
    won, long, as_o = random_game(1, None), random_game(2, 22), random_game(3, 5)
    games = [(FadingGame(), "X"), (won, "X"), (won, "O"), (long, "X"), (as_o, "O")]
    texts, probe = {}, fit_probes(MODEL)["attention"]
    for game, seat in games:
        at("Play", f"moves={format_game(game)}&seat={seat}")
        expect(page.get_by_role("button", name="Let it move")).to_be_disabled()
        assert re.findall(r"\b[XO]\b", page.locator(".status").inner_text()) == [
            game.winner or seat
        ]
        before = map(game.after, range(1, len(game.moves) + 1))
        turns = [each for each in before if each.to_move != seat and not each.is_over]
        followed = turns[-1] if turns else EXAMPLE
        for name in STEPS[1:-1]:
            go(page, name)
            if name not in ("Tokens", "Heads", "Stream", "Choice"):
                said = page.locator(".words").text_content()
                assert said == texts.setdefault(name, said)
                continue
            if turns:
                press(page, "Your game")
            if name == "Tokens":
                tokens = page.locator(".exhibit .token").all_inner_texts()
                assert tokens == [TOKEN_NAMES[token] for token in encode(followed)]
            if name == "Heads":
                weights = 100 * run(followed)["pattern"][0]
                assert numbers(page.locator(".token .under")) == close_to(weights, 1)
                sides = re.findall(r"\b([XO])'s", page.locator(".head-card").first.inner_text())
                assert sides[-1] == followed.to_move
            if name == "Stream":
                press(page, "attention")
                owners = {"mine": followed.to_move, "theirs": "XO".replace(followed.to_move, "")}
                decoded = enumerate(probe.decode(MODEL, followed))
                read = page.locator(".exhibit .mini").last.get_attribute("aria-label")
                assert read.split(": ")[1].split() == [
                    f"{owners[owner]}{number}" for number, owner in decoded if owner != "empty"
                ]
            assert page.evaluate(TRY_CONTROLS) == [], (name, game)


def test_on_a_phone_each_action_and_its_result_fit_one_screen(browser, file):
    too_small = """() => [...document.querySelectorAll("button, input, select, summary, nav a")]
      .filter((e) => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 40)
      .map((e) => e.outerHTML)"""
    phone = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "color_scheme": "dark"}
    with watched(browser, file, **phone) as page:
        page.goto(file.as_uri())
        square(page, 0).tap()
        for part in (square(page, 0), square(page, 8), page.get_by_label("Why it played")):
            expect(part).to_be_in_viewport(ratio=0.5)
        for name in STEPS:
            go(page, name)
            expect(page.locator(".dark h1")).to_be_in_viewport(ratio=1)
            assert page.evaluate(TRY_CONTROLS) == page.evaluate(too_small) == [], name
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, name


def test_a_page_for_your_own_model_tells_only_what_is_true_of_it(browser, tmp_path):
    file = tmp_path / "own.html"
    file.write_text(page_html({"mine": MODELS["bare"]}), "utf-8")
    left_out = ("Position", "Stream", "MLP", "Parts")
    with watched(browser, file, viewport={"width": 1280, "height": 800}) as page:
        page.goto(file.as_uri())
        assert page.locator("nav a").all_inner_texts() == [s for s in STEPS if s not in left_out]
        for name in page.locator("nav a").all_inner_texts():
            go(page, name)
            assert page.evaluate(TRY_CONTROLS) == [] and not page.locator("pre").count(), name
