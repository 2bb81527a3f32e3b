"""The certificate: a proof, by trying everything, that a model cannot be outplayed.

Certified means: at temperature 0, in games from the empty board, as X and as O, against every
possible opponent, the model plays only safe moves and ends every won game. X wins this game by
force, so a certified O still loses to a perfect X.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import nn

from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import TIE, Predictor, is_top, predictor
from tictacformer.evaluation.walk import Walk, walk
from tictacformer.games.base import SIDES, Side
from tictacformer.games.fading import FadingGame
from tictacformer.games.notation import format_game, move_name
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.model.transformer import Hook, no_hook
from tictacformer.solvers.positions import Flags, all_positions
from tictacformer.storage.checkpoint import ModelName, as_model
from tictacformer.torch_helpers import count_parameters

# The walk on each side stops at this many contexts, or fewer where each costs more.
MAX_CONTEXTS = 1_500_000
MAX_CONTEXTS_TIMES_PARAMETERS = 10**11

MistakeKind = Literal["illegal", "unsafe", "stalls"]


@dataclass(frozen=True)
class Counterexample:
    """A game that exposes a mistake. The model is to move at the end of `moves`."""

    side: Side
    kind: MistakeKind
    moves: str
    token: str  # what the model plays next
    explanation: str


@dataclass(frozen=True)
class Certificate:
    contexts: int  # how many were examined
    complete: bool  # False if the limit on contexts was reached; `mistakes` is then a lower bound
    mistakes: int  # contexts in which the model goes wrong
    counterexample: Counterexample | None  # the shortest

    @property
    def certified(self) -> bool:
        return self.complete and not self.mistakes

    @property
    def verdict(self) -> str:
        """For comparisons. A line of play ends at its first mistake, so their count is no rank."""
        return "not certified" if self.mistakes else str(self)

    def __str__(self) -> str:
        if self.mistakes:
            count = f"{self.mistakes:,} mistake{'s' * (self.mistakes > 1)}"
            return count if self.complete else f"at least {count}"
        return "certified" if self.complete else "undecided"


def certify(model: nn.Module | ModelName, hook: Hook = no_hook) -> Certificate:
    """Examine any module from tokens to logits, through its own `forward`, in eval mode."""
    network = as_model(model)
    return certify_predictor(predictor(network, hook), context_limit(network))


def context_limit(model: nn.Module, budget: int = MAX_CONTEXTS_TIMES_PARAMETERS) -> int:
    return min(MAX_CONTEXTS, budget // max(count_parameters(model), 1))


def certify_predictor(predict: Predictor, max_contexts: int = MAX_CONTEXTS) -> Certificate:
    _check_deterministic(predict)
    contexts, mistakes, complete, examples = 0, 0, True, []
    for side in SIDES:
        reached = walk(predict, side, max_contexts)
        blunders, endless = reached.unsafe.any(1), reached.endless()
        contexts += len(reached.keys)
        mistakes += int((blunders | _stalling(reached, endless)).sum())
        complete &= reached.complete
        if blunders.any():
            examples.append(_blunder(reached, int(blunders.argmax())))
        if endless.any():
            examples.append(_stall(reached, endless))
    shortest = min(examples, key=lambda example: len(example.moves), default=None)
    return Certificate(contexts, complete, mistakes, shortest)


def _check_deterministic(predict: Predictor) -> None:
    """The walk asks about each context once, among others. That must be the only answer to it."""
    contexts = games_reaching(all_positions().unfinished[::10_000], CONTEXT_LENGTH).last_contexts()
    together, alone = predict(contexts), np.concatenate([predict(row[None]) for row in contexts])
    rounding = TIE + 1e-4 * np.abs(together[np.isfinite(together)]).max(initial=0)
    if not np.allclose(together, alone, rtol=0, atol=rounding, equal_nan=True):
        raise InputError(
            "This model gives different logits for the same tokens, so no walk can certify it. "
            "Make its forward repeatable in eval mode: dropout off, and nothing shared between "
            "the rows of a batch."
        )


def _stalling(reached: Walk, endless: Flags) -> Flags:
    """Best moves bring the win nearer, so every endless line holds a safe move that is not best."""
    slow = is_top(reached.logits) & ~token_labels().best[reached.positions]
    return np.asarray(endless & slow.any(1))


def _blunder(reached: Walk, context: int) -> Counterexample:
    game = reached.game(context)
    token = int(np.where(reached.unsafe[context], reached.logits[context], -np.inf).argmax())
    kind: MistakeKind = (
        "unsafe" if token_labels().legal[reached.positions[context], token] else "illegal"
    )
    reason = describe_choice(game, token)
    return Counterexample(reached.side, kind, format_game(game), TOKEN_NAMES[token], reason)


def _stall(reached: Walk, endless: Flags) -> Counterexample:
    """The shortest way to an endless context, and from there once round a loop."""
    successors: dict[int, list[int]] = {}
    for source, target in reached.won_steps[:, endless[reached.won_steps[1]]].T.tolist():
        successors.setdefault(source, []).append(target)
    path = _path_into_cycle(successors, int(endless.argmax()))
    moves = reached.game(path[0]).moves + sum(map(reached.last_moves, path[1:]), ())
    repeats_from = path.index(path[-1])
    loop = 2 * (len(path) - 1 - repeats_from)
    again = move_name(len(moves), reached.last_moves(path[repeats_from + 1])[0])
    reason = f"It holds a won game and never wins it: the last {loop} moves can repeat for ever."
    return Counterexample(reached.side, "stalls", format_game(FadingGame(moves)), again, reason)


def _path_into_cycle(successors: dict[int, list[int]], start: int) -> list[int]:
    """A path from `start` whose last context is also an earlier one."""
    steps_to = {start: 0}
    path = [start]
    while True:
        options = successors[path[-1]]
        # Close the loop if we can. Otherwise head for the context nearest the start of the game.
        context = max(options, key=lambda option: (steps_to.get(option, -1), -option))
        path.append(context)
        if context in steps_to:
            return path
        steps_to[context] = len(path)
