"""A visit remembers who made each move and how, and claims nothing that it does not know."""

from support import MID_GAME

from tictacformer import load, predict
from tictacformer.ui.table import VISITOR
from tictacformer.ui.visit import SOLVER, Visit


def opened(**query):
    visit = Visit()
    visit.open(query)
    return visit


def test_a_decision_keeps_its_model_and_temperature_when_the_settings_change():
    visit = opened(opponent="no-pos", temperature="1.5")
    table = visit.table
    table.play(4)
    visit.change({"temperature": "0", "opponent": SOLVER, "model": "1-head"})
    table.play(table.game.legal_moves[0])
    assert [table.mover_of(ply) for ply in range(4)] == [VISITOR, "no-pos", VISITOR, SOLVER]
    assert table.last_decision is None
    table.seek(2)
    decision = table.last_decision
    assert (decision.name, decision.move) == ("no-pos", table.game.moves[1])
    assert (
        decision.probability == predict(load("no-pos"), "X4", 1.5).move_probabilities[decision.move]
    )


def test_nobody_is_credited_after_a_reload_or_with_a_move_that_was_replaced():
    visit = opened()
    visit.table.play(4)
    assert opened(**visit.query()).table.last_mover is None
    visit.table.seat = "Both"
    visit.table.seek(0)
    visit.table.play(0)
    assert (visit.table.mover_of(0), visit.table.mover_of(1)) == (VISITOR, None)


def at_a_failure(recipe=""):
    visit = opened(temperature="1.5")
    visit.show_failure("play", "no-MLP", MID_GAME.after(2))
    visit.show_failure("play", "no-MLP", MID_GAME, recipe)
    for page in ("compare", "play"):  # The page that was left runs once more.
        visit.begin_run(page)
        visit.go_to = None
    assert visit.temperature == 0
    return visit


def test_a_failure_holds_the_temperature_at_0_only_while_it_is_on_show():
    visit = at_a_failure()
    assert [visit.query(page)["temperature"] for page in ("play", "inside")] == ["0", "1.5"]
    visit.begin_run("inside")
    assert visit.temperature == 1.5

    visit = at_a_failure()
    visit.table.new_game()
    visit.begin_run("play")
    assert visit.temperature == 1.5

    visit = at_a_failure()
    visit.temperature = 0.3
    visit.begin_run("inside")
    assert visit.temperature == 0.3


def test_a_recipe_outlasts_a_new_game_but_not_the_settings_that_it_needs():
    visit = at_a_failure("Play 5.")
    visit.table.new_game()
    visit.begin_run("play")
    assert (visit.recipe, visit.temperature) == ("Play 5.", 0)
    visit.opponent = "2-head"
    assert not visit.recipe
    visit.opponent, visit.temperature = "no-MLP", 1
    assert not visit.recipe
