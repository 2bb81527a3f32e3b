"""The words and figures for each stage of one training step."""

import math
from dataclasses import dataclass

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES, encode, square_of
from tictacformer.formatting import count, percent, whole_percent
from tictacformer.training.demo import MAX_LEARNING_RATE, Example, SingleStep, Weight
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import Action, Child, Node, box, choices, figure, prose, span
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.views.train.plots import Axis, Dot, Line, Plot, TokenRow, token_rows
from tictacformer.ui.views.train.wording import label_name, model_after, rate_choices
from tictacformer.ui.visit import Visit

# The weight matrices on offer: each one's name in the model, and what it does.
MATRICES = {
    "embedding": ("embed.weight", "turns each token into a list of numbers"),
    "attention": ("blocks.0.attention.value.weight", "sets what a move passes on to later moves"),
    "MLP": ("blocks.0.mlp.contract.weight", "sets what each neuron adds when it fires"),
    "unembedding": ("unembed.weight", "turns the last list of numbers into the logits"),
}

Shown = tuple[list[Child], list[Child]]  # the words, and the figures beside them


@dataclass(frozen=True)
class Stages:
    visit: Visit
    paused: SingleStep
    steps_before: int

    @property
    def about(self) -> str:
        return model_after(self.steps_before)

    @property
    def rate(self) -> float:
        return self.visit.number("lesson_rate", 0.03, 0.0, float(MAX_LEARNING_RATE))

    def batch(self, reason: str) -> Shown:
        game, example = self.paused.game, self.paused.example
        words: list[Child] = [
            paragraph(
                "Each step learns from a *batch* of examples. This batch has just one. The model "
                "never sees a board: its input is START and then the moves so far, and each of "
                "these is a *token*. X0 is X on square 0, counting from the top left."
            ),
            paragraph(
                "The right answer is the *label*. It comes from a solver, a program that plays "
                f"perfectly. Here it is {label_name(example)}: {reason}."
            ),
        ]
        tokens = " ".join(TOKEN_NAMES[token] for token in encode(game))
        square = square_of(example.label[0])
        board = small_board(game, texts={square: label_name(example)}, ringed=square)
        return words, [
            _arithmetic((tokens, "the input"), "→", (label_name(example), "the label")),
            box("train-figures", figure("The same example as a board", board)),
        ]

    def forward(self) -> Shown:
        prediction = self.paused.example.prediction
        top = prediction.top_token
        words: list[Child] = [
            paragraph(
                "In the *forward pass* the model reads the input, and gives each of the "
                f"{len(TOKEN_NAMES)} tokens a *logit*: a number that is higher if it expects that "
                "token next. There are 18 moves, and the markers START and PAD."
            ),
            paragraph(
                "*Softmax* turns the logits into probabilities that add up to 100%. A higher "
                "logit gets more."
            ),
            prose(
                f"Its first choice is {TOKEN_NAMES[top]}, at ",
                whole_percent(prediction.token_probabilities[top]),
                "." if top in prediction.legal_tokens else ", which is not even a legal move.",
            ),
        ]
        rows = [
            TokenRow("logits", prediction.logits),
            TokenRow("after softmax: probabilities", prediction.token_probabilities, shares=True),
        ]
        return words, [
            box(
                "train-figures",
                _board("The prediction", self.paused.example, self.about, ringed=False),
                figure("From logits to probabilities", token_rows(rows), about=self.about),
            ),
            self._picture(),
        ]

    def loss(self) -> Shown:
        example = self.paused.example
        words: list[Child] = [
            paragraph(
                "The *loss* says in one number how wrong the prediction was. It is 0 with 100% on "
                "the label, and climbs ever more steeply as that probability shrinks. Training "
                "has one aim: less loss."
            ),
            paragraph(
                "This loss is the *negative log-likelihood* (nll), also called the cross-entropy. "
                "Language models use it too."
            ),
        ]
        return words, [
            _arithmetic(
                "−log",
                (f"{example.on_label:.3g}", f"the probability of {label_name(example)}"),
                "=",
                (f"{example.loss:.2f}", "the loss"),
            ),
            box(
                "train-figures",
                _board("The label, ringed", example, self.about),
                _loss_curve({"": example}, self.about),
            ),
        ]

    def backward(self) -> Shown:
        example, of_logits = self.paused.example, self.paused.activation_gradients["logits"][-1]
        rows = [TokenRow("its probability, less 1 for the label", of_logits)]
        bars = token_rows(rows, example.label, height=110)
        words: list[Child] = [
            paragraph(
                "Which numbers are to blame? A number's *gradient* says how fast the loss would "
                "change if that number rose. Orange: it would rise. Blue: it would fall. So the "
                f"logit of {label_name(example)} should go up."
            ),
            figure("The gradient of each logit", bars, about=self.about),
            paragraph(
                "The *backward pass*, or backpropagation, works back through each part in turn, "
                "until every weight has a gradient. It starts in the last token's row. Only "
                "attention carries it to the others."
            ),
        ]
        return words, [self._picture(backwards=True)]

    def step(self) -> Shown:
        visit, paused, rate = self.visit, self.paused, self.rate
        part = visit.choice("lesson_table", MATRICES, default="unembedding")
        name, purpose = MATRICES[part]
        slopes = paused.gradient(name)
        steepest, columns = paused.weight(name), slopes.shape[1]
        usual = steepest.row * columns + steepest.column
        cell = visit.number("lesson_weight", usual, 0, slopes.size - 1, scope=(part, paused.game))
        weight = paused.weight(name, divmod(cell, columns))
        words: list[Child] = [
            paragraph(
                "Look at one weight. Its gradient is the slope of the loss, so a small change "
                "against the gradient goes downhill. The *learning rate* sets how far to go."
            ),
            self._rate_choices(),
            paragraph(
                f"All {paused.model.parameter_count:,} weights move by this rule at once. That is "
                "one step of *gradient descent*."
            ),
        ]
        arithmetic = _arithmetic(
            (_signed(weight.value), "the weight"),
            "−",
            (f"{rate:g}", "learning rate"),
            "×",
            (_signed(weight.gradient), "its gradient"),
            "=",
            (_signed(weight.moved(rate)), "its new value"),
        )
        numbered = [str(row) * (row % 4 == 0) for row in range(len(slopes))]
        pick = visit.setter("lesson_weight")
        matrix = heatmap(
            f"The gradient of each weight: {part}",
            slopes,
            TOKEN_NAMES if part.endswith("embedding") else numbered,
            height=240,
            picked=(weight.row, weight.column),
            on_pick=Action(f"weight of {part}", lambda row, column: pick(row * columns + column)),
            caption=f"This matrix (table) of weights {purpose}. Click a cell to look at it.",
            about=self.about,
        )
        matrices = choices("Matrix", MATRICES, part, visit.setter("lesson_table"), _capitalised)
        hill = _loss_by_weight(paused, weight, rate, self.about)
        pair = box("train-pair", hill, box("stack", matrix, matrices), key="weight")
        return words, [arithmetic, pair]

    def result(self, repeats: int) -> Shown:
        """The example before and after the step, which has already been taken `repeats` times."""
        before, after, tried = self.paused, self.paused.taken(self.rate), 1
        while after and tried <= repeats:
            before, after, tried = after, after.taken(self.rate), tried + 1
        old, new = before.example, (after or before).example
        words: list[Child] = [
            prose(f"The same input, with the new weights. The probability of {label_name(new)}:"),
            _arithmetic(
                (percent(old.on_label, 1), f"loss {old.loss:.2f}"),
                "→",
                (percent(new.on_label, 1), f"loss {new.loss:.2f}"),
            ),
            prose(_verdict(before, after)),
            self._rate_choices(),
            prose("This was a trial on a copy, so your model is as it was."),
        ]
        about = f"a copy of {self.about}"
        return words, [
            box(
                "train-figures three",
                _board("Before", old, f"after {count(tried - 1, 'trial step')}"),
                _board("After", new, f"after {count(tried - (not after), 'trial step')}"),
                _loss_curve({"before: ": old, "after: ": new}, about),
            )
        ]

    def _rate_choices(self) -> Node:
        choose = self.visit.setter("lesson_rate")
        return rate_choices("Learning rate of this step", self.rate, choose)

    def _picture(self, *, backwards: bool = False) -> Node:
        paused = self.paused
        drawing = picture(
            self.about,
            paused.model,
            paused.game,
            1.0,
            gradients=paused.activation_gradients if backwards else None,
            labels={len(paused.game.moves): label_name(paused.example)} if backwards else {},
        )
        return box("", drawing, key="picture")


def _verdict(before: SingleStep, after: SingleStep | None) -> str:
    if after is None:
        return "This step would send weights out of all range, so it was not taken."
    if after.example.loss > before.example.loss:
        return "The step was so long that it overshot, and the loss rose. Try a lower rate."
    if after.sample_loss > 1.1 * before.sample_loss:
        return (
            f"But on a sample of other positions, the loss rose from {before.sample_loss:.2f} to "
            f"{after.sample_loss:.2f}. So long a step on one example undoes more than it teaches."
        )
    if after.example.loss < before.example.loss:
        return "That is all there is to learning. The rest is repetition, on other examples."
    return "The step was too small to change anything."


def _board(title: str, example: Example, about: str, *, ringed: bool = True) -> Node:
    """The probabilities are those of all 20 tokens, so the squares need not add up to 100%."""
    prediction = example.prediction
    legal = {token: prediction.token_probabilities[token] for token in prediction.legal_tokens}
    board = small_board(
        prediction.game,
        {square_of(token): probability for token, probability in legal.items()},
        texts={square_of(t): f"{TOKEN_NAMES[t]}\n{whole_percent(p)}" for t, p in legal.items()},
        ringed=square_of(example.label[0]) if ringed else None,
    )
    rest = f"and {whole_percent(prediction.illegal_probability)} on illegal tokens"
    return figure(title, board, rest, about=about)


def _loss_curve(examples: dict[str, Example], about: str) -> Node:
    highest = max(4.5, *(1.1 * example.loss for example in examples.values()))
    plot = Plot(Axis.of_shares("probability of the label"), Axis.between("loss", 0, highest))
    losses = np.geomspace(0.001, highest, 90).tolist()
    dots = [
        Dot(
            example.on_label, example.loss, f"{name}{example.loss:.2f}", "past" * ("before" in name)
        )
        for name, example in examples.items()
    ]
    said = ", ".join(f"{name}loss {example.loss:.2f}" for name, example in examples.items())
    curve = Line([math.exp(-loss) for loss in losses], losses, "past")
    return figure("The loss is −log of a probability", plot.draw(said, [curve], dots), about=about)


def _loss_by_weight(step: SingleStep, weight: Weight, rate: float, about: str) -> Node:
    """The real loss as this weight alone changes, with the gradient as its tangent."""
    moved, loss = weight.moved(rate), step.example.loss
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
    tangent = Line(
        [weight.value + end for end in ends],
        [loss + weight.gradient * end for end in ends],
        "slope up" if weight.gradient > 0 else "slope down",
    )
    drawing = plot.draw(
        f"The loss has a slope of {weight.gradient:.3g} at this weight's value",
        [Line(values, losses, "past"), tangent],
        [Dot(weight.value, loss, "now", "past"), Dot(moved, step.loss_if(weight, moved), "new")],
    )
    caption = "The coloured line is the gradient: the slope where the weight now stands."
    if not weight.gradient:
        caption = "This weight plays no part in this example, so it stays where it is."
    return figure("The loss, if only this weight moves", drawing, caption, about=about)


def _arithmetic(*parts: tuple[str, str] | str) -> Node:
    """Numbers with their names underneath, and signs between them."""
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
