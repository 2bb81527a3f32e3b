"""The close-ups of the residual stream, as the board that a probe reads, and of LayerNorm."""

from torch import Tensor, nn

from tictacformer.formatting import percent
from tictacformer.games import FadingGame
from tictacformer.interpret.boards import WHOLE_BOARD, BoardReader, fit_board_readers
from tictacformer.interpret.tracing import stream_stages
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import (
    Child,
    about,
    box,
    choices,
    figure,
    formula,
    note,
    prose,
    row,
    toggle,
)
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.controls import block_choices
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.inside.close_up import CloseUp, Subject, outcome, source

ENLARGED = 10
FEW_MARKS = 3  # a probe's sample has almost no position with fewer


def residual(subject: Subject) -> CloseUp:
    visit, seen, config = subject.visit, subject.seen, subject.seen.model.config
    readers = remembered(fit_board_readers, visit.entry)
    best = max(readers, key=lambda stage: round(readers[stage].accuracy, 2))
    stage = visit.choice("after", readers, best, scope=visit.model_name)
    reader, control = readers[best], percent(readers[best].untrained_accuracy, 1)
    if reader.holds:
        holds = "the board" if reader.accuracy >= WHOLE_BOARD else "most of the board"
        finding = (
            f"After {_the(best)}, the last token's stream holds {holds}. A probe reads "
            f"{percent(reader.accuracy, 1)} of squares rightly there, against "
            f"{percent(readers['embedding'].accuracy, 1)} at the start, and {control} in an "
            "untrained model."
        )
    else:
        finding = (
            "No probe finds the whole board in this model's stream. The best, after "
            f"{_the(best)}, reads {percent(reader.accuracy, 1)} of squares rightly, and one for an "
            f"untrained model reads {control}."
        )
    stages = stream_stages(seen.model)
    return CloseUp(
        finding=finding,
        words=[
            paragraph(
                "The *residual stream* is the band that runs along each token's row: a running "
                f"total of {config.width} numbers. "
                + (
                    "Each part reads it, and adds its output back at a ⊕. So a later part can "
                    "still read what an earlier one wrote."
                    + " In this model LayerNorm rescales the total after each ⊕."
                    * (config.norm == "after")
                    if config.residual
                    else "This model lacks the additions: each part overwrites the stream. "
                    "Whatever attention does not carry forward is gone, even the token's own move."
                )
            ),
            paragraph(
                "A *probe* is a small linear classifier that we fit afterwards, to see what can be "
                "read from those numbers. It is no part of the model."
            ),
        ],
        to_try=[
            prose("Step along the stream. Where can the board first be read?"),
            choices("After", readers, stage, visit.setter("after"), "After {}".format),
            *_reading(subject, readers[stage]),
        ],
        figures=[
            subject.named(f"After {_the(stage)}", seen[stages[stage]][-1]),
            subject.side_by_side(
                *(subject.vectors(f"After {s}", seen[name]) for s, name in stages.items())
            ),
        ],
        about=visit.model_name,
        source=source(seen.model.block(0).forward, ["ln1", "ln2"]),
    )


def _the(stage: str) -> str:
    return f"the {stage}" if stage in ("embedding", "MLP") else stage


def _reading(subject: Subject, reader: BoardReader) -> list[Child]:
    game = subject.seen.game
    score = f"Here a probe reads {percent(reader.accuracy, 1)} of squares rightly, in other games"
    if not reader.holds:
        return [note(f"{score}. That is too few to draw it as a board.")]
    marks = {"empty": "", "mine": game.to_move, "theirs": "O" if game.to_move == "X" else "X"}
    read = [marks[owner] for owner in reader.read(subject.seen[reader.tensor][-1], game.to_move)]
    wrong = {square: mark != (game.board[square] or "") for square, mark in enumerate(read)}
    texts = {square: (read[square] or "·") + "\nwrong" * wrong[square] for square in wrong}
    caveat = ""
    if any(wrong.values()) and len(game.marks) < FEW_MARKS:
        caveat = " It was fitted almost only to boards with more marks than this."
    elif subject.labels:
        caveat = " This model does not note whose a fading mark is, so there the probe must guess."
    return [
        row(
            figure("The true board", small_board(game)),
            figure("What the probe reads", small_board(FadingGame(), texts=texts, wrong=wrong)),
            css="pair",
        ),
        note(f"{score}.{caveat}"),
    ]


def norm(subject: Subject) -> CloseUp:
    visit, seen, config = subject.visit, subject.seen, subject.seen.model.config
    layers = seen.model.block(subject.block)
    where, marked, maps = {
        "before": (
            "Each part reads such a copy of the stream, and so does the prediction. The stream "
            "itself is left alone. This arrangement is called *pre-norm*.",
            ["ln1", "ln2"],
            {"The stream": "resid_pre", "The copy that attention reads": "ln1"},
        ),
        "after": (
            "This model does that to the stream itself, after each part, as the first "
            "transformer did. This arrangement is called *post-norm*.",
            ["resid_mid", "resid_post"],
            {"Attention output": "attn_out", "The stream after LayerNorm": "resid_mid"},
        ),
        "none": (
            "This model has none, so each part reads the stream as it is, however large it grows.",
            ["ln1", "ln2"],
            {"The stream before the block": "resid_pre", "The stream after it": "resid_post"},
        ),
    }[config.norm]
    is_usual = isinstance(layers.ln1_after if config.norm == "after" else layers.ln1, nn.LayerNorm)
    if config.norm != "none" and not is_usual:
        where = "This model's code has been edited, and has another layer in LayerNorm's place."
    end = f"blocks.{config.depth - 1}.resid_post"
    first, last, read = (seen[name][-1].std() for name in ("blocks.0.resid_pre", end, "ln_final"))
    is_enlarged = visit.flag("enlarge")

    def enlarge(name: str, tensor: Tensor) -> Tensor:
        return tensor * ENLARGED if name == end else tensor

    return CloseUp(
        finding=f"The numbers in the last token's stream start with a spread of {first:.2f}, and "
        f"end with {last:.2f}. "
        + (
            f"The prediction reads a rescaled copy, with a spread of {read:.2f}."
            if config.norm == "before"
            else "The prediction reads them as they are."
        ),
        words=[
            paragraph(
                "*LayerNorm* brings a token's numbers to a standard size. It takes off their mean, "
                "divides by their spread (standard deviation), and then applies a learned scale "
                "and shift. That keeps training steady."
            ),
            paragraph(where),
            block_choices(visit),
        ],
        to_try=[
            prose(f"Make the final stream {ENLARGED} times as large. Will the prediction notice?"),
            box("toolbar", toggle("Enlarge the stream", is_enlarged, visit.setter("enlarge"))),
            *(outcome(subject, "Enlarged", enlarge) if is_enlarged else []),
        ],
        figures=[
            subject.side_by_side(*(subject.vectors(t, subject.tensor(n)) for t, n in maps.items()))
        ],
        about=about(visit.model_name, block=subject.block),
        source=source(layers.forward, marked),
        arithmetic=[formula("(x − mean) / standard deviation × scale + shift")] if is_usual else [],
    )
