"""The Lab's probes."""

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import percent, small_percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SQUARES
from tictacformer.interpret import fit_probes, intervene, steering_effect
from tictacformer.interpret.probes import CLASSES, Probe
from tictacformer.model.transformer import Transformer
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.fields import select, slider
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    about,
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
from tictacformer.ui.views.lab.shared import about_play
from tictacformer.ui.visit import Visit

TARGETS = {"owner": "Mine, theirs or empty", "age": "Each mark's age"}
SCORES = {
    "a probe for each side to move": "accuracy",
    "one for both": "pooled_accuracy",
    "untrained model": "untrained_accuracy",
    "commonest answer": "guess_accuracy",
}


def show(visit: Visit) -> None:
    target = visit.choice("target", TARGETS)
    probes = remembered(fit_probes, visit.entry, target)
    scene("probes", _readings(visit, target, probes), _push(visit, target, probes))


def _readings(visit: Visit, target: str, probes: dict[str, Probe]) -> Node:
    truth = next(iter(probes.values())).truth(visit.game)

    def reading(title: str, classes: list[str]) -> Node:
        wrong = {square: classes[square] != truth[square] for square in SQUARES}
        texts = {s: classes[s].replace("empty", "·") + "\n✗" * wrong[s] for s in SQUARES}
        return figure(title, small_board(FadingGame(), texts=texts, wrong=wrong))

    decoded = (reading(f"After {s}", p.decode(visit.model, visit.game)) for s, p in probes.items())
    scores = (
        [stage, *(percent(getattr(probe, score), 1) for score in SCORES.values())]
        for stage, probe in probes.items()
    )
    return section(
        "Does it keep a board in its head?",
        prose(
            "A probe is a linear classifier that tries to read each square from the last token's "
            "stream. X's turns and O's each get their own, since the model need not store the "
            "board the same way on both. Some can be read even from random weights, so the gap is "
            "what counts."
        ),
        choices("Probe for", TARGETS, target, visit.setter("target"), TARGETS.__getitem__),
        row(reading("The true board", truth), *decoded, css="boards"),
        box("lab-table", table(["after", *SCORES], scores)),
        note(
            "Squares read rightly, in positions whose symmetry class the probe never saw. The "
            "last two columns are controls, also taken for each side."
        ),
        about=about(visit.model_name),
    )


def _push(visit: Visit, target: str, probes: dict[str, Probe]) -> Node:
    model, game, classes = visit.model, visit.game, CLASSES[target]
    stage = visit.choice("stage", probes, list(probes)[1])
    square = visit.choice("square", SQUARES, 4)
    towards = visit.choice("looks", classes, classes[1])
    strength = visit.number("strength", 2.0, 0.0, 4.0)
    probe = probes[stage]
    now = probe.truth(game)[square]
    hook = intervene(model, probe.push(square, now, towards, strength, side=game.to_move))

    def measure(model: Transformer, *_which: object) -> dict[str, float]:
        """The other arguments only tell one remembered answer from another."""
        return steering_effect(model, probe, strength, by_side=True)

    request = (visit.entry, target, stage, strength)
    if visit.flag("steer", scope=request):
        effect = {kind: small_percent(s, 1) for kind, s in remembered(measure, *request).items()}
        overall = prose(
            "Over the held-out positions, making the square that it wants look taken changes its "
            f"move in {effect['probe']}. A random push as long does so in {effect['random']}."
        )
    else:
        ask = Action("measure", lambda: visit.setter("steer")(True))
        overall = box("toolbar", button("Try it on thousands of positions", ask))
    return section(
        "Does the move follow?",
        box(
            "fields",
            select("Push the stream after", probes.keys(), stage, visit.setter("stage")),
            select("So that square", SQUARES, square, visit.setter("square")),
            select("Looks", classes, towards, visit.setter("looks")),
            slider("Strength", strength, 0.0, 4.0, 0.25, visit.setter("strength")),
        ),
        note(f"Square {square} is that already, so nothing is pushed.") if now == towards else None,
        row(
            prediction_figure("Before the push", predict(model, game, visit.temperature)),
            prediction_figure("Pushed", predict(model, game, visit.temperature, hook)),
            css="boards",
        ),
        overall,
        about=about_play(visit),
    )
