import random
from collections import Counter
from functools import cache

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support import MID_GAME, PERFECT

from tictacformer import ClassicGame, FadingGame, InputError, parse_game, solve
from tictacformer.solvers.explain import find_cycle, opening_table, solved_by_round, tactics
from tictacformer.solvers.outcome import Outcome
from tictacformer.solvers.search import search
from tictacformer.solvers.trees import (
    MAX_LEAVES,
    ORDERS,
    ExplicitTree,
    GameTree,
    parse_tree,
    search_game,
    unfold,
)
from tictacformer.solvers.walkthrough import walk_through

VALUES = {"win": 1, "draw": 0, "loss": -1}
TREES = st.recursive(st.integers(-9, 9), lambda tree: st.lists(tree, min_size=1), max_leaves=6)
TEXTBOOK = parse_tree("2 2 2", "3 5 2 9 0 4 6 1")


def classic(text):
    return parse_game(text, ClassicGame)


@pytest.fixture(scope="module")
def classic_nodes():
    nodes = {}
    root = GameTree(ClassicGame(), "squares in order", nodes)
    assert search(root, prune=False).nodes == 549_946
    return [root, *nodes.values()]


def test_known_classic_counts(classic_nodes):
    @cache
    def endings(node):
        return sum(map(endings, node.children), Counter()) or Counter([node.game.winner])

    assert len(classic_nodes) == 5_478
    assert endings(classic_nodes[0]) == {"X": 131_184, "O": 77_904, None: 46_080}
    assert search_game(classic("X4"), prune=False).nodes == 55_505
    assert search_game(ClassicGame(), prune=True).nodes == 18_297


def test_both_searches_and_the_solver_agree_on_every_classic_position(classic_nodes):
    for node in classic_nodes:
        is_x = node.game.to_move == "X"
        plain, pruned = (search(node, prune=prune, maximising=is_x) for prune in (False, True))
        assert (plain.value, plain.choice) == (pruned.value, pruned.choice)
        verdict, wins = solve(node.game), [after for after in node.children if after.game.winner]
        assert plain.value == VALUES[verdict.outcome.result] * (1 if is_x else -1)
        assert not wins or len(verdict.best) == len(wins)  # it wins as soon as it can


def test_pruning_never_changes_a_random_tree_s_answer():
    rng = random.Random(0)

    def grow(levels):
        width = rng.randint(0, 4) if levels else 0
        return ExplicitTree(rng.randint(-5, 5), tuple(grow(levels - 1) for _ in range(width)))

    saved = 0
    for tree in (grow(5) for _ in range(300)):
        plain, pruned = search(tree, prune=False), search(tree, prune=True)
        assert (plain.value, plain.choice) == (pruned.value, pruned.choice)
        saved += plain.nodes - pruned.nodes
    assert saved > 0


def test_the_textbook_tree_step_by_step():
    plain, pruned = (walk_through(TEXTBOOK, prune=prune)[-1] for prune in (False, True))
    inner = [plain.nodes[path].value for path in [(0, 0), (0, 1), (1, 0), (1, 1), (0,), (1,), ()]]
    assert inner == [5, 9, 4, 6, 5, 4, 5]
    assert (plain.cut, pruned.cut, pruned.choice) == (set(), {(1, 1)}, 0)
    leaves = [step.value for step in pruned.nodes.values() if step.kind == "leaf"]
    assert leaves == [3, 5, 2, 9, 0, 4]


def test_a_fading_search_sees_a_win_exactly_when_it_is_deep_enough():
    assert solve(MID_GAME).outcome == Outcome("win", 7)
    for prune in (False, True):
        assert [search_game(MID_GAME, prune=prune, depth=depth).value for depth in (6, 7)] == [0, 1]
    assert search_game(FadingGame(), prune=False, depth=4).nodes == 1 + 9 + 72 + 504 + 3024
    with pytest.raises(InputError, match="depth"):
        search_game(FadingGame(), prune=True)


def test_move_order_changes_the_work_and_not_the_value():
    results = {order: search_game(classic("X1"), prune=True, order=order) for order in ORDERS}
    assert {result.value for result in results.values()} == {0}
    assert results["best first"].nodes < results["worst first"].nodes


@pytest.mark.parametrize("game", [ClassicGame(), classic("0 4 8 2 6"), PERFECT, MID_GAME])
def test_an_unfolded_tree_fits_and_has_the_position_s_value(game):
    tree, _ = unfold(game)
    assert 1 < tree.leaves <= MAX_LEAVES
    assert search(tree, prune=True, maximising=game.to_move == "X").value == tree.score


@pytest.mark.parametrize(
    ("shape", "leaves", "message"),
    [
        ("2 2", "1 2 3", "needs 4 leaves"),
        ("[2 [2 2]]", "1 2 3 4 5 6 7 8", "whole numbers"),
        ("2 2", "3,5 2,9", "mixes separators"),
        ("", "[1,5; 2,5]", "mixes separators"),
        ("2", "3,,5", "gap"),
        ("", "1,000", "'000' is not a number"),
        ("0", "1", "whole numbers"),
        ("2", "", "Give the shape and the leaves"),
        ("2", "1 1e9", "'1e9' is not a number"),
        ("2", "[[1], [2]", "not closed"),
        ("2", "[1) 2]", "closes no"),
        ("2", "[[], [1]]", "no numbers"),
        ("2", "[" * 5000, "5 levels"),
        ("2", "[1 2] " * 19, "36 leaves"),
        ("1 1 1 1 1 1", "1", "1 to 5"),
        ("2", "1 nan", "'nan' is not a number"),
    ],
)
def test_a_bad_tree_is_refused(shape, leaves, message):
    with pytest.raises(InputError, match=message):
        parse_tree(shape, leaves)


def nested(tree):
    return [nested(child) for child in tree.children] or tree.score


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(TREES, min_size=1, max_size=4), st.sampled_from(["", "2", "2 2", "2 2 2"]))
@example([[3, 5], [2, 9], [0, 4], [6, 1]], "2 2 2")
def test_brackets_give_a_typed_tree_its_shape(tree, shape):
    assume(str(tree).count("[") in range(2, 6))
    for text in [str(tree), str(tree).replace(",", ""), *[str(tree)[1:-1]] * (len(tree) > 1)]:
        assert nested(parse_tree(shape, text)) == tree


def test_a_plain_list_of_leaves_takes_the_shape():
    assert nested(parse_tree("3x2", "[3, 5, 2, 9, -.5, 4]")) == [[3, 5], [2, 9], [-0.5, 4]]
    assert nested(parse_tree("", "3 5 2")) == [3, 5, 2]


def test_opening_tables():
    holds = {opening.square: opening.holding_replies for opening in opening_table(ClassicGame)}
    assert holds == {4: [0, 2, 6, 8], 0: [4], 1: [0, 2, 4, 7]}
    results = {opening.name: opening.outcome.result for opening in opening_table(FadingGame)}
    assert results == {"centre": "draw", "corner": "draw", "edge": "win"}


def test_threats_and_forks():
    assert tactics(classic("X0 O3 X1 O4")) == {2: "win", 5: "block"}
    assert tactics(classic("X0 O1 X4 O8")) == {3: "fork", 6: "fork"}


def test_the_cycle_comes_round_and_the_rounds_cover_every_position():
    game, length = find_cycle()
    earlier = game.after(len(game.moves) - length)
    assert length > 0
    assert (earlier.marks, earlier.to_move) == (game.marks, game.to_move)
    assert sum(solved_by_round().values()) == 128_170
