"""Play says why the model moved, gives nothing away, and says nothing untrue."""

import pytest
from app_support import act, address, board_of, measured, nodes, open_app, picture_of, text_of

from tictacformer import format_game, load, predict, solve
from tictacformer.evaluation.temperature import temperature_profile
from tictacformer.formatting import whole_percent
from tictacformer.ui.controls import how_often


def why(app):
    """The card's accessible name, and its text."""

    def text(node):
        return node if isinstance(node, str) else " ".join(map(text, node[2:]))

    (card,) = (node for node in nodes(app) if node[1].get("key") == "why")
    return card[1].get("aria-label"), text(card)


def test_the_reply_is_explained_as_it_was_made_whatever_changes_afterwards():
    app = act(open_app(moves="X0 O4", opponent="by-hand", temperature="0"), "move 2 to 1")
    name, said = why(app)
    assert name == "Why it played 2"
    assert "by-hand, temperature 0 X0 and X1 made it play 2: that blocks their line." in said
    assert "favourite" not in said
    assert board_of(app)["reason"] == [0, 1]
    held = picture_of(app)
    assert (held["name"], held["tokens"][-1], held["played"]) == ("by-hand", 1, 9 + 2)

    assert picture_of(act(app, "Temperature", "2")) == held
    assert why(app) == (name, said)
    assert why(act(app, "Against", "no-pos")) == (name, said)
    assert (picture_of(app)["name"], picture_of(app)["played"]) == ("no-pos", None)


def test_a_sampled_move_that_was_not_the_favourite_is_said_to_be_one(monkeypatch):
    monkeypatch.setattr("tictacformer.evaluation.predictions.Prediction.sample", lambda *_: 8)
    app = act(open_app(moves="X0 O4", temperature="2"), "move 2 to 1")
    probabilities = predict("2-head", "X0 O4 X1", 2).move_probabilities
    own, top = whole_percent(probabilities[8]), whole_percent(probabilities[2])
    assert f"It sampled this move ({own}), though its favourite was 2 ({top})." in why(app)[1]
    assert board_of(app)["reason"] == []
    app = act(open_app(model="by-hand"), "move 0 to 4")
    assert "from 8 that it rated alike" in why(app)[1] and "never trained" in text_of(app)


@pytest.mark.parametrize(
    ("query", "name", "said"),
    [
        ({"moves": "X0 O4 X1 O2"}, "Would it play 2?", "Yes, asked now. X0 and X1 made it play 2"),
        ({"moves": "X0 O4 X1 O8"}, "Would it play 8?", "and prefers 2"),
        ({"moves": "X0 O4 X1 O2", "opponent": "perfect solver"}, None, "playing the solver"),
        ({"moves": "X0 O4 X1 O2", "seat": "Both"}, None, "You play both sides"),
        ({"moves": "X0 O4 X1"}, None, "O (2-head) moves next"),
        ({"moves": "X0 O4 X1 O8 X2"}, None, "X has three in a row"),
    ],
)
def test_a_link_credits_nobody_with_its_moves(query, name, said):
    title, text = why(open_app(**query))
    assert title == name and said in text
    assert ("is not known" in text) == bool(name)


def test_the_solvers_move_is_not_credited_to_a_model():
    app = act(open_app(opponent="perfect solver"), "move 0 to 0")
    assert why(app) == (None, "The solver played 4. It has worked out every game in advance.")
    assert picture_of(app)["hidePrediction"]
    assert "The solver never blunders" in text_of(app) and "Can the solver be" in text_of(app)


def test_the_visitors_move_is_given_away_only_when_asked_for():
    def given_away(app):
        board, bars = board_of(app), "Probabilities for the next token" in text_of(app)
        return bool(board["probabilities"]), not picture_of(app)["hidePrediction"], bars

    app = open_app()
    assert given_away(app) == (False, False, False)
    assert not board_of(app).get("verdict")
    assert given_away(act(app, "Probabilities True")) == (True, True, True)
    assert address(app)["probabilities"] == "on"


@pytest.mark.usefixtures("measuring")
def test_the_blunder_rate_and_the_certificate_are_the_opponents_and_it_can_be_beaten():
    model = load("imitation/2-head")
    app = measured(open_app(opponent="imitation/2-head", temperature="1.5"))
    rate = how_often(temperature_profile(model).error_rate(1.5))
    assert f"imitation/2-head blunders {rate}, when it can." in text_of(app)
    assert "Can imitation/2-head be outplayed? Not certified" in text_of(app)

    table = act(act(act(app, "beat it"), "pause"), "run").session_state["visit"].table
    while table.running:
        table.advance()
    game = table.game
    assert game.winner == table.seat
    turns = [game.after(ply) for ply in range(table.seat == "X", table.cursor, 2)]
    assert solve(turns[0]).outcome.result != "loss"
    for turn in turns:
        ply = len(turn.moves)
        assert game.moves[ply] == predict(model, turn, 0).top_move
        assert table.mover_of(ply) == "imitation/2-head"

    # The recipe outlasts a new game, and following it wins.
    recipe = f"play {game.winner} at temperature 0: {format_game(game)}."
    assert recipe in text_of(act(app, "new game"))
    for ply in range(table.seat == "O", len(game.moves), 2):
        table.play(game.moves[ply])
    assert table.game == game
    assert recipe not in text_of(act(app, "Model", "2-head"))


def test_a_rate_is_said_in_whole_moves():
    assert [how_often(rate) for rate in (0, 0.00071, 0.007, 0.21, 0.58)] == [
        "under 1 move in 100,000",
        "about 1 move in 1,400",
        "about 1 move in 140",
        "about 1 move in 5",
        "about 6 moves in 10",
    ]
