import numpy as np
import pytest
import torch

from tictacformer.errors import InputError
from tictacformer.evaluation.matches import RandomPlayer, play_games
from tictacformer.games import FadingGame
from tictacformer.games.base import LINES
from tictacformer.ultimate import UltimateGame, rules
from tictacformer.ultimate.game import states_of
from tictacformer.ultimate.observations import observe
from tictacformer.ultimate.symmetries import (
    symmetry_classes,
    transform_moves,
    transform_states,
)


@pytest.fixture(scope="module")
def finished():
    player = RandomPlayer(0)
    return play_games(player, player, [UltimateGame()] * 60)


@pytest.fixture(scope="module")
def positions(finished):
    return [UltimateGame(game.moves[: -1 - i % 30]) for i, game in enumerate(finished)]


def test_move_sequences_match_the_reference_counts():
    states, counts = rules.empty_states(1), []
    for depth in range(6):
        games, moves = rules.legal_masks(states).nonzero()
        counts.append(len(moves))
        if depth < 5:
            states = rules.play(states[games], moves).states
    assert counts == [81, 720, 6_336, 55_080, 473_256, 4_020_960]


def test_random_games_replay_alike_in_openspiel(finished):
    oracle = pytest.importorskip("pyspiel").load_game("ultimate_tic_tac_toe")
    assert {game.winner for game in finished} == {"X", "O", None}
    for played in finished:
        game, state = UltimateGame(), oracle.new_initial_state()
        for move in played.moves:
            # OpenSpiel plays a free move as two actions, board then cell.
            is_free = not game.moves or game.board_results[game.moves[-1] % 9]
            if is_free:
                boards = state.legal_actions()
                theirs = [9 * b + c for b in boards for c in state.child(b).legal_actions()]
            else:
                theirs = [9 * (game.moves[-1] % 9) + cell for cell in state.legal_actions()]
            assert game.legal_moves == tuple(theirs)
            assert game.to_move == "XO"[state.current_player()]
            for action in divmod(move, 9) if is_free else [move % 9]:
                state.apply_action(action)
            game = game.play(move)
            assert game.is_over == state.is_terminal()
        assert state.returns()[0] == {"X": 1, "O": -1, None: 0}[game.winner]
        with pytest.raises(InputError, match="game ended"):
            game.play(0)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("40 0", "O was sent to board 4, not board 0"),
        ("40 40", "cell 4 of board 4 is taken"),
        ("0 3 27 4 36 5 45 8", "board 0 is closed"),
        ("81", "81 is not a move"),
        ("-1", "'-1' is not a move"),
        ("X5", "'X5' is not a move"),
        ("²", "is not a move"),
        pytest.param("9" * 5000, "is not a move", id="huge"),
    ],
)
def test_bad_moves_are_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        UltimateGame(text)


@pytest.mark.parametrize(
    "moves", [(40, 36), "40, 36", np.array([40, 36], dtype=np.uint8), torch.tensor([40, 36])]
)
def test_the_constructor_plays_its_moves(moves):
    game = UltimateGame(moves)
    assert game == UltimateGame().play(40).play(36) and repr(game.moves) == "(40, 36)"
    assert game == UltimateGame.from_moves([40, 36]) == UltimateGame.parse("40 36")
    assert game.legal_moves == tuple(range(9))
    assert game.after(np.int64(1)) == game.after(-1) == UltimateGame([40])


@pytest.mark.parametrize("moves", [[True], [4.0], [-1], [[40]], 40, None, b"4", {40}, FadingGame()])
def test_the_constructor_refuses_what_is_not_a_game(moves):
    with pytest.raises(InputError):
        UltimateGame(moves)


def test_only_a_won_game_has_winning_boards(finished):
    for game in finished:
        assert all(game.board_results[board] == game.winner for board in game.winning_boards)
        assert len(game.winning_boards) in ((3, 5, 7) if game.winner else (0,))
        assert game.after(20).winning_boards == ()


def test_the_text_picture_puts_cells_where_they_are_on_the_page():
    rows = str(UltimateGame("15 56")).splitlines()
    assert rows[2] == ". . .   X . .   . . ."
    assert rows[8] == ". . O   . . .   . . ."


def completes(marks, square, side):
    others = ([s for s in line if s != square] for line in LINES if square in line)
    return marks[square] is None and any(marks[a] == marks[b] == side for a, b in others)


def test_observations_say_what_their_table_says(positions):
    observations = observe(states_of(positions))
    assert observations.any((0, 1)).all()
    for game, seen in zip(positions, observations, strict=True):
        sides = "XO" if game.to_move == "X" else "OX"
        results = game.board_results
        for board, result in enumerate(results):
            marks = game.cells[9 * board : 9 * board + 9] if result is None else ["closed"] * 9
            expected = [mark == side for side in sides for mark in marks]
            expected += [completes(marks, cell, side) for side in sides for cell in range(9)]
            expected += [result == name for name in (*sides, "draw")]
            expected += [board in game.allowed_boards]
            expected += [completes(results, board, side) for side in sides]
            assert seen[board].tolist() == expected


@pytest.mark.parametrize("symmetry", range(8))
def test_a_transformed_game_is_a_game_with_the_transformed_position(positions, symmetry):
    for game in positions[:6]:
        moves = transform_moves(np.array(game.moves), np.full(len(game.moves), symmetry))
        image = UltimateGame(moves)
        assert (image.state == transform_states(game.state, np.array([symmetry]))).all()


def test_there_are_fifteen_first_moves_up_to_symmetry():
    states = rules.play(rules.empty_states(81), np.arange(81)).states
    assert len(set(symmetry_classes(states))) == 15
