"""Game files in every form: the right games, or a refusal that says why."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest
from game_file_forms import some_games, written
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, LONG_GAME

from tictacformer import FadingGame, InputError, format_game
from tictacformer.data.generator import generate_games
from tictacformer.data.tokenizer import all_tokens
from tictacformer.game_files import reader as game_file
from tictacformer.game_files.reader import read_games, write_games
from tictacformer.games.notation import play_line

GAMES = [(5, 6, 4), (0, 4)]


def read(content, **options):
    Path("games").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_games("games", **options)


def moves_in(content, **options):
    return [game.moves for game in read(content, **options)]


def readings_offered(content, refusal):
    """The games that each `--columns` of a refusal gives."""
    options = [shlex.split(text)[0] for text in re.findall("--columns (.*) gives", str(refusal))]
    return [moves_in(content, columns=option, skip_bad=True) for option in options]


def test_a_written_file_reads_back():
    games = generate_games(300)
    write_games(Path("games.txt"), [games])
    assert Path("games.txt").read_text().splitlines()[7] == format_game(games[7])
    assert (read_games(Path("games.txt")).tokens == games.tokens).all()


def test_the_game_file_fixture_opens():
    games = read_games(FIXTURES / "games-v1.txt")
    assert [len(games), format_game(games[0])] == [3, "X0 O3 X1 O4 X2"]


LINES = [
    "X5 O6 X4\nX0 O4",
    "\ufeffMy games\r\n\r\nX5 O6 X4\r\n\r\nX0 O4\r\n\r\n",
    "X5 O6 X4\rX0 O4\r",
    "Export of 2026-12-25\n5 6 4\n0 4\n",
    "Date, place\n5,6,4\n0,4\n",
    "Game moves\n5 6 4\n0 4\n",
    "Summer league, week 30\nX5 O6 X4\nX0 O4\n",
    'Ada, Bo\n"5";"6";"4"\n"0";"4"\n',
    "Moves, in order\n5,6,4\n0,4\n",
    "5→6→4\n0→4\n",
    "[\n[5, 6, 4],\n[0, 4],\n]",
    "sep=;\nx5;o6;x4\nx0;o4;\n",
    'game\n"X5 O6 X4"\n"X0 O4"\n',
    "1. X5 O6 2. X4\n# the second\n1. X0 O4\n",
    "1. X5 O6 2. X4 1-0\n1. X0 O4 1/2-1/2\n",
    "X5 O6 X4\n1-0\nX0 O4\n*\n",
    "Parties d'été\nX5\u00a0O6 X4\nX0 O4\n".encode("cp1252"),
    "X5\tO6\tX4\r\nX0\tO4\t\r\n".encode("utf-16"),
    "\t5\t6\t4\n\t0\t4\n",
    "[5. 6. 4.]\n[0. 4.]\n",
    "[5. 6.\n 4.]\n[0. 4.]\n",
    "[[5 6 4]\n [0 4]]\n",
    "['X5', 'O6', 'X4']\n['X0', 'O4']\n",
    "5-6,4\n0-4\n",
    "1,X5,O6,X4\n2,X0,O4\n",
    "1-2 2-0 1-1\n0-0 1-1\n",
    "(2,3) (3,1) (2,2)\n(1,1) (2,2)\n",
]
TABLES = [
    "move 1,move 2,move 3\n5,6,4\n,,\n0,4,\n",
    "Player 1,Player 2,Player 1\n5,6,4\n0,4,\n",
    "ply,ply.1,ply.2\n5,6,4\n0,4,\n",
    "Move one,Move two,Move three\n5,6,4\n0,4,\n",
    "First move,Second move,Last move\n5,6,4\n0,4,\n",
    "m1,m2,m3,last move\n5,6,4,4\n0,4,,4\n",
    "Partie;Zug 1;Zug 2;Zug 3\n1;5;6;4\n2;0;4;\n",
    "0\nX5 O6 X4\nX0 O4\n",
    "x_moves,o_moves\nX5 X4,O6\nX0,O4\n",
    "player1,player2,moves,rating\n3,7,5 6 4,1\n1,2,0 4,2\n",
    "m1,m2,m3\n5,6,4.0\n0,4,\n",
    "a,b,c\n5,6,4\n0,4\n",
    "a,b,c,winner\n5,6,4,0\n0,4,,1\n",
    "0,1,2\n5,6,4\n0,4,\n",
    ",0,1,2\n0,5,6,4\n1,0,4,NaN\n",
    "1,2,3,result\n5,6,4,1\n0,4,-1,0\n",
    "Move 3;Move 1;Move 2\nX4;X5;O6\n;X0;O4\n",
    "third,first,second\n4,5,6\n?,0,4\n",
    "O1,X1,X2\n6,5,4\n4,0,\n",
    '"","X1","X2","X3"\n"1",5,6,4\n"2",0,4,NA\n',
    "Zug 1,Zug 2,Zug 3,Sieger\n5,6,4,0\n0,4,,1\n",
    "move1,time1,move2,time2,move3,time3\n5,1,6,2,4,3\n0,1,4,2,,\n",
    "m1 m2 m3 winner\n5 6 4 0\n0 4 -1 1\n",
    "Exported 2026-12-25\nWeek 3, 2026\nm1,m2,m3,winner\n5,6,4,0\n0,4,,1\n",
    '"m1,m2,m3,winner"\n"5,6,4,0"\n"0,4,,1"\n',
    "m1;m2;m3\n5;6;4,0\n0;4;\n",
    "# m1,m2,m3,winner\n5,6,4,0\n0,4,,1\n",
    "Winner,Move 1-X (Row-Col),Move 2-O (Row-Col),Move 3-X (Row-Col)\nX,1-2,2-0,1-1\n-,0-0,1-1,---",
    'Moves, March\n\nmoves,notes\nX5 O6 X4,a good start\nX0 O4,"slow,\nbut safe"\n',
    'player1,player2,moves\nAda,Bo,"[5, 6, 4]"\nBo,Ada,"[0, 4]"\n',
    "#\tgame\twinner\n1\t5 6 4\t1\n2\t0 4\t0\n",
    "id,moves\n7,5,6,4\nid,moves\n3,0,4\n",
    "| moves | winner |\n| --- | --- |\n| X5 O6 X4 | X |\n| X0 O4 | O |\n",
    "game,square\n1,5\n1,6\n1,4\n2,0\n2,4\n",
    "game,ply,square\n1.0,1.0,5.0\n1.0,2.0,6.0\n1.0,3.0,4.0\n2.0,1.0,0.0\n2.0,2.0,4E+00\n",
    "game_id,player,move\na,X,5\nb,X,0\na,O,6\nb,O,4\na,X,4\n",
    "game,move,square\n1,3,4\n1,1,5\n1,2,6\n2,2,4\n2,1,0\n",
    "game,turn,row,col\n1,1,1,2\n1,1,2,0\n1,2,1,1\n2,1,0,0\n2,1,1,1\n",
]
JSON = [
    json.dumps(GAMES),
    json.dumps(GAMES, indent=1),
    json.dumps(["X5 O6 X4", "X0 O4"]),
    json.dumps({"version": 1, "games": [{"winner": 0, "moves": game} for game in GAMES]}),
    json.dumps({"a": [5, 6, 4], "b": [0, 4, None]}),
    json.dumps([[[1, 2], [2, 0], [1, 1]], [[0, 0], [1, 1]]]),
    json.dumps([[{"ply": 1, "square": square} for square in game] for game in GAMES]),
    json.dumps([{"game": n, "square": square} for n in (0, 1) for square in GAMES[n]]),
    '{"id": 1, "moves": "X5 O6 X4"}\n\n{"moves": ["X0", "O4"], "tags": [[]]}\n',
    json.dumps([{"game": game, "luck": 8} for game in GAMES]),
    "[5, 6, 4]\n[0, 4]\n",
    "[[1, 2], [2, 0], [1, 1]]\n[[0, 0], [1, 1]]\n",
    "```json\n// from the club\n[[5, 6, 4], [0, 4]]\n```\n",
]


@pytest.mark.parametrize("content", LINES + TABLES + JSON)
def test_files_as_people_and_programs_save_them(content):
    assert moves_in(content) == GAMES


@pytest.mark.parametrize(
    ("content", "games"),
    [
        ("[5, 6, 4]", [(5, 6, 4)]),
        ('{"moves": [5, 6, 4]}', [(5, 6, 4)]),
        ("0,1,2,3\n", [(0, 1, 2, 3)]),
        ("0,1,2,3\n5,6\n", [(0, 1, 2, 3), (5, 6)]),
        ("1. 5 4\n2. 1.", [(5, 4), (1,)]),
        ("game,side,move\n1,X,0\n1,O,1\n1,X,2\n2,X,4\n", [(0, 1, 2), (4,)]),
        ("X5\nX4\n", [(5,), (4,)]),
        ("0-2\n1-2\n", [(0, 2), (1, 2)]),
        ("".join(f"{n},5,6\n" for n in range(10)), [(5, 6)] * 10),
    ],
)
def test_files_that_come_close_to_another_form(content, games):
    assert moves_in(content) == games


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("X5 O6\n\nX5 O5\n", r"games: Line 3, move 2 .*taken"),
        ("X5 O6\nX5 X6\n", "Line 2, move 2 .*wrong turn"),
        ("X0 O3 X1 O4 X2 O5\n", "game is over"),
        ("X5 O6\nTotal: 1\n", "Line 2, .*not a move"),
        ("X4 O0 X1 O7 X2 O3 X5 O8 " * 126, "at most 1,000 moves"),
        ("a,b,c\nNaN,3,1\n5,6,4\n", "Line 2, move 1 is an empty cell"),
        ("5,6,4\n#DIV/0!,3,1\n", "Line 2, .*not a move"),
        ("Game 1: X5 O6\nX4\n", "Line 1, .*not a move"),
        ("X" * 30_000, "too long"),
        ("\n\n", "holds no games"),
        ("game,square\n", "holds no games"),
        ("[]", "holds no games"),
        ("[{}, {}]", "Item 1, .*not a move"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        ("5,6,4\n0,,1\n", "Line 2, move 2 .*empty cell"),
        ("5\t\t4\t3\n", "Line 1, move 2 .*empty cell"),
        ("5\t6\t4\n\t4\t3\n", "Line 2, move 1 is an empty cell"),
        ("m1,m2,m3,m4\nX5,,,O3\n", "Line 2, move 2 is an empty cell"),
        ("[[5, null, 4]]", "Item 1, move 2 is an empty cell"),
        ("square\n5\n6\n4\n", "whether a row is a move or a game"),
        ("X5,O6,good\n", "If some columns are not moves"),
        ("m1,m2,m4\n5,6,4\n", "skip or repeat"),
        ("row1,col1,row2,col2\n0,1,2,2\n", "If these are rows and columns"),
        ("moves,winner\n5,6,4,0\n", "Line 2 has 4 cells, and the header names 2"),
        ('moves,notes\nX5,"open\nX4,shut\n', "Line 2 .*quotes"),
        ("game,ply,square\n1,1,5\n1,3,4\n", r"numbered \(1, 3\)"),
        ("game,square\n1,5\n,6\n", "Line 3 has no game"),
        ("game,square\n1,5\n1,\n1,4\n", "Line 3 has an empty cell"),
        ("game,side,square\n1,X,5\n1,X,6\n", "wrong turn"),
        ("game,x,y\n1,0,1\n1,2,0\n", "'square by game'"),
        ("game,move,x,y\n1,1,0,0\n1,2,1,1\n1,3,2,0\n", "'square by game'"),
        ("   0  1  2\n0  5  6  4\n", "to_csv"),
        ("row,col\n0,1\n2,0\n", "'square by game'"),
        ("1-1 1-2\n2-2 1-1\n", "first row and column or the middle one"),
        ("x,x,x,x,o,o,x,o,o,positive\nx,x,x,x,o,o,o,b,b,positive\n", "lack the order"),
        ("V1,V2,V3,V4,V5,V6,V7,V8,V9,class\n1,-1,0,0,1,-1,0,0,1,True\n", "lack the order"),
        (json.dumps([{"id": 7, "cells": list("XEEEOEEEX")}]), "lack the order"),
        (json.dumps([{"board": list("X...O...X")}] * 2, indent=2), "lack the order"),
        ("[[9, 4, 0, 10, 10], [9, 1, 10, 10, 10]]", "9 and 10 look like start and padding"),
        ("5 9 1\n9 2\n1 2\n", "square 9 and no square 0"),
        ("0,1,2\n5,6,\n0,1,2\n", "Line 3 may be a game, or the header again"),
        ("4,0,8\n2,-,6\n", "Line 2, move 2 .*gap"),
        ("board,winner\nXO..XO..X,X\n", "lack the order"),
        ("[\n [5, 6],\n [4,", "Line 3 is not JSON"),
        ('{"moves": [5]}\n{"moves": [', "Line 2 is not JSON"),
        ("[5 6\n[4 0]\n", "Line 1 is not JSON"),
        ("[[5, true]]", "not a move"),
        ('{"a": 1, "b": {}, "c": {}}', "no list of games"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_or_unclear_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        ("m1,m2,extra\n5,6,4\n0,4,8\n", [[(5, 6), (0, 4)], [(5, 6, 4), (0, 4, 8)]]),
        ("x,o\n5 4,6\n0,4\n", [[(5, 4, 6), (0, 4)], GAMES]),
        ("0,1,2\n5,6,4\n", [[(5, 6, 4)], [(0, 1, 2), (5, 6, 4)]]),
        ("0\n5 6 4\n0 4\n", [GAMES, [(0,), *GAMES]]),
        ("1,5,6,4\n2,0,4\n", [[(1, 5, 6, 4), (2, 0, 4)], GAMES]),
        ("X5,O6,X4,1\nX0,O4,1\n", [[(5, 6, 4, 1), (0, 4, 1)], GAMES]),
        ("1,5\n1,6\n1,4\n2,0\n2,4\n", [[(1, 5), (1, 6), (1, 4), (2, 0), (2, 4)], GAMES]),
    ],
)
def test_two_readings_are_both_shown_and_the_option_settles_it(content, readings):
    with pytest.raises(InputError, match="more than one way") as refusal:
        read(content, skip_bad=True)
    assert readings_offered(content, refusal.value) == readings


def test_a_typo_does_not_make_a_column_of_moves_something_else():
    with pytest.raises(InputError, match="more than one way"):
        read("m1,m2,extra\n" + "5,6,4\n" * 9 + "5,6,6\n")


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,b,c,d\n4,5,1,6\n,0,1,4\n", "B, d,a"),
        ("a,b,c,d\n4,5,1,6\n,0,1,4\n", ["b", 4, "a"]),
        ("Ada,5,6,4\nBo,0,4,NaN\n", "2-"),
        ("7 5 6 4\n7 0 4\n", "2-4"),
        ("n,y,x\n1,1,2\n1,2,0\n1,1,1\n2,0,0\n2,1,1\n", "y,x by n"),
        ('[{"moves": [1], "best": [5, 6, 4]}, {"moves": [2], "best": [0, 4]}]', "best"),
    ],
)
def test_columns_are_chosen_by_name_or_number(content, columns):
    assert moves_in(content, columns=columns) == GAMES


def test_an_unknown_column_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no column 'c'. Give names from \['a', 'b'\]"):
        read("a,b\n5,6\n", columns="a,c")


@pytest.mark.parametrize(
    "content",
    [
        "5 6 4\n3 3\n0 4\noops\n",
        "m1,m2,m3,winner\n5,6,4,X\n1,,2,X\n0,4,,O\n1,2,3,4,X\n",
        "game,ply,square\n1,1,5\n1,2,6\n1,3,4\n2,2,1\n3,1,0\n3,2,4\n4,1,9\n",
        '{"moves": [5, 6, 4]}\n{"moves": [1, null, 2]}\n{"moves": [0, 4]}\n{"moves": [',
        "1-2 2-0 1-1\n0-0 0-0\n0-0 1-1\n0-1 2\n",
    ],
)
def test_bad_rows_are_counted_and_can_be_skipped(content):
    with pytest.raises(InputError, match=r"Bad rows: 2 of 4\..*--skip-bad"):
        read(content)
    assert moves_in(content, skip_bad=True) == GAMES
    assert "bad rows (2)" in read(content, skip_bad=True).skipped


@pytest.mark.parametrize("content", ["3 3\n4 4\n", "5 9 1\n9 2\n1 2\n"])
def test_a_file_that_is_wrong_throughout_cannot_be_skipped(content):
    with pytest.raises(InputError):
        read(content, skip_bad=True)


def test_classic_games_are_read_with_a_note():
    assert "end as classic games do" in str(read("0 3 1 4 8 6 2\n4 0 8 2 1 7 3 5 6\n"))
    assert "classic" not in str(read("0 3 1 4 2\n4 0 8 2 1 7 3\n"))


def test_known_games_in_any_form_are_read_or_refused_but_never_misread():
    refusals = 0
    for seed in range(600):
        rng = random.Random(seed)
        games = some_games(rng)
        content = written(games, rng)
        try:
            assert moves_in(content) == games, content
        except InputError as refusal:
            refusals += 1
            offered = readings_offered(content, refusal)
            assert games in offered or not offered, content
    assert refusals < 600 * 0.07


def test_it_says_what_it_read():
    assert str(read("Club night\nmoves,winner\nX5 O6 X4 1-0,X\n,\n,O\nX0 O4,O\n")) == (
        "Read 2 games from games, as a table. Their mean length is 2.5 moves, and the first is "
        "X5 O6 X4. Skipped: line 1 ('Club night'); the column 'winner'; rows without moves (1); "
        "results (1)."
    )
    assert read("0,1,2\n5,6,\n").skipped == ("line 1 ('0,1,2'), as a header",)
    assert read("Z5 was odd\nX5\n").skipped == ("line 1 ('Z5 was odd')",)
    assert str(read(format_game(LONG_GAME))).endswith(" .... Skipped: nothing.")


def test_a_long_read_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(game_file, "PATIENCE", 0)
    read("X5 O6\n")
    assert "checking games" in capsys.readouterr().err
    read_games("games", progress=False)
    assert not capsys.readouterr().err


def test_a_file_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(game_file, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="the limit is"):
        read("X5 O6\n" * 3)


def random_line(rng):
    """Up to five moves, legal or not, in spellings that the fast path may know."""
    words = [
        rng.choice(["", "", "X", "O"]) + str(rng.randrange(9)) + rng.choice(["", "", ".0"])
        for _ in range(rng.randint(1, 5))
    ]
    text = "".join(word + "".join(rng.choices("  \t", k=rng.randint(1, 3))) for word in words)
    return rng.choice(["", "["]) + text + rng.choice(["", "]"])


def test_the_fast_path_agrees_with_the_parser():
    rng, taken = random.Random(0), 0
    for text in (random_line(rng) for _ in range(2_000)):
        if (tokens := game_file._known_good(text)) is not None:
            assert tokens == all_tokens(play_line(FadingGame(), text, None)), text
            taken += 1
    assert taken > 200


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.sampled_from([c for c in LINES + TABLES + JSON if isinstance(c, str)]), st.data())
def test_a_damaged_file_gives_games_or_a_clear_error(content, data):
    start = data.draw(st.integers(0, len(content)))
    junk = data.draw(st.text('XO019 ,;\t\n"#[]{}.-²', max_size=3))
    try:
        assert len(read(content[:start] + junk + content[start + data.draw(st.integers(0, 9)) :]))
    except InputError as error:
        assert str(error).startswith("games")
