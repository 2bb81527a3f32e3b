import numpy as np
import pytest
import torch
from support import LONG_GAME

from tictacformer import (
    TOKEN_NAMES,
    FadingGame,
    encode,
    format_game,
    generate_games,
    parse_game,
    solve,
)
from tictacformer.data.batches import ImitationData, SolverData
from tictacformer.data.generator import met_by_a_perfect_player, steered_games
from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import held_out, positions_in, token_labels
from tictacformer.data.tokenizer import encode_batch, token_of
from tictacformer.model.config import START
from tictacformer.solvers.positions import SYMMETRIES, all_positions
from tictacformer.solvers.retrograde import solution

EVERY_BOARD = all_positions().legal.any(1)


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


def test_a_steered_game_is_as_likely_as_the_product_of_its_boards_weights():
    table = all_positions()
    weights = np.ones(len(table))
    weights[table.number_of(parse_game("X4"))] = 3
    weights[table.number_of(parse_game("X0 O1"))] = 9
    games = steered_games(40_000, 2, weights, np.random.default_rng(0))
    first, second = games.tokens.reshape(-1, 3)[:, 1:].T
    total = 3 * 8 + (9 + 7) + 7 * 8
    found = [(first == 4).mean(), (first == 0).mean(), ((first == 0) & (second == 10)).mean()]
    assert found == pytest.approx([24 / total, 16 / total, 9 / total], abs=0.01)
    assert met_by_a_perfect_player().sum() == 8_378


def test_the_solver_s_batch_ranks_every_move_wherever_the_context_shows_the_board():
    batch = SolverData(None, EVERY_BOARD).draw(60, np.random.default_rng(0))
    is_late = batch.contexts[:, 0] != START
    assert 10 < is_late.sum() < 40
    assert batch.mask.equal(~is_late[:, None] | (torch.arange(16) >= 5))
    for tokens, ranks in zip(batch.contexts[~is_late], batch.targets[~is_late], strict=True):
        for pos in range(16):
            game = FadingGame(tuple((tokens[1 : pos + 1] % 9).tolist()))
            expected = np.zeros(20)
            for squares in (game.legal_moves, solve(game).safe, solve(game).best):
                expected[[token_of(game.to_move, square) for square in squares]] += 1
            assert ranks[pos].tolist() == expected.tolist()


def test_games_are_steered_to_the_boards_with_a_high_loss_and_no_board_is_forgotten():
    data, rng = SolverData(None, EVERY_BOARD), np.random.default_rng(0)
    hard, easy = all_positions().unfinished[1::10], np.ones(len(EVERY_BOARD), bool)
    easy[hard] = False
    data.error[:] = 0
    fractions = []
    for _ in range(4):
        batch = data.draw(10_000, rng)
        is_easy = easy[positions_in(batch.contexts.numpy())]
        data.steer(batch, torch.from_numpy(np.where(is_easy, 0.0, 5.0)))
        fractions.append(is_easy[batch.mask].mean())
    assert fractions[0] > 0.85 and 0.3 < fractions[-1] < 0.7


def test_imitation_s_targets_are_the_next_moves_with_the_generator_s_odds_of_winning():
    batch = ImitationData(None, EVERY_BOARD).draw(20_000, np.random.default_rng(0))
    contexts, targets, mask = (t.numpy() for t in (batch.contexts, batch.targets, batch.mask))
    assert (targets[:, :-1] == contexts[:, 1:]).all()
    boards, table = positions_in(contexts), all_positions()
    assert token_labels().legal[boards, targets][mask].all()

    def wins(boards, tokens):
        return 1 - EVERY_BOARD[table.children[boards, tokens % 9]].mean()

    games = generate_games(20_000, seed=1)
    plies = games.turns - games.starts[games.starts.searchsorted(games.turns, "right") - 1]
    is_early = contexts[:, :1] == START
    for counted, turns in (
        (mask & is_early, games.turns[plies < 16]),
        (mask & ~is_early & (np.arange(16) == 15), games.turns[plies >= 16]),
    ):
        played = wins(games.positions[turns], games.tokens[turns + 1])
        assert wins(boards[counted], targets[counted]) == pytest.approx(played, rel=0.12)


@pytest.mark.parametrize("kind", [SolverData, ImitationData])
def test_a_held_out_board_has_no_target(kind):
    unseen = held_out(0.5, 4)
    batch = kind(None, EVERY_BOARD & ~unseen).draw(500, np.random.default_rng(0))
    assert batch.mask.any() and not unseen[positions_in(batch.contexts.numpy())[batch.mask]].any()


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
