"""The Lab's probes."""

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import percent, small_percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SQUARES
from tictacformer.interpret import fit_probes, intervene, steering_effect
from tictacformer.interpret.boards import WHOLE_BOARD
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
    notice,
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
    "a probe per side": "accuracy",
    "one for both": "pooled_accuracy",
    "untrained model": "untrained_accuracy",
    "most common": "guess_accuracy",
}


def show(visit: Visit, game: FadingGame) -> None:
    target = visit.choice("target", TARGETS)
    probes = remembered(fit_probes, visit.entry, target)
    scene("probes", _readings(visit, game, target, probes), _push(visit, game, target, probes))


def _readings(visit: Visit, game: FadingGame, target: str, probes: dict[str, Probe]) -> Node:
    truth = next(iter(probes.values())).truth(game)

    def reading(title: str, classes: list[str]) -> Node:
        wrong = {square: classes[square] != truth[square] for square in SQUARES}
        texts = {s: classes[s].replace("empty", "·") + "\n✗" * wrong[s] for s in SQUARES}
        return figure(title, small_board(FadingGame(), texts=texts, wrong=wrong))

    decoded = (reading(f"After {s}", p.decode(visit.model, game)) for s, p in probes.items())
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
        notice(_verdict(probes)),
        box("lab-table", table(["after", *SCORES], scores)),
        note(
            "Squares read rightly, in positions whose symmetry class the probe never saw. The "
            "last two columns are controls: the same probe on random weights, and always giving a "
            "square's most common answer."
        ),
        about=about(visit.model_name),
    )


def _verdict(probes: dict[str, Probe]) -> str:
    stage = max(probes, key=lambda stage: probes[stage].accuracy)
    accuracy, control = probes[stage].accuracy, probes[stage].untrained_accuracy
    answer = "Yes" if accuracy >= WHOLE_BOARD else "Not the whole board"
    return (
        f"{answer}. The best stage is after {stage}, with {percent(accuracy, 1)} of squares read "
        f"rightly, against {percent(control, 1)} for an untrained model."
    )


def _push(visit: Visit, game: FadingGame, target: str, probes: dict[str, Probe]) -> Node:
    model, classes = visit.model, CLASSES[target]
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
            f"move in {effect['probe']}. A random vector as long does so in {effect['random']}."
        )
    else:
        ask = Action("measure", lambda: visit.setter("steer")(True))
        overall = box("toolbar", button("Try it on thousands of positions", ask))
    return section(
        "Does the move follow?",
        prose(
            "A steering vector is added to the stream, along the direction in which the probe "
            "tells two answers apart. If the model uses what the probe reads, its move changes."
        ),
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
