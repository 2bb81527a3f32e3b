"""One run or model: its state, its curves and settings, and what can be done with it."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tictacformer.errors import InputError
from tictacformer.formatting import percent
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.runs.catalogue import OWN_GROUP, Groups
from tictacformer.runs.folder import History, Run
from tictacformer.storage.shipped import SHIPPED
from tictacformer.training.config import TrainConfig
from tictacformer.ui import background
from tictacformer.ui.components.fields import select
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    after,
    box,
    button,
    element,
    figure,
    note,
    notice,
    prose,
    section,
    span,
)
from tictacformer.ui.hosting import read_only
from tictacformer.ui.links import link
from tictacformer.ui.views.train.plots import Axis, Dot, Line, Plot
from tictacformer.ui.visit import Visit

POLL_MS = 1_000
MOST_POINTS = 400
TRAINING_LOSS = "On the examples that it was training on. Each recipe has a loss of its own."
VALIDATION_LOSS = (
    "The validation loss is on games that it never trains on. If that rises while the training "
    "loss falls, the model is memorising its games: it is overfitting."
)
BLEW_UP = (
    "Training blew up: its steps were so long that the weights grew without bound. Resuming would "
    "repeat the same steps, so try a lower learning rate."
)


def name_of(run: Run) -> str:
    return (run.folder / run.name).as_posix()


def begin(visit: Visit, run: Run, config: TrainConfig, device: str, resume: bool = False) -> bool:
    """Start a run and show it. If it cannot start, the page says why when it is drawn again."""
    try:
        background.start(run, config, device, resume=resume)
    except InputError:
        return False
    visit.setter(f"started {name_of(run)}")(background.processes()[run])
    visit.setter("run")(name_of(run))
    return True


class Runs:
    """Every run that can be looked at, and the one that is."""

    def __init__(self, visit: Visit) -> None:
        catalogue, known = visit.catalogue, background.known_runs()
        self.training = [run for run in known if background.is_training(run)]
        # A checkpoint that the catalogue neither lists nor refuses is an Ultimate agent's.
        ours = {*catalogue.models, *catalogue.refused}
        self.own = {name_of(r): r for r in known if name_of(r) in ours or not r.checkpoint.exists()}
        unlisted = {name: "no model to play" for name in self.own if name not in catalogue.models}
        groups = catalogue.groups
        self.groups: Groups = {OWN_GROUP: groups.pop(OWN_GROUP, {}) | unlisted, **groups}
        names = [name for group in self.groups.values() for name in group]
        opening = self._opening(visit, names)
        visit.setter("opening run")(opening)
        self.name = visit.choice("run", names, opening)
        self.entry = catalogue.models.get(self.name)
        path = self.entry.path if self.entry else self.own[self.name].checkpoint
        self.run = self.own.get(self.name) or Run(path.parent, path.stem)

    def _opening(self, visit: Visit, names: list[str]) -> str:
        """A run in training, else an unfinished one, else the chosen model or the latest run."""

        def urgency(name: str) -> tuple[bool, bool, bool, float]:
            run, written = self.own[name], 0.0
            with suppress(OSError):
                written = run.history_file.stat().st_mtime
            unfinished = run.resume_file.exists() or not run.exists
            return run in self.training, unfinished, name == chosen, written

        chosen = visit.catalogue.models[visit.model_name].run_name
        if (earlier := visit.get("opening run", "")) in self.own:
            return earlier  # It stays on show when it finishes.
        best = max(self.own, key=urgency, default=None)
        if best and (chosen == DEFAULT_VARIANT or any(urgency(best)[:3])):
            return best
        return chosen if chosen in names else DEFAULT_VARIANT


def run_card(visit: Visit, runs: Runs) -> Node:
    run, name, entry = runs.run, runs.name, runs.entry
    history, problems = None, [entry.warning if entry else visit.catalogue.refused.get(name)]
    try:
        if run.history_file.exists() or run.resume_file.exists():
            history = run.history()
    except InputError as error:
        problems.append(str(error))

    process = background.processes().get(run)
    controls: list[Child] = []
    if run in runs.training:
        state, controls = _while_training(visit, run)
    elif history and history.finished:
        state = "Shipped" if name in SHIPPED else "Finished"
    elif process and process.blew_up:
        state, controls = "Blew up", _to_retry(visit, run, process)
        problems.append(BLEW_UP)
    elif history or (process and not run.exists):
        state = "Unfinished" if history else "Stopped"
        problems.append(process.error if process else None)
        controls = _to_resume(visit, run, "Resume" if history else "Start it again")
    else:
        state = (
            "Set by hand, with no training" if name == "by-hand" else "No record of its training"
        )
    if run not in runs.training:
        visit.setter("asked about")(None)

    play = link(visit, "Play it", "play", css="button primary", model=name) if entry else None
    poll = Action("look at the runs", lambda: None)
    return section(
        state,
        select("Run", runs.groups, name, visit.setter("run")),
        box("stack", *(notice(text, problem=True) for text in problems), key="problems"),
        _progress(history, training=run in runs.training),
        box("toolbar", *(() if read_only() else controls), play, key="controls"),
        _curves(name, history) if history and history.rows else None,
        _settings(history) if history else None,
        after(POLL_MS, poll) if runs.training else None,
        about=name,
        data_anchor="run",
    )


def _while_training(visit: Visit, run: Run) -> tuple[str, list[Child]]:
    """A run that somebody else started is stopped only after a question."""
    name = name_of(run)
    ask = visit.setter("asked about")

    def stop() -> None:
        with suppress(InputError):
            background.stop(run)
        ask(None)

    if run.stop_file.exists() and run.is_training:
        return "Stopping", [note("It saves its work first.")]
    if visit.get("asked about", None) == run:
        return "Training", [
            button("Let it train", Action(f"spare {name}", partial(ask, None)), data_once=""),
            button("Stop it anyway", Action(f"stop {name}", stop), data_once=""),
            note("This run was not started in this visit, so it may be someone else's."),
        ]
    process = background.processes().get(run)
    if process and process.running and process is visit.get(f"started {name}", None):
        action = Action(f"stop {name}", stop)
    else:
        action = Action(f"ask to stop {name}", partial(ask, run))
    return "Training", [button("Stop training", action, data_once="")]


def _to_resume(visit: Visit, run: Run, label: str) -> list[Child]:
    """A run that trained on a GPU can also go on without one."""

    def resume_on(device: str, label: str, action_name: str) -> Node:
        start = partial(begin, visit, run, config, device, resume=True)
        return button(label, Action(action_name, start), data_once="")

    try:
        config, device = background.how_to_resume(run)
        background.check_start(run, "cpu", resume=True)
    except InputError as error:
        return [button(label, None), note(str(error))]
    as_before = resume_on(device, label, f"resume {name_of(run)}")
    on_cpu = resume_on("cpu", f"{label} on the CPU", f"resume {name_of(run)} on the CPU")
    if not background.has_device(device):
        return [on_cpu, note(f"It trained on {device}, which this machine does not have.")]
    return [as_before, on_cpu if device.startswith("cuda") else None]


def _to_retry(visit: Visit, run: Run, process: background.TrainingProcess) -> list[Child]:
    """A resumed run would take the same steps and blow up again, so this starts a new one."""
    config = replace(process.config, learning_rate=process.config.peak_rate / 10)
    label = f"Start a new run at learning rate {config.peak_rate:g}"
    new_run = background.named_run(background.free_name(), run.name)
    try:
        background.check_start(new_run, process.device)
    except InputError as error:
        return [button(label, None), note(str(error))]
    start = partial(begin, visit, new_run, config, process.device)
    return [button(label, Action(f"retry {name_of(run)}", start), "primary", data_once="")]


def _progress(history: History | None, *, training: bool) -> Node | None:
    if not history or not history.rows:
        return prose("No step yet.") if training else None
    loss, safe = history.column("loss")[-1], history.column("safe")[-1]
    done = history.step / history.total_steps
    return box(
        "stack",
        None if history.finished else element("progress", value=done, aria_label="Progress"),
        prose(
            f"Step {history.step:,} of {history.total_steps:,}: loss {loss:.3f}, safe rate "
            f"{percent(safe)} on a sample of positions."
        ),
        key="progress",
    )


def _curves(name: str, history: History) -> Node:
    def thinned(metric: str) -> list[float]:
        column = history.column(metric)
        return [*column[: -1 : len(column) // MOST_POINTS + 1], column[-1]]

    def chart(title: str, axis: Axis, caption: str, *curves: tuple[list[float], str, str]) -> Node:
        """Each curve has its values, the label of the last, and a CSS class."""
        drawing = Plot(Axis.by_tens("steps", history.total_steps), axis).draw(
            f"{title} of {name}: {', '.join(label for _, label, _ in curves)}",
            [Line(steps, values, css) for values, _, css in curves],
            [Dot(steps[-1], v[-1], label, css) for v, label, css in curves if math.isfinite(v[-1])],
        )
        return figure(title, drawing, caption)

    steps, loss, validation, safe = map(thinned, ("step", "loss", "validation_loss", "safe"))
    losses, caption = [(loss, f"{loss[-1]:.3f}", "")], TRAINING_LOSS
    if math.isfinite(validation[-1]):
        losses = [
            (loss, f"training {loss[-1]:.3f}", ""),
            (validation, f"validation {validation[-1]:.3f}", "second"),
        ]
        caption = VALIDATION_LOSS
    highest = max(filter(math.isfinite, loss + validation), default=1.0)
    return box(
        "train-pair",
        chart("Loss", Axis.between("loss", 0, 1.1 * highest), caption, *losses),
        chart(
            "Safe rate",
            Axis.of_shares("fraction of positions"),
            "Where a wrong move would throw away a win or a draw: how often it avoids one.",
            (safe, percent(safe[-1]), ""),
        ),
        key="curves",
    )


def _settings(history: History) -> Node:
    settings = {**history.settings, "device": history.device}
    chips = []
    for name, value in settings.items():
        if value not in (None, [], "auto") and name not in ("name", "edition"):
            shown = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            chips.append(span("chip", element("small", "", name.replace("_", " ")), shown[:80]))
    return box("chips", *chips, role="group", aria_label="Settings", key="settings")
