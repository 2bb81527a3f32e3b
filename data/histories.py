"""Random games that end in given positions.

A model reads moves, not boards, and many games end in the same position. To ask a model about a
position we first pick one of them, by walking backwards from it to the empty board.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tictacformer.data.games import Games
from tictacformer.data.tokenizer import Tokens
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.solvers.positions import EMPTY_BOARD, Ints, all_positions

HistoryKind = Literal["short", "long"]
# The least number of moves that each kind of history asks for.
HISTORY_MOVES: dict[str, int] = {"short": 0, "long": CONTEXT_LENGTH}

# The move that just faded was on one of three squares, or none has faded yet.
_MAX_PARENTS = 4
# Any position is at most 7 moves from the empty board.
_LONGEST_GAME = CONTEXT_LENGTH + 7
_CHUNK = 16_384


def games_reaching(
    positions: Ints, min_moves: int | Ints, seed: int | np.random.Generator = 0
) -> Games:
    """For each position, a random game of at least `min_moves` moves (0 to 16) that ends in it.

    With 0 it is a shortest game. Where no game is that long, it is a longest one.
    """
    rng = np.random.default_rng(seed)
    ways, last_token, size = _parents(), _last_tokens(), len(all_positions())
    rows = []
    # A few thousand games at a time, so that the arrays stay in the processor's cache.
    for start in range(0, len(positions), _CHUNK):
        at = positions[start : start + _CHUNK]
        wanted = np.broadcast_to(min_moves, positions.shape)[start : start + _CHUNK]
        columns = np.full((_LONGEST_GAME + 1, len(at)), PAD, np.uint8)
        columns[0] = START
        for column in columns[:0:-1]:  # from the last move to the first
            if not at.any():  # Every game is back at the empty board.
                break
            column[:] = last_token.take(at)
            case = wanted * size + at
            # Sixteen random bits for each game, scaled to a whole number below its count.
            dice = rng.bit_generator.random_raw(len(at) // 4 + 1).view(np.uint16)[: len(at)]
            pick = dice * ways.count.take(case).astype(np.int32) >> 16
            at = ways.parents.take(ways.first.take(case) + pick)
            wanted = np.maximum(wanted - 1, 0)
        rows.append(Games.from_rows(np.ascontiguousarray(columns.T)).tokens)
    return Games(np.concatenate(rows))


@dataclass(frozen=True)
class _Parents:
    """The positions that a game may have come from, if it is to be long enough.

    With `wanted` moves still to find, those of `position` are `count[wanted, position]` entries of
    `parents`, from index `first[wanted, position]` on.
    """

    parents: NDArray[np.int32]
    first: NDArray[np.int32]  # [17, positions]
    count: NDArray[np.uint8]  # [17, positions]


@cache
def _last_tokens() -> Tokens:
    table = all_positions()
    tokens: Tokens = (table.marks[:, -1] + 9 * ~table.o_to_move).astype(np.uint8)
    tokens[EMPTY_BOARD] = PAD
    return tokens


@cache
def _parents() -> _Parents:
    table = all_positions()
    size = len(table)
    parent, square = np.nonzero(table.legal)
    child = table.children[parent, square]
    by_child = np.argsort(child, kind="stable")
    parent, child = parent[by_child], child[by_child]
    parents = np.full((size, _MAX_PARENTS), -1)
    parents[child, np.arange(len(child)) - np.searchsorted(child, child)] = parent

    # The longest game to each position, up to a full context. The extra entry is for "no parent".
    longest = np.append(table.depth, -1).astype(np.int8)
    by_slot = parents.T.copy()
    for _ in range(CONTEXT_LENGTH):
        longest[:-1] = np.minimum(longest[by_slot].max(0) + 1, CONTEXT_LENGTH)
    on_shortest = (np.append(table.depth, -2)[parents] == table.depth[:, None] - 1).astype(np.int8)

    # Sorted like this, the parents that will do are always the first few.
    shortest_first = np.take_along_axis(parents, np.argsort(-on_shortest, kind="stable"), 1)
    longest_first = np.take_along_axis(parents, np.argsort(-longest[parents], kind="stable"), 1)
    shortest_count, parent_longest = on_shortest.sum(1), longest[by_slot]
    first, count = (np.empty((CONTEXT_LENGTH + 1, size), kind) for kind in (np.int32, np.uint8))
    for wanted in range(CONTEXT_LENGTH + 1):
        needed = np.minimum(wanted, longest[:-1])
        detour = needed > table.depth
        first[wanted] = (np.arange(size) + size * detour) * _MAX_PARENTS
        count[wanted] = np.where(detour, (parent_longest >= needed - 1).sum(0), shortest_count)
    both_orders = np.concatenate([shortest_first, longest_first]).ravel()
    return _Parents(both_orders.clip(EMPTY_BOARD).astype(np.int32), first, count)
