"""Ultimate: play or watch the self-taught agents, and see their training and results."""

from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from tictacformer.errors import InputError, quote
from tictacformer.evaluation.curves import curve_of, training_curves
from tictacformer.evaluation.matches import Score
from tictacformer.formatting import percent, signed, whole_percent
from tictacformer.games.base import side_of
from tictacformer.ui import controls
from tictacformer.ui.charts import VIOLET, show_chart
from tictacformer.ui.components.ultimate import (
    lead_lines,
    preference_text,
    share_boards,
    ultimate_board,
)
from tictacformer.ui.table import Table
from tictacformer.ui.ultimate_visit import SIMULATIONS, UltimateVisit
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import as_code, linked, synced
from tictacformer.ultimate import Opinion, Search, UltimateGame
from tictacformer.ultimate.agents import agents_folder
from tictacformer.ultimate.exploits import read_exploits
from tictacformer.ultimate.roster import read_roster
from tictacformer.ultimate.tournament import read_tournament

TOPICS = ("Game", "Learning curves", "Tournament", "Exploitability")
MOVES_RANKED = 4
LEARNER = ("learner, before", "learner, after")
RESULTS = {1: "a win", 0: "a draw", -1: "a loss"}
KINDS = {
    "probability": "The numbers are its policy: its probability for each move.",
    "Q-value": "A Q-value is what it expects from a move: −1 for a sure loss, +1 for a sure win.",
}
RULES = """
Play in a lit board. The cell that you pick sends the other side to the matching board.

Three in a row wins a small board, and three won boards in a row win the game. A won or full board
is closed, and whoever is sent there may play in any open one. A drawn board counts for nobody.

Boards and cells are numbered 0 to 8, row by row, and a move is 9 × board + cell. When one board is
lit, the keys 0 to 8 play its cells.

There is no solver here to learn from. Each agent began by playing at random against itself, and was
told only who won. That is reinforcement learning by self-play.
"""


def show() -> None:
    ultimate = current_visit().ultimate
    ultimate.roster = read_roster()
    game, curves, tournament, exploits = st.tabs(TOPICS, **linked("results", TOPICS))
    if game.open:
        with game:
            _game(ultimate)
    if curves.open:
        with curves:
            _curves(ultimate)
    if tournament.open:
        with tournament:
            _tournament()
    if exploits.open:
        with exploits:
            _exploits()


def _game(ultimate: UltimateVisit) -> None:
    table, game = ultimate.table, ultimate.table.game
    left, right = st.columns([1, 1.35], gap="medium")
    with right:
        _choose_players(ultimate)
    names = list(dict.fromkeys(map(ultimate.agent_for, "XO")))
    for name in set(names) - ultimate.roster.keys():
        raise InputError(f"The agent {quote(name)} no longer opens. Choose another.")
    mover = ultimate.agent_for(game.to_move)
    opinion = None if game.is_over else ultimate.roster[mover].agent.opinion(game)

    with left:
        controls.game_status(table)
        place = st.container()
        controls.game_buttons(table)
        with st.container(horizontal=True, vertical_alignment="center"):
            is_shaded = st.toggle("Preferences", **linked("preferences", (True, False)))
            st.button("Random opening", on_click=ultimate.deal_opening)
            st.popover("How to play").write(RULES)
        with place:
            ultimate_board(table, opinion if is_shaded else None)
        _move_list(table)
        controls.game_box(table, "40 36 4")
    with right:
        with st.container():  # It keeps its place, so that the card below is not mounted anew.
            if table.last_move and table.last_move.record:
                _search(
                    game.after(table.cursor - 1), table.last_move.record, table.last_move.player
                )
        with st.container(border=True):
            st.markdown(f"**What {as_code(mover)} thinks, without a search**")
            lead_lines({name: ultimate.roster[name].agent.x_leads(game) for name in names})
            if opinion:
                _preferences(game, opinion)


def _choose_players(ultimate: UltimateVisit) -> None:
    def setting(name: str) -> dict[str, Any]:
        return synced(name, ultimate.settings[name], partial(ultimate.choose, name))

    is_watched = ultimate.table.seat == "Watch"
    roles = {"agent": "Agent, as X", "rival": "Against, as O"} if is_watched else {"agent": "Agent"}
    with st.container(horizontal=True):
        for role, label in roles.items():
            names = dict.fromkeys([*ultimate.roster, ultimate.settings[role]])
            st.selectbox(label, names, **setting(role))
    with st.container(horizontal=True):
        st.segmented_control(
            "Difficulty: simulations a move",
            SIMULATIONS,
            format_func=SIMULATIONS.__getitem__,
            required=True,
            **setting("simulations"),
        )
        controls.seat_picker(ultimate.table)


def _move_list(table: Table[UltimateGame]) -> None:
    moves = table.line.moves
    labels = {ply + 1: f"{ply + 1}: {side_of(ply)} plays {move}" for ply, move in enumerate(moves)}
    go_to = synced("go to move", None, lambda ply: table.seek(min(ply, len(table.line.moves))))
    st.selectbox("Go to a move", labels, None, labels.__getitem__, **go_to)


def _search(game: UltimateGame, search: Search, agent: str) -> None:
    total = sum(search.visits.values())
    visits = {move: number / max(total, 1) for move, number in search.visits.items()}
    rows = [
        {
            "move": str(move),
            "prior": whole_percent(search.priors[move]),
            "visits": whole_percent(visits[move]),
            "value": "unvisited" if (value := search.values[move]) is None else signed(value),
        }
        for move in islice(visits, MOVES_RANKED)
    ]
    proved = "" if search.result is None else f" It proved {RESULTS[int(search.result)]}."
    with st.container(border=True):
        st.markdown(f"**The search with which {as_code(agent)} chose move {len(game.moves) + 1}**")
        boards, numbers = st.columns([1.2, 1])
        with boards:
            share_boards(game, {"Prior": search.priors, "Visits": visits}, search.move, agent)
        numbers.table(rows, border="horizontal")
        st.caption(
            f"Monte Carlo tree search, with {total:,} simulations.{proved} Each follows one "
            "promising line, and asks the network for its value: who is ahead at its end. The "
            "prior is the network's probabilities, flattened so that unlikely moves get a try. "
            "The ringed move was played."
        )


def _preferences(game: UltimateGame, opinion: Opinion) -> None:
    def sends_to(move: int) -> str:
        after = game.play(move)
        if after.is_over:
            return "wins the game" if after.winner else "draws the game"
        return f"board {move % 9}" if move % 9 in after.allowed_boards else "any open board"

    rows = [
        {
            f"move of {game.to_move}": str(move),
            "in board": str(move // 9),
            "sends to": sends_to(move),
            opinion.kind: preference_text(opinion, move),
        }
        for move in islice(opinion.preferences, MOVES_RANKED)
    ]
    st.table(rows, border="horizontal")
    st.caption(KINDS[opinion.kind])


def _curves(ultimate: UltimateVisit) -> None:
    # An exploiter's win rate is against its target, so it does not belong on these axes.
    members = {n: m for n, m in ultimate.roster.items() if not n.startswith("runs/exploiter-of-")}
    histories = {name: member.history() for name, member in members.items()}
    titles = {"win_rate": "Wins against random play", "value_loss": "Value loss"}
    for column, (metric, title) in zip(st.columns(2), titles.items(), strict=True):
        curves = {n: [curve] for n, rows in histories.items() if (curve := curve_of(rows, metric))}
        figure = training_curves(curves, title, percent=metric == "win_rate", log_x=True)
        figure.update_xaxes(title_text="moves played")
        if metric == "value_loss":
            figure.update_yaxes(type="log", dtick=1)
        with column:
            show_chart(figure, title, 420)
    st.caption(
        "Random play is soon beaten, and the tournament shows how much is learned after that. The "
        "value loss need not fall, because an agent's opponent improves as fast as it does."
    )


def _tournament() -> None:
    tournament = read_tournament(agents_folder() / "tournament.json")
    names, ratings = list(tournament.ratings), tournament.ratings.values()
    rows = [
        {"agent": name} | {o: "" if o == name else str(tournament.score(name, o)) for o in names}
        for name in names[:-1]
    ]
    intervals = {
        "array": [rating.high - rating.elo for rating in ratings],
        "arrayminus": [rating.elo - rating.low for rating in ratings],
    }
    elo = [rating.elo for rating in ratings]
    points = go.Scatter(x=elo, y=names, mode="markers", error_x=intervals, marker_color=VIOLET)
    figure = go.Figure(points, {"title": "Elo with 95% intervals; random play is 0"})
    matches, chart = st.columns([3, 2], gap="medium")
    matches.table(rows, border="horizontal")
    matches.caption(
        f"The row's wins/draws/losses. Each pair played {tournament.openings} random openings from "
        "both sides."
    )
    with chart:
        show_chart(figure.update_yaxes(autorange="reversed"), "Elo")


def _exploits() -> None:
    exploits = read_exploits(agents_folder() / "exploits.json")
    st.write(
        "Two exploiters meet each agent. The learner, an approximate best response, starts from a "
        f"middling player and trains against the agent for {exploits[0].steps:,} moves. The "
        "look-ahead learns nothing: it plays each move out with the agent on both sides (a "
        "rollout), and takes one that wins. An agent that always gives the same answer must then "
        "follow that very line."
    )
    _scores({e.target: (e.before, e.after, e.look_ahead) for e in exploits}, *LEARNER, "look-ahead")
    st.caption(
        "The exploiter's share of the points, and its wins/draws/losses, from openings that the "
        "learner never trained on. A copy of the target would take 50%, so a figure below that "
        "tells of the learner, not of the target."
    )
    st.write(
        "When the agent samples its moves from its policy, no line can be forced on it. The last "
        "column is a control: its own top moves against its sampled ones."
    )
    sampled = {e.target: (s.after, s.look_ahead, s.itself) for e in exploits if (s := e.sampled)}
    _scores(sampled, "learner, after", "look-ahead", "itself")

    st.subheader("Does training against a population help?", anchor=False)
    st.write(
        "Small Double DQN agents learned from equally many moves of their own: by plain self-play, "
        "or also against past selves and their exploiters. Each row is one seed. A gap between the "
        "two kinds means little unless it is wider than those between the seeds."
    )
    population = read_exploits(agents_folder() / "population.json")
    _scores({e.target: (e.before, e.after) for e in population}, *LEARNER)


def _scores(by_target: Mapping[str, tuple[Score | None, ...]], *columns: str) -> None:
    def cell(score: Score | None) -> str:
        return f"{percent(score.share, 0)} ({score})" if score else ""

    rows = [
        {"target": target} | dict(zip(columns, map(cell, scores), strict=True))
        for target, scores in by_target.items()
    ]
    st.table(rows, border="horizontal")
