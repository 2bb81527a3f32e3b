"""For each ablated model, a position that shows what it lacks, found by search."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch

from tictacformer.data.games import Examples
from tictacformer.data.generator import generate_games
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.evaluation.mistakes import MISTAKE_KINDS, describe_choice, find_mistakes
from tictacformer.evaluation.predictions import predict, predictor
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import format_game
from tictacformer.model.config import CONTEXT_LENGTH, PAD
from tictacformer.model.losses import nll
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.retrograde import solution

_WITHOUT_MLP = (
    "Attention can only average the moves that it sees. Spotting two in a line with the third "
    "square free is an AND of several facts, and that is the MLP's work."
)
_WITHOUT_RESIDUAL = (
    "Each sublayer overwrites the stream, so the MLP knows only what attention carries forward, "
    "the last move included."
)


@dataclass(frozen=True)
class Failure:
    games: list[str]  # the model is to move at the end of each
    what: str  # measured
    why: str  # how the missing part explains it


def typical_failure(model: Transformer) -> Failure | None:
    """A position that shows what this one-block model lacks, or None if it has none."""
    if model.config.position_kind == "none":
        return _one_answer_to_two(model)
    if not model.config.causal:
        return _needs_the_future(model) or _commonest(model, "It trained with the future in view.")
    return _commonest(model, _WITHOUT_RESIDUAL if model.config.mlp else _WITHOUT_MLP)


def loss_with_and_without_future(model: Transformer, recipe: str) -> dict[str, float]:
    """The recipe's loss on fresh games: shown whole, as in training, and cut off, as in play."""
    examples = _early_examples()
    right = (
        token_labels().best[examples.positions]
        if recipe == "solver"
        else np.eye(len(TOKEN_NAMES), dtype=bool)[examples.next_tokens]
    )
    both = zip(("with", "without"), _with_and_without_future(model, examples), strict=True)
    return {name: float(nll(logits, torch.from_numpy(right)).mean()) for name, logits in both}


def two_orders() -> list[FadingGame]:
    """Two games with the same moves and the same last move, and no safe reply in common.

    In each, X threatens to win at once, with the two marks that will not fade.
    """
    solved = solution()
    table = solved.positions
    # Without positions, a model sees only which moves were made, and which was last.
    indistinguishable = defaultdict(list)
    loses_at_once = (solved.plies[table.children] == 1) & table.legal
    must_block = (loses_at_once == (table.legal & ~solved.safe)).all(1) & solved.critical
    for position in np.flatnonzero((table.depth == 5) & must_block):
        x1, o1, x2, o2, last = table.marks[position, 1:].tolist()
        indistinguishable[frozenset((x1, x2)), frozenset((o1, o2)), last].append(position)
    pair = next(
        (first, second)
        for group in indistinguishable.values()
        for first, second in combinations(group, 2)
        if not (solved.safe[first] & solved.safe[second]).any()
    )
    return [FadingGame(tuple(table.marks[position, 1:].tolist())) for position in pair]


def _one_answer_to_two(model: Transformer) -> Failure:
    games = two_orders()
    needs = [" or ".join(f"O{square}" for square in solve(game).safe) for game in games]
    answers = [TOKEN_NAMES[predict(model, game).top_token] for game in games]
    return Failure(
        [format_game(game) for game in games],
        f"The first order needs {needs[0]} and the second {needs[1]}. "
        f"It answers {answers[0]} to the first and {answers[1]} to the second.",
        "The same marks fade in a different order. Without positions the two games are one bag "
        "of tokens, so no amount of training can give them different answers.",
    )


def _needs_the_future(model: Transformer) -> Failure | None:
    examples = _early_examples()
    safe = torch.from_numpy(token_labels().safe[examples.positions])
    with_future, without_future = (
        logits.softmax(1) for logits in _with_and_without_future(model, examples)
    )
    rows = torch.arange(len(safe))
    flips = safe[rows, with_future.argmax(1)] & ~safe[rows, without_future.argmax(1)]
    legal = torch.from_numpy(token_labels().legal[examples.positions])
    played = (without_future * legal).argmax(1)
    flips &= ~safe[rows, played]  # so that it goes wrong on the board too
    if not flips.any():
        return None
    row = int((((with_future - without_future) * safe).sum(1) * flips).argmax())
    pos = examples.pos[row]
    game = FadingGame(tuple(square_of(examples.contexts[row, 1 : pos + 1]).tolist()))
    future = " ".join(TOKEN_NAMES[t] for t in examples.contexts[row, pos + 1 :] if t != PAD)
    return Failure(
        [format_game(game)],
        f"{describe_choice(game, int(without_future[row].argmax()))} Shown how the game went on "
        f"({future}), it picks {TOKEN_NAMES[int(with_future[row].argmax())]}.",
        "In training it could look at the moves to come, and it learned to lean on them. "
        "In a real game they are not there yet.",
    )


def _commonest(model: Transformer, why: str) -> Failure | None:
    found = find_mistakes(model, limit=1)
    counts = {kind: count for kind, count in found.counts.items() if kind != "not the best"}
    kind = max(counts, key=counts.__getitem__)
    if not counts[kind]:
        return None
    example = found.examples[kind][0]
    return Failure(
        [format_game(example.game)],
        f"{example} In {counts[kind]:,} of its {sum(counts.values()):,} unsafe positions it "
        f"{MISTAKE_KINDS[kind]}.",
        why,
    )


def _early_examples() -> Examples:
    """The positions of fresh games whose next move is still inside the context length."""
    games = generate_games(2_000, seed=0)
    return games.examples(games.turns[games.examples(games.turns).pos < CONTEXT_LENGTH - 1])


@torch.no_grad()
def _with_and_without_future(
    model: Transformer, examples: Examples
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits for each example: with the rest of its game in the context, and without."""
    games, game_of = np.unique(examples.contexts, axis=0, return_inverse=True)
    whole = torch.cat([model(batch) for batch in torch.split(torch.from_numpy(games).long(), 256)])
    cut = np.where(np.arange(CONTEXT_LENGTH) > examples.pos[:, None], PAD, examples.contexts)
    return whole[game_of.ravel(), examples.pos], torch.from_numpy(predictor(model)(cut))
