"""The Lab's probes."""

import streamlit as st

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SQUARES
from tictacformer.interpret import fit_probes, intervene, steering_effect
from tictacformer.interpret.probes import CLASSES, Probe
from tictacformer.model.transformer import Transformer
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    choices,
    figure,
    note,
    prose,
    row,
    section,
    table,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.remembered import remembered
from tictacformer.ui.visit import Visit

TARGETS = {"owner": "Mine, theirs or empty", "age": "Each mark's age"}


def show(visit: Visit) -> None:
    target = visit.get("probe target", "owner")
    probes = remembered(fit_probes, visit.entry, target)
    scene("probes", _readings(visit, target, probes))
    with st.container(horizontal=True):
        stage = st.selectbox("Push the stream after", list(probes), 1)
        square = st.selectbox("So that square", SQUARES, 4)
        towards = st.selectbox("Looks", CLASSES[target], 1)
        strength = st.slider("Strength", 0.0, 4.0, 2.0, 0.25)
    scene("push", _push(visit, stage, probes[stage], square, towards, strength))


def _readings(visit: Visit, target: str, probes: dict[str, Probe]) -> Node:
    truth = next(iter(probes.values())).truth(visit.game)

    def reading(title: str, classes: list[str]) -> Node:
        wrong = {square: classes[square] != truth[square] for square in SQUARES}
        texts = {s: classes[s].replace("empty", "·") + "\n✗" * wrong[s] for s in SQUARES}
        return figure(title, small_board(FadingGame(), texts=texts, wrong=wrong))

    decoded = (reading(f"After {s}", p.decode(visit.model, visit.game)) for s, p in probes.items())
    scores = (
        [stage, *(percent(a, 1) for a in (p.accuracy, p.untrained_accuracy, p.guess_accuracy))]
        for stage, p in probes.items()
    )
    return section(
        "Does it keep a board in its head?",
        prose(
            "A probe is a linear classifier that tries to read each square from the last token's "
            "stream. A fair share can be read even from random weights, so the gap is what counts."
        ),
        choices("Probe for", TARGETS, target, visit.setter("probe target"), TARGETS.__getitem__),
        row(reading("The true board", truth), *decoded, css="boards"),
        table(["after", "this model", "untrained", "commonest answer"], scores),
        note("Squares read rightly, in positions whose symmetry class the probe never saw."),
    )


def _push(
    visit: Visit, stage: str, probe: Probe, square: int, towards: str, strength: float
) -> Node:
    def measure(model: Transformer, *_which: object) -> dict[str, float]:
        """The other arguments only tell one remembered answer from another."""
        return steering_effect(model, probe, strength)

    model, game = visit.model, visit.game
    now = probe.truth(game)[square]
    hook = intervene(model, probe.push(square, now, towards, strength))
    request = (visit.entry, probe.target, stage, strength)
    if visit.get("measured push", None) == request:
        effect = remembered(measure, *request)
        overall = prose(
            "Over the held-out positions, making the square that it wants look taken changes its "
            f"move in {effect['probe']:.1%}. A random push does so in {effect['random']:.1%}."
        )
    else:
        ask = Action("measure", lambda: visit.setter("measured push")(request))
        overall = box("toolbar", button("Try it on thousands of positions", ask))
    return section(
        "Does the move follow?",
        note(f"Square {square} is that already, so nothing is pushed.") if now == towards else None,
        row(
            prediction_figure("Before", predict(model, game, visit.temperature)),
            prediction_figure("Pushed", predict(model, game, visit.temperature, hook)),
            css="boards",
        ),
        overall,
    )
