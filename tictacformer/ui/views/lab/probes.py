"""Linear probes that read the board from the residual stream, and steering along them."""

import streamlit as st

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import percent, small_percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SQUARES
from tictacformer.interpret import fit_probes, intervene, steering_effect
from tictacformer.interpret.probes import Probe
from tictacformer.ui.components.figures import Figure, figures, prediction_board, small_board
from tictacformer.ui.controls import Position
from tictacformer.ui.measurements import measured
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import linked

TARGETS = {"owner": "Mine, theirs or empty", "age": "Each mark's age"}
SCORES = {
    "a probe for each side": "accuracy",
    "one for both": "pooled_accuracy",
    "untrained model": "untrained_accuracy",
    "most common answer": "guess_accuracy",
}
STRENGTHS = [quarters / 4 for quarters in range(17)]


def show(visit: Visit, position: Position) -> None:
    st.subheader("Can the board be read from the stream?", anchor=False)
    st.write(
        "A probe is a linear classifier that reads each square from the last token's stream. X's "
        "turns and O's each get their own, since the model need not store the board alike on both."
    )
    target = st.segmented_control(
        "Probe for",
        TARGETS,
        format_func=TARGETS.__getitem__,
        required=True,
        **linked("target", list(TARGETS)),
    )
    probes, game = measured(fit_probes, visit.entry, target), position.game
    truth = next(iter(probes.values())).truth(game)

    def reading(title: str, classes: list[str]) -> Figure:
        wrong = [square for square in SQUARES if classes[square] != truth[square]]
        texts = {s: classes[s].replace("empty", "·") + "\n✗" * (s in wrong) for s in SQUARES}
        return small_board(title, FadingGame(), texts=texts, wrong=wrong)

    read = (reading(f"After {stage}", p.decode(visit.model, game)) for stage, p in probes.items())
    figures("probes", reading("The true board", truth), *read, about=visit.model_name)
    rows = [
        {"after": stage} | {name: percent(getattr(probe, of), 1) for name, of in SCORES.items()}
        for stage, probe in probes.items()
    ]
    st.table(rows, border="horizontal")
    st.caption(
        "Squares read rightly, in positions whose symmetry class the probe never saw. The last two "
        "columns are controls: some can be read even from random weights, so the gap counts."
    )
    _steer(visit, game, probes)


def _steer(visit: Visit, game: FadingGame, probes: dict[str, Probe]) -> None:
    st.subheader("Does the move follow?", anchor=False)
    st.write(
        "A steering vector is added to the stream, along the direction in which the probe for both "
        "sides tells two answers apart. If the model uses what the probe reads, its move changes."
    )
    stages = list(probes)
    with st.container(horizontal=True):
        stage = st.selectbox("Push the stream after", stages, **linked("stage", stages, stages[1]))
        probe = probes[stage]
        square = st.selectbox("So that square", SQUARES, **linked("square", SQUARES, 4))
        now = probe.truth(game)[square]
        others = [answer for answer in probe.classes if answer != now]
        looks = st.selectbox("Looks", others, **linked("looks", others))
        strength = st.select_slider("Strength", STRENGTHS, **linked("strength", STRENGTHS, 2.0))
    hook = intervene(visit.model, probe.push(square, now, looks, strength))
    figures(
        "steering",
        prediction_board("Before the push", predict(visit.model, game, visit.temperature)),
        prediction_board("Pushed", predict(visit.model, game, visit.temperature, hook)),
        about=f"{visit.model_name}, temperature {visit.temperature:g}",
    )

    if st.button("Try it on thousands of positions"):
        effect = measured(steering_effect, visit.entry, probe, strength)
        along, at_random = st.columns(2)
        along.metric("Moves changed along the probe", small_percent(effect["probe"], 1))
        at_random.metric("By a random vector as long", small_percent(effect["random"], 1))
        st.caption("In each held-out position, the square that it wants is made to look taken.")
