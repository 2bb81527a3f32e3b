from support import FINISHED, MID_GAME, drawn_game

from tictacformer import FadingGame
from tictacformer.evaluation.matches import MOVE_CAP
from tictacformer.evaluation.players import PerfectPlayer
from tictacformer.games.notation import MAX_MOVES
from tictacformer.ui.controls import game_status
from tictacformer.ui.table import Table


def lowest_free(game):
    return game.legal_moves[0]


def test_a_move_gets_a_reply_and_undo_takes_back_both():
    table = Table(FadingGame(), lowest_free)
    table.play(4)
    assert table.game.moves == (4, 0)
    table.undo()
    assert table.line.moves == ()


def test_as_o_the_computer_opens():
    table = Table(FadingGame(), lowest_free)
    table.take_seat("O")
    table.play(4)
    table.new_game()
    assert table.game.moves == (0,)


def test_two_humans_get_no_reply():
    table = Table(FadingGame(), lowest_free, seat="Both")
    table.play(4)
    table.play(5)
    table.undo()
    assert table.game.moves == (4,)


def test_stepping_keeps_the_line_until_a_new_move_replaces_it():
    table = Table(FadingGame(), lowest_free)
    table.load(MID_GAME)
    table.seek(1)
    table.advance()
    assert (table.game.moves, table.line) == ((5, 6), MID_GAME)
    table.play(8)
    assert table.line.moves == (5, 6, 8, 0)


def test_undo_after_a_win_returns_to_the_visitor_s_turn():
    for seat, length in (("X", 4), ("O", 3)):
        table = Table(FadingGame(), lowest_free, seat=seat)
        table.load(FINISHED)
        table.undo()
        assert table.game == FINISHED.after(length)


def test_a_win_stays_with_whoever_made_it():
    names = ["first"]
    table = Table(FadingGame(), lambda game: 2, lambda side: names[-1])
    table.load(FINISHED.after(4))
    table.take_seat("O")
    names.append("second")
    table.take_seat("X")
    assert game_status(table) == "X wins (first)"
    table.undo()
    table.play(2)
    table.take_seat("O")
    assert game_status(table) == "X wins. Well played!"
    table.load(FINISHED)
    assert game_status(table) == "X wins"


def test_nobody_is_asked_to_move_at_the_limit():
    table = Table(FadingGame(), lowest_free)
    table.load(drawn_game(MAX_MOVES))
    assert game_status(table) == "Stopped at the limit of 1,000 moves"


def test_a_watched_draw_pauses_at_the_cap():
    table = Table(FadingGame(), lambda game: PerfectPlayer(0).choose_moves([game])[0])
    table.load(FadingGame().play(4))
    table.take_seat("Watch")
    while table.running:
        table.advance()
    assert table.cursor == 1 + MOVE_CAP
