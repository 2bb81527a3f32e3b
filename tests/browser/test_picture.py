"""The picture, read back from what the browser has drawn.

A blank page hosts it here, since that needs no server, and Python feeds it as the app does.
"""

import copy
import json
import re
from dataclasses import asdict
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from browser_support import square
from model_support import scrambled
from module_support import module_page
from picture_support import MODELS
from playwright.sync_api import expect
from support import FINISHED, LONG_GAME, MID_GAME, PERFECT

from tictacformer import ModelConfig, load, parse_game, predict, solve
from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.interpret import gradients, trace
from tictacformer.ui.components.picture import picture_spec
from tictacformer.web.picture_data import STRIP_LENGTH, text_picture

SHADES = 12
ON_BOARD = PERFECT.after(8)
NUMBER = r"-?[\d.]+"


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    modules = ("picture/element.js", "board.js", "patch.js")
    with module_page(browser, tmp_path_factory.mktemp("picture"), *modules) as page:
        page.evaluate(
            """(moves) => {
                 const main = document.querySelector("main");
                 web.patchChildren(main, [web.boardNode({ moves })]);
                 main.append(document.createElement("transformer-picture"));
                 main.addEventListener("row", ({ detail }) => (window.pointedAt = detail.pos));
               }""",
            ON_BOARD.moves,
        )
        yield page


def draw(page, model, game, width=2200, **options):
    return draw_spec(page, spec_of(model, game, **options), width)


def draw_spec(page, spec, width=2200):
    page.evaluate(
        """([spec, width]) => new Promise((resolve) => {
             const picture = document.querySelector("transformer-picture");
             picture.style.width = `${width}px`;
             picture.update(JSON.parse(spec));
             requestAnimationFrame(() => setTimeout(resolve));
           })""",
        [json.dumps(spec), width],
    )
    return ElementTree.fromstring(page.locator("svg.picture").evaluate("svg => svg.outerHTML"))


def spec_of(model, game, **options):
    return picture_spec("mine", trace(model, game), 1.0, **options)


def having(svg, css):
    return [part for part in svg.iter() if css in part.get("class", "").split()]


def numbers(text):
    return [float(number) for number in re.findall(NUMBER, text)]


def strips(svg, tensors):
    """Each strip's cells, from -1 to 1, found by where they stand."""
    found = {}
    for strip in svg.iterfind(".//*[@data-strip]"):
        name = strip.get("data-strip")
        cells = found[name] = np.zeros_like(tensors[name])
        frames = [
            [float(frame.get(key)) for key in ("x", "y", "width", "height", "data-lines")]
            for frame in svg.find(f".//*[@data-behind='{name}']")
        ]
        for path in having(strip, "cells"):
            sign = 1 if "fill-up" in path.get("class") else -1
            for shape in path.get("d").split("z")[:-1]:
                x, y, width, height, _ = numbers(shape)
                x, y = x + width / 2, y + height / 2
                row = next(i for i, f in enumerate(frames) if f[1] < y < f[1] + f[3])
                left, top, whole_width, whole_height, lines = frames[row]
                columns = -(-cells.shape[1] // int(lines))
                line, column = (y - top) / whole_height * lines, (x - left) / whole_width * columns
                cells[row, int(line) * columns + int(column)] = sign * float(
                    path.get("fill-opacity")
                )
    return found


def ribbons(svg):
    for ribbon in svg.iterfind(".//*[@data-weight]"):
        yield (*(int(ribbon.get(f"data-{k}")) for k in ("block", "head", "query", "key")), ribbon)


@pytest.mark.parametrize("name", MODELS)
def test_ribbons_and_strips_equal_their_tensors_and_a_removed_part_is_gone(page, name):
    model, config = MODELS[name], MODELS[name].config
    game = LONG_GAME if name in ("2-head", "no-causal") else MID_GAME
    seen, svg = trace(model, game), draw(page, model, game, full=True)

    patterns = np.stack([seen[f"blocks.{block}.pattern"] for block in range(config.depth)])
    weights, widths = np.zeros((2, *patterns.shape))
    heights = np.array([numbers(b.get("d"))[1] for b in having(svg, "band")[: len(seen.tokens)]])
    starts = {}
    for *at, ribbon in ribbons(svg):
        weights[*at], widths[*at] = ribbon.get("data-weight"), ribbon.get("stroke-width")
        starts[at[3]] = numbers(ribbon.get("d"))[1]
        assert ("future" in ribbon.get("class")) == (at[3] > at[2])
        if at[2] >= len(heights) - 6:  # It ends under its own row's band, and above the next.
            assert np.searchsorted(heights, numbers(ribbon.get("d"))[-1]) - 1 == at[2]
    assert all(np.searchsorted(heights, y) - 1 == key for key, y in starts.items())
    np.testing.assert_allclose(weights, patterns, atol=2e-3)
    np.testing.assert_allclose(widths / widths.max(), patterns / patterns.max(), atol=3e-3)

    drawn = strips(svg, seen.tensors)
    kinds = ("embed", "attn_out", "resid_mid", "logits", *("mlp_post", "mlp_out") * config.mlp)
    assert {key for key in seen.tensors if key.endswith(kinds)} <= set(drawn)
    for key, cells in drawn.items():
        expected = np.sign(seen[key]) * np.sqrt(np.abs(seen[key]) / np.abs(seen[key]).max())
        np.testing.assert_allclose(cells, expected, atol=0.6 / SHADES, err_msg=key)

    rows, parts = len(seen.tokens), config.depth * (1 + config.mlp)
    stamps = config.position_kind in ("learned", "sinusoidal")
    dials = config.depth * (config.position_kind == "rotary")
    in_rows = ElementTree.Element("g")
    in_rows.extend(having(svg, "token-row"))
    assert len(having(in_rows, "sum")) == rows * (stamps + dials + parts * config.residual)
    assert len(having(in_rows, "stamp")) == rows * stamps
    norms = {"before": parts + 1, "after": parts, "none": 0}[config.norm]
    assert len(having(in_rows, "norm")) == rows * norms
    gaps = sum(gap.get("d").count("M") for gap in having(in_rows, "gap"))
    assert gaps == rows * parts * (not config.residual)
    assert any(path.get("d") for path in having(svg, "unused")) == (not config.causal)
    assert len(having(svg, "missing")) == (not config.positions) + config.depth * (not config.mlp)


@pytest.mark.parametrize("name", MODELS)
def test_gradients_equal_autograd_s_on_one_scale(page, name):
    model, game = MODELS[name], PERFECT.after(4)
    seen = trace(model, game)
    real = gradients(model, game, lambda logits: -logits[-1].log_softmax(0)[7])
    svg = draw(page, model, game, full=True, gradients=real, labels={4: "X7"})
    assert [label.text for label in having(svg, "answer")] == [None] * 4 + ["X7"]

    (limit,) = {float(strip.get("data-limit")) for strip in svg.iterfind(".//*[@data-strip]")}
    for key, cells in strips(svg, real).items():
        np.testing.assert_allclose(
            cells, np.cbrt(real[key] / limit), atol=0.6 / SHADES, err_msg=key
        )
    sizes, widths = [], []
    for row in having(svg, "token-row"):
        for flow in having(row, "flow"):
            size = np.linalg.norm(real[flow.get("data-tensor")][int(row.get("data-pos"))])
            assert float(flow.get("data-gradient")) == pytest.approx(size, rel=1e-4)
            if re.fullmatch(rf"M{NUMBER} {NUMBER}H{NUMBER}", flow.get("d")):  # on the band
                sizes.append(size)
                widths.append(float(flow.get("stroke-width")))
    np.testing.assert_allclose(
        np.divide(widths, max(widths)), np.cbrt(sizes / max(sizes)), atol=0.01
    )

    for block, head, query, key, ribbon in ribbons(svg):
        weight = seen[f"blocks.{block}.pattern"][head, query, key]
        carried = weight * np.linalg.norm(real[f"blocks.{block}.z"][head, query])
        assert float(ribbon.get("data-gradient")) == pytest.approx(carried, rel=1e-4)
    assert float(having(svg, "size")[1].text) == pytest.approx(np.linalg.norm(real["embed"]), 0.34)


@pytest.mark.parametrize("name", ["2-head", "no-MLP", "waves"])
def test_each_row_ends_in_its_own_prediction_beside_the_truth(page, name):
    for game in (PERFECT, FINISHED):
        ends = draw(page, MODELS[name], game, 900).findall(".//*[@data-guess]")
        assert len(ends) == len(game.moves) + 1
        for ply, end in enumerate(ends):
            prediction, verdict = predict(MODELS[name], game.after(ply), 1), solve(game.after(ply))
            guess = TOKEN_NAMES[prediction.top_token]
            kinds = {"best": verdict.best, "safe": verdict.safe, "legal": verdict.moves}
            side = prediction.game.to_move
            grades = (
                kind for kind, moves in kinds.items() if guess in [f"{side}{m}" for m in moves]
            )
            grade = next(grades, "illegal") if verdict.moves else "over"
            assert (end.get("data-guess"), end.get("data-grade")) == (guess, grade)
            shown = numbers(having(end, "percent")[0].text)[0] / 100
            assert shown == pytest.approx(prediction.token_probabilities.max(), abs=0.011)
            assert ("faded" in end.get("class")) == (0 < ply <= len(game.moves) - 6)


def test_weights_that_add_up_to_more_than_1_still_fit_their_inlet(page):
    def sigmoid(name, tensor):
        return torch.ones_like(tensor).tril() * 0.9 if name.endswith("pattern") else tensor

    svg = draw_spec(page, picture_spec("mine", trace("1-head", MID_GAME, sigmoid), 1.0))
    last = len(MID_GAME.moves)
    widths = [float(r.get("stroke-width")) for _, _, query, _, r in ribbons(svg) if query == last]
    assert sum(widths) == pytest.approx(numbers(having(svg, "inlet")[-1].get("d"))[2], rel=0.02)


def test_a_tie_is_not_drawn_as_a_choice(page):
    draw(page, load("by-hand"), parse_game("X6 O8"))
    tied = ", ".join(f"X{square}" for square in predict("by-hand", "X6 O8").top_moves)
    expect(page.locator(".narration p")).to_contain_text(f"{tied} tie")


def test_a_model_that_has_blown_up_is_still_drawn(page):
    model = copy.deepcopy(MODELS["linear"])
    with torch.no_grad():
        model.embed.weight.fill_(torch.nan)
    svg = draw(page, model, MID_GAME)
    assert not any("NaN" in part.get("d", "") + part.get("width", "") for part in svg.iter())
    expect(page.locator(".narration p")).to_contain_text("blown up")


def test_on_a_phone_16_rows_fit_and_no_label_is_under_10_px(page):
    assert numbers(draw(page, MODELS["2-head"], LONG_GAME, 326).get("viewBox"))[2] == 326
    sizes = page.locator(".picture text").evaluate_all(
        "texts => texts.map((text) => parseFloat(getComputedStyle(text).fontSize))"
    )
    assert min(sizes) >= 10


def test_keys_choose_a_row_and_step_the_pulse_and_a_row_and_its_mark_light_together(page):
    draw(page, MODELS["2-head"], ON_BOARD, 1200)
    diagram, said = (
        page.get_by_role("img", name="Transformer diagram"),
        page.locator(".narration p"),
    )
    diagram.press("ArrowUp")
    expect(said).to_contain_text("After X2")
    expect(page.locator(".square[data-lit]")).to_have_attribute("data-digit", "2")
    for _ in range(5):
        diagram.press("ArrowUp")
    expect(said).to_contain_text("After O6, since faded")
    expect(page.locator(".square[data-lit]")).to_have_count(0)
    square(page, 0).hover()
    expect(page.locator(".ribbons[data-lit]")).to_have_attribute("data-pos", "5")
    assert page.evaluate("pointedAt") == 5

    for number, word in enumerate(
        ("token", "looks up", "position", "attends", "neurons", "logit"), 1
    ):
        diagram.press("ArrowRight")
        expect(said).to_contain_text(re.compile(f"^{number} of 6.*{word}"))
    page.get_by_role("button", name="Previous part").click()
    expect(said).to_contain_text("5 of 6")
    page.get_by_text("The picture in words").click()
    expect(page.get_by_role("listitem")).to_have_count(9)


@pytest.mark.parametrize(
    ("motion", "wanted", "pulses"),
    [("no-preference", True, 1), ("no-preference", False, 0), ("reduce", True, 0)],
)
def test_a_move_sends_one_pulse_unless_motion_is_reduced(page, motion, wanted, pulses):
    page.emulate_media(reduced_motion=motion)
    draw(page, MODELS["2-head"], MID_GAME)
    running = """(spec) => {
      const pulse = document.querySelector(".pulse");
      pulse.getAnimations().forEach((animation) => animation.cancel());
      document.querySelector("transformer-picture").update(JSON.parse(spec));
      return pulse.getAnimations().length;
    }"""
    spec = spec_of(MODELS["2-head"], MID_GAME.after(1))
    assert page.evaluate(running, json.dumps(spec | {"pulse": wanted})) == pulses


def test_the_last_row_shows_the_move_played_or_hides_the_visitor_s(page):
    model, said = MODELS["waves"], page.locator(".narration p")
    probabilities = predict(model, MID_GAME, 1).move_probabilities
    move = min(probabilities, key=probabilities.get)
    draw(page, model, MID_GAME, played=move)
    expect(said).to_contain_text(f"played {MID_GAME.to_move}{move} ({probabilities[move]:.0%})")

    svg = draw(page, model, MID_GAME, hide_prediction=True)
    last = svg.findall(".//*[@data-guess]")[-1]
    assert (last.get("data-guess"), list(last.itertext())[1:]) == ("", ["?"])
    logits = strips(svg, trace(model, MID_GAME).tensors)["logits"]
    assert logits[-2].any() and not logits[-1].any()
    expect(said).to_contain_text("it is your move")


def test_it_shows_only_the_parts_and_the_head_asked_for_within_a_height(page):
    spec = spec_of(MODELS["2-head"], MID_GAME)
    spec |= {"bare": True, "truths": None, "height": 200, "head": 1, "muted": [[0, 1]]}
    parts = {
        "embedding": "Embedding",
        "position": "Pos",
        "attention": "Attention",
        "mlp": "MLP",
    }
    for count in range(5):
        svg = draw_spec(page, spec | {"parts": list(parts)[:count]}, 900)
        titles = list(parts.values())[:count] or ["The model"]
        headings = "|".join(heading.text for heading in having(svg, "part-name"))
        assert headings.replace("Position", "Pos") == "|".join(["Tokens", *titles, "Prediction"])
        assert len(having(svg, "skipped-box")) == (count < 4)
        assert {head for _, head, *_ in ribbons(svg)} == ({1} if count > 2 else set())
        assert page.locator("transformer-picture").bounding_box()["height"] <= 200
    assert all("muted" in ribbon.get("class") for *_, ribbon in ribbons(svg))


def test_text_shows_one_block_and_head_of_a_deep_model_and_stays_text(page):
    sizes = {"depth": 4, "heads": 3, "width": 96, "vocab_size": 50, "context_length": 32}
    model = scrambled(ModelConfig(**sizes, activation="gelu-tanh"))
    cache = model.run_with_cache(torch.arange(32)[None])
    tensors = {name: tensor[0].numpy() for name, tensor in cache.items()}
    spec = text_picture(
        "deep",
        {**asdict(model.config), "positions": "learned"},
        tensors,
        words=["<img src=x>", "🌍" * 20, *map(str, range(30))],
        guesses=[("<b>", 0.25)] * 32,
        temperature=1,
        block=2,
        head=1,
    )
    assert len(json.dumps(spec)) < 60_000
    svg = draw_spec(page, spec, 1200)
    texts = set(svg.itertext())
    assert {"<img src=x>", "<b>", "25%", "Block 2", "head 1 of 3", "0–1", "3"} <= texts
    assert "384 GELU neurons" in texts
    assert not page.locator("transformer-picture :is(img, b)").count()

    weights = np.zeros((32, 32))
    for block, head, query, key, ribbon in ribbons(svg):
        assert (block, head) == (2, 1)
        weights[query, key] = ribbon.get("data-weight")
    np.testing.assert_allclose(weights, tensors["blocks.2.pattern"][1], atol=2e-3)
    starts = {name: tensor[..., :STRIP_LENGTH] for name, tensor in tensors.items()}
    drawn = strips(svg, starts)
    assert len(drawn) == 4
    for name, cells in drawn.items():
        scaled = starts[name] / np.abs(starts[name]).max(1, keepdims=True)
        expected = np.sign(scaled) * np.sqrt(np.abs(scaled))
        np.testing.assert_allclose(cells, expected, atol=0.6 / SHADES, err_msg=name)
    assert numbers(draw_spec(page, spec, 340).get("viewBox"))[2] == 340


def test_the_mlp_s_label_follows_the_code_that_ran(page):
    model = copy.deepcopy(MODELS["2-head"])
    for layer, label in [(torch.nn.Tanh(), "128 tanh neurons"), (torch.nn.SiLU(), "128 neurons")]:
        model.block(0).mlp.activation = layer
        assert label in draw(page, model, MID_GAME).itertext()
    model.block(0).mlp = scrambled(ModelConfig(mlp_width=85)).block(0).mlp
    assert "85 ReLU neurons" in draw(page, model, MID_GAME).itertext()


def test_in_the_app_the_picture_can_be_saved(open_page):
    page = open_page("/inside?moves=X5O6X4O3&model=1-head")
    page.get_by_role("button", name="Save The transformer").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="SVG").click()
    svg = ElementTree.parse(download.value.path()).getroot()
    assert "1-head, temperature 0.42" in "".join(svg.itertext())
    drawn = [ribbon for *_, ribbon in ribbons(svg)]
    assert all(ribbon.get("stroke").startswith("rgb") for ribbon in drawn)
    assert len({ribbon.get("stroke-opacity") for ribbon in drawn}) == 2
