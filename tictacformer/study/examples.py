"""Example positions and typical failures, found on the shipped weights for the app to replay."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import token_labels
from tictacformer.evaluation.failures import two_orders, typical_failure
from tictacformer.evaluation.predictions import Floats, predictor
from tictacformer.games.notation import format_game
from tictacformer.solvers.positions import Flags, Ints
from tictacformer.solvers.retrograde import solution
from tictacformer.storage.checkpoint import load, read_info
from tictacformer.storage.shipped import ABLATIONS
from tictacformer.study.questions import PAIRS, Pair
from tictacformer.training.config import RECIPES, shipped_name

EXAMPLE_PAIRS = (*PAIRS, *(pair.example for pair in PAIRS if pair.example))
CLEAR_LEAD = 0.001  # in logits: enough that another processor's rounding picks the same move


def shipped_failures() -> dict[str, Any]:
    names = [shipped_name(recipe, variant) for recipe in RECIPES for variant in ABLATIONS]
    failures = {name: typical_failure(load(name)) for name in names}
    return {name: asdict(failure) if failure else None for name, failure in failures.items()}


def shipped_examples(pairs: Sequence[Pair] = EXAMPLE_PAIRS) -> dict[str, Any]:
    """For each pair, by the name of the model that lacks the part: where the two differ."""
    positions = np.flatnonzero(solution().critical)
    games = games_reaching(positions, 0)

    @cache
    def answers(name: str) -> _Answers:
        return _Answers.of(predictor(load(name))(games.last_contexts()), positions)

    def example(pair: Pair) -> dict[str, Any]:
        whole, lacking = answers(pair.whole), answers(pair.lacking)
        if load(pair.lacking).config.position_kind == "none":
            chosen = list(two_orders())
        else:
            chosen = [games[int(_clarity(positions, whole, lacking).argmax())]]
        return {
            "games": [format_game(game) for game in chosen],
            "steps": read_info(pair.lacking).steps,
            "repair_steps": read_info(pair.lacking).training.get("repair_steps", 0),
            "positions": len(positions),
            "errors": {"whole": int((~whole.safe).sum()), "lacking": int((~lacking.safe).sum())},
        }

    return {pair.lacking: example(pair) for pair in pairs}


@dataclass(frozen=True)
class _Answers:
    """What one model does in each position."""

    safe: Flags  # its top token is a safe move
    blunders: Flags  # the move that it plays, its top legal token, is not safe
    on_safe: Floats  # the probability that it plays a safe move, at temperature 1

    @classmethod
    def of(cls, logits: Floats, positions: Ints) -> "_Answers":
        safe, legal = token_labels().safe[positions], token_labels().legal[positions]
        of_legal = np.where(legal, logits, -np.inf)
        lead = of_legal.max(1) - np.where(safe, logits, -np.inf).max(1)
        return cls(
            safe=safe[np.arange(len(safe)), logits.argmax(1)],
            blunders=lead > CLEAR_LEAD,
            on_safe=(torch.from_numpy(of_legal).softmax(1).numpy() * safe).sum(1),
        )


def _clarity(positions: Ints, whole: _Answers, lacking: _Answers) -> NDArray[np.float64]:
    """How well each position shows a newcomer the difference. Each term outweighs all below it."""
    solved = solution()
    children = solved.positions.children[positions]
    can_win = solved.plies[positions] == 1
    must_block = ((solved.plies[children] == 1) & (children >= 0)).any(1)
    differ = whole.safe & lacking.blunders
    return np.asarray(
        16.0 * differ
        + 8 * (solved.positions.depth[positions] <= 5)  # No mark has faded, or is about to.
        + 4 * (differ & can_win)
        + 2 * (differ & (can_win | must_block))
        + (whole.on_safe - lacking.on_safe) / 2
    )
