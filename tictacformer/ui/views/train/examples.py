"""How one game becomes many examples, and what the causal mask hides from each."""

import math
from functools import partial
from statistics import mean

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.formatting import whole_percent
from tictacformer.games.notation import parse_game
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.training.demo import Guess, examples_in
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    element,
    figure,
    note,
    prose,
    section,
    span,
)
from tictacformer.ui.links import link
from tictacformer.ui.views.train.pupil import Pupil
from tictacformer.ui.views.train.wording import label_name, model_after, term
from tictacformer.ui.visit import Visit

GAME = parse_game("X5 O6 X4 O3 X0 O8")  # perfect play, so each move is among its own labels


def many_examples(visit: Visit, pupil: Pupil) -> Node:
    model, about = pupil.lesson.model, model_after(pupil.lesson.step)
    seen, guesses = trace(model, GAME), examples_in(model, GAME)
    chosen = visit.number("lesson_place", 3, 0, len(guesses) - 1)
    choose = visit.setter("lesson_place")
    header = (span("", text) for text in ("what the lane reads", "label", "chance", "loss"))
    rows = [
        element(
            "button",
            "example",
            *_cells(seen, place, guess),
            data_action=Action(f"example {place}", partial(choose, place)),
            aria_pressed=str(place == chosen).lower(),
            aria_label=_said(seen, place, guess),
        )
        for place, guess in enumerate(guesses)
    ]
    total = note(
        "Hatched moves are masked, and the red one would give the answer away. Where several moves "
        "are equally good, the label is all of them. The game's loss is the mean of its rows: "
        f"{mean(guess.loss for guess in guesses):.2f}."
    )
    label = {square_of(token): 1.0 for token in guesses[chosen].label}
    board = small_board(GAME.after(chosen), label, texts=dict.fromkeys(label, "label"))
    words = box(
        "stack words",
        prose(
            "Every lane ends in a guess of its own, for the move after it. So one pass over a "
            f"game of {len(GAME.moves)} moves gives {len(guesses)} examples, one in each row here."
        ),
        prose(
            "But the answer often stands in the very next lane, where attention could copy it. "
            "The ",
            term("causal mask"),
            " hides all later moves, as they are hidden in a real game.",
        ),
        box(
            "toolbar",
            link(visit, "See a model without it", "compare", css="button", question="mask"),
        ),
    )
    return section(
        "One game, many examples",
        box(
            "lesson-stage",
            words,
            box(
                "lesson-examples",
                box("examples", box("example note", *header), *rows, total),
                figure(
                    f"The example of lane {seen.labels[chosen]}",
                    board,
                    _said(seen, chosen, guesses[chosen]),
                ),
            ),
        ),
        about=about,
        data_anchor="many-examples",
    )


def _hidden(seen: Trace, place: int) -> list[bool]:
    return [math.isinf(value) for value in seen["mask"][0, place]]


def _cells(seen: Trace, place: int, guess: Guess) -> list[Node]:
    chips = []
    for other, (name, hidden) in enumerate(zip(seen.labels, _hidden(seen, place), strict=True)):
        is_answer = other == place + 1 and seen.tokens[other] in guess.label
        css = "masked" + " answer" * is_answer if hidden else "latest" * (other == place)
        chips.append(span(f"chip {css}", name))
    return [
        span("reads", *chips),
        span("label-tokens", " ".join(TOKEN_NAMES[token] for token in guess.label)),
        span("share", whole_percent(guess.on_label), style=f"--share:{guess.on_label:.1%}"),
        span("", f"{guess.loss:.2f}"),
    ]


def _said(seen: Trace, place: int, guess: Guess) -> str:
    masked = list(zip(seen.labels, _hidden(seen, place), strict=True))
    read, hidden = (" ".join(n for n, h in masked if h == wanted) for wanted in (False, True))
    label = label_name(guess)
    return f"It reads {read}, and should answer {label}. The mask hides {hidden or 'nothing'}."
