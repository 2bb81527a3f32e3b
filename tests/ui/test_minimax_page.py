import pytest
from app_support import (
    address,
    board_of,
    choose,
    click,
    components,
    figures_of,
    open_app,
    play,
    problems,
    widget,
)

from tictacformer import ClassicGame, FadingGame, parse_game, solve
from tictacformer.solvers.trees import search_game


def root_of(app):
    return components(app, "tree")[0]["root"]


def values(node):
    return [values(child) for child in node["children"]] or node["value"]


def cut_leaves(node, is_cut=False):
    is_cut = is_cut or node["isCut"]
    return sum(cut_leaves(c, is_cut) for c in node["children"]) if node["children"] else is_cut


def test_a_walk_ends_at_the_minimax_value_and_a_link_keeps_its_step():
    app = click(click(open_app("minimax"), "Next"), "Next")
    assert address(app) == {"search_step": "3"}
    assert root_of(open_app("minimax", **address(app))) == root_of(app)
    root = root_of(click(app, "End"))
    assert (root["value"], cut_leaves(root)) == ("5", 2)
    assert [child["isChosen"] for child in root["children"]] == [True, False]
    root = root_of(click(choose(app, "toggle", "Alpha-beta", False), "End"))
    assert (root["value"], cut_leaves(root), root["bounds"]) == ("5", 0, [])


def test_a_typed_tree_is_drawn_as_typed_and_a_wrong_one_stays_in_its_box():
    label = "Leaves, left to right"
    app = choose(open_app("minimax"), "text_input", label, "[3,5],[2,9],[0,4],[6,1]")
    assert values(root_of(app)) == [["3", "5"], ["2", "9"], ["0", "4"], ["6", "1"]]
    assert "'*x*'" in problems(choose(app, "text_input", label, "1 *x*"))
    assert widget(app, "text_input", label).value == "1 *x*"


def test_the_classic_game_is_answered_perfectly_and_its_tree_is_the_board_s():
    app = play(open_app("minimax", tree="Under the board", hints="on"), 0, table="classic")
    assert address(app)["classic"] == "X0O4"  # the only reply that does not lose
    assert root_of(app)["board"]["moves"] == [0, 4]
    assert board_of(open_app("minimax", classic="X0O4X1", hints="on"))["hints"] == {"2": "block"}
    assert "classic" in problems(open_app("minimax", classic="X0O0"))


@pytest.mark.parametrize(
    ("query", "game", "depth"),
    [
        ({"classic": "X0O4"}, parse_game("X0 O4", ClassicGame), None),
        ({"game": "Fading", "moves": "X1", "depth": "3"}, parse_game("X1"), 3),
    ],
)
def test_the_work_is_counted_on_the_chosen_game(query, game, depth):
    app = open_app("minimax", topic="Count the work", **query)
    nodes = [search_game(game, prune=prune, depth=depth).nodes for prune in (False, True)]
    assert [metric.value for metric in app.metric] == [f"{number:,}" for number in nodes]


def test_the_openings_tick_the_replies_that_hold():
    boards = figures_of(open_app("minimax", topic="Openings"))
    assert boards["Classic corner"]["board"]["texts"] == {"4": "✓"}
    assert boards["Fading edge"]["board"]["texts"] == {}
    assert solve(FadingGame()).best == [1, 3, 5, 7]  # as the page says, only an edge wins
