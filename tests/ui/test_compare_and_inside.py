import os
from urllib.parse import parse_qsl

import numpy as np
import pytest
from app_support import figures_of, heatmaps, open_app, picture_of, problems, rerun, widget
from model_support import scrambled
from picture_support import OPTIONS
from support import FINISHED, LONG_GAME

from tictacformer import ModelConfig, encode, format_game, load, parse_game, predict, save, solve
from tictacformer.formatting import percent
from tictacformer.interpret import trace
from tictacformer.model.config import VARIANTS
from tictacformer.study.variants import six_variants
from tictacformer.ui.views import compare
from tictacformer.ui.views.inside import PARTS


def test_compare_opens_on_the_six_and_each_link_leads_to_a_mistake():
    app = open_app("compare", moves="X0O4X1", recipe="imitation")
    rows = [[cell.strip("*") for cell in row] for row in app.table[0].value.to_numpy()]
    assert [row[:3] for row in rows] == [
        [v.name, percent(v.solver.safe), percent(v.imitation.safe)] for v in six_variants()
    ]
    links = [dict(parse_qsl(link.proto.query_string)) for link in app.get("page_link")]
    assert {link["model"].split("/")[-1] for link in links} >= set(VARIANTS) - {"1-head", "2-head"}
    for link in links:
        game = parse_game(link.get("moves", ""))
        assert (link["temperature"], link["seat"] == game.to_move) == ("0", False)
        assert predict(link["model"], game).top_move not in solve(game).safe
    for name in (f"imitation/{variant}" for variant in VARIANTS):
        shown = figures_of(app)[name]["board"]["amounts"]["2"]
        assert shown == pytest.approx(predict(name, "X0O4X1").move_probabilities[2])


def test_compare_shows_a_finished_game_before_its_last_move():
    shown = figures_of(open_app("compare", moves="X0O3X1O4X2"))["no-MLP"]["board"]["amounts"]
    assert shown["2"] == pytest.approx(predict("no-MLP", "X0O3X1O4").move_probabilities[2])


def test_the_study_has_a_row_for_each_model_and_two_curves():
    app = open_app("compare", section="The study", question="residual")
    assert set(app.dataframe[0].value["model"]) > set(VARIANTS)
    assert all("4-block-no-res" in chart.proto.spec for chart in app.get("plotly_chart")[1:])
    assert len(app.get("plotly_chart")) == 3


def test_an_experiment_stands_beside_its_control(monkeypatch):
    monkeypatch.setattr(compare, "_measured_row", lambda entry: {"model": entry.name})
    runs = {
        "control": (ModelConfig(), 0, 50),
        "longer": (ModelConfig(), 0, 90),
        "control-1": (ModelConfig(), 1, 50),
        "gelu-1": (ModelConfig(activation="gelu"), 1, 50),
        "gelu": (ModelConfig(activation="gelu"), 0, 50),
    }
    for age, (name, (config, seed, steps)) in enumerate(runs.items()):
        save(scrambled(config), f"runs/{name}.safetensors", {"seed": seed, "steps": steps})
        os.utime(f"runs/{name}.safetensors", (age, age))
    app = open_app("compare", section="Your runs")
    assert list(app.dataframe[0].value["model"]) == ["runs/control", "runs/gelu"]
    assert not app.warning
    widget(app, "multiselect", "Models side by side").select("runs/longer")
    assert rerun(app).warning and len(app.dataframe[0].value) == 3


def test_your_runs_are_measured():
    save(load("no-MLP"), "runs/mine.safetensors")
    app = open_app("compare", section="Your runs", models="runs/mine")
    (stored,) = (variant.solver for variant in six_variants() if variant.name == "no-MLP")
    assert list(app.dataframe[0].value["safe, short"]) == [percent(stored.safe)]


@pytest.mark.parametrize("name", ["rotary", "waves", "bare"])
def test_each_part_of_inside_shows_the_tensors_of_the_named_position(name):
    model, block = scrambled(OPTIONS[name]), OPTIONS[name].depth - 1
    save(model, "runs/m.safetensors")
    view = {"model": "runs/m", "moves": format_game(LONG_GAME), "seat": "Both"}
    app, shown = open_app("inside", block=str(block), head="1", **view), {}
    for part in PARTS:
        app.session_state.visit.choices["part"] = part
        shown |= heatmaps(rerun(app))
        assert not problems(app)
    seen, at = trace(model, LONG_GAME), f"blocks.{block}."
    np.testing.assert_allclose(shown["Keys"], seen[at + "k"][min(1, model.config.heads - 1)])
    np.testing.assert_allclose(shown["Leaving the block"], seen[at + "resid_post"])
    np.testing.assert_allclose(shown["Logits"], seen["logits"])
    assert ("Output" in shown) == model.config.mlp


@pytest.mark.parametrize(
    ("query", "game"),
    [
        ({"moves": "X0O4"}, "X0"),
        ({"moves": "X0O4", "moment": "next"}, "X0O4"),
        ({"moves": "X0O4X1"}, "X0O4X1"),
        ({"moves": format_game(FINISHED), "moment": "next"}, format_game(FINISHED)[:-3]),
    ],
)
def test_inside_looks_at_the_position_before_the_reply_unless_asked(query, game):
    app = open_app("inside", **query)
    assert picture_of(app)["tokens"] == encode(parse_game(game))
    is_the_board = game == query["moves"]
    assert (widget(app, "segmented_control", "Position").value == "next") == is_the_board
