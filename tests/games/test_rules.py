import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PERFECT

from tictacformer import ClassicGame, FadingGame, InputError, format_game, parse_game
from tictacformer.games.base import LINES
from tictacformer.games.notation import MAX_MOVES
from tictacformer.solvers.positions import all_positions

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@st.composite
def games(draw, rules=FadingGame):
    game = rules()
    for pick in draw(st.lists(st.integers(0, 8), max_size=60)):
        if not game.is_over:
            game = game.play(game.legal_moves[pick % len(game.legal_moves)])
    return game


def test_the_oldest_mark_fades_before_a_line_counts():
    ninth = PERFECT.after(9)  # X6 would line up with X2 and X4, but X4 fades first
    assert ninth.board[4] is None
    assert ninth.winner is None


def test_a_fading_mark_blocks_its_square_and_is_free_a_move_later():
    game = PERFECT.after(6)
    assert game.fading_squares == (5, 6)
    assert game.legal_moves == (1, 2, 7)
    assert 5 in game.play(2).legal_moves


@seeded
@given(st.sampled_from([FadingGame, ClassicGame]).flatmap(games))
def test_the_board_is_what_placing_and_removing_marks_gives(game):
    board = [None] * 9
    for ply, square in enumerate(game.moves):
        assert board[square] is None
        board[square] = "XO"[ply % 2]
        if ply >= game.MARKS_KEPT:
            board[game.moves[ply - game.MARKS_KEPT]] = None
    winners = {board[a] for a, b, c in LINES if board[a] and board[a] == board[b] == board[c]}
    assert game.board == tuple(board)
    assert game.winner == next(iter(winners), None)
    assert game.legal_moves == tuple(s for s in range(9) if not (board[s] or winners))


@seeded
@given(games())
def test_the_table_of_positions_follows_the_same_rules(game):
    table = all_positions()
    children = table.children[table.number_of(game)]
    expected = {square: table.number_of(game.play(square)) for square in game.legal_moves}
    assert {square: child for square, child in enumerate(children) if child >= 0} == expected


@pytest.mark.parametrize(
    "text",
    [
        "X5 O6",
        "5 6",
        "1. X5 O6",
        "1.X5 2.O6",
        "1. 5 6",
        "1) X5 O6.",
        '"X5";"O6";;',
        "[5, 6]",
        "X5-O6",
        "X 5\u00a0O 6",
        "X5 O6  # a comment",
        "\ufeffMy opening, no. 2\r\n\r\nX5\r\nO6\r\n",
        "\uff385 \uff2f6",
        *(f"X5 O6 {result}" for result in ("1-0", "0-1", "1/2-1/2", "½-½", "1:0", "*", "(X wins)")),
        "1. 5 6 1-0",
        "X5-O6\n0-1",
        "[5. 6.]",
        "5. 6.",
        "1. 5.\n2. 6.",
        "5.000000e+00 6.000000e+00",
        "[np.int64(5), np.int64(6)]",
        "tensor([5., 6.], dtype=torch.float64)",
        "1-2 2-0",
        "1,2\n2,0",
        "[[2, 3], [3, 1]] 1-0",
        "1. X(1,2) O(2,0)",
        "r2c3 r3c1",
    ],
)
def test_spellings_of_one_game(text):
    assert parse_game(text).moves == (5, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("O5", r"Line 1, move 1 \('O5'\): wrong turn: it is X's move"),
        ("X5\n\nO5", r"Line 3, move 2 .*square 5 is taken by X"),
        ("X5 O6 X4 O3 X0 O8 X5", "move 7 .*still fading"),
        ("X0 O3 X1 O4 X2 O5", "move 6 .*the game is over: X has won"),
        ("X9", "no square 9"),
        ("56", "one digit"),
        ("5.5", "not a move"),
        ("Z5 O6", "not a move"),
        ("-1", "not a move"),
        ("hello", "not a move"),
        ("X5 oops\nO6", "not a move"),
        ("5 6. 4", r"move 2 \('6.'\): this is not that move's number"),
        ("[5. 6]", "not that move's number"),
        ("3,-,5,1", "move 2 .*empty cell"),
        ("5\t\t4", "move 2 .*empty cell"),
        ('"5","","4"', "move 2 .*empty cell"),
        ("1-1 1-2 2-2", "unclear whether 1 is the first row.*\n0 1 2\n3 4 5\n6 7 8"),
        ("1-1", "rows and columns.*\n0 1 2"),
        ("1 1 0 2 2 2", "rows and columns"),
        ("b2 a1", "rows and columns"),
        ("0-0 1-1 0-0", "move 3 .*taken.*rows and columns, counted from 0"),
        ("X0-0 X1-1", "move 2 .*wrong turn"),
        ("X1 O1", r"taken by X\.$"),
        ("X" * 100_000, "too long"),
    ],
)
def test_a_bad_move_is_refused_with_its_place_and_reason(text, message):
    with pytest.raises(InputError, match=message):
        parse_game(text)


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("1-1 0-2 2-2", (4, 2, 8)),
        ("1-1 0-2 1-0", (4, 2, 3)),
        ("5-6-4-1-0", (5, 6, 4, 1, 0)),
        ("5 - 6 - 1 - 0", (5, 6, 1, 0)),
        ("5-6 1-0", (5, 6, 1, 0)),
        ("0-1 2-3", (0, 1, 2, 3)),
        ("1. 1-0", (1, 0)),
        ("1. [4]", (4,)),
        ("5.0.", (5,)),
        ("[0, 2]", (0, 2)),
        ("[1. 5.]", (1, 5)),
        ("[5. 6. 4.]", (5, 6, 4)),
        ("1. 5 4\n2. 1.", (5, 4, 1)),
        ("1. 5 6 2. 4", (5, 6, 4)),
    ],
)
def test_what_could_be_a_result_a_pair_or_a_move_number(text, moves):
    assert parse_game(text).moves == moves


def test_a_game_prints_as_a_board_and_keeps_a_short_repr():
    rows = " X | 1 | 2", " O | X | x", " o | 7 | O"
    assert (
        str(PERFECT.after(6)) == "\n---+---+---\n".join(rows) + "\n\nX5 O6 X4 O3 X0 O8: X to move"
    )
    assert repr(PERFECT.after(2)) == "FadingGame(moves=(5, 6))"


def test_a_game_has_a_greatest_length():
    loop = "4 0 1 7 2 3 5 8 "
    assert len(parse_game(loop * (MAX_MOVES // 8)).moves) == MAX_MOVES
    with pytest.raises(InputError, match="at most 1,000 moves"):
        parse_game(loop * (MAX_MOVES // 8 + 1))


@seeded
@given(games(), st.sampled_from([" ", "", ",", ";", "\t", " , ", "\r\n"]), st.booleans())
def test_any_game_survives_being_written_and_read(game, gap, lower):
    text = format_game(game).replace(" ", gap)
    assert parse_game(text.lower() if lower else text) == game


@seeded
@given(st.text() | st.text("XOxo0123456789 .,\n#-"))
def test_any_text_is_a_legal_game_or_a_clear_error(text):
    try:
        game = parse_game(text)
    except InputError as error:
        assert str(error).startswith("Line ")
    else:
        assert parse_game(format_game(game)) == game
