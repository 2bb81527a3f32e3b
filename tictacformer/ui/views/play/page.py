"""The layout of Play. Whatever a first game does not need starts folded."""

from tictacformer.evaluation.predictions import Prediction, predict
from tictacformer.games import FadingGame
from tictacformer.model import by_hand
from tictacformer.solvers.perfect import solve
from tictacformer.study.questions import missing_parts
from tictacformer.ui import controls
from tictacformer.ui.components.nodes import Node, box, disclosure, element, notice, prose, row
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.scene import scene
from tictacformer.ui.decision import Decision
from tictacformer.ui.links import link
from tictacformer.ui.views.play.certificate import certificate_card
from tictacformer.ui.views.play.choosing import how_it_chooses
from tictacformer.ui.views.play.why import decision_to_explain, why_card
from tictacformer.ui.visit import Visit, current_visit


def show() -> None:
    visit = current_visit()
    decision = decision_to_explain(visit)
    marks = decision.explanation.marks if decision else ()
    # The oldest mark may be part of the reason, and have faded with the move.
    reason = [square for square in marks if square in visit.game.marks]
    board = controls.fading_panel(visit, reason=reason, looks_back=True, is_lean=True)
    settings = controls.model_picker(visit), controls.temperature_slider(visit)
    # With no move to explain, the model's next one is shown. The visitor's is only if they ask.
    is_secret = not (decision or visit.table.computers_turn or visit.flag("probabilities"))
    name, prediction = _on_show(visit, decision)
    scene(
        "play",
        box(
            "play",
            _welcome(),
            box("fields settings", *settings),
            box("stack game", *board, data_anchor="board"),
            box("stack said", notice(visit.recipe), why_card(visit, decision), _lacks(visit)),
            box("card diagram", _picture(visit, decision, is_secret=is_secret)),
        ),
        row(
            box(
                "card play-notes", how_it_chooses(name, None if is_secret else prediction), _rules()
            ),
            certificate_card(visit),
            css="wide",
        ),
    )


def _welcome() -> Node:
    return element(
        "header",
        "welcome",
        element("h1", "", "Play a tiny GPT, and see why it moves"),
        prose("Tic-tac-toe, but only the last six moves stay on the board."),
    )


def _model_for(visit: Visit, game: FadingGame) -> str:
    """The model that would move in `game` now. If the solver would, the one chosen under Model."""
    name = visit.computer_for(game.to_move)
    return name if name in visit.catalogue.models else visit.model_name


def _on_show(visit: Visit, decision: Decision | None) -> tuple[str, Prediction]:
    """A model's name and its logits for the move in question, at the present temperature."""
    game = decision.game if decision else visit.game
    name = _model_for(visit, game)
    return name, predict(visit.catalogue.models[name].load(), game, visit.temperature)


def _picture(visit: Visit, decision: Decision | None, *, is_secret: bool) -> Node:
    """It holds on the decision. A model chosen since then is shown facing the same board."""
    game = decision.game if decision else visit.game
    name = _model_for(visit, game)
    if decision and decision.name == name:
        temperature = decision.prediction.temperature
        played = decision.move if visit.table.last_decision else None
        return picture(name, decision.model, game, temperature, played=played)
    model = visit.catalogue.models[name].load()
    return picture(name, model, game, visit.temperature, hide_prediction=is_secret)


def _lacks(visit: Visit) -> Node | None:
    entry = visit.rival or visit.entry
    if entry.name == by_hand.NAME:  # Its lack of LayerNorm is beside the point.
        said = prose("It was never trained. Its weights were set by hand, to win at once or block.")
        return box("lacks", said, role="note", key="lacks")
    lines = [
        prose(f"{part.lack} ", link(visit, f"{part.title} →", "compare", question=part.key))
        for part in missing_parts(entry.load().config)
    ]
    return box("lacks", *lines, role="note", key="lacks") if lines else None


def _rules() -> Node:
    opening = solve(FadingGame())
    return disclosure(
        "The rules in full",
        prose(
            "X starts. You place your mark, your oldest one fades if you now have four, and only "
            "then do three in a row count. A fading mark still blocks its square. The board never "
            "fills, so play goes on until someone wins. The keys 0 to 8 play too."
        ),
        prose(
            f"X can force a win in {opening.outcome.plies} moves, counting both sides. To see how, "
            "open More under the board and switch on Perfect play: it shows what each square is "
            "worth, and which moves were mistakes."
        ),
    )
