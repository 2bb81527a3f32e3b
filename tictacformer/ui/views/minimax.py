"""Minimax: a tree to step through, the work that alpha-beta saves, and the openings."""

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.games import ClassicGame, FadingGame, format_game
from tictacformer.games.board import BoardGame
from tictacformer.solvers.explain import find_cycle, opening_table, solved_by_round, tactics
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.search import SearchResult
from tictacformer.solvers.trees import (
    MAX_FADING_DEPTH,
    MAX_LEAVES,
    MAX_LEVELS,
    ORDERS,
    ExplicitTree,
    parse_tree,
    search_game,
    unfold,
)
from tictacformer.solvers.walkthrough import walk_through
from tictacformer.ui import controls
from tictacformer.ui.charts import bar_chart
from tictacformer.ui.components.board import board
from tictacformer.ui.components.figures import figures, small_board
from tictacformer.ui.components.tree import game_tree
from tictacformer.ui.table import Table
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import linked, linked_text, show_problem

GAMES = ("Classic", "Fading")
TOPICS = ("Walk through a tree", "Count the work", "Openings")
TREES = ("Your numbers", "Under the board")
RESULTS = {1: "X can force a win", 0: "Neither can force a win", -1: "O can force a win"}


def show() -> None:
    visit = current_visit()
    narrow, wide = st.columns([1, 2.9], gap="medium")
    with narrow:
        game: BoardGame
        if st.segmented_control("Game", GAMES, required=True, **linked("game", GAMES)) == "Fading":
            game = visit.game
            controls.fading_board(visit)
            controls.model_picker(visit)
            controls.temperature_slider(visit)
            controls.seat_picker(visit.table)
            controls.game_box(visit.table)
        else:
            game = visit.classic.game
            _classic_board(visit.classic)

    walk, work, openings = wide.tabs(TOPICS, **linked("topic", TOPICS))
    if walk.open:
        with walk:
            _walk_through(game)
    if work.open:
        with work:
            _count_work(game)
    if openings.open:
        with openings:
            _openings()
            _cycles()


def _classic_board(table: Table[ClassicGame]) -> None:
    controls.game_status(table)
    place = st.container()
    controls.game_buttons(table)
    meaning = "What each square is worth. A block stops a threat, and a fork makes two at once."
    hints = st.toggle("Hints", help=meaning, **linked("hints", (False, True)))
    with place:
        game = table.game
        board(table, verdict=solve(game) if hints else None, hints=tactics(game) if hints else None)
    controls.seat_picker(table)
    controls.game_box(table)


def _walk_through(game: BoardGame) -> None:
    st.write(
        "Minimax tries every move and every reply. Each node is a position, and each leaf has a "
        "score. Max picks the highest score below it and Min the lowest, up to the root. "
        "Alpha-beta pruning skips the branches that cannot change the result."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = st.segmented_control("Tree", TREES, required=True, **linked("tree", TREES))
        prune = st.toggle("Alpha-beta", **linked("prune", (True, False)))
    if source == "Under the board":
        tree, is_whole = unfold(game)
        cut_short = "" if is_whole else " Where the game goes on, a leaf has the solver's value."
        st.caption(f"X is Max. A leaf is 1 if X wins, and −1 if O does.{cut_short}")
        _step_through(tree, prune, maximising=game.to_move == "X")
        return

    limits = f"Up to {MAX_LEVELS} levels and {MAX_LEAVES} leaves."
    with st.container(horizontal=True):
        leaves = st.text_input(
            "Leaves, left to right",
            help=f"{limits} Brackets, as in `[9], [1, 2, 3]`, give the tree its shape.",
            **linked_text("leaves", "3 5 2 9 0 4 6 1"),
        )
        shape = st.text_input(
            "Children at each level, if no brackets group the leaves",
            **linked_text("shape", "2 2 2"),
        )
    try:
        _step_through(parse_tree(shape, leaves), prune, maximising=True)
    except InputError as error:
        show_problem("That is not a tree.", error)


def _step_through(tree: ExplicitTree, prune: bool, *, maximising: bool) -> None:
    frames = walk_through(tree, prune=prune, maximising=maximising)
    choices, last = current_visit().choices, len(frames)
    step = {str(n): n for n in range(1, last + 1)}.get(choices.get("search_step", ""), 1)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        for label, to in {"Start": 1, "Back": step - 1, "Next": step + 1, "End": last}.items():
            st.button(
                label,
                on_click=choices.update,
                kwargs={"search_step": str(to)},
                type="primary" if label == "Next" else "secondary",
                disabled=to == step or not 1 <= to <= last,
            )
        st.caption(f"Step {step} of {last}")
    st.info(frames[step - 1].sentence)
    game_tree(tree, frames[step - 1], maximising=maximising, bounds=prune)
    if prune:
        st.caption("So far, Max is sure of at least α, and Min can hold the score to at most β.")


def _count_work(game: BoardGame) -> None:
    depth = None
    if isinstance(game, FadingGame):  # Its tree has no end.
        depths = range(1, MAX_FADING_DEPTH + 1)
        depth = st.select_slider("Moves to look ahead", depths, **linked("depth", depths, 5))
    plain, pruned = _searches(game, depth)
    usual = next(iter(pruned.values()))
    for column, name, found in zip(
        st.columns(2), ("Minimax", "Alpha-beta"), (plain, usual), strict=True
    ):
        column.metric(f"{name}: nodes visited", f"{found.nodes:,}")
        column.caption(RESULTS[int(found.value)] + (f" in {depth} or fewer." if depth else "."))
    nodes = {order: found.nodes for order, found in pruned.items()}
    bar_chart(
        "Nodes that alpha-beta visits, by the order in which it tries moves", nodes, "{:,}".format
    )
    st.caption(
        "A good move that is tried early prunes more of the rest. The last two orders ask the "
        "solver, which a real search cannot do."
    )


@st.cache_resource(
    max_entries=256, show_spinner="Searching…", hash_funcs={ClassicGame: repr, FadingGame: repr}
)
def _searches(game: BoardGame, depth: int | None) -> tuple[SearchResult, dict[str, SearchResult]]:
    """Plain minimax, and alpha-beta with each order of moves."""
    pruned = {order: search_game(game, prune=True, depth=depth, order=order) for order in ORDERS}
    return search_game(game, prune=False, depth=depth), pruned


def _openings() -> None:
    st.subheader("The first move", anchor=False)
    st.write(
        "An edge lies on the fewest lines, so it looks like the weakest start. In the fading game "
        "it is the only one that wins. A tick marks each reply with which O does not lose."
    )
    for column, name, rules in zip(st.columns(2), GAMES, (ClassicGame, FadingGame), strict=True):
        boards = (
            small_board(
                f"{name} {opening.name}",
                rules().play(opening.square),
                texts=dict.fromkeys(opening.holding_replies, "✓"),
                caption=f"On {opening.lines} lines. X {opening.outcome}.",
            )
            for opening in opening_table(rules)
        )
        with column:
            figures(f"{name} openings", *boards, min_width=100)


def _cycles() -> None:
    st.subheader("Why recursion cannot solve the fading game", anchor=False)
    game, length = find_cycle()
    twice = game.after(len(game.moves) - length), game
    words, chart = st.columns(2)
    with words:
        st.write(
            "Minimax asks each position for its children's values. Here a position can be its own "
            "descendant, so the question comes round again and is never answered."
        )
        figures("cycle", *(small_board(f"After move {len(each.moves)}", each) for each in twice))
        st.caption(format_game(game))
        st.write(
            "So the solver starts from the finished positions. Any position one move from them is "
            "won in 1. Any whose every move leads to those is lost in 2. It goes on until a round "
            "finds nothing, and what is left is drawn. This is called retrograde analysis."
        )
    with chart:
        bar_chart("Positions settled in each round", solved_by_round(), "{:,}".format)
