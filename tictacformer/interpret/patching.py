"""Activation patching: copy one activation at a time from another game, and measure the effect."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.tokenizer import TOKEN_NAMES, encode
from tictacformer.errors import InputError, check_choice, plain, quote
from tictacformer.evaluation.predictions import TIE, Floats
from tictacformer.games.board import BoardGame
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import Moves, as_game
from tictacformer.interpret.interventions import paste
from tictacformer.interpret.sample import Sample
from tictacformer.interpret.tracing import as_transformer, trace
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName
from tictacformer.torch_helpers import evaluating

SWEPT = {
    "place": ("resid_pre", "q", "k", "v", "pattern", "attn_out", "mlp_out", "resid_post"),
    "head": ("q", "k", "v", "pattern", "z"),
}
Metric = Callable[[Tensor], Tensor | float]  # from one game's logits [seq, 20] to one number
Target = tuple[slice, Sequence[int]]  # of one patch: the heads, and the positions from the end


@dataclass(frozen=True)
class PatchingSweep:
    rows: list[str]  # tensors' names
    columns: list[str]  # token positions or heads
    effects: Floats  # [rows, columns] 0 leaves the games' mean metric, and 1 gives the sources'
    # The two tokens of the logit difference, if it is the metric and is the same in every pair:
    token: int | None  # the source's top token
    rival: int | None  # the game's; or, if that is the same, its second
    metric_name: str
    # The metric in each pair of games:
    unpatched: Floats  # [pairs]
    of_source: Floats  # [pairs]
    patched: Floats  # [pairs, rows, columns]

    @property
    def caption(self) -> str:
        measured, pairs = self.metric_name, len(self.patched)
        if self.token is not None and self.rival is not None:
            measured += f" of {TOKEN_NAMES[self.token]} over {TOKEN_NAMES[self.rival]}"
        if pairs > 1:
            measured += f", averaged over {pairs:,} pairs,"
        return (
            f"Each cell is patched alone. It shows how far {measured} then moves from the game's "
            "(0) to the source's (1)."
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


@dataclass(frozen=True)
class LogitDifference:
    """The default metric."""

    token: int
    rival: int

    @classmethod
    def between(cls, logits: Tensor, source_logits: Tensor) -> "LogitDifference":
        token, best_two = int(source_logits[-1].argmax()), logits[-1].topk(2).indices.tolist()
        return cls(token, next(rival for rival in best_two if rival != token))

    def __call__(self, logits: Tensor) -> Tensor:
        return logits[-1, self.token] - logits[-1, self.rival]


def patching_sweep(
    model: Transformer | ModelName,
    game: Moves | Iterable[Moves] | Sample,
    source: Moves | Iterable[Moves] | Sample,
    by: str = "place",
    *,
    metric: Metric | Sequence[Metric] | None = None,
) -> PatchingSweep:
    """Patch each tensor from `source` into `game`: at each token position, or in each head.

    `game` and `source` may be lists of games, which are taken in pairs. Games are lined up at their
    last tokens, and the columns are the positions that all of them have.

    `metric` is a function from the logits [seq, 20] to one number, or a list with one for each
    pair. By default it is the logit difference between the source's top token and the game's.
    """
    model, kinds = as_transformer(model), SWEPT[check_choice("kind of sweep", by, SWEPT)]
    pairs = [(encode(own), encode(other)) for own, other in _pairs(game, source)]
    rows = [name for name in trace(model, "").tensors if name.rpartition(".")[2] in kinds]
    positions = range(-min(len(tokens) for pair in pairs for tokens in pair), 0)
    heads = range(model.config.heads)

    metrics, unpatched, of_source, patched = [], [], [], []
    with evaluating(model):
        for (own, other), given in zip(pairs, _one_for_each(metric, len(pairs)), strict=True):
            tokens = torch.tensor([own], device=model.device)
            cache = model.run_with_cache(torch.tensor([other], device=model.device))
            logits, source_logits = model(tokens)[0], cache["logits"][0]
            metrics.append(given or LogitDifference.between(logits, source_logits))
            measure = partial(_measure, metrics[-1])
            unpatched.append(measure(logits))
            of_source.append(measure(source_logits))
            targets: list[Target] = (
                [(slice(head, head + 1), range(-len(other), 0)) for head in heads]
                if by == "head"
                else [(slice(None), [pos]) for pos in positions]
            )
            runs = (_patched_logits(model, tokens, name, cache[name], targets) for name in rows)
            patched.append([[measure(one) for one in run] for run in runs])

    start, end = np.mean(unpatched), np.mean(of_source)
    if not abs(end - start) > (TIE if metric is None else 1e-6 * max(abs(start), abs(end))):
        raise InputError(
            "By this metric the model answers the game and the source alike, so there is no "
            "difference to follow. Choose a source in which it plays another move."
        )
    shared = metrics[0] if metric is None and len(set(metrics)) == 1 else None
    return PatchingSweep(
        rows=rows,
        columns=[f"head {head}" for head in heads]
        if by == "head"
        else [_label(pairs, pos) for pos in positions],
        effects=((np.mean(patched, axis=0) - start) / (end - start)).astype(np.float32),
        token=shared.token if isinstance(shared, LogitDifference) else None,
        rival=shared.rival if isinstance(shared, LogitDifference) else None,
        metric_name="the logit difference" if metric is None else "your metric",
        unpatched=np.array(unpatched, np.float32),
        of_source=np.array(of_source, np.float32),
        patched=np.array(patched, np.float32),
    )


def _patched_logits(
    model: Transformer, tokens: Tensor, name: str, source: Tensor, targets: list[Target]
) -> Tensor:
    """[targets, seq, 20] from one batch, which has a copy of the game for each target."""

    def hook(at: str, tensor: Tensor) -> Tensor:
        if at != name:
            return tensor
        tensor = tensor.clone()
        for row, (heads, positions) in zip(tensor, targets, strict=True):
            paste(name, row[heads], source[0, heads], positions)
        return tensor

    logits: Tensor = model(tokens.repeat(len(targets), 1), hook)
    return logits


def _pairs(game: object, source: object) -> list[tuple[FadingGame, FadingGame]]:
    """A single game on either side is paired with every game on the other."""
    games, sources = _games_in(game), _games_in(source)
    if len(games) != len(sources) and 1 not in (len(games), len(sources)):
        raise InputError(
            f"There are {len(games):,} games and {len(sources):,} sources. Give one source for "
            "each game, or one for all."
        )
    count = max(len(games), len(sources))
    return [(games[i % len(games)], sources[i % len(sources)]) for i in range(count)]


def _games_in(value: Any) -> list[FadingGame]:
    """A list of single moves, such as [5, 6] or ["X5", "O6"], is one game."""
    if isinstance(value, Sample):
        value = value.games[:]
    if isinstance(value, str | bytes | BoardGame) or not isinstance(value, Iterable):
        return [as_game(value)]
    items = [plain(item) for item in value]
    are_moves = all(
        0 < len(item.strip()) <= 2 if isinstance(item, str) else isinstance(item, int | float)
        for item in items
    )
    are_openings = len(items) > 1 and all(str(item).upper().startswith("X") for item in items)
    if are_moves and not are_openings:
        return [as_game(items)]
    return [as_game(item) for item in items]


def _one_for_each(metric: Metric | Sequence[Metric] | None, pairs: int) -> list[Metric | None]:
    if metric is None or callable(metric):
        return [metric] * pairs
    if (
        not isinstance(metric, list | tuple)
        or len(metric) != pairs
        or not all(map(callable, metric))
    ):
        raise InputError(
            f"A metric is a function of the logits, or a list of {pairs:,} of them, one for each "
            f"pair of games, not {quote(metric)}."
        )
    return list(metric)


def _measure(metric: Metric, logits: Tensor) -> float:
    value = plain(metric(logits.float().cpu()))
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(
            "A metric must turn the logits [seq, 20] into one finite number, as "
            f"`lambda logits: logits[-1, 3] - logits[-1, 5]` does, and it gave {quote(value)}."
        )
    return float(value)


def _label(pairs: list[tuple[list[int], list[int]]], pos: int) -> str:
    """The tokens there, or the position itself if they differ from pair to pair."""
    (own, other), *others = {(game[pos], source[pos]) for game, source in pairs}
    if others:
        return str(pos)
    return TOKEN_NAMES[own] + f">{TOKEN_NAMES[other]}" * (own != other)


def _cell(effect: float) -> str:
    colour = "0 114 178" if effect > 0 else "213 94 0"
    strength = min(abs(effect), 1) * 0.7
    return f'<td style="background: rgb({colour} / {strength:.2f})">{effect:z.2f}</td>'
