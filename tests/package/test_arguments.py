"""Python arguments: numbers from any library, and games in any of their forms."""

import numpy as np
import pytest
import torch

from tictacformer import ClassicGame, FadingGame, InputError, format_game, parse_game, solve
from tictacformer.errors import check_choice, check_flag, check_number, check_whole
from tictacformer.games import as_game


@pytest.mark.parametrize("wrap", [np.int64, np.uint8, np.array, torch.tensor])
def test_a_library_s_whole_number_becomes_a_python_one(wrap):
    for value in (check_whole("n", wrap(3), 0, 8), check_number("n", wrap(3), 0, 8)):
        assert (type(value), value) == (int, 3)


def test_so_do_its_fractions_flags_and_words():
    found = (
        check_number("n", np.float32(0.5), 0, 1),
        check_flag("n", np.True_),
        check_choice("n", np.str_("a"), ["a"]),
    )
    assert [(type(value), value) for value in found] == [(float, 0.5), (bool, True), (str, "a")]


@pytest.mark.parametrize("value", [np.True_, np.float64(2), np.array([1, 2]), np.int64(9), "3"])
def test_what_is_not_a_whole_number_in_range_is_refused(value):
    with pytest.raises(InputError, match="n must be a whole number from 0 to 8"):
        check_whole("n", value, 0, 8)


@pytest.mark.parametrize(
    "value", ["X5 O6", range(5, 7), ["X5", "O6"], np.array([5.0, 6.0]), torch.tensor([5, 6])]
)
def test_forms_of_a_game(value):
    assert as_game(value) == parse_game(value) == FadingGame().play(5).play(6)
    assert {type(move) for move in as_game(value).moves} == {int}
    assert format_game(value) == "X5 O6"
    assert solve(value) == solve(FadingGame((5, 6)))


@pytest.mark.parametrize(
    "value", [None, 5, b"56", {5, 6}, {"X": 5}, [[5, 6]], [True], [5.5], ClassicGame()], ids=repr
)
def test_what_is_not_a_fading_game_is_refused(value):
    with pytest.raises(InputError):
        as_game(value)


@pytest.mark.parametrize("moves", [(1, 9), (5, 5), (-1,), (0, 3, 1, 4, 2, 8)])
@pytest.mark.parametrize("rules", [FadingGame, ClassicGame])
def test_a_constructor_names_the_first_bad_move(rules, moves):
    with pytest.raises(InputError, match=f"Move {len(moves)}"):
        rules(moves)
