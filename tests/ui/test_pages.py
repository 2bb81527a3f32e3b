import json
import re
import shutil
from pathlib import Path

import pytest
from app_support import act, address, board_of, measured, nodes, open_app, rerun, set_view, text_of
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import FadingGame, ModelConfig, format_game, load, predict, save
from tictacformer.evaluation.temperature import temperature_profile
from tictacformer.formatting import whole_percent
from tictacformer.model.config import VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.runs.catalogue import Entry
from tictacformer.storage.shipped import SHIPPED_GROUPS
from tictacformer.ui import controls
from tictacformer.ui.links import PAGES, PATH
from tictacformer.ui.visit import failure_view
from tictacformer.ultimate import load_agent

OWN = "runs/big/model"
GAMES = [FadingGame(), MID_GAME, LONG_GAME, FINISHED]


@pytest.fixture(autouse=True)
def own_model(own_folder):
    save(untrained(ModelConfig(depth=2, width=48, heads=4)), f"{OWN}.safetensors")


def alerts(app):
    return [node[2] for node in nodes(app) if node[1].get("role") == "alert"]


def links(app):
    return {node[1]["data-action"]: node[1]["href"] for node in nodes(app) if node[0] == "a"}


@pytest.mark.parametrize("page", [page for page in PAGES if page != "ultimate"])
def test_every_page_opens_with_every_model_and_game(page):
    app = open_app(page)
    visit = app.session_state["visit"]
    for number, model in enumerate([*VARIANTS, OWN]):
        for game in GAMES if page == "play" else [GAMES[number % len(GAMES)]]:
            visit.change({"model": model, "moves": format_game(game)})
            assert not alerts(rerun(app))
            assert address(app)["model"] == model


def test_the_path_leads_through_five_pages_with_the_game_in_hand():
    app = open_app(moves="X5 O6", model="1-head")
    for page in [*list(PATH)[1:], "lab"]:
        act(app, f"go to {page}?")
        assert app.session_state["visit"].page == page
        assert {"moves": "X5O6", "model": "1-head"}.items() <= address(app).items()


@pytest.mark.parametrize(
    ("page", "actions"),
    [
        ("play", [("Type or paste a game", "5 6 4 3"), ("Step back from 4",), ("show 1",)]),
        ("play", [("Against", "no-pos"), ("Temperature", "1.37"), ("You play Both",)]),
        ("play", [("Model", "no-MLP"), ("Perfect play True",), ("Probabilities True",)]),
        ("minimax", [("You play Both",), ("move 0 to 4",), ("move 1 to 0",), ("show 1",)]),
        ("minimax", [("Children at each level", "2"), ("Leaves, left to right", "1, -2")]),
        ("minimax", [("Alpha-beta False",), ("Next 1",), ("Hints True",)]),
        ("minimax", [("Game Fading",), ("Topic Count the work",), ("Moves to look ahead", "2")]),
        ("ultimate", [("Agent", "ppo"), ("move 0 to 40",), ("show 1",), ("Results Tournament",)]),
        ("ultimate", [("Simulations 50",), ("Preferences False",)]),
    ],
)
def test_the_address_brings_back_the_very_same_page(page, actions):
    def drawn(app):  # A reply is animated only when it is made.
        return json.dumps(list(nodes(app))).replace(" arrives", "")

    app = open_app(page)
    for action in actions:
        before = address(app)
        assert address(act(app, *action)) != before
    assert drawn(open_app(page, **address(app))) == drawn(app)


def test_a_step_belongs_to_one_search_and_a_hidden_choice_is_kept():
    app = open_app("minimax", step="3")
    assert "step" not in address(act(app, "Topic Openings"))
    assert "X wins in 13" in text_of(app)
    assert address(act(app, "Topic Walk through a tree"))["step"] == "3"
    assert "step" not in address(act(app, "Alpha-beta False"))
    assert "needs 8 leaves" in text_of(act(app, "Leaves, left to right", "1 2"))
    assert "X is Max" in text_of(act(app, "Tree Under the board"))


def test_the_count_of_work_says_how_far_it_looked():
    app = open_app("minimax", topic="Count the work")
    assert "549,946 nodes" in text_of(app) and "18,297" in text_of(app)
    assert text_of(set_view(app, "game", "Fading")).count("force a win within 5 moves") == 2
    finished = open_app("minimax", topic="Count the work", classic=format_game(FINISHED))
    assert "visits 1 node from" in text_of(finished)


@pytest.mark.usefixtures("measuring")
def test_the_board_and_the_slider_show_the_model_s_figures_at_the_chosen_temperature():
    shown, game, model = {}, MID_GAME.after(2), load("imitation/1-head")
    profile = temperature_profile(model)
    app = measured(open_app(moves="5 6", model="IMITATION/1-head", probabilities="on"))
    for temperature in (0.2, 2):
        shown[temperature] = board_of(act(app, "Temperature", str(temperature)))["probabilities"]
        expected = predict(model, game, temperature).move_probabilities
        assert shown[temperature] == pytest.approx({str(s): p for s, p in expected.items()})
        assert f"Blunders {controls.how_often(profile.error_rate(temperature))}" in text_of(app)
    assert shown[0.2] != shown[2]
    assert board_of(app)["moves"] == [5, 6]


def test_the_list_of_models_is_grouped_and_described():
    picker = next(node for node in nodes(open_app()) if node[1].get("aria-label") == "Model")
    title, first = next(iter(SHIPPED_GROUPS.items()))
    assert picker[2][1]["label"] == title
    assert [option[2] for option in picker[2][2:]] == [f"{n}  ·  {d}" for n, d in first.items()]
    assert OWN in (node[1]["value"] for group in picker[2:] for node in group[2:])


def test_an_ablation_says_what_it_lacks_and_links_to_its_question():
    app = open_app()
    assert not any("question=" in href for href in links(app).values())
    assert "no positions" in text_of(act(app, "Model", "no-pos"))
    assert links(app)["go to compare?question=positions"].startswith("./compare?model=no-pos")
    assert act(app, "go to compare?question=positions").session_state["visit"].page == "compare"


@pytest.mark.parametrize("page", ["play", "inside", "lab"])
def test_changed_code_is_reported_where_the_model_is_in_use(page, monkeypatch):
    warning = property(lambda entry: "The code changed." if entry.name == "1-head" else None)
    monkeypatch.setattr(Entry, "warning", warning)
    assert alerts(open_app(page)) == []
    assert alerts(open_app(page, model="1-head")) == ["The code changed."]
    assert alerts(open_app(page, opponent="1-head")) == ["The code changed."]


@pytest.mark.parametrize("game", [MID_GAME, MID_GAME.after(3)])
def test_a_link_to_a_failure_sets_all_that_makes_it_happen(game):
    app = open_app(temperature="2", opponent="perfect solver", seat="Both", later="4")
    app.session_state["visit"].jump("play", **failure_view("no-MLP", game))
    act(rerun(app), f"reply to {len(game.moves)}")
    visit = app.session_state["visit"]
    assert visit.table.line == game.play(predict(load("no-MLP"), game, 0).top_move)
    assert (visit.table.last_mover, address(app)["temperature"]) == ("no-MLP", "0")


def test_ultimate_plays_and_shows_the_search_that_was_chosen():
    app = act(open_app("ultimate", simulations="50"), "move 0 to 40")
    found = load_agent("champion").search([40], 50)
    assert address(app)["ultimate"] == f"40 {found.move}"
    share = found.visits[found.move] / sum(found.visits.values())
    assert (
        f"{found.move} {whole_percent(found.priors[found.move])} {whole_percent(share)}"
        in text_of(app)
    )


def test_a_free_move_in_ultimate_is_no_wall_of_zeros():
    app = open_app("ultimate", agent="ddqn-refined")
    labels = [node[2] for node in nodes(app) if "preference" in node[1].get("class", "")]
    assert len(labels) == 9
    assert not any(re.fullmatch(r"[+-]\.0+", label) for label in labels)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"moves": "X5 O5"}, "square 5 is taken"),
        ({"model": "../outside"}, "There is no model '../outside'"),
        ({"model": "outside.safetensors"}, "There is no model"),
        ({"model": "runs/../outside"}, "There is no model"),
        ({"model": "runs/link"}, "There is no model"),
        ({"opponent": "outside"}, "There is no model"),
        ({"model": "runs/empty"}, "it is empty"),
        ({"temperature": "nan"}, "from 0 to 2"),
        ({"temperature": "hot"}, "not a number"),
        ({"seat": "Z"}, "Unknown seat"),
        ({"moves": "X5", "later": "5"}, "square 5 is taken"),
        ({"later": "²"}, "not the number of a square"),
        ({"verdicts": "maybe"}, "Choose from on, off"),
        ({"simulations": "1000000"}, "Choose from 0, 50"),
    ],
)
def test_a_bad_link_gets_a_message_and_a_usable_page(query, message):
    shutil.copy(f"{OWN}.safetensors", "outside.safetensors")
    Path("runs/link.safetensors").symlink_to("../outside.safetensors")
    Path("runs/empty.safetensors").touch()
    app = open_app(**query)
    assert message in text_of(rerun(app))
    assert (board_of(app)["kept"], app.session_state["visit"].model_name) == (6, "2-head")
    assert not alerts(act(app, "You play Both"))


def test_a_model_that_disappears_gives_way_to_the_default():
    app = open_app(model=OWN)
    shutil.rmtree("runs")
    assert "can no longer be opened" in text_of(rerun(app))
