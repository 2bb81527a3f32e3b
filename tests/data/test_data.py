import numpy as np
import pytest
from support import LONG_GAME

from tictacformer import TOKEN_NAMES, encode, format_game, generate_games, parse_game, solve
from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import held_out
from tictacformer.data.tokenizer import encode_batch
from tictacformer.solvers.positions import SYMMETRIES, all_positions
from tictacformer.solvers.retrograde import solution


def test_tokens_and_the_sliding_context():
    assert encode(parse_game("X5 O6")) == [18, 5, 15]
    assert [TOKEN_NAMES[token] for token in (0, 8, 9, 17, 18, 19)] == [
        *("X0", "X8", "O0", "O8", "START", "PAD")
    ]
    assert encode(LONG_GAME.after(15))[0] == 18
    assert 18 not in encode(LONG_GAME.after(16))
    assert [token % 9 for token in encode(LONG_GAME)] == list(LONG_GAME.moves[-16:])


def test_generated_games_are_legal_seeded_and_sometimes_long():
    games = generate_games(500, seed=1)
    assert (games.tokens == generate_games(500, seed=1).tokens).all()
    assert games.tokens.tobytes() != generate_games(500, seed=2).tokens.tobytes()
    assert (games.lengths > 16).any()
    for game in (games[index] for index in range(len(games))):
        assert parse_game(format_game(game)) == game
        assert game.is_over or len(game.moves) == 40


def test_random_moves_are_adjustable():
    def share_of_best(random_moves):
        games = generate_games(100, random_moves=random_moves)
        played = [games[index] for index in range(100)]
        return np.mean([m in solve(g.after(n)).best for g in played for n, m in enumerate(g.moves)])

    assert share_of_best(0) == 1 > share_of_best(0.3) > share_of_best(1)


def test_the_opening_is_more_often_random_than_the_rest():
    games, solved = generate_games(20_000), solution()
    boards, played = games.positions[games.turns], games.tokens[games.turns + 1] % 9
    plies = games.turns - games.starts[games.starts.searchsorted(games.turns, "right") - 1]
    # The probability that a random move is not a best one, and whether this move was not.
    could_err = 1 - solved.best[boards].sum(1) / solved.positions.legal[boards].sum(1)
    erred = ~solved.best[boards, played]
    random = [erred[plies == ply].sum() / could_err[plies == ply].sum() for ply in (0, 3, 4)]
    # Each game's own probability p is uniform on 0 to 0.6, so the mean of 1 - (1 - p)² is 0.48.
    assert random == pytest.approx([0.48, 0.48, 0.3], abs=0.02)


def test_an_example_shows_what_a_model_would_see_in_play():
    games = generate_games(60)
    examples = games.examples(games.turns)
    moments = [(games[i], ply) for i in range(60) for ply in range(games.lengths[i])]
    assert len(moments) == len(examples.pos)
    for row, (game, ply) in enumerate(moments):
        context, pos = examples.contexts[row], examples.pos[row]
        assert context[: pos + 1].tolist() == encode(game.after(ply))
        assert examples.next_tokens[row] % 9 == game.moves[ply]
        assert examples.positions[row] == all_positions().number_of(game.after(ply))


@pytest.mark.parametrize("min_moves", [0, 11, 16])
def test_histories_are_legal_and_end_where_they_should(min_moves):
    table = all_positions()
    games = games_reaching(table.unfinished, min_moves)
    assert (games.positions[games.starts + games.lengths] == table.unfinished).all()
    depth = table.depth[table.unfinished]
    if min_moves:
        assert (games.lengths[depth >= 6] >= min_moves).all()
    else:
        assert (games.lengths == depth).all()
    some = [games[index] for index in range(0, len(games), 499)]
    assert all(parse_game(format_game(game)) == game for game in some)
    assert (games.last_contexts()[::499] == encode_batch(some)).all()


def test_long_histories_vary():
    position = all_positions().number_of(LONG_GAME)
    assert len(np.unique(games_reaching(np.full(200, position), 16).last_contexts(), axis=0)) > 150


def test_a_holdout_takes_whole_symmetry_classes():
    unseen = held_out(0.2, seed=3)
    assert 0.18 < unseen.mean() < 0.22
    assert all((unseen[all_positions().images(s)] == unseen).all() for s in SYMMETRIES)


def test_a_holdout_takes_the_twin_with_x_and_o_swapped():
    table = all_positions()
    x_first, o_first = parse_game("X5 O6 X4 O3 X0 O8"), parse_game("X1 O5 X6 O4 X3 O0 X8")
    swapped = table.numbers_of(table.marks, ~table.o_to_move)
    assert swapped[table.number_of(x_first)] == table.number_of(o_first)
    for swap_sides in (True, False):
        unseen = held_out(0.2, seed=3, swap_sides=swap_sides)
        assert (unseen[swapped] == unseen)[swapped >= 0].all() == swap_sides
