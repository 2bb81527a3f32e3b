"""Game files in every form: the right games, or a refusal that names the cause."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest
from game_file_forms import some_games, written
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES

from tictacformer import InputError, format_game, generate_games, parse_game, read_games
from tictacformer.game_files import reader

pytestmark = pytest.mark.filterwarnings("ignore:.*classic games")
GAMES = [(5, 6, 4), (0, 4)]


def read(content, **options):
    Path("games").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_games("games", **options)


def moves_in(content, **options):
    return [game.moves for game in read(content, **options)]


def readings_offered(content, refusal):
    """The games that each `--columns` of a refusal gives."""
    options = re.findall(r"\n  --columns ('.*'|\S+)", str(refusal))
    return [moves_in(content, columns=shlex.split(one)[0], skip_bad=True) for one in options]


def test_written_files_read_back():
    games = generate_games(300)
    reader.write_games(Path("games.txt"), [games])
    assert Path("games.txt").read_text().splitlines()[7] == format_game(games[7])
    assert (read_games("games.txt").tokens == games.tokens).all()
    stored = read_games(FIXTURES / "games-v1.txt")
    assert [len(stored), format_game(stored[0])] == [3, "X0 O3 X1 O4 X2"]


FORMS = [
    "\ufeffMy games\r\rx5 o6 x4\r\rX0 O4\r",
    "1. X5 O6 2. X4 1-0\n# the second\n1. X0 O4\n1-0\n",
    "[5. 6. 4.]\n[0. 4.]\n",
    "\t5\t6\t4\n\t0\t4\n",
    "1,X5,O6,X4,X\n2,X0,O4,O\n",
    "g7,5,6,4\ng9,0,4\n",
    "(2,3) (3,1) (2,2)\n(1,1) (2,2)\n",
    "Move 3;Move 1;Move 2\n4,0;5;6\n;;\n;0;4\n",
    "O1,X1,X2\n6,5,4\n4,0,\n",
    ",0,1,2\n0,5,6,4\n1,0,4,NaN\n",
    "move1,time1,move2,time2,move3,time3\n5,1,6,2,4,3\n0,1,4,2,,\n",
    '"m1,m2,m3,winner"\n"5,6,4,0"\n"0,4,?,1"\n',
    'Moves, March\n\nmoves,notes\nX5 O6 X4,good\nmoves,notes\nX0 O4,"slow,\nbut safe"\n',
    "#\tZüge\tSieger\n1\t5 6 4\t1\n2\t0 4\t2\n",
    "| moves | winner |\n| --- | --- |\n| X5 O6 X4 | X |\n| X0 O4 | O |\n",
    "o_moves,x_moves\n6,5 4\n4,0\n",
    "game,move,square\n1,3,4\n2,2,4\n1,1,5\n1,2,6\n2,1,0\n",
    "game,turn,row,col\n1.0,1,1.0,2\n1.0,1,2,0\n1.0,2,1,1\n2.0,1,0,0\n2.0,1,1,1\n",
    "game,name,square,reward\n1,Ada,5,0\n1,Bo,6,0\n1,Ada,4,1\n2,Bo,0,0\n2,Ada,4,1\n",
    "week,game,ply,square\na,1,1,5\na,1,2,6\na,1,3,4\nb,1,1,0\nb,1,2,4\n",
    "game, row, column\n1, 1, 2\n1, 2, 0\n1, 1, 1\n2, 0, 0\n2, 1, 1\n",
    '{"moves": [5, 6, 4]}\n{"moves": [0, 4, -1]}',
    json.dumps(GAMES, indent=1).replace("\n", "\r"),
    json.dumps([[[1, 2], [2, 0], [1, 1]], [[0, 0], [1, 1]]]),
    json.dumps([{"game": n, "square": square} for n in (0, 1) for square in GAMES[n]]),
]


@pytest.mark.parametrize("content", FORMS)
def test_files_as_people_and_programs_save_them(content):
    assert moves_in(content) == GAMES


def test_known_games_in_any_form_are_read_or_refused_but_never_misread():
    refusals = 0
    for seed in range(300):
        rng = random.Random(seed)
        games = some_games(rng)
        content = written(games, rng)
        try:
            assert moves_in(content) == games, content
        except InputError as refusal:
            refusals += 1
            offered = readings_offered(content, refusal)
            assert games in offered or not offered, content
    assert refusals < 30


def test_a_game_number_that_is_used_again_is_another_game():
    rows = [
        ("May", 1, 3),
        ("May", 1, 1),
        ("May", 2, 8),
        ("May", 2, 0),
        ("Jun", 1, 7),
        ("Jun", 1, 2),
    ]
    content = "month,game,square\n" + "".join(f"{m},{game},{square}\n" for m, game, square in rows)
    assert moves_in(content) == [(3, 1), (8, 0), (7, 2)]
    with pytest.raises(InputError, match="'1' comes back"):
        read(content, columns="square by game")


@pytest.mark.parametrize("skip_bad", [False, True])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("X5 O6\n\nX5 O5\nX5 X6\n", "games: Line 3, move 2 .*taken"),
        ("X4 O0 X1 O7 X2 O3 X5 O8 " * 126, "1,000 moves"),
        ("5," + "6" * 200_000, "limit"),
        ("game,square\n", "no games"),
        ('{"a": [5, 6], "b": [4, 0]}', "no games"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        ("m1,m2,m3,m4\nX5,,,O3\n", "Line 2, move 2 is an empty cell"),
        ("[[5, null, 4]]", "Item 1, move 2 is an empty cell"),
        ("m1,m2\n#REF!,6\n", "Line 2, move 1"),
        ("m1,m2,m4\n5,6,4\n", r"\[1, 2, 4\]"),
        ("moves,winner\n5,6,4,0\n", "Line 2.*more cells"),
        ('moves,notes\nX5,"open\nX4,shut\n', "Line 2 .*quotes"),
        ("[5. 6.\n 4.]\n[0. 4.]\n", "Line 1 is not JSON"),
        ("Games\n[[5, 6], [4, 0]]\n", "Line 1 is not JSON"),
        ("[" * 100_000, "recursion"),
        ("   0  1  2\n0  5  6  4\n", "header or a game"),
        ("5\n6\n4\n", "a move or a game"),
        ("Partie,Feld\n1,5\n1,6\n2,0\n2,4\n", "'2 by 1'"),
        ("id,Partie,square\n1,7,5\n2,7,6\n", "a move or a game"),
        ("game,move,x,y\n1,1,0,0\n1,2,1,1\n1,3,2,0\n", "a move or a game"),
        ("game,ply,square\n1,1,5\n1,1,3\n1,2,4\n1,2,8\n", "plies"),
        ("game,square\n1,5\n1,4\n,6\n", "Line 4 has no game"),
        ("game,square\n#REF!,5\n1,6\n1,4\n2,0\n2,4\n", "Line 2 has '#REF!'"),
        ("game,square\n1,5\n1,4\n1,\n", "move 3 is an empty cell"),
        ("game,side,square\n1,X,5\n1,X,6\n", "wrong turn"),
        ("0-1 2-2\n1-3 2-2\n0-0 1-1\n1-1 1-2\n2-2 1-1\n", "first row and column"),
        ("x,x,x,x,o,o,x,o,o,positive\nx,x,x,x,o,o,o,b,b,positive\n", "board"),
        ("[[18, 4, 9, 19], [18, 1, 19, 19]]", "tokens"),
        ("2 5 3\n" * 20 + "1 9 5\n", "count from 1"),
        ("2,5,3,0\n7,1,8,6\n" * 10 + "3,8,0,0\n", "padded with 0"),
        ("5 6 4\n" * 17 + "3 3\n" * 2, "Bad rows: 2 of 19. Too many"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_wrong_or_unclear_file_is_refused(content, cause, skip_bad):
    with pytest.raises(InputError, match=cause):
        read(content, skip_bad=skip_bad)


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        ("m1,m2,extra\n5,6,4\n0,4,8\n", [[(5, 6), (0, 4)], [(5, 6, 4), (0, 4, 8)]]),
        ("m1,m2,extra\n" + "5,6,4\n" * 9 + "5,6,6\n", [[(5, 6)] * 10, [(5, 6, 4)] * 9]),
        ("white,black\n5 4,6 1\n0,4\n", [[(5, 4, 6, 1), (0, 4)], [(5, 6, 4, 1), (0, 4)]]),
        ("0,1,2\n5,6,4\n", [[(5, 6, 4)], [(0, 1, 2), (5, 6, 4)]]),
        ("1,5,6,4\n2,0,4\n", [[(1, 5, 6, 4), (2, 0, 4)], GAMES]),
        ("5,6,1\n4,3,0\n8,7,1\n", [[(5, 6, 1), (4, 3, 0), (8, 7, 1)], [(5, 6), (4, 3), (8, 7)]]),
        ("day,game,square\na,1,5\na,1,6\nb,1,0\nb,1,4\n", [[(5, 6, 0, 4)], [(5, 6), (0, 4)]]),
    ],
)
def test_two_readings_are_both_shown_and_the_option_settles_it(content, readings):
    with pytest.raises(InputError) as refusal:
        read(content, skip_bad=True)
    assert readings_offered(content, refusal.value) == readings


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,b,c,d\n4,5,1,6\n,0,1,4\n", ["B", 4, "a"]),
        ("7 5 6 4 1\n7 0 4 2\n", "2--2"),
        ("id,moves\n7,5,6,4\n3,0,4\n", "2-"),
        ("line\n5 6 4\n0 4\n", "line"),
        ("n,y,x\n1,1,2\n1,2,0\n1,1,1\n2,0,0\n2,1,1\n", "y,x by n"),
        ('[{"moves": [1], "best": [5, 6, 4]}, {"moves": [2], "best": [0, 4]}]', "best"),
    ],
)
def test_columns_are_chosen_by_name_or_number(content, columns):
    assert moves_in(content, columns=columns) == GAMES
    with pytest.raises(InputError, match="'nothing'"):
        read(content, columns="nothing")


@pytest.mark.parametrize(
    "content",
    [
        "5 6 4\n9 3\n0 4\n",
        "game,ply,square\n1,1,5\n1,2,6\n1,3,4\n2,2,1\n3,1,0\n3,2,4\n",
        '{"moves": [5, 6, 4]}\n{"moves": [0, 4]}\n{"moves": [',
        "1-2 2-0 1-1\n0-0 1-1\n0-1 2\n",
    ],
)
def test_one_bad_row_can_always_be_skipped(content):
    with pytest.raises(InputError, match="--skip-bad"):
        read(content)
    assert moves_in(content, skip_bad=True) == GAMES


def test_it_says_what_it_read_and_skipped():
    games = read("Club\nmoves,winner\n" + "5 6 4,X\n" * 18 + "3 3,O\n" * 2, skip_bad=True)
    assert (len(games), games.form) == (18, "a table")
    assert games.skipped == ("line 1 ('Club')", "the column 'winner'", "bad rows (2)")
    assert all(part in str(games) for part in ("18", "X5 O6 X4", *games.skipped))


@pytest.mark.filterwarnings("error")
def test_only_classic_games_get_a_warning():
    with pytest.warns(UserWarning, match="classic"):
        assert len(read("0 3 1 4 8 6 2\n4 0 8 2 1 7 3 5 6\n")) == 2
    assert len(read("0 3 1 4 2\n4 0 8 2 1 7 3\n")) == 2


def test_the_fast_path_agrees_with_the_parser():
    rng, taken = random.Random(0), 0
    for _ in range(2_000):
        sides = rng.choices(["", "", "X", "O"], k=rng.randint(1, 5))
        words = (f"{side}{rng.randrange(9)}{rng.choice(['', '', '.0'])}" for side in sides)
        text = "".join(word + rng.choice([" ", "\t", "\t", "\t\t"]) for word in words).strip()
        if tokens := reader._plain_game(text):
            assert tuple(token % 9 for token in tokens[1:]) == parse_game(text).moves, text
            taken += 1
    assert taken > 200


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.sampled_from(FORMS), st.data())
def test_a_damaged_file_gives_games_or_a_clear_error(content, data):
    start = data.draw(st.integers(0, len(content)))
    junk = data.draw(st.text('XO019 ,;\t\n"#[]{}.-²', max_size=3))
    try:
        assert len(read(content[:start] + junk + content[start + data.draw(st.integers(0, 9)) :]))
    except InputError as error:
        assert str(error).startswith("games")
