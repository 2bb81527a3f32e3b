"""From here to a language model: GPT-2 live, its sizes, and how to change a part of ours."""

import inspect
import textwrap
from dataclasses import astuple

from tictacformer.language.examples import WHAT_CHATGPT_ADDS
from tictacformer.model.config import DEFAULT_VARIANT
from tictacformer.model.transformer import Attention
from tictacformer.study.scale import GPT2_SMALL, Scale
from tictacformer.ui.components.nodes import (
    Node,
    box,
    disclosure,
    element,
    figure,
    formula,
    prose,
    row,
    section,
    svg,
    svg_text,
    table,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.links import link
from tictacformer.ui.views.language_model.live import live
from tictacformer.ui.visit import Visit, current_visit

# In the order of `Scale`.
MEASURES = (
    "vocabulary",
    "context length",
    "width of the stream",
    "blocks",
    "heads in a block",
    "neurons in an MLP",
    "parameters",
)
DIFFERENT = (
    "The game's heads look by position, such as two moves back. Many of GPT-2's look by content: "
    "change the name, and they follow it.",
    "Nobody has a solver for language. GPT-2 learned only to predict the next token, in 40 GB of "
    "web text, and no one can check every sentence.",
    "Its activation function is GELU, a smooth version of our ReLU, and one matrix both embeds "
    "tokens and gives their logits.",
)


def show() -> None:
    visit = current_visit()
    scene(
        "language_model",
        element("h1", "", "From here to a language model"),
        element(
            "p",
            "lm-lead",
            "GPT-2 writes text in the way that our model plays: it reads the tokens so far, and "
            "predicts the next. Here the very same code runs both.",
        ),
        live(visit),
    )
    scene(
        "language_model_notes",
        _sizes(visit),
        row(
            section("What differs from the game", _points(DIFFERENT)),
            section("What ChatGPT adds", _points(WHAT_CHATGPT_ADDS)),
            css="wide lm-even",
        ),
        _change_a_part(visit),
    )


def _sizes(visit: Visit) -> Node:
    ours = Scale.of(visit.catalogue.models[DEFAULT_VARIANT].load())
    rows = (
        [name, f"{small:,}", f"{large:,}", f"× {large / small:,.0f}"]
        for name, small, large in zip(MEASURES, astuple(ours), astuple(GPT2_SMALL), strict=True)
    )
    words = box(
        "stack lm-table",
        prose(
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


def _points(points: tuple[str, ...]) -> Node:
    return element("ul", "lm-points", *(element("li", "", prose(p)) for p in points))


def _change_a_part(visit: Visit) -> Node:
    def step(text: str, *shown: Node) -> Node:
        return element("li", "", box("stack", prose(text), *shown))

    source = textwrap.dedent(inspect.getsource(Attention.forward)).strip()
    steps = element(
        "ol",
        "lm-points",
        step(
            "Copy model/transformer.py to mine.py. This is attention, as the file has it. Its "
            "softmax turns each row of scores into attention weights that add up to 100%.",
            box("scrolls", element("pre", "formula", source), tabindex=0),
        ),
        step(
            "Change it. Must the weights add up? With a sigmoid in the softmax's place, each move "
            "gets a weight of its own, from 0 to 100%. Guess whether the model will still learn.",
            formula('pattern = hook("pattern", masked_scores.sigmoid())'),
        ),
        step(
            "Train it, and beside it a control: the unchanged model, trained in the same way.",
            formula("python train.py --name sigmoid --model-file mine.py --forward --batch 256"),
            formula("python train.py --name control --forward --batch 256"),
        ),
        step(
            "Start the app again with your file, and compare the two.",
            formula("tictacformer app --model-file mine.py"),
            box(
                "toolbar",
                link(visit, "Compare your models", "compare", css="button", section="models"),
            ),
        ),
    )
    without_editing = prose(
        "Many changes need no editing: the Train page offers other positions, neurons, depths and "
        "widths. docs/experiments.md goes through both ways."
    )
    return box("card", disclosure("Change one part yourself", box("stack", steps, without_editing)))
