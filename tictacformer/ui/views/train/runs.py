"""One run or model: its state, its curves and settings, and what can be done with it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.evaluation.curves import curve_of, training_curves
from tictacformer.evaluation.stock import why_not_stock
from tictacformer.formatting import percent
from tictacformer.offline import open_models, page_html
from tictacformer.runs.catalogue import Entry, file_stem
from tictacformer.runs.folder import History, Run
from tictacformer.script.train import hyperparameters
from tictacformer.training.config import TrainConfig
from tictacformer.ui import background
from tictacformer.ui.charts import show_chart
from tictacformer.ui.hosting import read_only
from tictacformer.ui.measurements import measured
from tictacformer.ui.visit import Visit, current_visit
from tictacformer.ui.widgets import link, linked, show_problem

BLEW_UP = (
    "Its steps were so long that the weights grew without bound. Resuming would repeat the same "
    "steps, so try a lower learning rate."
)


def begin(run: Run, config: TrainConfig, device: str, *, resume: bool = False) -> None:
    """Start a run, note that this visitor did, and put it on show."""
    started = background.start(run, config, device, resume=resume)
    st.session_state.setdefault("started", {})[run] = started
    current_visit().choices["run"] = _name_of(run)


def show(visit: Visit, problem: str) -> bool:
    """Returns whether any run is training."""
    catalogue, known = visit.catalogue, background.known_runs()
    training = [run for run in known if background.is_training(run)]
    # A checkpoint that the catalogue neither lists nor refuses is not a model of the game.
    ours = catalogue.models | catalogue.refused
    own = {_name_of(r): r for r in known if _name_of(r) in ours or not r.checkpoint.exists()}
    names = list(dict.fromkeys([*own, *catalogue.listed()]))
    latest = max(own, key=lambda name: _recency(own[name], training), default=visit.entry.run_name)
    name = st.selectbox("Run", names, **linked("run", names, latest))

    entry = catalogue.models.get(name)
    path = entry.path if entry else own[name].checkpoint
    run = own.get(name) or Run.of(path)
    history, problems = None, [catalogue.refused.get(name), problem]
    try:
        if run.history_file.exists() or run.resume_file.exists():
            history = run.history()
    except InputError as error:  # Visitors see the run's name, and not the server's path.
        problems.append(str(error).replace(str(run.folder / run.name), name))

    with st.container(horizontal=True, vertical_alignment="center"):
        state = _state(run, history, run in training)
        st.subheader(state, anchor=False)
        if not read_only():
            _buttons(run, state)
        if entry:
            link("Play it", "play", model=name)
    process = background.processes().get(run)
    with st.container():
        if state == "Blew up":
            st.error(BLEW_UP)
        elif process:
            problems.append(process.error)
        if any(problems):
            show_problem("Something is wrong with this run.", "\n".join(filter(None, problems)))
    with st.container():
        if history and history.rows:
            _curves(history)
        elif run in training:
            st.caption("No step yet.")
    with st.container(horizontal=True):
        if entry:
            _downloads(entry)
    if history:
        settings = {**history.settings, "device": history.device}
        lines = (f"{key}: {value}" for key, value in settings.items() if value not in (None, []))
        st.expander("Settings").text("\n".join(lines))
    return bool(training)


def _name_of(run: Run) -> str:
    return (run.folder / run.name).as_posix()


def _recency(run: Run, training: list[Run]) -> tuple[bool, float]:
    """A run in training comes first, and then the one that was saved last."""
    if run not in training:
        with suppress(OSError):
            return False, run.history_file.stat().st_mtime
    return run in training, 0


def _state(run: Run, history: History | None, is_training: bool) -> str:
    if is_training:
        return "Stopping" if run.stop_file.exists() and run.is_training else "Training"
    if history and history.blew_up_at is not None:
        return "Blew up"
    if history and history.finished:
        return "Finished"
    if history or (run in background.processes() and not run.exists):
        return "Unfinished"
    return "No record of training"


def _buttons(run: Run, state: str) -> None:
    """Stop and Resume each keep their place, so that a double click cannot do both."""
    if state == "Blew up":
        _button("Start a new run at a tenth of the rate", partial(_retry, run))
    if state not in ("Training", "Stopping", "Unfinished"):
        return
    stop, process = partial(background.stop, run), background.processes().get(run)
    is_own = process and process.running and process is st.session_state.get("started", {}).get(run)
    if state == "Training" and not is_own:
        with st.popover("Stop"):
            st.write("This run was not started in this visit, so it may be someone else's.")
            _button("Stop it anyway", stop)
    else:
        _button("Stop", stop, state == "Training")

    device = "auto"
    with suppress(InputError):  # A click on Resume reports it.
        device = background.how_to_resume(run)[1] if state == "Unfinished" else device
    if background.has_device(device):
        _button("Resume", partial(_resume, run, device), state == "Unfinished")
    if device.startswith("cuda"):
        _button("Resume on the CPU", partial(_resume, run, "cpu"))


def _button(label: str, action: Callable[[], None], is_enabled: bool = True) -> None:
    def attempt() -> None:
        try:
            action()
        except InputError as error:
            st.session_state["run problem"] = str(error)

    st.button(label, on_click=attempt, disabled=not is_enabled)


def _resume(run: Run, device: str) -> None:
    begin(run, background.how_to_resume(run)[0], device, resume=True)


def _retry(run: Run) -> None:
    config, device = background.how_to_resume(run)
    _, _, rate = hyperparameters(config)
    new_run = background.named_run(background.free_name(), run.name)
    device = device if background.has_device(device) else "cpu"
    begin(new_run, replace(config, learning_rate=rate / 10), device)


def _curves(history: History) -> None:
    last = history.rows[-1]
    said = f"Step {history.step:,} of {history.total_steps:,}: loss {last['loss']:.3f}"
    said += f", safe rate {percent(last['safe'])}" if "safe" in last else ""
    st.progress(min(history.step / history.total_steps, 1.0), said)
    charts = {
        "Loss": {"training": "loss", "validation": "validation_loss"},
        "Rates, on a sample of positions": {"safe": "safe", "best": "best", "legal": "legal"},
    }
    for column, (title, metrics) in zip(st.columns(2), charts.items(), strict=True):
        curves = {n: [curve] for n, m in metrics.items() if (curve := curve_of(history.rows, m))}
        figure = training_curves(curves, title, percent=title != "Loss", log_x=True)
        with column:
            show_chart(figure.update_layout(legend={"orientation": "h", "y": -0.25}), title)
    st.caption(
        "Each recipe has a loss of its own. A validation loss is on games that are never trained "
        "on: if it rises while the training loss falls, the model is overfitting. The safe rate is "
        "how often it avoids a move that would throw away a win or a draw."
    )


def _downloads(entry: Entry) -> None:
    st.download_button("Download", entry.path.read_bytes, entry.file_name, on_click="ignore")
    reason = measured(why_not_stock, entry)
    st.download_button(
        "Download as a page",
        partial(_page, entry),
        f"tictacformer-{file_stem(entry.name)}.html",
        "text/html",
        help="Only a model that runs the stock code can be a page."
        if reason
        else "One HTML file that tells the story of this model and plays it, offline.",
        on_click="ignore",
        disabled=reason is not None,
    )


@lru_cache(maxsize=4)
def _page(entry: Entry) -> str:
    return page_html({**open_models(), entry.name: entry.load()}, first=entry.name)
