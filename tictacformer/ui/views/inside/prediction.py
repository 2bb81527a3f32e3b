"""The way out of the model: from the last token's stream to a move."""

from functools import partial

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.evaluation.predictions import Prediction
from tictacformer.formatting import small_percent, whole_percent
from tictacformer.interpret.arithmetic import logit_terms
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE, VOCAB_SIZE
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.boards import small_board, verdict_board
from tictacformer.ui.components.figures import heatmap, token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    about,
    choices,
    figure,
    formula,
    note,
    prose,
    row,
)
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.decision import Decision
from tictacformer.ui.views.inside.close_up import (
    NO_SUM,
    CloseUp,
    Subject,
    number,
    products,
    source,
)

TIE = 0.005  # a gap between logits that would be shown as 0.00


def prediction(subject: Subject) -> CloseUp:
    visit, seen = subject.visit, subject.seen
    game, said = seen.game, seen.prediction(visit.temperature)
    scope = (game, visit.model_name)
    name = visit.choice("logit", TOKEN_NAMES, TOKEN_NAMES[said.top_token], scope=scope)
    token = TOKEN_NAMES.index(name)
    pick = Action("pick logit", lambda _, column: visit.setter("logit")(TOKEN_NAMES[column]))
    boards = (
        figure("The move", small_board(game, said.move_probabilities), "Legal tokens only."),
        figure("Perfect play", verdict_board(game, solve(game))),
    )
    return CloseUp(
        finding=_finding(said, subject.moment.decision),
        words=[
            paragraph(
                "At the end, the last token's stream is compared with one vector for each token, "
                f"the *unembedding*. That gives {VOCAB_SIZE} *logits*: the higher, the likelier "
                "that token is to come next."
            ),
            paragraph(
                "A *softmax* turns the logits into probabilities that add up to 100%, and the move "
                "is drawn by those. First they are divided by the *temperature*: a low one widens "
                "the favourite's lead, and a high one makes the model gamble."
            ),
            paragraph(
                "The other rows predict moves that were made already, which training learns from. "
                "Beside each in the picture stands the *solver*, which knows perfect play: ✓ for a "
                "best move, ≈ for another that keeps the result, and ✗ for a mistake."
            ),
        ],
        to_try=[
            prose("Raise the temperature. Which moves gain?"),
            choices(
                "Set the temperature",
                (0.0, DEFAULT_TEMPERATURE, 1.0, MAX_TEMPERATURE),
                visit.temperature,
                partial(setattr, visit, "temperature"),
                "{:g}".format,
            ),
            None if game.is_over else row(*boards, css="pair"),
        ],
        figures=[
            heatmap(
                "Logits",
                said.logits[None],
                seen.labels[-1:],
                TOKEN_NAMES,
                height=24,
                picked=(0, token),
                on_pick=pick,
                caption="Click a logit, and see its arithmetic below.",
            ),
            token_bars(
                "Probabilities of the next token", said, "A grey name, or a red bar, is not legal."
            ),
        ],
        about=about(visit.model_name, temperature=visit.temperature),
        source=source(seen.model.forward, ["ln_final", "logits"]),
        arithmetic=_arithmetic(subject, said, token),
        has_pick="logit" in visit.on_show,
    )


def _finding(said: Prediction, decision: Decision | None) -> str:
    top, second = (-said.logits).argsort(kind="stable")[:2].tolist()
    behind = said.logits[top] - said.logits
    tied = [name for name, gap in zip(TOKEN_NAMES, behind, strict=True) if gap < TIE]
    if len(tied) > 1:
        finding = f"{', '.join(tied[:-1])} and {tied[-1]} tie for the highest logit."
    else:
        finding = (
            f"{TOKEN_NAMES[top]} has the highest logit, {number(behind[second])} above that of "
            f"{TOKEN_NAMES[second]}."
        )
    if top not in said.legal_tokens:
        finding += f" But {TOKEN_NAMES[top]} is not a legal move, so it is set aside."
    if decision:
        finding += (
            f" The model drew {decision.move_name}, which had a probability of "
            f"{whole_percent(decision.probability)} at temperature "
            f"{decision.prediction.temperature:g}."
        )
    return finding


def _arithmetic(subject: Subject, said: Prediction, token: int) -> list[Child]:
    terms, name = logit_terms(subject.seen, token), TOKEN_NAMES[token]
    probability = small_percent(float(said.token_probabilities[token]))
    softmax = formula(
        f"softmax(logits / {said.temperature:g}) gives {name} a probability of {probability}"
        if said.temperature
        else "At temperature 0 nothing is divided or drawn: the top logit takes all."
    )
    if terms is None:
        return [note(NO_SUM), softmax]
    rows = ["stream", "unembed", "product"]
    return [
        subject.vectors(f"Arithmetic of the logit for {name}", terms, rows=rows),
        subject.named("What adds up to it", terms[2])
        or formula(products(terms, said.logits[token])),
        softmax,
    ]
