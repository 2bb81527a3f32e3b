"""Which forward pass Inside and the Lab explain: the one behind the last move, or the next."""

from dataclasses import dataclass

import numpy as np

from tictacformer.evaluation.predictions import predict
from tictacformer.games import FadingGame
from tictacformer.games.base import side_of
from tictacformer.games.notation import move_name
from tictacformer.ui.components.nodes import Node, choices
from tictacformer.ui.decision import Decision
from tictacformer.ui.table import VISITOR
from tictacformer.ui.visit import SOLVER, Visit


@dataclass(frozen=True)
class Moment:
    game: FadingGame  # what the model reads
    heading: str  # whose move that is, in a sentence
    decision: Decision | None = None  # only if the model on show is known to have moved here
    switch: Node | None = None  # between the last move and the next


def chosen_moment(visit: Visit, *, trust_seats: bool = False) -> Moment:
    """By default the last move, if a computer made it or it ended the game; otherwise the next.

    A link does not say who made a move. With `trust_seats`, one on the model's side is still shown
    by default, though never as the model's own.
    """
    table, game, name = visit.table, visit.game, visit.model_name
    upcoming = f"What {name} would play next, as {game.to_move}."
    if not game.moves:
        return Moment(game, upcoming)
    ply = len(game.moves) - 1
    if game.is_over and table.mover_of(ply) == VISITOR and table.decision_of(ply - 1):
        ply -= 1  # The visitor has won, so the model's last move is the one before.
    mover, move = table.mover_of(ply), move_name(ply, game.moves[ply])
    seated = table.seat not in (side_of(ply), "Both") and visit.computer_for(side_of(ply)) == name
    looks_back = game.is_over or mover not in (None, VISITOR) or (trust_seats and seated)

    labels = {"last": f"Before {move}", "next": "The board as it is now"}
    chosen = visit.choice("moment", labels, "last" if looks_back else "next", scope=game)
    switch = choices("Moment", labels, chosen, visit.setter("moment"), labels.__getitem__)
    if chosen == "next":
        over = "The game is over, so no move is left to choose."
        return Moment(game, over if game.is_over else upcoming, switch=switch)
    if mover is not None:  # A reload forgets who moved, and must still show the same position.
        visit.on_show["moment"] = chosen
    before, decision = game.after(ply), table.decision_of(ply)
    if decision and _is_by_model_on_show(visit, decision):
        return Moment(before, f"How {name} chose {move}.", decision, switch)
    heading = f"What {name} would play in the position before {move}."
    if mover is not None:
        others = {VISITOR: "you", SOLVER: "the solver", name: "an earlier version of it"}
        heading += f" That move was made by {others.get(mover, mover)}."
    return Moment(before, heading, switch=switch)


def _is_by_model_on_show(visit: Visit, decision: Decision) -> bool:
    """The name is not enough: training may have rewritten the checkpoint since."""
    logits = predict(visit.model, decision.game).logits
    return decision.name == visit.model_name and np.allclose(logits, decision.prediction.logits)
