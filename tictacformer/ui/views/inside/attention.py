"""The close-up of attention: where the last token looks, and what each head gathers."""

from functools import partial

from tictacformer.evaluation.predictions import Floats
from tictacformer.formatting import count, percent, whole_percent
from tictacformer.games import FadingGame
from tictacformer.interpret.arithmetic import softmax_steps
from tictacformer.interpret.boards import HeadReaders, SquareReader, fit_head_readers
from tictacformer.interpret.captions import HeadCaption, caption_heads, when_played
from tictacformer.interpret.interventions import HeadOff, intervene
from tictacformer.model.config import START
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import (
    Child,
    Node,
    about,
    box,
    choices,
    disclosure,
    element,
    figure,
    note,
    prose,
    row,
    span,
    table,
    toggle,
)
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.controls import block_choices
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.inside.attention_numbers import arithmetic, heatmaps, picked_score
from tictacformer.ui.views.inside.close_up import (
    CloseUp,
    Subject,
    number,
    outcome,
    source,
    step,
)

HEADS_IN_FINDING = 4
LABELLED = 0.03  # a smaller amount on a square is shaded, and not written


def attention(subject: Subject) -> CloseUp:
    visit, config, block = subject.visit, subject.seen.model.config, subject.block
    head, last = visit.index("head", config.heads), subject.seen.labels[-1]
    captions = remembered(caption_heads, visit.entry, block)
    readers = remembered(fit_head_readers, visit.entry, block)
    pick = picked_score(subject, head)
    heads = choices(
        "Head", range(config.heads), head, visit.setter("head"), partial(_head_name, subject)
    )
    return CloseUp(
        finding=_finding(subject, captions),
        words=[
            paragraph(
                "*Attention* is the only step at which tokens share information. Each token makes "
                "three vectors. Its *query* says what it is looking for. Its *key* says what it "
                "can be found by. Its *value* is what it hands over when found."
            ),
            paragraph(
                "A *head* is one such search, with weights of its own. This model has "
                + (f"{config.heads}, side by side" if config.heads > 1 else "one")
                + (" in each *block*, or round of attention and MLP." if config.depth > 1 else ".")
            ),
            block_choices(visit),
        ],
        to_try=_muting(subject),
        figures=[
            step(
                f"Where {last} looks",
                f"The last token, {last}, is the one that picks the next move. Its query is "
                "compared with each token's key, and a good match gets a high *score*. "
                + _weighing(subject, head),
            ),
            heads if config.heads > 1 else None,
            _roles(subject, captions[head], readers[head].value),
            subject.named("Its query", subject.tensor("q")[head, -1], "queries_and_keys"),
            *_moves_looked_at(subject, head, readers[head].value),
            step(
                "What each head gathered",
                "To make its output, a head multiplies each value by its attention weight, and "
                "adds them up.",
            ),
            row(
                *(_head(subject, h, captions[h], one) for h, one in enumerate(readers)), css="wide"
            ),
            step(
                f"The numbers of head {head}",
                "Every token has a query, and not only the last. In the square tables, a row's "
                "token looks at the columns' tokens.",
            ),
            *heatmaps(subject, head, pick),
        ],
        about=about(visit.model_name, block=block, head=head),
        source=source(subject.seen.model.block(block).attention.forward),
        arithmetic=arithmetic(subject, head, pick),
        has_pick=bool({"query", "key"} & visit.on_show.keys()),
    )


def _head_name(subject: Subject, head: int) -> str:
    return f"Head {head}: {subject.labels.heads[head]}" if subject.labels else f"Head {head}"


def _finding(subject: Subject, captions: list[HeadCaption]) -> str:
    sentences = []
    for head, caption in enumerate(captions[:HEADS_IN_FINDING]):
        now = caption.when(subject.seen.game.to_move)
        looks = f"looks for {now.wanted}" if now.ages else "looks no fixed distance back"
        sentences.append(f"Head {head} {looks}, and gathers {now.gathers}.")
    if len(captions) > HEADS_IN_FINDING:
        sentences.append("The other heads are described below.")
    return "In long games: " + " ".join(sentences)


def _weighing(subject: Subject, head: int) -> str:
    if softmax_steps(subject.seen, subject.block, head, len(subject.seen.tokens) - 1):
        return "A *softmax* turns the scores into *attention weights*, which add up to 100%."
    total = float(subject.tensor("pattern")[head, -1].sum())
    return (
        "This model's code has been edited, and its *attention weights* are not the usual softmax "
        f"of those scores. Here they add up to {total:.0%}."
    )


def _roles(subject: Subject, caption: HeadCaption, reader: SquareReader) -> Node | None:
    """What query, key and value mean in this head, as far as that has been measured."""
    now, said = caption.when(subject.seen.game.to_move), []
    if now.ages:
        said.append(f"its query asks for {now.wanted}, and a key says when its move was played")
    if reader.holds:
        said.append("a value says which square its move took")
    return prose(f"In this head, {'; '.join(said)}.") if said else None


def _muting(subject: Subject) -> list[Child]:
    visit, model = subject.visit, subject.seen.model
    heads = range(model.config.heads)
    muted = visit.several("mute", heads, scope=(visit.model_name, subject.block))

    def switch(head: int) -> Node:
        flipped = sorted({*muted} ^ {head})
        return toggle(f"Mute head {head}", head in muted, lambda _: visit.setter("mute")(flipped))

    parts: list[Child] = [
        prose("A muted head hands on nothing. Which head does this move need?"),
        box("toolbar", *map(switch, heads)),
    ]
    if muted:
        hook = intervene(model, *(HeadOff(head, subject.block) for head in muted))
        parts += outcome(subject, "Muted", hook)
    return parts


def _moves_looked_at(subject: Subject, head: int, reader: SquareReader) -> list[Child]:
    """A row for each token, the latest first. Moves that have left the board are folded."""
    seen = subject.seen
    scores, weights = (subject.tensor(name)[head, -1] for name in ("masked_scores", "pattern"))
    boards = reader.read(subject.tensor("v")[head])
    header = ["token", "played", "score", "attention weight", *["value"] * reader.holds]

    def cells(pos: int) -> list[Child]:
        age, weight = len(seen.tokens) - 1 - pos, float(weights[pos])
        bar = span("inside-bar", span("", style=f"width:{weight:.1%}"), aria_hidden="true")
        return [
            span("chip", seen.labels[pos]),
            "no move" if seen.tokens[pos] == START else when_played(age),
            number(scores[pos], "z.1f"),
            span("inside-weight", bar, whole_percent(weight)),
            *([small_board(FadingGame(), _amounts(boards[pos]), texts={})] if reader.holds else []),
        ]

    def rows(positions: list[int]) -> Node:
        return box("inside-looks", table(header, map(cells, positions)))

    latest_first = list(range(len(seen.tokens)))[::-1]
    faded = [pos for pos in latest_first[len(seen.game.marks) :] if seen.tokens[pos] != START]
    older = f"{count(len(faded), 'move')} gone from the board: "
    return [
        rows([pos for pos in latest_first if pos not in faded]),
        disclosure(f"{older}{whole_percent(float(weights[faded].sum()))} in all", rows(faded))
        if faded
        else None,
        note(
            "We translate each value into a board, by one fixed linear map. In other games that "
            f"accounts for {percent(reader.r_squared, 1)} of the squares' variance (R²)."
            + " START has no square, so attention that rests there gathers no mark."
            * (seen.tokens[0] == START)
            if reader.holds
            else _not_a_board("This head's values", reader)
        ),
    ]


def _head(subject: Subject, head: int, caption: HeadCaption, readers: HeadReaders) -> Node:
    name, reader = _head_name(subject, head), readers.output
    if not reader.holds:
        not_drawn = note(_not_a_board("Its outputs", reader))
        return box("stack", element("h3", "", name), prose(caption.sentence), not_drawn)
    amounts = _amounts(reader.read(subject.tensor("z")[head, -1]))
    texts = {s: whole_percent(min(a, 1)) for s, a in amounts.items() if a >= LABELLED}
    return box(
        "inside-head",
        figure(name, small_board(subject.seen.game, amounts, texts=texts)),
        box(
            "stack",
            prose(caption.sentence),
            note(
                "Measured over long games. The board is this move's output, read by a linear map "
                f"(R² {percent(reader.r_squared, 1)})."
            ),
        ),
    )


def _amounts(board: Floats) -> dict[int, float]:
    return dict(enumerate(board.clip(min=0).tolist()))


def _not_a_board(vectors: str, reader: SquareReader) -> str:
    return (
        f"{vectors} do not read as boards, so none is drawn: the best linear map to the squares "
        f"explains only {max(reader.r_squared, 0):.0%} of the variance (R²)."
    )
