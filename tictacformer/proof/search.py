"""Find the windows with a low margin, without looking at the others.

A window's margin is its highest right logit less its highest wrong one. It has two: one where the
safe moves are right, and one where only the best moves are. We set aside a bundle once every wrong
token is shown to stay far enough below a right one, and split it otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import Tokens
from tictacformer.model.config import CONTEXT_LENGTH, VOCAB_SIZE
from tictacformer.proof.network import Network
from tictacformer.proof.windows import Bundles
from tictacformer.solvers.positions import Flags, Ints, all_positions

Margins = NDArray[np.float64]  # [n, 2], in the order of CLAIMS

CLAIMS = ("safe", "best")
SAFE, BEST = range(2)

_BUNDLES_A_STEP = 8192
# These two keep the tensors in the processor's cache.
_BUNDLES_A_BOUND = 1024
_RIVALS_A_BOUND = 1024


@dataclass(frozen=True)
class Step:
    covered: int  # how many windows it settled, by a bound or one by one
    windows: Bundles  # those that it computed one by one
    margins: Margins


def search(network: Network, bundles: Bundles, floors: Margins) -> Iterator[Step]:
    """Cover every window of the bundles. Each one with a margin below its floor is in some step.

    `floors` is [positions, 2], with -inf for a claim of no interest. The caller may lower it
    between steps, which is how the search learns what it need no longer look for.
    """
    stack = [(bundles, np.ones((len(bundles), VOCAB_SIZE), bool))]
    while stack:
        bundles, rivals = stack.pop()
        if len(bundles) > _BUNDLES_A_STEP:
            stack.append((bundles[_BUNDLES_A_STEP:], rivals[_BUNDLES_A_STEP:]))
            bundles, rivals = bundles[:_BUNDLES_A_STEP], rivals[:_BUNDLES_A_STEP]
        if not bundles.open_moves:
            logits = network.logits(bundles).numpy()
            yield Step(len(bundles), bundles, margins_of(logits, bundles.positions))
            continue
        if bundles.open_moves > 1:  # Three windows take less time than a bound.
            for start in range(0, len(bundles), _BUNDLES_A_BOUND):
                part = slice(start, start + _BUNDLES_A_BOUND)
                rivals[part] = _still_rivals(network, bundles[part], rivals[part], floors)
        undecided = np.asarray(rivals.any(1))
        if undecided.any():
            parts, source = bundles[undecided].split()
            stack.append((parts, rivals[undecided][source]))
        yield Step(bundles[~undecided].window_count, bundles[:0], np.empty((0, 2)))


def margins_of(logits: NDArray[np.floating], positions: Ints) -> Margins:
    right, logits = right_tokens(positions), logits[:, None].astype(np.float64)
    highest = (np.where(chosen, logits, -np.inf).max(2) for chosen in (right, ~right))
    return np.asarray(next(highest) - next(highest))


def right_tokens(positions: Ints) -> Flags:
    """[n, 2, 20] for each claim."""
    return np.stack([token_labels().safe[positions], token_labels().best[positions]], 1)


def _still_rivals(network: Network, bundles: Bundles, rivals: Flags, floors: Margins) -> Flags:
    """[n, 20] which of `rivals` may come closer to the top than the floors allow."""
    right, floors = right_tokens(bundles.positions), floors[bundles.positions]
    needed = np.where(right, -np.inf, floors[..., None]).max(1)  # [n, 20]
    rivals = rivals & (needed > -np.inf)
    # One token defends the whole bundle. A best move is safe too, so it can serve both claims.
    defenders = np.where(floors[:, BEST, None] > -np.inf, right[:, BEST], right[:, SAFE])
    stream = network.final_stream(bundles)
    logits = (stream.centre @ network.unembed.T).numpy()
    defender = np.where(defenders, np.nan_to_num(logits), -np.inf).argmax(1)
    # A quick look first: most tokens are so far below that each logit's own reach settles it.
    reach = stream.reach(network.unembed - network.unembed.mean(0)).numpy()
    with np.errstate(invalid="ignore"):
        lowest = np.take_along_axis(logits - reach, defender[:, None], 1)
        rivals &= ~(lowest - (logits + reach) >= needed)
    all_rows, all_tokens = np.nonzero(rivals)
    for start in range(0, len(all_rows), _RIVALS_A_BOUND):
        rows, tokens = (each[start : start + _RIVALS_A_BOUND] for each in (all_rows, all_tokens))
        lead = network.unembed[defender[rows]] - network.unembed[tokens]
        needs = torch.from_numpy(needed[rows, tokens])
        rivals[rows, tokens] = ~stream.at_least(lead, needs, torch.from_numpy(rows)).numpy()
    return np.asarray(rivals)


def weak_windows(network: Network, bundles: Bundles, below: float) -> Tokens:
    """[n, 16] a window whose margin for best is below this, from each bundle that holds one."""
    floors = np.tile([-np.inf, below], (len(all_positions()), 1))
    found = [np.empty((0, CONTEXT_LENGTH), np.uint8)]
    for step in search(network, bundles, floors):
        is_weak = step.margins[:, BEST] < floors[step.windows.positions, BEST]
        weak = step.windows[is_weak][np.argsort(step.margins[is_weak, BEST], kind="stable")]
        found.append(weak[np.unique(weak.positions, return_index=True)[1]].padded())
        floors[weak.positions] = -np.inf
    return np.concatenate(found)
