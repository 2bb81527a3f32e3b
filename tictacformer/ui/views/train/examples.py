"""How one game becomes many examples, and what the causal mask hides from each."""

import math
from functools import partial
from statistics import mean

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.formatting import whole_percent
from tictacformer.games.notation import parse_game
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.training.demo import Example, examples_in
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
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.links import link
from tictacformer.ui.views.train.session import Session
from tictacformer.ui.views.train.wording import label_name, model_after
from tictacformer.ui.visit import Visit

GAME = parse_game("X5 O6 X4 O3 X0 O8")  # perfect play, so each move is among its own labels


def many_examples(visit: Visit, session: Session) -> Node:
    model, about = session.demo.model, model_after(session.demo.step)
    seen, examples = trace(model, GAME), examples_in(model, GAME)
    chosen = visit.number("lesson_place", 3, 0, len(examples) - 1)
    choose = visit.setter("lesson_place")
    header = (span("", text) for text in ("input", "label", "probability", "loss"))
    rows = [
        element(
            "button",
            "example",
            *_cells(seen, pos, example),
            data_action=Action(f"example {pos}", partial(choose, pos)),
            aria_pressed=str(pos == chosen).lower(),
            aria_label=_said(seen, pos, example),
        )
        for pos, example in enumerate(examples)
    ]
    total = note(
        "Hatched moves are hidden by the mask, and the red one would give the answer away. Where "
        "several moves are equally good, the label is all of them. The game's loss is the mean of "
        "its rows: "
        f"{mean(example.loss for example in examples):.2f}."
    )
    label = {square_of(token): 1.0 for token in examples[chosen].label}
    board = small_board(GAME.after(chosen), label, texts=dict.fromkeys(label, "label"))
    words = box(
        "stack words",
        prose(
            "The model predicts the next move after every token, not only the last. So one "
            f"forward pass over a game of {len(GAME.moves)} moves gives {len(examples)} examples, "
            "one in each row here."
        ),
        paragraph(
            "But the answer is often the very next token, which attention could simply copy. The "
            "*causal mask* hides all later moves, as they are hidden in a real game."
        ),
        box(
            "toolbar",
            link(visit, "See a model without it", "compare", css="button", question="mask"),
        ),
    )
    return section(
        "One game, many examples",
        box(
            "train-stage",
            words,
            box(
                "train-examples",
                box("examples", box("example note", *header), *rows, total),
                figure(
                    f"The example that ends in {seen.labels[chosen]}",
                    board,
                    _said(seen, chosen, examples[chosen]),
                ),
            ),
        ),
        about=about,
        data_anchor="many-examples",
    )


def _hidden(seen: Trace, pos: int) -> list[bool]:
    return [math.isinf(value) for value in seen["mask"][0, pos]]


def _cells(seen: Trace, pos: int, example: Example) -> list[Node]:
    chips = []
    for other, (name, hidden) in enumerate(zip(seen.labels, _hidden(seen, pos), strict=True)):
        is_answer = other == pos + 1 and seen.tokens[other] in example.label
        css = "masked" + " answer" * is_answer if hidden else "latest" * (other == pos)
        chips.append(span(f"chip {css}", name))
    return [
        span("reads", *chips),
        span("label-tokens", " ".join(TOKEN_NAMES[token] for token in example.label)),
        span("share", whole_percent(example.on_label), style=f"--share:{example.on_label:.1%}"),
        span("", f"{example.loss:.2f}"),
    ]


def _said(seen: Trace, pos: int, example: Example) -> str:
    masked = list(zip(seen.labels, _hidden(seen, pos), strict=True))
    read, hidden = (" ".join(n for n, h in masked if h == wanted) for wanted in (False, True))
    label = label_name(example)
    return f"It reads {read}, and should answer {label}. The mask hides {hidden or 'nothing'}."
