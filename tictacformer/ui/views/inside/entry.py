"""The way into the model: tokens, their embeddings, and their positions."""

from tictacformer.data.tokenizer import TOKEN_NAMES, all_tokens, token_of
from tictacformer.formatting import count, whole_percent
from tictacformer.games import FadingGame
from tictacformer.games.base import SIDES, SQUARES
from tictacformer.interpret.captions import TokenLikeness, caption_order, token_likeness
from tictacformer.interpret.interventions import PositionsOff, intervene
from tictacformer.interpret.tracing import similarity, weights
from tictacformer.model.config import CONTEXT_LENGTH, START, VOCAB_SIZE
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.fields import select
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Child,
    box,
    disclosure,
    element,
    figure,
    note,
    prose,
    row,
    span,
    toggle,
)
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.inside.close_up import (
    CloseUp,
    Subject,
    number,
    outcome,
    source,
)

SLID_OUT_SHOWN = 8
SIMILARITY = "1 where two rows point the same way, 0 where they are unrelated (their cosine)."


def tokens(subject: Subject) -> CloseUp:
    def chip(token: int, css: str = "") -> Child:
        return span(f"chip {css}", TOKEN_NAMES[token], element("small", "", str(token)))

    seen = subject.seen
    prediction, slid_out = seen.prediction(1), all_tokens(seen.game)[:-CONTEXT_LENGTH]
    finding = f"The model reads {count(len(seen.tokens), 'token')}, and is never shown the board."
    if legal := prediction.legal_tokens:
        finding += (
            f" From those it puts {whole_percent(1 - prediction.illegal_probability)} of its "
            f"probability on legal moves. A blind guess would put {len(legal) / VOCAB_SIZE:.0%}."
        )
    context = box(
        "chips",
        *(chip(token, "outside") for token in slid_out[-SLID_OUT_SHOWN:]),
        *map(chip, seen.tokens[:-1]),
        chip(seen.tokens[-1], "latest"),
        role="group",
        aria_label="Tokens",
    )
    return CloseUp(
        finding=finding,
        words=[
            paragraph(
                "A transformer reads numbers, so each move becomes a *token*: one of "
                f"{VOCAB_SIZE} ids. X5 is X on square 5. START opens a game, and PAD is filler "
                "for short ones."
            ),
            paragraph(
                f"It sees only the last {CONTEXT_LENGTH} tokens, its *context*, and its one task "
                "is to predict the next. Each token gets a row in the picture."
            ),
        ],
        to_try=[
            prose("Play on until a mark fades from the board. Does its token leave this list?"),
            context,
            note(
                f"The context is full, and has left {count(len(slid_out), 'token')} behind "
                "(dashed), START first."
                if slid_out
                else f"{len(seen.tokens)} of {CONTEXT_LENGTH} token positions are in use."
            ),
        ],
        figures=[disclosure("Every token", box("chips", *map(chip, range(VOCAB_SIZE))))],
        about=subject.visit.model_name,
        source=source(seen.model.forward),
    )


def embedding(subject: Subject) -> CloseUp:
    visit, seen, moves = subject.visit, subject.seen, TOKEN_NAMES[:START]
    table, likeness = weights(seen.model.embed), token_likeness(seen.model)
    name = visit.choice("like", moves, "X4")
    token = moves.index(name)
    pair = [token, likeness.nearest[token]]
    finding = likeness.sentence
    if subject.labels:
        finding = (
            "These embeddings were set by hand. Each has two 1s: one for the move's square, and "
            "one for whose turn is next. So X4 is half like O4, and half like X's other moves."
        )
    return CloseUp(
        finding=finding,
        words=[
            paragraph(
                "Each token picks one row of a table. That row is its *embedding*: a *vector*, or "
                f"list, of {table.shape[1]} numbers that stands for the move from here on."
            ),
            paragraph(
                "The table is made of *weights*: numbers that usually start out random, and that "
                "training adjusts. In a trained model no single number means anything. What counts "
                "is which vectors are alike."
            ),
            paragraph(
                "*Similarity* is 1 for vectors that point one way, and 0 for unrelated ones."
            ),
        ],
        to_try=[
            prose("Guess which token is most like X0. Then choose X0, and see."),
            box("fields", select("Compare with", moves, name, visit.setter("like"))),
            row(*_similarity_boards(likeness, token), css="pair"),
        ],
        figures=[
            subject.named(name, table[token]),
            subject.vectors(
                f"{name}, and the token most like it", table[pair], rows=[moves[t] for t in pair]
            ),
            subject.side_by_side(
                subject.vectors(
                    "Embedding table",
                    table,
                    rows=TOKEN_NAMES,
                    marked=sorted(set(seen.tokens)),
                    caption="Rows in use are outlined.",
                ),
                heatmap(
                    "Similarity of tokens",
                    similarity(table),
                    TOKEN_NAMES,
                    TOKEN_NAMES,
                    limit=1,
                    height=236,
                    caption=SIMILARITY,
                ),
            ),
        ],
        about=visit.model_name,
        source=source(seen.model.forward, ["embed"]),
    )


def _similarity_boards(likeness: TokenLikeness, token: int) -> list[Child]:
    boards: list[Child] = []
    for side in SIDES:
        others = {s: token_of(side, s) for s in SQUARES if token_of(side, s) != token}
        cosines = {s: float(likeness.cosines[token, other]) for s, other in others.items()}
        texts = {
            s: f"{side}{s}\n{number(cosines[s]) if s in cosines else 'itself'}" for s in SQUARES
        }
        board = small_board(FadingGame(), cosines, texts=texts, limit=1)
        boards.append(figure(f"Similarity to {side}'s moves", board))
    return boards


def position(subject: Subject) -> CloseUp:
    visit, seen = subject.visit, subject.seen
    model, kind = seen.model, seen.model.config.position_kind
    remedy = {
        "learned": "So each position in the context has a vector too, its *position embedding*, "
        "which is added to the token's.",
        "sinusoidal": "So each position in the context has a vector too, which is added to the "
        "token's. These are *sinusoidal*: fixed waves, from fast to slow, that are never trained.",
        "rotary": "This model adds nothing here. Its positions are *rotary*: inside attention, "
        "vectors are turned by an angle that grows with their token's position, like the hand of a "
        "clock. How well two of them match then depends on how far apart they stand.",
        "none": "This model has no position embeddings, so the tokens' own go on as they are. "
        + (
            "Whatever it knows of order, it must infer from what the causal mask hides."
            if model.config.causal and model.config.depth > 1
            else "To its last token, the earlier moves look the same in any order."
        ),
    }[kind]
    stream = seen["blocks.0.resid_pre"]
    to_try: list[Child] = [prose("Choose 2-head under Model, and see how this finding changes.")]
    figures: list[Child] = [subject.vectors("Into the stream", stream, slots=CONTEXT_LENGTH)]
    if model.pos_embed is not None:
        off = visit.flag("no_positions")
        to_try = [
            prose("Give every token the same position. Will it still find its move?"),
            box("toolbar", toggle("Switch positions off", off, visit.setter("no_positions"))),
        ]
        if off:
            to_try += outcome(subject, "No positions", intervene(model, PositionsOff(to="mean")))
        table, positions = weights(model.pos_embed), list(map(str, range(CONTEXT_LENGTH)))
        figures[:0] = [
            subject.vectors("Position table", table, rows=positions, marked=range(len(stream))),
            heatmap(
                "Similarity of positions",
                similarity(table),
                positions,
                positions,
                limit=1,
                height=202,
                caption=SIMILARITY,
            ),
        ]
    return CloseUp(
        finding=remembered(caption_order, visit.entry).sentence,
        words=[
            paragraph(
                "An embedding does not say when its move was played, and in this game the order "
                "decides which mark fades. " + remedy
            ),
            paragraph("The result starts each token's *residual stream*, the band in the picture."),
        ],
        to_try=to_try,
        figures=[
            subject.named(f"The stream of {seen.labels[-1]}", stream[-1]),
            subject.side_by_side(*figures),
        ],
        about=visit.model_name,
        source=source(model.block(0).attention.forward, ["q", "k"])
        if kind == "rotary"
        else source(model.forward, ["pos_embed"]),
    )
