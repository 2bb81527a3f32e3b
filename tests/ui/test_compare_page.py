"""The Compare page."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from app_support import act, address, measured, nodes, open_app, text_of
from support import FIXTURES

from tictacformer import TOKEN_NAMES, format_game, parse_game, predict
from tictacformer.data.tokenizer import encode, square_of
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.formatting import percent
from tictacformer.study import read_study
from tictacformer.study.comparisons import COMPARISONS
from tictacformer.study.contrast import rate
from tictacformer.study.questions import QUESTIONS


def words(node):
    return node if isinstance(node, str) else "".join(map(words, node[2:]))


def all_of(app, tag):
    return [node for node in nodes(app) if node[0] == tag]


def failure_links(app):
    actions = (node[1].get("data-action", "") for node in all_of(app, "a"))
    return [action for action in actions if action.startswith("go to play?")]


def charts(app):
    specs = (json.loads(chart.proto.spec) for chart in app.get("plotly_chart"))
    return {spec["layout"]["title"]["text"]: spec["data"] for spec in specs}


@pytest.mark.parametrize("key", QUESTIONS)
def test_a_question_shows_its_answer_its_figures_and_its_pair(key):
    app, comparison = open_app("compare", question=key), COMPARISONS[key](None)
    paragraphs = [words(node) for node in all_of(app, "p")]
    assert {comparison.answer, comparison.evidence, comparison.limits} <= set(paragraphs)

    described = " ".join(node[1].get("aria-label", "") for node in all_of(app, "svg"))
    for trial in comparison.trials:
        for model in (trial.whole, trial.lacking):
            assert f"{model.name} {rate(fmean(model.errors))}" in described

    trial = comparison.trials[0]
    tokens = encode(parse_game(trial.games[0]))
    pictures = [(node[1]["name"], node[1]["tokens"]) for node in all_of(app, "transformer-picture")]
    assert pictures == [(trial.whole.name, tokens), (trial.lacking.name, tokens)]


def test_the_address_holds_the_question_the_pair_and_the_recipe():
    app = act(open_app("compare"), "question residual")
    act(act(app, "Pair no-res"), "Recipe imitation")
    view = address(app)
    assert {"question": "residual", "pair": "no-res", "recipe": "imitation"}.items() <= view.items()
    again = open_app("compare", **view)
    assert [n[1]["name"] for n in all_of(again, "transformer-picture")] == ["1-head", "no-res"]
    assert "imitation/no-MLP" in text_of(again)
    assert "pair" not in address(act(again, "next question heads"))


def test_the_six_cards_judge_each_models_top_token_on_your_position():
    game = parse_game("X0 O1 X2 O3 X8")
    app = open_app("compare", moves=format_game(game), recipe="imitation", model="2-head")
    cards = {node[1].get("aria-label"): words(node) for node in all_of(app, "section")}
    for name in ("imitation/1-head", "imitation/no-pos", "imitation/no-causal", "2-head"):
        top = TOKEN_NAMES[predict(name, game).top_token]
        assert f"{'✓' if top == 'O5' else '✗'} {top}" in cards[name]


@pytest.mark.parametrize("recipe", ["solver", "imitation"])
def test_show_makes_the_failure_happen_whatever_was_set_before(recipe):
    name = "no-MLP" if recipe == "solver" else "imitation/no-MLP"
    game = parse_game(read_study()["failures"][name]["games"][0])
    before = {"temperature": "2", "opponent": "solver", "seat": game.to_move}
    app = open_app("compare", section="study", recipe=recipe, **before)
    assert "not the shipped weights" in " ".join(map(words, all_of(app, "p")))
    assert "mistakes" not in text_of(app)
    (show,) = (link for link in failure_links(app) if "no-MLP" in link)
    visit = act(app, show).session_state["visit"]
    assert (visit.page, visit.model_name, visit.temperature) == ("play", name, 0)
    reply = square_of(predict(name, game).top_token)
    assert visit.game == game or visit.game == game.play(reply)
    assert visit.table.seat not in (game.to_move, "Both")


def test_your_own_model_stands_beside_a_shipped_one():
    assert "no model of your own" in text_of(open_app("compare", section="models", models="no-MLP"))
    shutil.copytree(FIXTURES / "run-v1", Path("runs"))
    app = measured(open_app("compare", section="models", models="no-MLP;runs/2-head"))
    rows = [[words(cell) for cell in row[2:]] for row in all_of(app, "tr")][1:]
    assert [row[0][:6] for row in rows] == ["no-MLP", "runs/2"]
    rates = measure_rates(predictor("runs/2-head"))
    assert [rows[1][3], *rows[1][5:7]] == [
        percent(rates.safe),
        percent(rates.best),
        "not certified",
    ]
    assert int(rows[1][7].split()[0]) < 0 < int(rows[0][7].split()[0])
    history = json.loads(Path("runs/2-head.history.json").read_text())["rows"]
    shipped, own = charts(app)["Training loss"]
    assert (shipped["name"], own["y"]) == ("no-MLP", [row["loss"] for row in history])

    assert address(act(app, "remove no-MLP"))["models"] == "runs/2-head"
    assert address(act(app, "Add", "no-MLP"))["models"] == "runs/2-head;no-MLP"
