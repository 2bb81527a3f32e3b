"""Measured findings about a model's embeddings, positions and heads, each put into a sentence.

Where the measurement shows no pattern, the sentence says so.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tictacformer.data.tokenizer import square_of
from tictacformer.evaluation.predictions import Floats, predictor
from tictacformer.formatting import whole_percent
from tictacformer.games.base import SQUARES, Side
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.arguments import as_transformer
from tictacformer.interpret.heads import HeadProfile, attention_by_age
from tictacformer.interpret.sample import lab_sample
from tictacformer.interpret.skills import rows_by_side
from tictacformer.interpret.tracing import similarity, weights
from tictacformer.model.config import CONTEXT_LENGTH, START
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags
from tictacformer.storage.checkpoint import ModelName

MOST_TOKENS = 15  # of the 18 moves. Random embeddings give about 1 by square, and 8 by side.
MEAN_GAP, TIE = 0.1, 1e-4  # between cosines
GAMES_MEASURED = 1_000
MOSTLY = 0.6  # of a head's attention
EVENLY = 2 / CONTEXT_LENGTH  # no age gets twice its fair part
NEARLY_AS_HARD = 0.75  # an age is a favourite if it gets this fraction of the top age's attention
MOST_FAVOURITES = 3
RELIABLY, SELDOM = 0.8, 0.1  # of games


@dataclass(frozen=True)
class TokenLikeness:
    cosines: Floats  # [18, 18] between the moves' embeddings
    nearest: list[int]  # for each move's token, the other one that is most like it
    grouping: Literal["square", "side"] | None  # what most tokens share with their nearest
    sentence: str


@dataclass(frozen=True)
class OrderCaption:
    changed: float  # the fraction of games in which swapping two moves changes the top token
    sentence: str


@dataclass(frozen=True)
class HeadCaption:
    """Of the last token's attention, in games that fill the context."""

    profile: HeadProfile
    ages: tuple[int, ...]  # that its query reliably looks for; none, if it follows no such rule
    gathers: str  # such as "mostly the opponent's marks"
    sentence: str
    by_side: dict[Side, "HeadCaption"]  # by the side to move; empty if the two agree

    @property
    def wanted(self) -> str:
        return _wanted(self.ages)

    def when(self, to_move: Side) -> "HeadCaption":
        return self.by_side.get(to_move, self)


def token_likeness(model: Transformer | ModelName) -> TokenLikeness:
    """Which moves have similar embeddings: those on one square, those of one side, or neither."""
    cosines, tokens = similarity(weights(as_transformer(model).embed)[:START]), np.arange(START)
    others = tokens[:, None] != tokens
    same_square = others & (square_of(tokens)[:, None] == square_of(tokens))
    same_side = others & (tokens[:, None] // len(SQUARES) == tokens // len(SQUARES))
    nearest = np.where(others, cosines, -np.inf).argmax(1).tolist()

    def clearly_nearest(kind: Flags) -> int:
        """How many tokens are nearer to one of this kind than to any other.

        Zero, unless that kind is also more similar on average.
        """
        if cosines[kind].mean() < cosines[others & ~kind].mean() + MEAN_GAP:
            return 0
        inside, outside = (np.where(m, cosines, -np.inf).max(1) for m in (kind, others & ~kind))
        return int((inside > outside + TIE).sum())

    def mean(kind: Flags) -> str:
        return f"{cosines[kind].mean():z.2f}".replace("-", "−")

    if (found := clearly_nearest(same_square)) >= MOST_TOKENS:
        example = min((t for t in SQUARES if same_square[t, nearest[t]]), key=lambda t: abs(t - 4))
        sentence = (
            f"X{example} and O{example} came out alike. For {found} "
            f"of the {START} moves, the most similar token is the other side's move on the same "
            f"square (similarity {mean(same_square)} on average, against "
            f"{mean(others & ~same_square)} for other pairs). So an embedding stands for a square."
        )
        return TokenLikeness(cosines, nearest, "square", sentence)
    if (found := clearly_nearest(same_side)) >= MOST_TOKENS:
        sentence = (
            f"Each side's moves came out alike. For {found} of the {START} moves, the most similar "
            f"token is another move of the same side (similarity {mean(same_side)} on average, "
            f"against {mean(others & ~same_side)} across sides)."
        )
        return TokenLikeness(cosines, nearest, "side", sentence)
    sentence = (
        "These embeddings group neither by square alone nor by side alone. The average similarity "
        f"is {mean(same_square)} for two moves on one square, {mean(same_side)} for two of one "
        f"side, and {mean(others & ~same_square & ~same_side)} for other pairs."
    )
    return TokenLikeness(cosines, nearest, None, sentence)


def caption_order(model: Transformer | ModelName) -> OrderCaption:
    """Whether the order of the moves matters to the model, on boards that look the same."""
    sample = lab_sample()
    contexts = sample[sample.games.lengths == FadingGame.MARKS_KEPT].windows[:GAMES_MEASURED]
    swapped = contexts.copy()
    swapped[:, [1, 5]] = contexts[:, [5, 1]]  # X's oldest mark and its newest; X is to move
    predict = predictor(as_transformer(model))
    changed = float((predict(contexts).argmax(1) != predict(swapped).argmax(1)).mean())
    test = (
        "Swap the mover's oldest mark with its newest, and the board looks the same, but another "
        "mark fades next."
    )
    verdict = "Its answer depends on"
    if changed < SELDOM:
        verdict = "It hardly notices" if changed else "It ignores"
    result = f"That changes its top token in {whole_percent(changed)} of games."
    return OrderCaption(changed, f"{verdict} the order of the moves. {test} {result}")


def caption_heads(model: Transformer | ModelName, block: int = 0) -> list[HeadCaption]:
    """For each head of the block: which age it looks for, and whose marks it gathers."""
    sample = lab_sample()
    sample = sample[sample.games.lengths >= CONTEXT_LENGTH][:GAMES_MEASURED]
    captions = []
    for attention in attention_by_age(as_transformer(model), sample, block).swapaxes(0, 1):
        both = _caption(attention)
        sides = {side: _caption(attention[rows]) for side, rows in rows_by_side(sample).items()}
        if len({(one.ages, one.gathers) for one in sides.values()}) > 1:
            said = " ".join(f"With {side} to move: {one.sentence}" for side, one in sides.items())
            both = HeadCaption(both.profile, both.ages, both.gathers, said, sides)
        captions.append(both)
    return captions


def when_played(*ages: int) -> str:
    """Such as "the latest move", "2 moves back", or "0 and 2 moves back"."""
    if ages == (0,):
        return "the latest move"
    return f"{' and '.join(map(str, ages))} move{'s' * (ages != (1,))} back"


def _wanted(ages: tuple[int, ...]) -> str:
    return when_played(*ages) if ages == (0,) else f"what was played {when_played(*ages)}"


def _caption(attention: Floats) -> HeadCaption:
    """From one head's attention [games, age]."""
    by_age = attention.mean(0, np.float64)
    total = by_age.sum() or 1  # 1, unless an edit has replaced the softmax
    profile = HeadProfile((by_age / total).astype(np.float32))
    ages = tuple(np.flatnonzero(profile.by_age >= NEARLY_AS_HARD * profile.by_age.max()).tolist())
    regularity = float(np.isin(attention.argmax(1), ages).mean())
    if len(ages) <= MOST_FAVOURITES and regularity >= RELIABLY:
        query = (
            f"Its query looks for {_wanted(ages)}: its largest weight goes there in "
            f"{whole_percent(regularity)} of games."
        )
    else:
        ages, query = (), "Its query looks no fixed distance back."
    gathers, amount = _gathers(profile)
    return HeadCaption(profile, ages, gathers, f"{query} It gathers {gathers} ({amount}).", {})


def _gathers(profile: HeadProfile) -> tuple[str, str]:
    """Which marks get most of the attention, and how much that is."""
    kept = FadingGame.MARKS_KEPT
    if profile.by_age.max() < EVENLY:
        gone = f"{whole_percent(profile.faded)} of its attention is on moves gone from the board"
        return "all moves about equally", gone
    groups = {
        "mostly the opponent's marks": profile.theirs,
        "mostly the mover's own marks": profile.mine,
        "mostly the two marks that are about to fade": float(profile.by_age[kept - 2 : kept].sum()),
        "mostly moves that have left the board": profile.faded,
    }
    largest = max(groups, key=groups.__getitem__)
    if groups[largest] >= MOSTLY:
        return largest, f"{whole_percent(groups[largest])} of its attention"
    amounts = (
        f"{whole_percent(profile.mine)} the mover's, {whole_percent(profile.theirs)} the "
        f"opponent's, {whole_percent(profile.faded)} gone from the board"
    )
    return "both sides' moves", amounts
