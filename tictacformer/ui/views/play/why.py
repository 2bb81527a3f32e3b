"""The card beside the board, which says why the model made its last move."""

from dataclasses import dataclass
from functools import lru_cache
from html import escape

import numpy as np
import streamlit as st

from tictacformer.evaluation.predictions import Prediction, predict
from tictacformer.formatting import whole_percent
from tictacformer.games.notation import move_name
from tictacformer.interpret.explanation import Explanation, explain
from tictacformer.model.transformer import Transformer
from tictacformer.ui.controls import decided_position
from tictacformer.ui.visit import SOLVER, Visit

MOVES_RANKED = 3

# A page is drawn again on every click. The catalogue's models never change, so they can be keys.
_explain = lru_cache(maxsize=256)(explain)


@dataclass(frozen=True)
class Decision:
    """A model's move, with the weights and the temperature that it was made with."""

    name: str
    model: Transformer
    prediction: Prediction  # in the position before the move
    move: int
    is_known: bool  # If not, the game was loaded, and the model is asked about the move now.

    @property
    def explanation(self) -> Explanation:
        return _explain(self.model, self.prediction.game, self.move)

    def is_by(self, visit: Visit) -> bool:
        """The name is not enough: training may have rewritten the checkpoint since."""
        return self.name == visit.model_name and (
            self.model is visit.model
            or np.allclose(
                predict(visit.model, self.prediction.game).logits, self.prediction.logits
            )
        )


def decision_to_explain(visit: Visit) -> Decision | None:
    """The last move, if a model made it or may have."""
    if last := visit.table.last_move:
        if last.record is None:
            return None
        model, prediction = last.record
        return Decision(last.player, model, prediction, last.square, is_known=True)
    position = decided_position(visit.table)
    entry = visit.catalogue.models.get(visit.computer_for(position.game.to_move))
    if position.played is None or entry is None:
        return None
    prediction = predict(entry.load(), position.game, visit.temperature)
    return Decision(entry.name, entry.load(), prediction, position.played, is_known=False)


def why_card(visit: Visit, decision: Decision | None) -> None:
    if decision is None:
        st.html(f'<div class="why waiting"><p>{_no_decision(visit)}</p></div>')
        return
    move, temperature = decision.move, decision.prediction.temperature
    title = f"Why it played {move}" if decision.is_known else f"Would it play {move}?"
    claim, stop, evidence = decision.explanation.sentence.partition(". ")
    if not decision.is_known and move not in decision.prediction.top_moves:
        claim, stop, evidence = f"It {_opinion(decision.prediction, move)}.", "", ""
    st.html(f"""<section class="why" aria-label="{title}">
        <div class="words" aria-live="polite">
            <h2>{title}</h2><small>{escape(decision.name)}, temperature {temperature:g}</small>
            <p class="claim">{claim}{stop}</p>
            <p>{evidence}</p>
            <p class="note">{escape(_note(visit, decision))}</p>
        </div>
        <ol aria-label="Its probabilities for that move">{_ranked_moves(decision)}</ol>
    </section>""")


def _note(visit: Visit, decision: Decision) -> str:
    prediction, move = decision.prediction, decision.move
    if not decision.is_known:
        return "This game was loaded, so who made that move is not known."
    if decision.name != visit.model_name:
        other = predict(visit.model, prediction.game, visit.temperature)
        return f"Below is {visit.model_name} in the same position. It {_opinion(other, move)}."
    if move not in prediction.top_moves:
        return f"It sampled this move: it {_opinion(prediction, move)}."
    if prediction.temperature == 0 and len(prediction.top_moves) > 1:
        return "At temperature 0, a tie always goes the same way."
    return ""


def _opinion(prediction: Prediction, move: int) -> str:
    """Such as "gives 2 a probability of 12%, and its top move is 5 (80%)"."""
    probabilities, top = prediction.move_probabilities, prediction.top_moves
    own = f"gives {move} a probability of {whole_percent(probabilities[move])}"
    if len(top) > 1:
        return f"{own}, and squares {', '.join(map(str, top))} tie for the top"
    if top == (move,):
        return own
    return f"{own}, and its top move is {top[0]} ({whole_percent(probabilities[top[0]])})"


def _ranked_moves(decision: Decision) -> str:
    """Bars for the likeliest moves. The one that was played is always among them."""
    probabilities = decision.prediction.move_probabilities
    ranked = sorted(probabilities, key=lambda square: -probabilities[square])
    others = [square for square in ranked if square != decision.move][: MOVES_RANKED - 1]
    return "".join(
        f"""<li class="{"played" * (square == decision.move)}">
            <span>{move_name(len(decision.prediction.game.moves), square)}</span>
            <span class="bar"><span style="width:{probabilities[square]:.1%}"></span></span>
            <span>{escape(whole_percent(probabilities[square]))}</span>
        </li>"""
        for square in ranked
        if square in (decision.move, *others)
    )


def _no_decision(visit: Visit) -> str:
    table, game = visit.table, visit.game
    if table.last_move and table.last_move.player == SOLVER:
        return f"The solver played {game.moves[-1]}. It has worked out every game in advance."
    if game.winner:
        return f"{game.winner} has three in a row. Step back to see where the game was decided."
    if table.seat == "Both":
        return "You play both sides. Choose X or O, and each reply is explained here."
    if table.computers_turn:
        return f"It is the computer's turn, as {game.to_move}."
    if visit.opponent == SOLVER:
        return "You are playing the solver. Play against a model to see its reasons."
    return "Click a square. It will reply, and say why. Try two in a row."
