"""Whether the model can be outplayed, and a replay of how."""

from functools import cache

import streamlit as st

from tictacformer.evaluation.certificate import certify
from tictacformer.evaluation.defeats import find_defeat
from tictacformer.evaluation.predictions import predict
from tictacformer.games import FadingGame, format_game, parse_game
from tictacformer.games.base import side_of
from tictacformer.study.variants import six_variants
from tictacformer.ui.measurements import measured
from tictacformer.ui.table import Move
from tictacformer.ui.visit import THIS_MODEL, Visit

CERTIFIED = """At temperature 0, against every possible opponent, it never gives away a win or a
draw, and it ends every won game. X wins by force, so as O it still loses to a perfect X."""


def show_certificate(visit: Visit) -> None:
    verdict = _stored_verdicts().get(visit.model_name) or measured(certify, visit.entry).verdict
    if verdict == "certified":
        st.badge("Certified at temperature 0", icon="✔️", color="green", help=CERTIFIED)
    elif verdict == "undecided":
        st.badge("Not certified", color="gray", help="No mistake was found as far as we look.")
    elif st.button("Show me how to beat it"):
        st.session_state.recipe = visit.entry, _replay_failure(visit)
        st.rerun()
    entry, recipe = st.session_state.get("recipe", (None, ""))
    if entry == visit.entry and visit.temperature == 0:  # It outlasts a new game, to be tried.
        st.caption(recipe)


@cache
def _stored_verdicts() -> dict[str, str]:
    return {one.name: one.verdict for v in six_variants() for one in (v.solver, v.imitation)}


def _replay_failure(visit: Visit) -> str:
    """Start a game that runs as far as the model's mistake, and return how to play it oneself."""
    if defeat := measured(find_defeat, visit.entry):
        _replay(visit, defeat.game, defeat.mistake)
        return (
            f"Play {defeat.game.winner} at temperature 0: {format_game(defeat.game)}. "
            f"It goes wrong on move {defeat.mistake + 1}."
        )
    example = measured(certify, visit.entry).counterexample
    if example is None:
        return "No mistake was found."
    game = parse_game(example.moves)
    _replay(visit, game, len(game.moves))
    lead_up = example.moves or "no moves"
    return f"No way to beat it was found, but it errs after {lead_up}. {example.explanation}"


def _replay(visit: Visit, game: FadingGame, mistake: int) -> None:
    """Play `game` through, as far as the model's move at the ply `mistake`."""
    table, model = visit.table, visit.model
    visit.temperature, visit.opponent, table.seat = 0.0, THIS_MODEL, side_of(mistake + 1)
    visit.choices["verdicts"] = "on"
    table.load(game)
    for ply in range(mistake % 2, len(game.moves), 2):
        prediction = predict(model, game.after(ply), temperature=0)
        if prediction.top_move == game.moves[ply]:  # The certificate follows near ties too.
            table.made[ply] = Move(game.moves[ply], visit.model_name, (model, prediction))
    table.cursor, table.run_until = 0, mistake + 1
