"""The close-up of the MLP: the squares' logits before it and after it, and its neurons."""

from functools import partial

from tictacformer.errors import InputError
from tictacformer.formatting import whole_percent
from tictacformer.interpret.arithmetic import activation_in
from tictacformer.interpret.mlp_effect import mlp_effect
from tictacformer.interpret.skills import BLOCKS, WINS, example_of, measure_skills
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    about,
    box,
    button,
    figure,
    formula,
    note,
    prose,
    row,
)
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.controls import block_choices
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.inside.close_up import Axis, CloseUp, Subject, source, step

_GELU = ("GELU", "keeps a high sum, and takes a low one smoothly to zero")
ACTIVATIONS = {
    "relu": ("ReLU", "keeps a sum above zero, and makes any other zero"),
    "gelu": _GELU,
    "gelu-tanh": _GELU,
    "tanh": ("tanh", "squeezes the sum to between −1 and 1"),
}
EXAMPLES = {"Load a threat": BLOCKS, "Load a win": WINS}


def mlp(subject: Subject) -> CloseUp:
    visit, seen, block = subject.visit, subject.seen, subject.block
    layers, whose = seen.model.block(block), about(visit.model_name, block=block)
    loads = (
        button(name, Action(name, partial(_load_example, subject, skill)))
        for name, skill in EXAMPLES.items()
    )
    if layers.mlp is None:
        skills = remembered(measure_skills, visit.entry)
        return CloseUp(
            finding=f"This model has no MLP. It takes {whole_percent(skills[WINS])} of the wins "
            f"that it is offered, and blocks {whole_percent(skills[BLOCKS])} of threats.",
            words=[
                paragraph(
                    "An *MLP* is a layer of neurons that works on each token by itself. Attention "
                    "only takes weighted means. It is neurons that can notice that two marks are "
                    "in a line. Here attention's output goes straight on."
                )
            ],
            to_try=[
                prose("Load a position. Does the model find the move?"),
                box("toolbar", *loads),
            ],
            figures=[],
            about=whose,
            source=source(layers.forward, ["ln2"]),
        )

    kind = activation_in(seen, block)
    name = ACTIVATIONS[kind][0] if kind in ACTIVATIONS else ""
    finding, boards = _effect(subject)
    return CloseUp(
        finding=finding,
        words=[
            paragraph(
                "The *MLP* (multi-layer perceptron) works on each token by itself. Each of its "
                "*neurons* multiplies the stream by weights of its own, and adds up the result."
            ),
            paragraph(_activation(kind)),
            block_choices(visit),
        ],
        to_try=[
            prose("Load two marks in a line. Does the MLP raise the line's third square?"),
            box("toolbar", *loads),
        ],
        figures=[*boards, *_neurons(subject, name)],
        about=whose,
        source=source(layers.mlp.forward),
        arithmetic=[formula(f"output = {name}(input · W₁ + b₁) · W₂ + b₂")] if kind else [],
    )


def _load_example(subject: Subject, skill: str) -> None:
    subject.visit.table.load(example_of(skill))


def _activation(kind: str | None) -> str:
    if kind is None:
        return "This MLP's code has been edited, and its *activation* is none of the usual ones."
    if kind not in ACTIVATIONS:
        return (
            "An *activation* function would come next, and this model has none. Its two layers can "
            "do no more than one could, so no neuron can single out a pattern."
        )
    name, effect = ACTIVATIONS[kind]
    return (
        f"Then comes the *activation*, {name}, which {effect}. So a neuron can respond to two "
        "things together far more than to either alone, like an AND. It adds a vector of its own "
        "to the output, as strongly as it fires."
    )


def _effect(subject: Subject) -> tuple[str, list[Child]]:
    """The finding, and the boards that show it."""
    game = subject.seen.game
    try:
        effect = mlp_effect(subject.seen.model, game, subject.block)
    except InputError as reason:
        return str(reason), []
    boards = {
        "Before the MLP": effect.before,
        "The change": effect.change,
        "After it": effect.after,
    }
    limit = max(1, *(abs(logit) for board in boards.values() for logit in board.values()))
    return effect.sentence, [
        step(
            "The squares' logits",
            "A *logit* says how much the model favours a move. These are what it would answer if "
            "it stopped just before this MLP, and just after it.",
        ),
        row(
            *(figure(title, small_board(game, b, limit=limit)) for title, b in boards.items()),
            css="boards",
        ),
        note("Only differences count, so the free squares of each board are shifted to average 0."),
    ]


def _neurons(subject: Subject, activation: str) -> list[Child]:
    """An edited MLP may not name all of these tensors."""
    seen, at = subject.seen, f"blocks.{subject.block}."
    maps: dict[str, tuple[str, Axis]] = {
        "mlp_pre": ("Before the activation", "neurons"),
        "mlp_post": (f"After {activation or 'the activation'}", "neurons"),
        "mlp_out": ("MLP output", "dimensions"),
    }
    heatmaps: list[Child] = [
        subject.vectors(title, seen[at + name], axis)
        for name, (title, axis) in maps.items()
        if at + name in seen.tensors
    ]
    if at + "mlp_post" not in seen.tensors:
        return heatmaps
    firing = seen[at + "mlp_post"][-1]
    said = f"Above zero for {seen.labels[-1]}: {int((firing > 0).sum())} of {len(firing)}."
    if subject.labels:
        said += " Each stands for one side's marks on one line, and fires when it has two."
    return [step("The neurons", said), subject.named("Firing", firing, "neurons"), *heatmaps]
