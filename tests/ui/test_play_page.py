import re
from pathlib import Path

import numpy as np
import pytest
from app_support import (
    address,
    board_of,
    choose,
    click,
    heatmaps,
    open_app,
    picture_of,
    play,
    problems,
    rerun,
    widget,
)

from tictacformer import load, parse_game, predict, save, solve
from tictacformer.interpret import trace
from tictacformer.model.config import VARIANTS
from tictacformer.ui.views.play import TABS


def card(app):
    (html,) = (each.proto.body for each in app.get("html") if 'class="why' in each.proto.body)
    return html


def bars(app):
    found = re.findall(r"<span>[XO](\d)</span>.*?width:([\d.]+)%", card(app), re.S)
    return {int(square): float(width) / 100 for square, width in found}


@pytest.mark.parametrize("name", VARIANTS)
def test_the_reply_is_the_chosen_model_s_and_every_tab_shows_its_tensors(name):
    app = play(open_app(model=name, moves="X5O6X4O3", temperature="0", tab="Attention"), 0)
    model, faced = load(name), parse_game("X5O6X4O3X0")
    assert board_of(app)["moves"] == [*faced.moves, predict(model, faced).top_move]
    seen, shown = trace(model, faced), heatmaps(app)
    np.testing.assert_allclose(list(shown.values()), seen["blocks.0.pattern"])

    app.session_state.visit.choices["tab"] = "Embeddings"
    vectors, alike = heatmaps(rerun(app)).values()
    np.testing.assert_allclose(vectors, seen["embed"])
    a, b = model.embed.weight.detach().numpy()[[3, 12]]
    assert alike[3, 12] == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-5)

    app.session_state.visit.choices["tab"] = "Positions"
    shown = list(heatmaps(rerun(app)).values())
    assert (len(shown), len(app.info)) == ((0, 1) if name == "no-pos" else (2, 0))
    if shown:
        np.testing.assert_allclose(shown[0][:6], seen["pos_embed"])
        rows = shown[0] / np.linalg.norm(shown[0], axis=1, keepdims=True)
        np.testing.assert_allclose(shown[1], rows @ rows.T, atol=1e-5)
    assert [tab.label for tab in app.tabs] == list(TABS)


def test_a_past_move_keeps_its_probabilities_while_the_tab_shows_another_model():
    app = play(open_app(model="no-MLP", temperature="2"), 4)
    real = predict("no-MLP", "X4", 2).move_probabilities
    reply = board_of(app)["moves"][-1]
    assert reply in bars(app) and picture_of(app)["played"] == 9 + reply
    choose(choose(app, "slider", "Temperature", 0.1), "button_group", "Model", "no-res")
    assert bars(app) == pytest.approx({square: real[square] for square in bars(app)}, abs=1e-3)
    assert f'aria-label="Why it played {reply}"' in card(app)
    assert (picture_of(app)["name"], picture_of(app)["played"]) == ("no-res", None)
    assert address(app) == {"moves": f"X4O{reply}", "model": "no-res", "temperature": "0.1"}


def test_a_loaded_move_is_not_said_to_be_the_model_s_and_a_tie_is_named():
    app = open_app(model="by-hand", moves="X6O8X1", seat="O")
    assert len(predict("by-hand", "X6O8").top_moves) > 1
    assert "Why it played" not in card(app) and " tie " in card(app)


def test_presses_are_played_in_order_and_once_and_a_taken_square_is_skipped():
    app = play(open_app(seat="Both"), 0, 0, 4, 8)
    assert board_of(rerun(app))["moves"] == [0, 4, 8]
    click(app, "New game")
    assert (board_of(app)["moves"], board_of(app)["answered"]) == ([], 4)


def test_sides_undo_stepping_and_the_solver_as_an_opponent():
    app = choose(open_app(opponent="perfect solver"), "button_group", "You play", "O")
    (opening,) = board_of(app)["moves"]
    assert opening in solve("").best
    whole = board_of(play(app, 4))["moves"]
    assert len(whole) == 3 and address(click(app, "←"))["later"] == str(whole[2])
    assert board_of(click(app, "→"))["moves"] == whole
    assert board_of(click(app, "Undo"))["moves"] == [opening]
    assert widget(app, "button", "Undo").disabled


def test_the_switches_show_the_model_and_the_solver_only_when_asked():
    app = open_app(moves="X0O4", seat="Both")
    assert (board_of(app)["probabilities"], board_of(app)["verdict"]) == ({}, None)
    assert picture_of(app)["hidePrediction"]
    board = board_of(
        choose(choose(app, "toggle", "Probabilities", True), "toggle", "Perfect play", True)
    )
    assert board["probabilities"]["1"] == pytest.approx(
        predict("2-head", "X0O4").move_probabilities[1]
    )
    assert board["verdict"]["safe"] == list(solve("X0O4").safe)


def test_the_way_to_beat_a_model_does_beat_it():
    app = click(open_app(model="no-pos"), "Show me how to beat it")
    table = app.session_state.visit.table
    line, side = table.line, table.seat
    assert table.running and line.winner == side
    play(click(app, "New game"), *line.moves[side == "O" :: 2])
    assert board_of(app)["moves"] == list(line.moves)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("moves", "X0X1"),
        ("moves", "![x](y)"),
        ("model", "../m"),
        ("temperature", "nan"),
        ("seat", "Z"),
        ("later", "4 4"),
        ("classic", "X9"),
        ("ultimate", "40 0"),
    ],
)
def test_a_bad_value_in_a_link_is_reported_as_text_and_the_rest_counts(name, text):
    save(load("1-head"), "m.safetensors")
    app = open_app(**{"opponent": "NO-RES", name: text})
    assert problems(app).startswith(f"{name}: ") and text not in app.error[0].value
    assert address(app) == {"opponent": "no-res"}
    assert not problems(play(app, 4))


def test_a_wrong_typed_game_stays_in_the_box_and_a_right_one_is_loaded():
    app = open_app(moves="X0O4")
    for text, left, moves in [("X1 X2", "X1 X2", [0, 4]), ("x1,o2", "", [1, 2])]:
        widget(app, "text_input", "Type or paste a game").set_value(text)
        click(app, "Load")
        assert widget(app, "text_input", "Type or paste a game").value == left
        assert (board_of(app)["moves"], bool(problems(app))) == (moves, bool(left))


def test_a_model_that_is_damaged_while_in_use_is_reported_without_its_path(tmp_path):
    save(load("1-head"), "runs/mine.safetensors")
    app = open_app("inside", model="runs/mine", moves="X0O4")
    file = Path("runs/mine.safetensors")
    file.write_bytes(file.read_bytes()[:-4] + b"\0\0\0\1")
    assert "runs/mine" in problems(rerun(app)) and str(tmp_path) not in problems(app)
    assert address(app) == {"moves": "X0O4"}
