"""The Compare page."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from app_support import act, address, nodes, open_app, text_of
from support import FIXTURES

from tictacformer import TOKEN_NAMES, ModelConfig, format_game, parse_game, predict, save, solve
from tictacformer.data.tokenizer import encode, square_of
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.formatting import percent
from tictacformer.model.transformer import MLP, untrained
from tictacformer.study import read_study
from tictacformer.study.comparisons import COMPARISONS
from tictacformer.study.questions import QUESTIONS
from tictacformer.ui import remembered


@pytest.fixture(autouse=True)
def measurements_at_once(monkeypatch):
    """Wait for each measurement instead of polling."""
    ask = remembered.Measurements.ask

    def ask_and_wait(self, visitor, question, measure):
        return ask(self, visitor, question, measure, 600)

    monkeypatch.setattr(remembered.Measurements, "ask", ask_and_wait)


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
def test_a_question_shows_its_answer_and_every_example_goes_wrong_when_played(key):
    comparison = COMPARISONS[key](None)
    for trial in comparison.trials:
        app = open_app("compare", question=key, pair=trial.lacking.name)
        paragraphs = [words(node) for node in all_of(app, "p")]
        assert {comparison.answer, comparison.evidence, comparison.limits} <= set(paragraphs)
        described = " ".join(node[1].get("aria-label", "") for node in all_of(app, "svg"))
        for model in (trial.whole, trial.lacking):
            assert f"{model.name} {round(1_000 * fmean(model.errors))}" in described
        tokens = encode(parse_game(trial.games[0]))
        pictures = [(n[1]["name"], n[1]["tokens"]) for n in all_of(app, "transformer-picture")]
        assert pictures == [(name, tokens) for name in trial.shipped]

        (link,) = failure_links(app)
        visit = act(app, link).session_state["visit"]
        game = visit.game
        visit.table.advance()
        assert visit.model_name == trial.shipped[1]
        assert visit.game.moves[-1] in set(game.legal_moves) - set(solve(game).safe)


def test_the_address_holds_the_question_the_pair_and_the_recipe():
    app = act(open_app("compare"), "question residual")
    act(act(app, "Pair no-res"), "Recipe imitation")
    view = address(app)
    assert {"question": "residual", "pair": "no-res", "recipe": "imitation"}.items() <= view.items()
    again = open_app("compare", **view)
    assert [n[1]["name"] for n in all_of(again, "transformer-picture")] == ["1-head", "no-res"]
    assert "imitation/no-MLP" in text_of(again)
    assert "It beats its teacher" in text_of(again)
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
    act(app, "go to inside?")
    assert visit.temperature == 2


def test_your_own_model_stands_beside_a_shipped_one():
    alone = text_of(open_app("compare", section="models", models="no-MLP"))
    assert "no model of your own" in alone
    assert "not trained alike" not in alone
    shutil.copytree(FIXTURES / "run-v1", Path("runs"))
    app = open_app("compare", section="models", models="no-MLP;runs/2-head")
    rows = [[words(cell) for cell in row[2:]] for row in all_of(app, "tr")][1:]
    assert [row[0][:6] for row in rows] == ["no-MLP", "runs/2"]
    rates = measure_rates(predictor("runs/2-head"))
    assert [rows[1][3], *rows[1][5:7]] == [
        percent(rates.safe),
        percent(rates.best),
        "not certified",
    ]
    assert int(rows[1][7].split()[0]) < 0 < int(rows[0][7].split()[0])
    assert "The runs differ in steps: 8,000 for no-MLP; 5 for runs/2-head." in text_of(app)
    history = json.loads(Path("runs/2-head.history.json").read_text())["rows"]
    shipped, own = charts(app)["Training loss"]
    assert (shipped["name"], own["y"]) == ("no-MLP", [row["loss"] for row in history])

    assert address(act(app, "remove no-MLP"))["models"] == "runs/2-head"
    assert address(act(app, "Add", "no-MLP"))["models"] == "runs/2-head;no-MLP"


def test_a_model_of_other_code_is_named_and_shows_no_figure(monkeypatch):
    with monkeypatch.context() as edited:
        edited.setattr(MLP, "forward", lambda self, x, hook=None: -x)
        save(untrained(ModelConfig()), "runs/edited.safetensors")
    Path("runs/bad.safetensors").write_text("no checkpoint")
    app = open_app("compare", section="models", models="runs/edited")
    _, row = ([words(cell) for cell in row[2:]] for row in all_of(app, "tr"))
    assert row[1:] == ["", "", "not measured", "", "", "", ""]
    assert not app.session_state["visit"].is_waiting
    assert "1 file in runs/ cannot be compared" in text_of(app)

    app = open_app("compare", model="runs/edited")
    cards = {node[1].get("aria-label"): words(node) for node in all_of(app, "section")}
    assert cards["runs/edited"] == "runs/edited" + app.session_state["visit"].entry.warning
    assert "Attention" in cards["2-head"]
