"""The picture, read back from what the browser has drawn.

A blank page hosts it here, since that needs no server, and Python feeds it as the app does.
"""

import copy
import json
import re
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
from tictacformer.web.picture_data import pack_config, text_picture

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


@pytest.mark.parametrize("name", ["2-head", "no-causal", "rotary", "waves", "bare"])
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

    assert any(path.get("d") for path in having(svg, "detour")) == (not config.residual)
    assert any(path.get("d") for path in having(svg, "unused")) == (not config.causal)
    assert len(having(svg, "missing")) == (not config.positions) + config.depth * (not config.mlp)


@pytest.mark.parametrize("name", ["2-head", "bare"])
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
    for row in having(svg, "token-row"):
        for flow in having(row, "flow"):
            size = np.linalg.norm(real[flow.get("data-tensor")][int(row.get("data-pos"))])
            assert float(flow.get("data-gradient")) == pytest.approx(size, rel=1e-4)
    for block, head, query, key, ribbon in ribbons(svg):
        weight = seen[f"blocks.{block}.pattern"][head, query, key]
        carried = weight * np.linalg.norm(real[f"blocks.{block}.z"][head, query])
        assert float(ribbon.get("data-gradient")) == pytest.approx(carried, rel=1e-4)
    assert float(having(svg, "size")[1].text) == pytest.approx(np.linalg.norm(real["embed"]), 0.34)


@pytest.mark.parametrize("name", ["no-MLP", "waves"])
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


def test_a_tie_is_no_choice_and_a_model_that_has_blown_up_is_still_drawn(page):
    broken = copy.deepcopy(MODELS["linear"])
    broken.embed.weight.data.fill_(torch.nan)
    for model, grade in ((load("by-hand"), "tie"), (broken, "broken")):
        svg = draw(page, model, parse_game("X6 O8"))
        assert svg.findall(".//*[@data-grade]")[-1].get("data-grade") == grade
        assert not any("NaN" in part.get("d", "") + part.get("width", "") for part in svg.iter())


def test_on_a_phone_16_rows_fit_and_no_label_is_under_10_px(page):
    assert numbers(draw(page, MODELS["2-head"], LONG_GAME, 326).get("viewBox"))[2] == 326
    sizes = page.locator(".picture text").evaluate_all(
        "texts => texts.map((text) => parseFloat(getComputedStyle(text).fontSize))"
    )
    assert min(sizes) >= 10


def test_keys_choose_a_row_and_step_the_pulse_and_a_row_and_its_mark_light_together(page):
    draw(page, MODELS["2-head"], ON_BOARD, 1200)
    diagram, lit = page.get_by_role("img", name="Transformer diagram"), ".square[data-lit] .number"
    diagram.press("ArrowUp")
    expect(page.locator(lit)).to_have_text("2")
    for _ in range(5):  # to a move that has faded
        diagram.press("ArrowUp")
    expect(page.locator(lit)).to_have_count(0)
    square(page, 0).hover()
    expect(page.locator(".ribbons[data-lit]")).to_have_attribute("data-pos", "5")
    assert page.evaluate("pointedAt") == 5

    for keys, stop in ((["ArrowRight"] * 6, 6), (["ArrowLeft"], 5)):
        for key in keys:
            diagram.press(key)
        assert page.locator(".narration p").inner_text().startswith(str(stop))


def test_a_move_sends_one_pulse_unless_motion_is_reduced(page):
    running = """(spec) => {
      document.getAnimations().forEach((animation) => animation.cancel());
      document.querySelector("transformer-picture").update(JSON.parse(spec));
      return document.querySelector(".pulse").getAnimations().length;
    }"""
    draw(page, MODELS["2-head"], MID_GAME)
    for plies, motion, pulses in ((1, "no-preference", 1), (2, "reduce", 0)):
        page.emulate_media(reduced_motion=motion)
        spec = spec_of(MODELS["2-head"], MID_GAME.after(plies))
        assert page.evaluate(running, json.dumps(spec)) == pulses


def test_the_last_row_shows_the_move_played_or_hides_the_visitor_s(page):
    model = MODELS["waves"]
    probabilities = predict(model, MID_GAME, 1).move_probabilities
    move = min(probabilities, key=probabilities.get)
    last = draw(page, model, MID_GAME, played=move).findall(".//*[@data-guess]")[-1]
    assert list(last.itertext())[1:3] == [f"X{move}", f"{probabilities[move]:.0%}"]

    svg = draw(page, model, MID_GAME, hide_prediction=True)
    last = svg.findall(".//*[@data-guess]")[-1]
    assert (last.get("data-guess"), list(last.itertext())[1:]) == ("", ["?"])
    logits = strips(svg, trace(model, MID_GAME).tensors)["logits"]
    assert logits[-2].any() and not logits[-1].any()


def test_it_shows_only_the_parts_and_the_head_asked_for_within_a_height(page):
    spec = spec_of(MODELS["2-head"], MID_GAME)
    spec |= {"bare": True, "truths": None, "height": 200, "head": 1, "muted": [[0, 1]]}
    for count in range(5):
        parts = ["embedding", "position", "attention", "mlp"][:count]
        svg = draw_spec(page, spec | {"parts": parts}, 900)
        panels = {panel.get("class").split()[1] for panel in having(svg, "panel")}
        assert panels - {"tokens", "residual", "skipped", "scores"} == set(parts)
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
        pack_config(model.config),
        tensors,
        words=["<img src=x>", "🌍" * 20, *map(str, range(30))],
        guesses=[("<b>", 0.25)] * 32,
        temperature=1,
        block=2,
        head=1,
    )
    assert len(json.dumps(spec)) < 60_000
    svg = draw_spec(page, spec, 1200)
    assert {"<img src=x>", "<b>", "25%", "0–1", "3"} <= set(svg.itertext())
    assert not page.locator("transformer-picture :is(img, b)").count()

    weights = np.zeros((32, 32))
    for block, head, query, key, ribbon in ribbons(svg):
        assert (block, head) == (2, 1)
        weights[query, key] = ribbon.get("data-weight")
    np.testing.assert_allclose(weights, tensors["blocks.2.pattern"][1], atol=2e-3)
    assert numbers(draw_spec(page, spec, 340).get("viewBox"))[2] == 340


def test_the_mlp_s_label_follows_the_code_that_ran(page):
    model = copy.deepcopy(MODELS["2-head"])
    model.block(0).mlp = scrambled(ModelConfig(mlp_width=85, activation="tanh")).block(0).mlp
    assert any("85 tanh" in text for text in draw(page, model, MID_GAME).itertext())
