"""The card beside the board, which says why the model made its last move."""

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import whole_percent
from tictacformer.games.base import side_of
from tictacformer.games.notation import move_name
from tictacformer.ui.components.nodes import Child, Node, about, box, element, note, prose, span
from tictacformer.ui.decision import Decision
from tictacformer.ui.links import link
from tictacformer.ui.table import VISITOR
from tictacformer.ui.visit import SOLVER, Visit

MOVES_RANKED = 3


def decision_to_explain(visit: Visit) -> Decision | None:
    """The last move, if a model made it. If one may have, that model is asked about it now."""
    table, game = visit.table, visit.game
    if table.last_mover or not game.moves:
        return table.last_decision
    before = game.after(len(game.moves) - 1)
    entry = visit.catalogue.models.get(visit.computer_for(before.to_move))
    if not entry or table.seat in (before.to_move, "Both"):
        return None
    model = entry.load()
    return Decision(entry.name, model, predict(model, before, visit.temperature), game.moves[-1])


def why_card(visit: Visit, decision: Decision | None) -> Node:
    if not decision:
        return box("card why waiting", prose(_no_decision(visit)), key="why")
    is_known = visit.table.last_decision is not None
    title = f"Why it played {decision.move}" if is_known else f"Would it play {decision.move}?"
    whose = about(decision.name, temperature=decision.prediction.temperature)
    inside = link(visit, "Look inside →", "inside", model=decision.name)
    heading = box("heading", element("h2", "", title), span("about", whose))
    said = _as_it_was_played(decision) if is_known else _as_it_would_be(decision)
    return element(
        "section",
        "card why",
        box("words", heading, *said, aria_live="polite"),
        box("ranked", _ranked_moves(decision), inside),
        aria_label=title,
        data_about=whose,
        key="why",
    )


def _as_it_was_played(decision: Decision) -> list[Child]:
    favourite, own = _favourite(decision), whole_percent(decision.probability)
    ties = list(decision.prediction.move_probabilities.values()).count(decision.probability)
    sampled = None
    if favourite:
        sampled = note(f"It sampled this move ({own}), though its favourite was {favourite}.")
    elif ties > 1:
        sampled = note(f"It sampled this move from {ties} that it rated alike.")
    return [_reason(decision), sampled]


def _as_it_would_be(decision: Decision) -> list[Child]:
    unknown = note(f"This game was loaded, so who played {decision.move_name} is not known.")
    if favourite := _favourite(decision):
        own = whole_percent(decision.probability)
        return [
            element("p", "claim", f"It gives that move {own}, and prefers {favourite}."),
            unknown,
        ]
    return [_reason(decision, lead="Yes, asked now. "), unknown]


def _reason(decision: Decision, lead: str = "") -> Node:
    claim, stop, evidence = decision.explanation.sentence.partition(". ")
    return prose(span("claim", lead + claim + stop), span("evidence", evidence))


def _favourite(decision: Decision) -> str | None:
    """The model's top move and its probability, if that is above the move's own."""
    prediction = decision.prediction
    top = max(prediction.move_probabilities.values())
    if decision.probability == top:
        return None
    return f"{prediction.top_move} ({whole_percent(top)})"


def _ranked_moves(decision: Decision) -> Node:
    """Bars for the likeliest moves. The one that was played is always among them."""
    probabilities = decision.prediction.move_probabilities
    ranked = sorted(probabilities, key=lambda square: -probabilities[square])
    others = [square for square in ranked if square != decision.move][: MOVES_RANKED - 1]
    bars = [
        element(
            "li",
            "played" * (square == decision.move),
            span("", move_name(len(decision.game.moves), square)),
            span("bar", span("", style=f"width:{probabilities[square]:.1%}")),
            span("", whole_percent(probabilities[square])),
        )
        for square in ranked
        if square in (decision.move, *others)
    ]
    return element("ol", "", *bars, aria_label="Its probabilities for that move")


def _no_decision(visit: Visit) -> str:
    table, game = visit.table, visit.game
    if table.last_mover == SOLVER:
        return f"The solver played {game.moves[-1]}. It has worked out every game in advance."
    if game.winner:
        who = "You have" if table.last_mover == VISITOR else f"{side_of(table.cursor - 1)} has"
        return f"{who} three in a row. Open More to step back through the game."
    if table.seat == "Both":
        return "You play both sides. Choose X or O under More, and each reply is explained here."
    if table.computers_turn:
        return f"{game.to_move} ({table.computer_for(game.to_move)}) moves next."
    if visit.rival is None:
        return "You are playing the solver. Choose a model under More to see its reasons."
    return "Click a square. It will reply, and say why. Try two in a row."
