"""From here to a language model: this model beside GPT-2 small, and how to change a part of it."""

import inspect
import textwrap
from dataclasses import astuple

from tictacformer.data.tokenizer import TOKEN_NAMES, encode
from tictacformer.games import parse_game
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.model.transformer import Attention
from tictacformer.study.scale import GPT2_SMALL, Scale
from tictacformer.ui.components.nodes import (
    Node,
    box,
    element,
    figure,
    formula,
    note,
    row,
    section,
    span,
    svg,
    svg_text,
    table,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.links import link
from tictacformer.ui.visit import Visit, current_visit

EXAMPLE = "X5 O6 X4 O3"
SENTENCE = ("The", "cat", "sat", "on", "the")
# In the order of `Scale`.
MEASURES = (
    "different tokens",
    "tokens read at once",
    "numbers in the stream",
    "blocks",
    "heads in a block",
    "neurons in an MLP",
    "parameters",
)
SAME = (
    "Each token becomes a list of numbers, and its position is added.",
    "Attention, behind a causal mask, is the only place where tokens meet.",
    "Attention and the MLP each read the stream through LayerNorm, and add their result to it.",
    "Every possible next token gets a score. A softmax turns the scores into chances, at some "
    "temperature, and one token is drawn. Then it all runs again.",
    "Training lowers a loss, one step at a time, guided by the gradient.",
)
DIFFERENT = (
    "Nobody has a solver for language. GPT-2 learned by imitation alone, from 40 GB of web text.",
    "Here every position can be checked against perfect play. No one can check every sentence.",
    "GPT-2's neurons switch on along a smooth curve (GELU), and ours at a corner (ReLU). It also "
    "uses one table both to read tokens and to score them.",
    "Chat assistants are far larger again, and are trained further to follow instructions. They "
    "vary the parts, but the plan is still this one.",
)


def show() -> None:
    visit, glossary = current_visit(), Glossary()
    scene(
        "language_model",
        element("h1", "", "From here to a language model"),
        glossary.prose(
            "GPT-2 writes text in the way that this model plays: it reads the tokens so far, and "
            "guesses the next. Its tokens are words and pieces of words. Nearly all the rest is "
            "size.",
            "lm-lead",
        ),
        _same_picture(visit, glossary),
        _sizes(visit, glossary),
        row(
            section("What is the same", _points(SAME, glossary)),
            section("What differs", _points(DIFFERENT, glossary)),
            css="wide lm-even",
        ),
        _change_a_part(visit, glossary),
    )


def _same_picture(visit: Visit, glossary: Glossary) -> Node:
    game = visit.game if visit.game.moves else parse_game(EXAMPLE)
    model = visit.catalogue.models[DEFAULT_VARIANT].load()

    def reads(who: str, tokens: list[str]) -> Node:
        chips = (span("chip", token) for token in tokens)
        return box("", note(f"{who} reads"), box("chips", *chips, span("chip outside", "?")))

    words = box(
        "stack",
        reads("This model", [TOKEN_NAMES[token] for token in encode(game)]),
        reads("GPT-2", list(SENTENCE)),
        glossary.prose(
            "To draw GPT-2, write a word at the start of each lane, and repeat the block in the "
            f"middle {GPT2_SMALL.depth} times. Each lane then ends in a guess at the next word."
        ),
    )
    drawing = picture(DEFAULT_VARIANT, model, game, visit.temperature)
    return section("The same picture", box("lm-picture", words, drawing))


def _sizes(visit: Visit, glossary: Glossary) -> Node:
    ours = Scale.of(visit.catalogue.models[DEFAULT_VARIANT].load())
    rows = (
        [name, f"{small:,}", f"{large:,}", f"× {large / small:,.0f}"]
        for name, small, large in zip(MEASURES, astuple(ours), astuple(GPT2_SMALL), strict=True)
    )
    words = box(
        "stack lm-table",
        glossary.prose(
            "GPT-2 small has the same stream, heads and MLP, and more of each. That adds up to "
            f"{GPT2_SMALL.parameters / ours.parameters:,.0f} times the parameters."
        ),
        table(["", DEFAULT_VARIANT, "GPT-2 small", ""], rows),
    )
    return section("Another size", box("lm-sizes", words, _to_scale(ours)))


def _to_scale(ours: Scale) -> Node:
    side = 280
    dot = round(side * (ours.parameters / GPT2_SMALL.parameters) ** 0.5, 2)
    drawing = svg(
        side,
        side,
        f"A large square for GPT-2 small, and in it a dot for {DEFAULT_VARIANT}",
        element("rect", "fill-belief", width=side, height=side, rx=4, fill_opacity=0.16),
        svg_text("label middle strong", "GPT-2 small", side / 2, side / 2),
        element("rect", "fill-belief", x=30, y=side - 30 - dot / 2, width=dot, height=dot),
        element("circle", "outline thin", cx=30 + dot / 2, cy=side - 30, r=12),
        svg_text("label", DEFAULT_VARIANT, 50, side - 30),
    )
    return figure("Parameters, as areas", drawing)


def _points(points: tuple[str, ...], glossary: Glossary) -> Node:
    return element("ul", "lm-points", *(element("li", "", glossary.prose(p)) for p in points))


def _change_a_part(visit: Visit, glossary: Glossary) -> Node:
    def step(text: str, *shown: Node) -> Node:
        return element("li", "", box("stack", glossary.prose(text), *shown))

    source = textwrap.dedent(inspect.getsource(Attention.forward)).strip()
    steps = element(
        "ol",
        "lm-points",
        step(
            "Open model/transformer.py. This is attention, as the file has it now. Its softmax "
            "turns each row of scores into shares that add up to 100%.",
            box("scrolls", element("pre", "formula", source), tabindex=0),
        ),
        step(
            "Change it. Must the shares add up? With a sigmoid in the softmax's place, each move "
            "gets a share of its own, from 0 to 100%. Guess whether the model will still learn.",
            formula('pattern = hook("pattern", masked_scores.sigmoid())'),
        ),
        step("Train it, under a name of its own.", formula("python train.py --name sigmoid")),
        step(
            "Start the app again, and find your model beside 2-head. The shipped models were "
            "trained for the old code, and will warn you of that until you undo the change.",
            box(
                "toolbar",
                link(visit, "Compare your models", "compare", css="button", section="models"),
            ),
        ),
    )
    without_editing = glossary.prose(
        "Many changes need no editing: the Train page offers other positions, neurons, depths and "
        "widths. docs/experiments.md goes through both ways."
    )
    return section("Change one part yourself", steps, without_editing)
