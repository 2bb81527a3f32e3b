"""One training step, in the order of train.py: batch, forward, loss, backward, step."""

from collections.abc import Callable
from functools import partial

from tictacformer.games.notation import parse_game
from tictacformer.ui.components.nodes import Action, Node, box, button, choices, element, note
from tictacformer.ui.views.train.session import Session
from tictacformer.ui.views.train.stages import Shown, Stages
from tictacformer.ui.views.train.wording import labelled
from tictacformer.ui.visit import Visit

# Each stage's name in a link, and its title.
STAGES = {
    "batch": "Batch",
    "guess": "Forward",
    "loss": "Loss",
    "gradient": "Backward",
    "nudge": "Step",
    "again": "Result",
}
# A test holds these to the file.
IN_TRAIN_PY = {
    "batch": "for batch in batches:",
    "guess": "logits = model(batch.contexts)[batch.row, batch.pos]",
    "loss": "loss, losses = solver_loss(logits, solver_labels(batch.targets))",
    "gradient": "loss.backward()",
    "nudge": "optimiser.step()",
}
# Each has one best move. The label itself always comes from the solver.
EXAMPLES = {
    "win": (parse_game("X0 O3 X1 O4"), "it completes the top row"),
    "block": (parse_game("X0 O4 X1"), "it blocks the top row"),
    "fade": (parse_game("X0 O3 X1 O6 X4 O8"), "it wins, and X2 would not, as X0 is fading"),
}
MAX_REPEATS = 20


def one_step(visit: Visit, session: Session) -> Node:
    example = visit.choice("lesson_example", EXAMPLES)
    stage = visit.choice("lesson_stage", STAGES)
    game, reason = EXAMPLES[example]
    views = Stages(visit, session.single_step(game), session.demo.step)
    go = visit.setter("lesson_stage")

    def begin(chosen: str) -> None:
        visit.setter("lesson_example")(chosen)
        go("batch")

    def onward(label: str, to: str, run: Callable[[str], None], css: str = "") -> Node:
        action = Action(f"on to {to}", partial(run, to))
        return button(label, action, css, data_scroll_to="one-step")

    if stage == "again":
        scope = (example, views.rate, session.demo.step)
        repeats = visit.number("lesson_repeats", 0, 0, MAX_REPEATS, scope=scope)
        repeat = Action("repeat the step", partial(visit.setter("lesson_repeats"), repeats + 1))
        words, figures = views.result(repeats)
        names = list(EXAMPLES)
        buttons = [
            element("button", "button primary", "Next: many steps", data_scroll_to="many-steps"),
            button("Repeat", repeat if repeats < MAX_REPEATS else None),
            onward("Another example", names[(names.index(example) + 1) % len(names)], begin),
        ]
    else:
        by_stage: dict[str, Callable[[], Shown]] = {
            "batch": partial(views.batch, reason),
            "guess": views.forward,
            "loss": views.loss,
            "gradient": views.backward,
            "nudge": views.step,
        }
        words, figures = by_stage[stage]()
        words.append(note("In train.py: ", element("code", "train-line", IN_TRAIN_PY[stage])))
        coming = list(STAGES)[list(STAGES).index(stage) + 1]
        label = "Take the step" if coming == "again" else f"Next: {STAGES[coming].lower()}"
        buttons = [onward(label, coming, go, "primary")]
    return element(
        "section",
        "card",
        box(
            "train-bar",
            element("h2", "", "One step, slowly"),
            box("stepper", choices("Stage", STAGES, stage, go, STAGES.__getitem__)),
            labelled("Example", choices("Example", EXAMPLES, example, begin, str.title)),
        ),
        box(
            "train-stage stepped",
            box("stack words", *words, aria_live="polite"),
            box("stack shown", *figures),
            box("toolbar onward-buttons", *buttons),
        ),
        data_anchor="one-step",
    )
