"""Breadth-first search of every context that a greedy model can reach, against any opponent.

A context is what the model sees: the last 16 tokens. That fixes the position and the model's move,
so there are finitely many and we can visit them all. A context's key holds one hexadecimal digit
for each of the last 16 moves (square + 1, newest last), so shifting it left drops the oldest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import Tokens
from tictacformer.evaluation.predictions import Floats, Predictor, is_top
from tictacformer.games.base import Side
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.solvers.positions import EMPTY_BOARD, Flags, Ints, all_positions
from tictacformer.solvers.retrograde import WIN, solution

Keys = NDArray[np.uint64]

NO_PARENT = -1
# One mistake settles the verdict. After it, we count others only up to this many contexts.
CONTEXTS_AFTER_A_MISTAKE = 50_000


@dataclass(frozen=True)
class Walk:
    """One row for each context in which the model is to move, the shortest games first."""

    side: Side
    complete: bool  # False if the limit on contexts cut the walk short
    keys: Keys
    positions: Ints
    parents: Ints  # the context two moves earlier in a shortest game
    logits: Floats  # [n, 20]
    unsafe: Flags  # [n, 20] the tokens that the model may choose and that are not safe
    won_steps: Ints  # [2, steps] from, to: every way from one won context to the next

    def game(self, context: int) -> FadingGame:
        """A shortest game that reaches the context."""
        moves: tuple[int, ...] = ()
        while context != NO_PARENT:
            moves = self.last_moves(context) + moves
            context = int(self.parents[context])
        return FadingGame(moves)

    def last_moves(self, context: int) -> tuple[int, ...]:
        """The model's move and the reply that led here (fewer at the start of the game)."""
        return tuple(digit - 1 for digit in divmod(int(self.keys[context]) % 256, 16) if digit)

    def endless(self) -> Flags:
        """[n] the won contexts from which the opponent can keep the game going for ever."""
        source, target = self.won_steps
        while True:  # Peel off the contexts that lead nowhere. What is left leads into a cycle.
            goes_on = np.zeros(len(self.keys), bool)
            goes_on[source] = True
            keep = goes_on[target]
            if keep.all():
                return goes_on
            source, target = source[keep], target[keep]


def walk(predict: Predictor, side: Side, max_contexts: int) -> Walk:
    """Breadth first from the empty board. A line of play is followed up to its first mistake."""
    table, safe_tokens, value = all_positions(), token_labels().safe, solution().value
    keys, positions = np.zeros(1, np.uint64), np.array([EMPTY_BOARD])
    if side == "O":
        _, keys, positions = _step(keys, positions, table.legal[positions])
    parents = np.full(len(keys), NO_PARENT)
    own_tokens = slice(0, 9) if side == "X" else slice(9, 18)
    layers, step_sources, step_targets = [], [], []
    seen, count, complete = np.sort(keys), 0, True

    while len(keys):
        logits = predict(_tokens_of(keys, side))
        chosen, safe = is_top(logits), safe_tokens[positions]  # Every token of a tie is followed.
        layers.append((keys, positions, parents, logits, chosen & ~safe))
        if (chosen & ~safe).any():
            max_contexts = min(max_contexts, CONTEXTS_AFTER_A_MISTAKE)
        first, count = count, count + len(keys)

        mover, after_keys, after = _step(keys, positions, (chosen & safe)[:, own_tokens])
        replier, next_keys, next_positions = _step(after_keys, after, table.legal[after])
        sources = mover[replier]
        won = value[positions[sources]] == WIN
        step_sources.append(first + sources[won])
        step_targets.append(next_keys[won])

        keys, index = np.unique(next_keys, return_index=True)
        new = ~_find(seen, keys)[1]
        room = max(max_contexts - count, 0)
        complete &= int(new.sum()) <= room
        keys, index = keys[new][:room], index[new][:room]
        positions, parents = next_positions[index], first + sources[index]
        seen = np.insert(seen, np.searchsorted(seen, keys), keys)

    keys, positions, parents, logits, unsafe = map(np.concatenate, zip(*layers, strict=True))
    at, visited = _find(seen, np.concatenate(step_targets))
    steps = np.stack([np.concatenate(step_sources), np.argsort(keys)[at]])[:, visited]
    return Walk(side, complete, keys, positions, parents, logits, unsafe, steps)


def _step(keys: Keys, positions: Ints, squares: Flags) -> tuple[Ints, Keys, Ints]:
    """Play every marked square. For each game that goes on: its row, its key and its position."""
    table = all_positions()
    row, square = np.nonzero(squares)
    after = table.children[positions[row], square]
    goes_on = table.legal[after].any(1)
    row, square, after = row[goes_on], square[goes_on], after[goes_on]
    return row, (keys[row] << np.uint64(4)) | (square + 1).astype(np.uint64), after


def _find(sorted_keys: Keys, keys: Keys) -> tuple[Ints, Flags]:
    at = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return at, sorted_keys[at] == keys


def _tokens_of(keys: Keys, side: Side) -> Tokens:
    pairs = keys.astype(">u8").view(np.uint8).reshape(-1, 8)
    digits = np.stack([pairs >> 4, pairs & 15], axis=2).reshape(-1, CONTEXT_LENGTH)
    # The last move was the opponent's, and owners alternate backwards from there.
    o_played = (np.arange(CONTEXT_LENGTH) % 2 == (side == "X")).astype(np.uint8)
    tokens = np.where(digits > 0, digits - 1 + 9 * o_played, np.uint8(START))
    # A short game has zeros in front. The last of them is START, and moves to the front.
    skip = ((digits == 0).sum(1) - 1).clip(0)
    padded = np.pad(tokens, ((0, 0), (0, CONTEXT_LENGTH)), constant_values=PAD)
    return np.take_along_axis(padded, skip[:, None] + np.arange(CONTEXT_LENGTH), axis=1)
