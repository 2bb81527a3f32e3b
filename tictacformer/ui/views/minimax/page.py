"""The Minimax page: a board, the count of nodes visited, and a tree to step through."""

from functools import lru_cache

import streamlit as st

from tictacformer.formatting import count
from tictacformer.games import ClassicGame, FadingGame
from tictacformer.games.board import BoardGame
from tictacformer.solvers.explain import tactics
from tictacformer.solvers.search import SearchResult
from tictacformer.solvers.trees import MAX_FADING_DEPTH, ORDERS, search_game
from tictacformer.ui import controls
from tictacformer.ui.components.fields import slider
from tictacformer.ui.components.figures import bars
from tictacformer.ui.components.nodes import Node, box, prose, row, section, toggle
from tictacformer.ui.components.scene import scene
from tictacformer.ui.views.minimax.openings import show_openings
from tictacformer.ui.views.minimax.tree import show_walkthrough
from tictacformer.ui.visit import Visit, current_visit

RESULTS = {1: "X can force a win", 0: "neither side can force a win", -1: "O can force a win"}


def show() -> None:
    visit = current_visit()
    narrow, wide = st.columns([1, 2.9], gap="medium")
    with narrow:
        if controls.pick_one(visit, "Game", ("Classic", "Fading")) == "Classic":
            game: BoardGame = _classic_board(visit)
        else:
            game = visit.game
            controls.side_board(visit)
    with wide:
        topic = controls.pick_one(
            visit, "Topic", ("Walk through a tree", "Count the work", "Openings")
        )
        if topic == "Openings":
            show_openings()
        elif topic == "Count the work":
            _show_work(visit, game)
        else:
            show_walkthrough(visit, game)


def _classic_board(visit: Visit) -> ClassicGame:
    table, hints = visit.classic, visit.flag("hints")
    panel = controls.game_panel(
        table,
        toggle("Hints", hints, visit.setter("hints")),
        show_verdicts=hints,
        hints=tactics(table.game) if hints else None,
        legend="Block stops a threat. A fork makes two threats at once." * hints,
    )
    fields = box("fields", controls.seat_picker(table), controls.game_box(table), key="players")
    scene("side_board_classic", *panel, fields)
    return table.game


def _show_work(visit: Visit, game: BoardGame) -> None:
    depth, field = None, None
    if isinstance(game, FadingGame):
        depth = visit.number("depth", 5, 1, MAX_FADING_DEPTH)
        field = slider("Moves to look ahead", depth, 1, MAX_FADING_DEPTH, 1, visit.setter("depth"))
    plain = _search(game, False, depth, next(iter(ORDERS)))
    pruned = {order: _search(game, True, depth, order) for order in ORDERS}
    scene("work", box("fields", field), _work(plain, pruned, depth))


@lru_cache(maxsize=256)
def _search(game: BoardGame, prune: bool, depth: int | None, order: str) -> SearchResult:
    return search_game(game, prune=prune, depth=depth, order=order)


def _work(plain: SearchResult, pruned: dict[str, SearchResult], depth: int | None) -> Node:
    usual, horizon = next(iter(pruned.values())), f" within {count(depth, 'move')}" if depth else ""
    return section(
        "The same answer, for less work",
        prose(
            f"Minimax visits {count(plain.nodes, 'node')} from this position and finds that "
            f"{RESULTS[int(plain.value)]}{horizon}. Alpha-beta visits {usual.nodes:,} and finds "
            f"that {RESULTS[int(usual.value)]}{horizon}."
        ),
        row(
            bars(
                "Nodes visited", {"minimax": plain.nodes, "alpha-beta": usual.nodes}, kind="counts"
            ),
            bars(
                "Alpha-beta, by move order",
                {order: result.nodes for order, result in pruned.items()},
                "A good move tried early prunes more of the rest. The last two orders ask the "
                "solver, which a real search cannot do.",
                kind="counts",
            ),
            css="wide",
        ),
    )
