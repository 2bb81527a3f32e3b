"""One training step, slowly: guess, loss, gradient, nudge, and the guess again."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.formatting import percent, whole_percent
from tictacformer.games.notation import parse_game
from tictacformer.training.demo import MAX_LEARNING_RATE, Guess, SlowStep, Weight
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    box,
    button,
    choices,
    element,
    figure,
    prose,
    span,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.views.train.plots import Axis, Plot, TokenRow, token_rows
from tictacformer.ui.views.train.pupil import NAME, Pupil
from tictacformer.ui.views.train.wording import (
    label_name,
    labelled,
    model_after,
    rate_choices,
    term,
)
from tictacformer.ui.visit import Visit

STAGES = ("guess", "loss", "gradient", "nudge", "again")
# Each has one best move. The label itself always comes from the solver.
EXAMPLES = {
    "win": (parse_game("X0 O3 X1 O4"), "it completes the top row"),
    "block": (parse_game("X0 O4 X1"), "it blocks the top row"),
    "fade": (parse_game("X0 O3 X1 O6 X4 O8"), "it wins, and X2 would not, as X0 is fading"),
}
TABLES = {
    "embedding": "embed.weight",
    "attention": "blocks.0.attention.value.weight",
    "MLP": "blocks.0.mlp.contract.weight",
    "unembedding": "unembed.weight",
}

Shown = tuple[list[Child], list[Child]]  # the words, and the figures beside them


def one_step(visit: Visit, pupil: Pupil) -> Node:
    example = visit.choice("lesson_example", EXAMPLES)
    stage = visit.choice("lesson_stage", STAGES)
    step = pupil.slow_step(EXAMPLES[example][0])
    go = visit.setter("lesson_stage")

    def begin(chosen: str) -> None:
        visit.setter("lesson_example")(chosen)
        go(STAGES[0])

    if stage == "guess":
        words, figures = _guess(step)
    elif stage == "loss":
        words, figures = _loss(step, EXAMPLES[example][1])
    elif stage == "gradient":
        words, figures = _gradient(step)
    elif stage == "nudge":
        words, figures = _nudge(visit, step)
    else:
        words, figures = _again(visit, pupil, step)

    def onward(label: str, to: str, run: Callable[[str], None], css: str = "") -> Node:
        action = Action(f"on to {to}", partial(run, to))
        return button(label, action, css, data_scroll_to="one-step")

    if stage != STAGES[-1]:
        coming = STAGES[STAGES.index(stage) + 1]
        label = "Take the step" if coming == STAGES[-1] else f"Next: the {coming}"
        buttons = [onward(label, coming, go, "primary")]
    else:
        names = list(EXAMPLES)
        buttons = [
            element("button", "button primary", "Next: many steps", data_scroll_to="many-steps"),
            button("Repeat", Action("repeat the step", pupil.end_slow_step)),
            onward("Another example", names[(names.index(example) + 1) % len(names)], begin),
        ]
    return element(
        "section",
        "card",
        box(
            "lesson-bar",
            element("h2", "", "One step, slowly"),
            box("stepper", choices("Stage", STAGES, stage, go, _stage_label)),
            labelled("Example", choices("Example", EXAMPLES, example, begin, str.title)),
        ),
        box(
            "lesson-stage stepped",
            box("stack words", *words, aria_live="polite"),
            box("stack shown", *figures),
            box("toolbar onward-buttons", *buttons),
        ),
        data_anchor="one-step",
    )


def _stage_label(stage: str) -> str:
    return "Guess again" if stage == "again" else stage.title()


def _guess(step: SlowStep) -> Shown:
    prediction = step.guess.prediction
    top = prediction.top_token
    words: list[Child] = [
        prose(
            f"It is {step.game.to_move}'s turn. To the model, a move is a ",
            term("token"),
            ": X2 is X on square 2. With the markers START and PAD there are "
            f"{len(TOKEN_NAMES)}. It reads the moves so far, and gives each token a ",
            term("score"),
            " for coming next.",
        ),
        prose(
            term("Softmax"),
            " turns the scores into probabilities. A higher score gets a larger share, and the "
            "shares add up to 100%.",
        ),
        prose(
            f"Its favourite is {TOKEN_NAMES[top]}, at ",
            whole_percent(prediction.token_probabilities[top]),
            "." if top in prediction.legal_tokens else ", which is not even a legal move.",
        ),
    ]
    rows = [
        TokenRow("scores", prediction.logits),
        TokenRow("after softmax: probabilities", prediction.token_probabilities, shares=True),
    ]
    return words, [
        box(
            "lesson-figures",
            _board("The guess", step.guess, step.steps_before, ringed=False),
            figure("From scores to probabilities", token_rows(rows), about=_about(step)),
        ),
        _picture(step),
    ]


def _loss(step: SlowStep, reason: str) -> Shown:
    guess = step.guess
    words: list[Child] = [
        prose(
            "A solver, which plays perfectly, knows the right answer. That is the ",
            term("label"),
            f". Here it is {label_name(guess)}: {reason}.",
        ),
        prose(
            "The ",
            term("loss"),
            " says in one number how wrong the guess was. It is 0 with 100% on the label, and "
            "climbs ever more steeply as that share shrinks. Training has one aim: less loss.",
        ),
    ]
    return words, [
        _sum(
            "−log",
            (f"{guess.on_label:.3g}", f"the probability on {label_name(guess)}"),
            "=",
            (f"{guess.loss:.2f}", "the loss"),
        ),
        box(
            "lesson-figures",
            _board("The label, ringed", guess, step.steps_before),
            _loss_curve({"": guess}, _about(step)),
        ),
    ]


def _gradient(step: SlowStep) -> Shown:
    rows = [TokenRow("its probability, less 1 for the label", step.flow["logits"][-1])]
    bars = token_rows(rows, step.guess.label, height=110)
    words: list[Child] = [
        prose(
            "Which numbers are to blame? A number's ",
            term("gradient"),
            " says how fast the loss would change if that number rose. Orange: it would rise. "
            f"Blue: it would fall. So the score of {label_name(step.guess)} should go up.",
        ),
        figure("The gradient of each score", bars, about=_about(step)),
        prose(
            term("Backpropagation"),
            " passes the blame back through each part in turn, until every weight has a gradient. "
            "It starts in the last lane. Only attention carries it to the others.",
        ),
    ]
    return words, [_picture(step, backwards=True)]


def _nudge(visit: Visit, step: SlowStep) -> Shown:
    part = visit.choice("lesson_table", TABLES, default="unembedding")
    slopes, rate = step.table_gradient(TABLES[part]), _rate(visit)
    steepest, columns = step.weight(TABLES[part]), slopes.shape[1]
    usual = steepest.row * columns + steepest.column
    cell = visit.number("lesson_weight", usual, 0, slopes.size - 1, scope=(part, step.game))
    weight = step.weight(TABLES[part], divmod(cell, columns))
    words: list[Child] = [
        prose(
            "Look at one weight. Its gradient is the slope of the loss, so a nudge against the "
            "gradient goes downhill. The ",
            term("learning rate"),
            " sets how far to go.",
        ),
        rate_choices("Learning rate of this step", rate, visit.setter("lesson_rate")),
        prose(
            f"All {step.model.parameter_count:,} weights move by this one rule, at once. That is ",
            term("gradient descent"),
            ".",
        ),
    ]
    arithmetic = _sum(
        (_signed(weight.value), "the weight"),
        "−",
        (f"{rate:g}", "learning rate"),
        "×",
        (_signed(weight.gradient), "its gradient"),
        "=",
        (_signed(weight.moved(rate)), "its new value"),
    )
    by_token = part.endswith("embedding")
    pick = visit.setter("lesson_weight")
    table = heatmap(
        f"The gradient of each weight: {part}",
        slopes,
        TOKEN_NAMES if by_token else [str(row) * (row % 4 == 0) for row in range(len(slopes))],
        height=240,
        picked=(weight.row, weight.column),
        on_pick=Action(f"weight of {part}", lambda row, column: pick(row * columns + column)),
        caption="One of the model's tables of weights. Click a cell to look at that weight.",
        about=_about(step),
    )
    tables = choices("Table", TABLES, part, visit.setter("lesson_table"), _capitalised)
    return words, [
        arithmetic,
        box("lesson-pair", _hill(step, weight, rate), box("stack", table, tables), key="weight"),
    ]


def _again(visit: Visit, pupil: Pupil, step: SlowStep) -> Shown:
    rate = _rate(visit)
    pupil.take_slow_step(step, rate)
    lesson, before = pupil.lesson, step.guess
    after = Guess.of(lesson.model, step.game)
    elsewhere = [point.loss for point in lesson.curve[-2:]]
    if lesson.blown_up:
        verdict = "This step would send weights out of all range, so it was not taken."
    elif elsewhere[1] > 1.1 * elsewhere[0]:
        verdict = (
            "But on a sample of other positions, the loss rose from "
            f"{elsewhere[0]:.2f} to {elsewhere[1]:.2f}. So long a step undoes more than it teaches."
        )
    elif after.loss < before.loss:
        verdict = "That is all there is to learning. The rest is repetition."
    elif after.loss > before.loss:
        verdict = "The step was so long that it overshot the valley. Try a smaller rate."
    else:
        verdict = "The gradient was too small to change anything."
    words: list[Child] = [
        prose(f"The same moves, with the new weights. The probability on {label_name(after)}:"),
        _sum(
            (percent(before.on_label, 1), f"loss {before.loss:.2f}"),
            "→",
            (percent(after.on_label, 1), f"loss {after.loss:.2f}"),
        ),
        prose(verdict),
        rate_choices("Learning rate of this step", rate, visit.setter("lesson_rate")),
    ]
    about = f"{NAME}, before and after step {step.steps_before + 1:,}"
    boards = _board("Before", before, step.steps_before), _board("After", after, lesson.step)
    curve = _loss_curve({"before: ": before, "after: ": after}, about)
    return words, [box("lesson-figures three", *boards, curve)]


def _rate(visit: Visit) -> float:
    return visit.number("lesson_rate", 0.03, 0.0, float(MAX_LEARNING_RATE))


def _picture(step: SlowStep, *, backwards: bool = False) -> Node:
    drawing = picture(
        _about(step),
        step.model,
        step.game,
        1.0,
        gradients=step.flow if backwards else None,
        labels={len(step.game.moves): label_name(step.guess)} if backwards else {},
    )
    return box("", drawing, key="picture")


def _board(title: str, guess: Guess, steps: int, *, ringed: bool = True) -> Node:
    """The probabilities are those of all 20 tokens, so the squares need not add up to 100%."""
    prediction = guess.prediction
    legal = {token: prediction.token_probabilities[token] for token in prediction.legal_tokens}
    board = small_board(
        prediction.game,
        {square_of(token): chance for token, chance in legal.items()},
        texts={square_of(t): f"{TOKEN_NAMES[t]}\n{whole_percent(p)}" for t, p in legal.items()},
        ringed=square_of(guess.label[0]) if ringed else None,
    )
    rest = f"and {whole_percent(prediction.illegal_probability)} on illegal tokens"
    return figure(title, board, rest, about=model_after(steps))


def _loss_curve(guesses: dict[str, Guess], about: str) -> Node:
    highest = max(4.5, *(1.1 * guess.loss for guess in guesses.values()))
    plot = Plot(Axis.of_shares("probability on the label"), Axis.between("loss", 0, highest))
    losses = np.geomspace(0.001, highest, 90).tolist()
    dots = [
        plot.dot(guess.on_label, guess.loss, f"{name}{guess.loss:.2f}", "past" * ("before" in name))
        for name, guess in guesses.items()
    ]
    said = ", ".join(f"{name}loss {guess.loss:.2f}" for name, guess in guesses.items())
    curve = plot.line([math.exp(-loss) for loss in losses], losses, "past")
    return figure("The loss is −log of a probability", plot.draw(said, curve, *dots), about=about)


def _hill(step: SlowStep, weight: Weight, rate: float) -> Node:
    """The real loss as this weight alone changes, with the gradient as its tangent."""
    moved, loss, rising = weight.moved(rate), step.guess.loss, weight.gradient > 0
    reach = min(max(4 * abs(moved - weight.value), 1.0), 1000)
    values = np.linspace(weight.value - reach, weight.value + reach, 25).tolist()
    losses = [step.loss_if(weight, value) for value in values]
    margin = max(0.15 * (max(losses) - min(losses)), 0.01)
    plot = Plot(
        Axis.between("the weight's value", values[0], values[-1]),
        Axis.between("loss", max(min(losses) - margin, 0), max(losses) + margin),
    )
    # As long as fits, so that no end is held at the plot's edge and the slope stays true.
    room = min(loss - plot.y.low, plot.y.high - loss) / max(abs(weight.gradient), 1e-9)
    ends = [side * min(reach / 2.5, room) for side in (-1, 1)]
    tangent = plot.line(
        [weight.value + end for end in ends],
        [loss + weight.gradient * end for end in ends],
        "slope up" if rising else "slope down",
    )
    drawing = plot.draw(
        f"The loss has a slope of {weight.gradient:.3g} at this weight's value",
        plot.line(values, losses, "past"),
        tangent,
        plot.dot(weight.value, loss, "now", "past", left=rising),
        plot.dot(moved, step.loss_if(weight, moved), "nudged", below=True, left=not rising),
    )
    caption = "The coloured line is the gradient: the slope where the weight now stands."
    if not weight.gradient:
        caption = "This weight plays no part in this example, so it stays where it is."
    return figure("The loss, if only this weight moves", drawing, caption, about=_about(step))


def _sum(*parts: tuple[str, str] | str) -> Node:
    """A line of arithmetic: numbers with their names underneath, and signs between them."""
    return box(
        "arithmetic",
        *(
            span("sign", part)
            if isinstance(part, str)
            else span("quantity", span("amount", part[0]), span("note", part[1]))
            for part in parts
        ),
    )


def _signed(value: float) -> str:
    return f"{value + 0:.4f}".replace("-", "−")


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _about(step: SlowStep) -> str:
    return model_after(step.steps_before)
