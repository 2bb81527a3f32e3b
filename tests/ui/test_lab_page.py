"""The Lab page: its address, and that each figure and sentence is true."""

import numpy as np
import pytest
from app_support import act, address, heatmaps, nodes, open_app, rerun, set_view, text_of
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import FadingGame, ModelConfig, format_game, load, parse_game, predict, save
from tictacformer.evaluation.rates import Rates
from tictacformer.formatting import whole_percent
from tictacformer.interpret import EdgeOff, HeadOff, attribute, intervene, patching_sweep, trace
from tictacformer.model.transformer import untrained
from tictacformer.ui.views.lab import changes
from tictacformer.ui.views.lab.circuit_claims import CLAIMS
from tictacformer.ui.views.lab.page import TOOLS

MOVES = format_game(MID_GAME)
ODD = "runs/odd"
TITLES = {
    "Lens": "Logit lens",
    "Circuit": "how this move is made",
    "Intervene": "whether the move holds",
    "Probes": "in its head",
    "Neurons": "excite neuron",
    "Heads": "Head 0",
    "Mistakes": "position",
    "Over time": "Use this snapshot",
    "Export": "Take it with you",
}


@pytest.fixture(autouse=True)
def odd_model(own_folder):
    odd = ModelConfig(
        depth=2, width=8, heads=2, positions="rotary", norm="after", activation="tanh", mlp_width=5
    )
    save(untrained(odd), f"{ODD}.safetensors")


def lab(**query):
    return open_app("lab", **query)


def cards(app):
    return [node for node in nodes(app) if node[0] == "section"]


def figures(app):
    """Each figure's title, with what it or its section says that it is about."""

    def walk(node, about):
        about = node[1].get("data-about", about)
        if node[0] == "figure":
            yield node[2][2][2], about
        for child in node[2:]:
            if isinstance(child, list):
                yield from walk(child, about)

    return [found for card in cards(app) for found in walk(card, None)]


def board_titled(app, title):
    (found,) = (n for n in nodes(app) if n[0] == "figure" and n[2][2][2] == title)
    return next(child[1]["aria-label"] for child in found[2:] if child[0] == "svg")


def spelled(prediction):
    chances = prediction.move_probabilities.items()
    return ", ".join(f"square {square} {whole_percent(chance)}" for square, chance in chances)


@pytest.mark.parametrize(
    ("model", "reasons"),
    [
        ("2-head", {}),
        ("no-MLP", {"Neurons": "no MLP", "Circuit": "no MLP", "Over time": "no snapshots"}),
        (ODD, {"Circuit": "2 blocks", "Over time": "no snapshots", "Export": "GPT-2"}),
    ],
)
def test_every_tool_works_and_names_its_model_or_says_why_not(model, reasons):
    app = lab(model=model)
    for tool in TOOLS:
        for game in (FadingGame(), LONG_GAME, FINISHED):
            app.session_state["visit"].table.load(game)
            assert reasons.get(tool, TITLES[tool]) in text_of(set_view(app, "tool", tool))
        drawn = figures(app)
        assert len(drawn) == sum(node[0] == "figure" for node in nodes(app))
        assert all(about.startswith(model) for _, about in drawn)


@pytest.mark.parametrize(
    ("tool", "clicks"),
    [
        ("Lens", [("Moment next",), ("Token X1",)]),
        ("Circuit", [("claim 4",)]),
        (
            "Intervene",
            [
                ("Switch off a part", "head 1"),
                ("Hide a move from the last token", "head 0 on age 2"),
                ("Patch from another game", "X1 O4"),
                ("Its last token's activation at", "blocks.0.mlp_out"),
                ("Histories long",),
                ("Becomes mean",),
                ("Sweep head",),
            ],
        ),
        ("Probes", [("So that square", "7"), ("Push the stream after", "MLP"), ("Strength", "1")]),
        ("Neurons", [("Neuron", "3"), ("Turns True",)]),
        ("Over time", [("Training step 0",)]),
    ],
)
def test_each_choice_is_in_the_address_and_outlasts_a_switch_of_tool(tool, clicks):
    app = lab(moves=MOVES, tool=tool)
    for click in clicks:
        before = address(app)
        assert address(act(app, *click)) != before
    view, shown = address(app), cards(app)
    act(act(app, "Tool Export"), f"Tool {tool}")
    assert (address(app), cards(app)) == (view, shown)
    assert cards(lab(**view)) == shown != []


def test_the_lens_opens_on_the_model_s_last_move_at_the_board_s_temperature():
    app, model = lab(moves="X4O6", temperature="1.7", model="imitation/2-head"), "imitation/2-head"
    assert f"What {model} would play in the position before O6" in text_of(app)
    assert "logit of O6" in text_of(app)
    assert spelled(predict(model, "X4", 1.7)) in board_titled(app, "After MLP")
    act(app, "Moment next")
    assert spelled(predict(model, "X4 O6", 1.7)) in board_titled(app, "After MLP")
    assert ("After MLP", f"{model}, temperature 1.7") in figures(app)
    for not_its_move in ({"seat": "Both"}, {"seat": "O"}, {"opponent": "no-pos"}):
        assert "would play next, as X" in text_of(lab(moves="X4O6", **not_its_move))


def test_a_move_is_credited_only_to_the_model_that_made_it():
    app = act(lab(model="no-pos", temperature="0"), "move 0 to 4")
    assert "How no-pos chose O" in text_of(app)
    shown = text_of(act(app, "Model", "2-head"))
    assert "That move was made by no-pos" in shown and "chose" not in shown


def test_after_a_win_every_tool_explains_the_model_s_last_move():
    app = act(lab(tool="Circuit", moves="X0O3X1O4X8", temperature="0"), "reply to 5")
    assert app.session_state["visit"].game.winner == "O"
    assert "How 2-head chose O5" in text_of(app) and "O5, a best move" in text_of(app)
    before = spelled(predict("2-head", "X0 O3 X1 O4 X8", 0))
    assert before in board_titled(act(app, "Tool Intervene"), "Before")

    lost = act(lab(model="2-head@0", moves="X0O3X1", temperature="0"), "reply to 3")
    assert "How 2-head@0 chose O" in text_of(act(lost, "move 4 to 2"))
    assert lost.session_state["visit"].game.winner == "X"


def test_changes_outlast_another_model_which_says_what_it_lacks():
    view = {"off": "head 0;head 1;neuron 3", "donor": "X1", "patch": "blocks.0.mlp_out"}
    app = lab(tool="Intervene", moves=MOVES, **view)
    before = cards(app)
    shown = text_of(act(app, "Model", "no-MLP"))
    assert "no such part: head 1, neuron 3." in shown and "Head 0 is off" in shown
    assert "this model has no 'blocks.0.mlp_out'" in shown
    assert cards(act(app, "Model", "2-head")) == before


def test_the_circuit_s_story_is_not_told_of_a_model_that_cannot_see_ages():
    app = lab(tool="Circuit", model="no-pos", moves=MOVES, claim="2")
    assert "The circuit does not describe this model" in text_of(app)
    assert "Does it hold for this model? No. The explanation scores" in text_of(app)
    assert figures(app) == []


def test_a_picked_token_lasts_as_long_as_its_game_and_model():
    app = lab(moves="X4", seat="Both", token="O0")
    assert heatmaps(app)["O0 by head and earlier move"] == pytest.approx(
        attribute("2-head", "X4", 9).by_move[0]
    )
    assert "token" not in address(act(app, "Model", "1-head"))
    app = lab(moves="X4", seat="Both", token="O0")
    app.session_state["visit"].table.load(parse_game("X5"))
    assert "token" not in address(rerun(app))


def test_loading_a_neuron_s_game_keeps_the_neuron():
    app = lab(tool="Neurons")

    def heading():
        return next(n[2] for n in nodes(app) if n[0] == "h2" and n[2].startswith("Neuron"))

    before = heading()
    actions = [n[1].get("data-action") or "" for n in nodes(app)]
    act(app, next(name for name in actions if name.startswith("load ")))
    assert "moves" in address(app)
    assert heading() == before


@pytest.mark.parametrize(("tool", "title"), [("Heads", "By age"), ("Neurons", "Correlations")])
def test_the_sides_are_apart_unless_they_are_pooled(tool, title):
    app = lab(tool=tool)
    assert {f"{title}, X to move", f"{title}, O to move"} <= dict(figures(app)).keys()
    assert f"{title}, X to move" not in dict(figures(act(app, "Turns True")))


def test_attention_after_shows_each_living_head_of_the_chosen_block():
    off = "block 1 head 0;block 1 head 1 on age 0"
    app, model = (
        lab(tool="Intervene", model=ODD, moves=MOVES, off=off, block="1"),
        load(f"{ODD}.safetensors"),
    )
    assert "Head 0 is off" in text_of(app)
    assert "Attention after, head 0" not in dict(figures(app))
    assert ("Attention after, head 1", f"{ODD}, block 1") in figures(app)
    looks = trace(model, MID_GAME, intervene(model, EdgeOff(0, 1, 1))).attention(1, 1)
    assert f"square 8 0%, square 0 {whole_percent(float(looks[-2]))}" in board_titled(
        app, "Attention after, head 1"
    )


def test_mean_ablation_and_the_sweep_are_those_of_the_library():
    model = load("2-head")
    app = lab(tool="Intervene", moves=MOVES, temperature="2", off="head 0", to="mean")
    after = predict(model, MID_GAME, 2, intervene(model, HeadOff(0, to="mean")))
    assert spelled(after) in board_titled(app, "After")
    assert spelled(after) not in board_titled(act(app, "Becomes zero"), "After")
    donor = "X5 O6 X4 O1 X0 O8"
    drawn = heatmaps(act(app, "Patch from another game", donor))["Patching sweep, by move"]
    assert drawn == pytest.approx(patching_sweep(model, MID_GAME, donor).effects)


def test_a_change_that_does_nothing_says_why():
    firing = trace(load("2-head"), MID_GAME)["blocks.0.mlp_post"][-1]
    quiet, loud = f"neuron {firing.argmin()}", f"neuron {firing.argmax()}"
    off = f"head 0;head 0 on age 1;head 1 on age 9;{quiet}"
    shown = text_of(lab(tool="Intervene", moves=MOVES, off=off, donor="X5 X5"))
    assert "head 0 on age 1: another change overrides it" in shown
    assert "head 1 on age 9: the game does not go back that far" in shown
    assert "Choose long games" in shown
    assert "Nothing was patched" in shown
    assert "from head 0:" not in shown
    shown = text_of(lab(tool="Intervene", moves=MOVES, off=f"{quiet};{loud}", donor=MOVES))
    assert f"{quiet}: that neuron is not firing" in shown
    assert "the patch: the other game has the same numbers" in shown
    assert f"{loud}:" not in shown


def test_a_change_is_measured_on_the_chosen_histories(monkeypatch):
    def rates_with(model, *made, history):
        return Rates(safe={"short": 0.1, "long": 0.2}[history], best=len(made) / 10, legal=1)

    monkeypatch.setattr(changes, "rates_with", rates_with)
    app = act(lab(tool="Intervene", model=ODD, off="block 0 head 0"), "measure")
    assert "before 10.00% 0.00% 100% after 10.00% 10.00%" in text_of(app)
    assert "after 20.00% 10.00%" in text_of(act(app, "Histories long"))
    assert "Measure this" in text_of(act(app, "Switch off a part", "block 1 head 0"))


def test_a_push_is_measured_afresh_for_each_strength():
    app = act(lab(tool="Probes"), "measure")
    assert "changes its move in 0%" not in text_of(app)
    assert "changes its move in" in text_of(app)
    assert "changes its move" not in text_of(act(app, "Strength", "0"))
    assert "changes its move in 0%" in text_of(act(app, "measure"))


def test_a_mistake_is_put_on_the_board_with_all_that_makes_it_happen():
    app = lab(tool="Mistakes", model="no-MLP", kind="missed win", opponent="perfect solver")
    link = next(n for n in nodes(app) if n[0] == "a" and n[2] == "Put on the board")
    visit = act(app, link[1]["data-action"]).session_state["visit"]
    said, game = visit.table.message, visit.game
    assert address(app)["tool"] == "Mistakes"
    visit.table.advance()
    assert said.startswith(f"It plays {format_game(visit.game).split()[-1]}")
    assert not visit.game.winner
    assert any(game.play(square).winner for square in game.legal_moves)


def test_a_snapshot_becomes_the_model_and_keeps_its_timeline():
    app = act(lab(tool="Over time", step="0"), "use 2-head@0")
    assert address(app)["model"] == "2-head@0"
    assert "After 0 steps" in text_of(app)


def test_the_circuit_ends_at_the_model_s_own_move_and_tests_each_claim():
    app = act(lab(tool="Circuit", temperature="1"), "Try a win")
    game = app.session_state["visit"].game
    assert any(game.play(square).winner for square in game.legal_moves)
    answers = ("Yes.", "Yes.", "Yes.", "Yes.", "Mostly.", "In part.", "Pairs of marks give")
    for number, (claim, answer) in enumerate(zip(CLAIMS, answers, strict=True), 1):
        shown = text_of(act(app, f"claim {number}"))
        assert claim.text in shown
        assert f"Does it hold for this model? {answer}" in shown
        assert f"{claim.skill} the model itself 100%" in shown
        assert all(row in shown for row in (claim.row, *claim.controls))
    assert spelled(predict("2-head", game, 1)) in board_titled(app, "The move so far")
    drawn = heatmaps(act(app, "claim 2"))["Their sum, beside the real stream after attention"]
    assert drawn[1] == pytest.approx(trace(load("2-head"), game)["blocks.0.resid_mid"][-1])
    assert np.linalg.norm(drawn[2]) < 0.3 * np.linalg.norm(drawn[1])
