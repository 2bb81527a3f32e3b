"""The same step, many times: the curves, attention taking shape, and a game against the result."""

from functools import partial

from tictacformer.evaluation.predictions import predict
from tictacformer.formatting import count, whole_percent
from tictacformer.games.notation import parse_game
from tictacformer.interpret.tracing import trace
from tictacformer.model.config import DEFAULT_TEMPERATURE
from tictacformer.training.demo import BATCH, MAX_LEARNING_RATE, MAX_STEPS, Lesson, Point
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
from tictacformer.ui.views.train.one_step import STAGES
from tictacformer.ui.views.train.plots import Axis, Plot
from tictacformer.ui.views.train.pupil import Pupil
from tictacformer.ui.views.train.wording import labelled, model_after, rate_choices, term
from tictacformer.ui.visit import Visit

WATCHED_GAME = parse_game("X5 O6 X4 O3 X0 O8 X2 O1 X6 O4")
LOSS_SHOWN = 4.0
FRAME_MS = 30


def many_steps(visit: Visit, pupil: Pupil) -> Node:
    lesson = pupil.lesson
    return section(
        "Many steps",
        prose(
            "Now the same step, again and again. Each one averages the loss over a fresh ",
            term("batch"),
            f" of {BATCH} games, so that it learns what holds in all of them. Train it. Then start "
            "again with a learning rate of 0.003, and with 3.",
        ),
        _controls(visit, pupil),
        _progress(pupil),
        box("lesson-curves", _loss_curve(pupil), _choice_curve(pupil), _attention(lesson)),
        element("h3", "lesson-play", "Play it, at any moment"),
        _game(pupil),
        data_anchor="many-steps",
    )


def _controls(visit: Visit, pupil: Pupil) -> Node:
    lesson = pupil.lesson
    rate = visit.number("learning_rate", 0.3, 0.0, float(MAX_LEARNING_RATE))

    def leave_slow_step() -> None:
        """It was a step from weights that are now gone."""
        if visit.choice("lesson_stage", STAGES) == STAGES[-1]:
            visit.setter("lesson_stage")(STAGES[0])

    def frame() -> None:
        leave_slow_step()
        pupil.train_a_frame(rate)

    def start_again() -> None:
        leave_slow_step()
        pupil.start_again()

    def more(steps: int) -> Node:
        action = Action(f"train {steps}", partial(pupil.train_for, steps))
        return button(count(steps, "step"), action if lesson.step < MAX_STEPS else None, "primary")

    touched = lesson.step or lesson.blown_up
    ticker = Action(f"train from {lesson.step}", frame)
    return box(
        "lesson-bar",
        rate_choices("Learning rate", rate, visit.setter("learning_rate")),
        labelled("Train for", box("toolbar", *map(more, (10, 100, 1000)))),
        box(
            "toolbar",
            button("Pause", Action("pause training", pupil.pause) if pupil.training else None),
            button("Start again", Action("start again", start_again) if touched else None),
        ),
        after(FRAME_MS, ticker) if pupil.training else None,
    )


def _progress(pupil: Pupil) -> Node | None:
    lesson = pupil.lesson
    first, now = lesson.curve[0], lesson.curve[-1]
    if lesson.blown_up:
        return notice(
            f"It blew up after {count(lesson.step, 'step')}, at a loss of {_loss(now.loss)}. A "
            "step that is too long overshoots, and meets a steeper slope, which makes the next one "
            "longer still. Start again with a smaller learning rate.",
            problem=True,
        )
    said = f"After {count(lesson.step, 'step')}" if lesson.step else "Untrained"
    said += f": a loss of {_loss(now.loss)} on a fixed sample of positions. Its favourite token "
    said += f"is a legal move in {whole_percent(now.legal)} of them, and a best one in "
    said += f"{whole_percent(now.best)}."
    if now.loss > 1.2 * first.loss:
        said += " That is worse than where it began: it has stepped too far."
    if lesson.step >= MAX_STEPS:
        said += " The lesson ends here. A full run, below, goes further."
    return box("notice", said, aria_live="off" if pupil.training else "polite")


def _loss(loss: float) -> str:
    return f"{loss:.2f}" if loss < 100 else f"{loss:,.0f}"


def _steps_axis(pupil: Pupil) -> Axis:
    ends = (attempt.curve[-1].step for attempt in pupil.attempts)
    return Axis.by_tens("steps", max(10, pupil.goal, pupil.lesson.step, *ends))


def _loss_curve(pupil: Pupil) -> Node:
    curve, now = pupil.lesson.curve, pupil.lesson.curve[-1]
    highest = max(point.loss for point in curve)
    wild = highest > LOSS_SHOWN
    axis = Axis.by_tens("loss", max(highest, 10)) if wild else Axis.between("loss", 0, LOSS_SHOWN)
    plot, marks = Plot(_steps_axis(pupil), axis), []
    for attempt in pupil.attempts:
        # One that blew up is drawn as far as the top of the plot.
        beyond = (i + 1 for i, point in enumerate(attempt.curve) if point.loss > axis.high)
        shown = attempt.curve[: next(beyond, None)]
        said = f"rate {', '.join(f'{rate:g}' for rate in attempt.rates)}"
        marks.append(plot.line(*_columns(shown, "loss"), "past"))
        marks.append(plot.dot(shown[-1].step, shown[-1].loss, said, "past"))
    css = "wild" * (now.loss > LOSS_SHOWN)
    marks.append(plot.line(*_columns(curve, "loss"), css))
    marks.append(plot.dot(now.step, now.loss, _loss(now.loss), css, below=not wild))
    drawing = plot.draw(f"The loss went from {_loss(curve[0].loss)} to {_loss(now.loss)}", *marks)
    caption = "Grey curves are from before you started again." if pupil.attempts else None
    return figure("How wrong it is", drawing, caption, about=model_after(now.step))


def _choice_curve(pupil: Pupil) -> Node:
    plot = Plot(_steps_axis(pupil), Axis.of_shares("share of positions"))
    curve, now = pupil.lesson.curve, pupil.lesson.curve[-1]
    legal, best = f"legal {whole_percent(now.legal)}", f"best {whole_percent(now.best)}"
    drawing = plot.draw(
        f"Its favourite token: {legal}, {best}",
        plot.line(*_columns(curve, "legal"), "second"),
        plot.line(*_columns(curve, "best")),
        plot.dot(now.step, now.legal, legal, "second"),
        plot.dot(now.step, now.best, best, below=now.legal - now.best < 0.13),
    )
    caption = "Nobody tells it the rules. It picks them up from the labels."
    return figure("How good its favourite is", drawing, caption, about=model_after(now.step))


def _columns(curve: list[Point], field: str) -> tuple[list[int], list[float]]:
    return [point.step for point in curve], [getattr(point, field) for point in curve]


def _attention(lesson: Lesson) -> Node:
    seen = trace(lesson.model, WATCHED_GAME)
    heads = [
        heatmap(
            f"Where head {head} looks",
            pattern,
            seen.labels,
            seen.labels,
            signed=False,
            limit=1,
            about=model_after(lesson.step),
        )
        for head, pattern in enumerate(seen["blocks.0.pattern"])
    ]
    faded = sum(seen.by_square(seen.attention())[1].values())
    caption = note(
        "Attention in one game: each row is a move, looking back. The last row gives "
        f"{whole_percent(faded)} to moves that have faded from the board."
    )
    return box("lesson-heads", box("row pair", *heads), caption)


def _game(pupil: Pupil) -> Node:
    model, game = pupil.lesson.model, pupil.table.game
    panel = game_panel(
        pupil.table, show_verdicts=False, chances=predict(model, game).move_probabilities
    )
    return box(
        "lesson-stage",
        box("stack lesson-board", *panel),
        box(
            "stack",
            picture(model_after(pupil.lesson.step), model, game, DEFAULT_TEMPERATURE),
            note("When it plays, illegal tokens are set aside, and it draws among the rest."),
        ),
    )
