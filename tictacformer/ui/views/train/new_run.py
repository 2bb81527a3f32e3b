"""The form that starts a full run. Whatever is wrong with it is worked out afresh each time."""

from collections.abc import Iterable
from typing import Any

from tictacformer.errors import MAX_SEED, InputError
from tictacformer.formatting import count
from tictacformer.model.config import (
    ACTIVATIONS,
    DEFAULT_VARIANT,
    EXPERIMENTS,
    MAX_DEPTH,
    MAX_HEADS,
    MAX_WIDTH,
    NORMS,
    POSITIONS,
    VARIANTS,
    variant_config,
)
from tictacformer.runs.catalogue import describe_shape
from tictacformer.runs.folder import Run
from tictacformer.training.config import PRESET_STEPS, SHAPE, TrainConfig, shape_settings
from tictacformer.ui import background
from tictacformer.ui.components.fields import field, select, text_field
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    disclosure,
    note,
    notice,
    section,
    toggle,
)
from tictacformer.ui.settings import parse_number
from tictacformer.ui.views.train.run_card import begin
from tictacformer.ui.visit import Visit

RECIPE_LINES = {
    "solver": "learn the solver's best moves",
    "imitation": "predict the next move of games with blunders, as a language model would",
}
OPTIMISER_LINES = {
    "soap": "like adamw, but it also learns which weights should move together",
    "adamw": "gives each weight a step size of its own",
    "sgd": "goes against the gradient, as at the top of this page",
}
REMOVABLE = {"causal": "Causal mask", "mlp": "MLP", "residual": "Residuals"}
# The boxes to type a number in: its label, and a number of the same kind.
TYPED = {
    "mlp_width": ("MLP width", 0),
    "learning_rate": ("Learning rate", 0.0),
    "batch": ("Batch", 0),
    "seed": ("Seed", 0),
}


class Form:
    """Makes each field, and collects its value under the name that `TrainConfig` has for it."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.values: dict[str, Any] = {}

    def _scope(self, name: str) -> str | None:
        """Choosing another variant puts the model's shape back to that variant's."""
        return self.values["variant"] if name in (*SHAPE, "without") else None

    def pick(self, name: str, label: str, options: Iterable[Any], usual: Any) -> Node:
        """`options` may be a dict that describes each."""
        lines = options if isinstance(options, dict) else dict.fromkeys(options, "")
        lines = {**lines, usual: lines.get(usual, "")}
        self.values[name] = self.visit.choice(f"new_{name}", lines, usual, scope=self._scope(name))
        return select(label, {"": lines}, self.values[name], self.visit.setter(f"new_{name}"))

    def text(self, name: str, label: str, placeholder: str) -> Node:
        self.values[name] = text = self.visit.text(f"new_{name}", scope=self._scope(name)).strip()
        return text_field(label, text, self.visit.setter(f"new_{name}"), placeholder=placeholder)

    def removals(self, already: list[str]) -> Node:
        chosen = self.visit.several("new_without", REMOVABLE, scope=self._scope("without"))
        self.values["without"] = chosen

        def one(part: str) -> Node:
            if part in already:
                return button(REMOVABLE[part], None, aria_pressed="true")
            others = [other for other in chosen if other != part]
            choose = self.visit.setter("new_without")
            return toggle(REMOVABLE[part], part in chosen, lambda on: choose(others + [part] * on))

        return field("Take away", box("toolbar", *map(one, REMOVABLE)))

    def config(self) -> TrainConfig:
        given = {k: v for k, v in self.values.items() if k not in ("name", "device") and v != ""}
        for name in given.keys() & TYPED:
            label, like = TYPED[name]
            try:
                given[name] = parse_number(given[name], like, 0, MAX_SEED)
            except InputError:
                kind = "whole number" if isinstance(like, int) else "number"
                raise InputError(f"{label} must be a {kind}, or be left empty.") from None
        return TrainConfig(**given)

    def run(self) -> Run:
        name = self.values["name"] or background.free_name()
        return background.named_run(name, self.values["variant"])


def new_run(visit: Visit) -> Node:
    form = Form(visit)
    fields = _fields(form)

    def start() -> None:
        if not problem and begin(visit, form.run(), form.config(), form.values["device"]):
            visit.setter("new_name")("")

    summary, problem = None, None
    try:
        config = form.config()
        summary = _summary(config)
        background.check_start(form.run(), form.values["device"])
    except InputError as error:
        problem = str(error)
    started = len(background.processes())
    return section(
        "Train your own",
        *fields,
        box("stack", note(summary), notice(problem), key="summary"),
        button(
            "Start training",
            Action(f"start run {started}", start),
            "primary",
            data_once="",
            data_scroll_to=None if problem else "run",
            key="start",
        ),
    )


def _summary(config: TrainConfig) -> str:
    """What will be trained. It repeats the typed numbers as they were understood."""
    said = f"{describe_shape(config.model_config())}; {count(config.total_steps, 'step')}"
    if config.batch:
        said += f" with a batch of {config.batch:,}"
    if config.learning_rate:
        said += f" at a learning rate of {config.learning_rate:g}"
    return f"{said}."


def _fields(form: Form) -> list[Node]:
    shapes = {name: describe_shape(config) for name, config in (VARIANTS | EXPERIMENTS).items()}
    variant = form.pick("variant", "Variant", shapes, DEFAULT_VARIANT)
    usual = shape_settings(variant_config(form.values["variant"]))
    lengths = {preset: count(steps, "step") for preset, steps in PRESET_STEPS.items()}
    widths = sorted({*range(8, MAX_WIDTH + 1, 8), usual["width"]})
    return [
        box("run-fields", variant, form.pick("recipe", "Recipe", RECIPE_LINES, "solver")),
        box(
            "run-fields three",
            form.pick("depth", "Blocks", range(1, MAX_DEPTH + 1), usual["depth"]),
            form.pick("width", "Width", widths, usual["width"]),
            form.pick("heads", "Heads", range(1, MAX_HEADS + 1), usual["heads"]),
        ),
        box(
            "run-fields",
            form.pick("preset", "Length", lengths, "quick"),
            form.text("name", "Name", background.free_name()),
        ),
        disclosure(
            "More about the model",
            box(
                "run-fields",
                form.pick("positions", "Positions", POSITIONS, usual["positions"]),
                form.pick("norm", "LayerNorm", NORMS, usual["norm"]),
                form.pick("activation", "Activation", ACTIVATIONS, usual["activation"]),
                form.text("mlp_width", "MLP width", "usual"),
            ),
            form.removals(usual["without"]),
        ),
        disclosure(
            "More about the training",
            box(
                "run-fields",
                form.pick("optimiser", "Optimiser", OPTIMISER_LINES, "soap"),
                form.text("learning_rate", "Learning rate", "usual"),
                form.text("batch", "Batch", "usual"),
                form.text("seed", "Seed", "0"),
                form.pick("device", "Device", background.devices(), "auto"),
            ),
        ),
    ]
