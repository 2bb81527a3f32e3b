"""Where does the difference between two games travel? Patch one piece at a time, and see."""

from dataclasses import dataclass
from html import escape
from typing import Literal

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError, check_choice
from tictacformer.evaluation.predictions import Floats, predict
from tictacformer.evaluation.walk import TIE
from tictacformer.games.notation import Moves
from tictacformer.interpret.arguments import as_transformer
from tictacformer.interpret.interventions import Patch, intervene
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.model.checkpoint import ModelName
from tictacformer.model.transformer import Transformer

SWEPT = {
    "place": ("resid_pre", "q", "k", "v", "pattern", "attn_out", "mlp_out", "resid_post"),
    "head": ("q", "k", "v", "pattern", "z"),
}


@dataclass(frozen=True)
class PatchingSweep:
    rows: list[str]  # tensors' names
    columns: list[str]  # places or heads
    effects: Floats  # [rows, columns] 0 leaves the game's answer, and 1 gives the source's
    token: int  # the source's top token
    rival: int  # the game's; or, if that is the same, its second

    @property
    def caption(self) -> str:
        return (
            f"Each cell is patched alone. It shows how far the lead of {TOKEN_NAMES[self.token]} "
            f"over {TOKEN_NAMES[self.rival]} then moves from this game's (0) to the source's (1)."
        )

    def __repr__(self) -> str:
        side, width = max(map(len, self.rows)), max(6, *map(len, self.columns)) + 1
        lines = [" " * side + "".join(column.rjust(width) for column in self.columns)]
        for name, effects in zip(self.rows, self.effects, strict=True):
            lines.append(name.ljust(side) + "".join(f"{each:z{width}.2f}" for each in effects))
        return "\n".join([*lines, self.caption])

    def _repr_html_(self) -> str:
        """A heatmap in a notebook: blue towards the source, and orange away from it."""
        lines = ["<th></th>" + "".join(f"<th>{escape(column)}</th>" for column in self.columns)]
        for name, effects in zip(self.rows, self.effects, strict=True):
            lines.append(f"<th>{escape(name)}</th>" + "".join(map(_cell, effects)))
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        return f"<table><caption>{escape(self.caption)}</caption>{body}</table>"


def patching_sweep(
    model: Transformer | ModelName,
    game: Moves,
    source: Moves,
    by: str = "place",
) -> PatchingSweep:
    """Patch each tensor from `source` into `game`: at each place, or in each head at all places.

    Games of different lengths are lined up at their last tokens.
    """
    model, kinds = as_transformer(model), SWEPT[check_choice("kind of sweep", by, SWEPT)]
    here, there = trace(model, game), trace(model, source)
    token = int(there["logits"][-1].argmax())
    rival = next(int(each) for each in np.argsort(-here["logits"][-1]) if each != token)
    start, end = (seen["logits"][-1, token] - seen["logits"][-1, rival] for seen in (here, there))
    if not abs(end - start) > TIE:
        raise InputError(
            "The model answers these two games alike, so there is no difference to follow. "
            "Choose a source in which it plays another move."
        )

    def effect(name: str, head: int | None, place: int | Literal["all"]) -> float:
        hook = intervene(model, Patch(name, there.game, head, place))
        logits = predict(model, here.game, hook=hook).logits
        return float((logits[token] - logits[rival] - start) / (end - start))

    rows = [name for name in here.tensors if name.rpartition(".")[2] in kinds]
    if by == "head":
        heads = range(model.config.heads)
        columns = [f"head {head}" for head in heads]
        effects = [[effect(name, head, "all") for head in heads] for name in rows]
    else:
        places = range(-min(len(here.tokens), len(there.tokens)), 0)
        columns = [_label(here, there, place) for place in places]
        effects = [[effect(name, None, place) for place in places] for name in rows]
    return PatchingSweep(rows, columns, np.array(effects, np.float32), token, rival)


def _label(here: Trace, there: Trace, place: int) -> str:
    own, other = here.labels[place], there.labels[place]
    return own if own == other else f"{own}>{other}"


def _cell(effect: float) -> str:
    colour = "0 114 178" if effect > 0 else "213 94 0"
    strength = min(abs(effect), 1) * 0.7
    return f'<td style="background: rgb({colour} / {strength:.2f})">{effect:z.2f}</td>'
