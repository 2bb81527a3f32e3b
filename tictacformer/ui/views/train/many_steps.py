"""The same step, many times: the curves, attention taking shape, and a game against the result."""

from functools import partial

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import count, whole_percent
from tictacformer.games.notation import parse_game
from tictacformer.interpret.tracing import trace
from tictacformer.model.config import DEFAULT_TEMPERATURE
from tictacformer.training.demo import BATCH, MAX_LEARNING_RATE, MAX_STEPS, Demo, Point
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Action,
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
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.controls import game_panel
from tictacformer.ui.views.train.plots import Axis, Dot, Line, Plot
from tictacformer.ui.views.train.session import Session
from tictacformer.ui.views.train.wording import labelled, model_after, rate_choices
from tictacformer.ui.visit import Visit

WATCHED_GAME = parse_game("X5 O6 X4 O3 X0 O8 X2 O1 X6 O4")
LOSS_SHOWN = 4.0
FRAME_MS = 30


def many_steps(visit: Visit, session: Session) -> Node:
    demo = session.demo
    return section(
        "Many steps",
        prose(
            "Now the same step, again and again. Each one averages the loss over a fresh batch "
            f"of {BATCH} games, so that the model learns what holds in all of them. Train it. Then "
            "start again with a learning rate of 0.003, and with 3."
        ),
        _controls(visit, session),
        _progress(session),
        box("train-curves", _loss_curve(session), _choice_curve(session), _attention(demo)),
        element("h3", "train-play", "Play it, at any moment"),
        _game(session),
        data_anchor="many-steps",
    )


def _controls(visit: Visit, session: Session) -> Node:
    demo = session.demo
    rate = visit.number("learning_rate", 0.3, 0.0, float(MAX_LEARNING_RATE))

    def more(steps: int) -> Node:
        action = Action(f"train {steps}", partial(session.train_for, steps))
        return button(count(steps, "step"), action if demo.step < MAX_STEPS else None, "primary")

    touched = demo.step or demo.blown_up
    ticker = Action(f"train from {demo.step}", partial(session.train_a_frame, rate))
    return box(
        "train-bar",
        rate_choices("Learning rate", rate, visit.setter("learning_rate")),
        labelled("Train for", box("toolbar", *map(more, (10, 100, 1000)))),
        box(
            "toolbar",
            button("Pause", Action("pause training", session.pause) if session.training else None),
            button("Start again", Action("start again", session.start_again) if touched else None),
        ),
        after(FRAME_MS, ticker) if session.training else None,
    )


def _progress(session: Session) -> Node | None:
    demo = session.demo
    first, now = demo.curve[0], demo.curve[-1]
    if demo.blown_up:
        return notice(
            f"It blew up after {count(demo.step, 'step')}. A step that is too long overshoots, and "
            "meets a steeper slope, which makes the next one longer still. Start again with a "
            "lower learning rate.",
            problem=True,
        )
    said = f"After {count(demo.step, 'step')}" if demo.step else "Untrained"
    said += f": a loss of {now.loss:.2f} on a fixed sample of positions. Its first choice "
    said += f"is a legal move in {whole_percent(now.legal)} of them, and a best one in "
    said += f"{whole_percent(now.best)}."
    if now.loss > 1.2 * first.loss:
        said += " That is worse than where it began: it has stepped too far."
    if demo.step >= MAX_STEPS:
        said += " The demo ends here. A full run, below, goes further."
    return box("notice", said, aria_live="off" if session.training else "polite")


def _steps_axis(session: Session) -> Axis:
    ends = (attempt.curve[-1].step for attempt in session.attempts)
    return Axis.by_tens("steps", max(10, session.goal, session.demo.step, *ends))


def _loss_curve(session: Session) -> Node:
    curve, now = session.demo.curve, session.demo.curve[-1]
    highest = max(point.loss for point in curve)
    wild = highest > LOSS_SHOWN
    axis = Axis.by_tens("loss", max(highest, 10)) if wild else Axis.between("loss", 0, LOSS_SHOWN)
    lines, dots = [], []
    for attempt in session.attempts:
        # One that blew up is drawn as far as the top of the plot.
        beyond = (i + 1 for i, point in enumerate(attempt.curve) if point.loss > axis.high)
        shown = attempt.curve[: next(beyond, None)]
        said = f"rate {', '.join(f'{rate:g}' for rate in attempt.rates)}"
        lines.append(_line(shown, "loss", "past"))
        dots.append(Dot(shown[-1].step, shown[-1].loss, said, "past"))
    css = "wild" * (now.loss > LOSS_SHOWN)
    drawing = Plot(_steps_axis(session), axis).draw(
        f"The loss went from {curve[0].loss:.2f} to {now.loss:.2f}",
        [*lines, _line(curve, "loss", css)],
        [*dots, Dot(now.step, now.loss, f"{now.loss:.2f}", css)],
    )
    caption = "Grey curves are from before you started again." if session.attempts else None
    return figure("The loss: how wrong it is", drawing, caption, about=model_after(now.step))


def _choice_curve(session: Session) -> Node:
    plot = Plot(_steps_axis(session), Axis.of_shares("fraction of positions"))
    curve, now = session.demo.curve, session.demo.curve[-1]
    legal, best = f"legal {whole_percent(now.legal)}", f"best {whole_percent(now.best)}"
    drawing = plot.draw(
        f"Its first choice: {legal}, {best}",
        [_line(curve, "legal", "second"), _line(curve, "best")],
        [Dot(now.step, now.legal, legal, "second"), Dot(now.step, now.best, best)],
    )
    caption = "Nobody tells it the rules. It picks them up from the labels."
    return figure("How good its first choice is", drawing, caption, about=model_after(now.step))


def _line(curve: list[Point], field: str, css: str = "") -> Line:
    return Line([point.step for point in curve], [getattr(point, field) for point in curve], css)


def _attention(demo: Demo) -> Node:
    seen = trace(demo.model, WATCHED_GAME)
    heads = [
        heatmap(
            f"Attention of head {head}",
            pattern,
            seen.labels,
            seen.labels,
            signed=False,
            limit=1,
            about=model_after(demo.step),
        )
        for head, pattern in enumerate(seen["blocks.0.pattern"])
    ]
    faded = sum(seen.by_square(seen.attention())[1].values())
    caption = note(
        "In one game, how much each move (a row) takes from each earlier move (a column). The "
        "last row gives "
        f"{whole_percent(faded)} to moves that have faded from the board."
    )
    return box("train-heads", box("row pair", *heads), caption)


def _game(session: Session) -> Node:
    model, game = session.demo.model, session.table.game
    panel = game_panel(
        session.table, show_verdicts=False, probabilities=predict(model, game).move_probabilities
    )
    return box(
        "train-stage",
        box("stack train-board", *panel),
        box(
            "stack",
            picture(model_after(session.demo.step), model, game, DEFAULT_TEMPERATURE),
            note("When it plays, illegal tokens are set aside, and it samples from the rest."),
        ),
    )
