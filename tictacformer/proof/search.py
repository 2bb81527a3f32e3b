"""Branch and bound: find the contexts with a low margin, without computing the others.

A context's margin is its highest right logit less its highest wrong one. It has two: one where the
safe moves are right, and one where only the best moves are. A region is pruned once the bounds keep
every wrong token far enough below a right one, and is split otherwise.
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
from tictacformer.proof.regions import Regions
from tictacformer.solvers.positions import Flags, Ints, all_positions

Margins = NDArray[np.float64]  # [n, 2], in the order of CLAIMS

CLAIMS = ("safe", "best")
SAFE, BEST = range(2)

_REGIONS_A_STEP = 8192
# These two keep the tensors in the processor's cache.
_REGIONS_A_BOUND = 1024
_CONTENDERS_A_BOUND = 1024


@dataclass(frozen=True)
class Step:
    covered: int  # how many contexts it settled, by a bound or one by one
    contexts: Regions  # those that it computed one by one
    margins: Margins


def search(network: Network, regions: Regions, cutoffs: Margins) -> Iterator[Step]:
    """Cover every context of the regions. Each one with a margin below its cutoff is in some step.

    `cutoffs` is [positions, 2], with -inf for a claim of no interest. The caller may lower it
    between steps, which is how the search learns what it need no longer look for.
    """
    stack = [(regions, np.ones((len(regions), VOCAB_SIZE), bool))]
    while stack:
        regions, contenders = stack.pop()
        if len(regions) > _REGIONS_A_STEP:
            stack.append((regions[_REGIONS_A_STEP:], contenders[_REGIONS_A_STEP:]))
            regions, contenders = regions[:_REGIONS_A_STEP], contenders[:_REGIONS_A_STEP]
        if not regions.open_moves:
            logits = network.logits(regions).numpy()
            yield Step(len(regions), regions, margins_of(logits, regions.positions))
            continue
        if regions.open_moves > 1:  # Three contexts take less time than a bound.
            for start in range(0, len(regions), _REGIONS_A_BOUND):
                part = slice(start, start + _REGIONS_A_BOUND)
                contenders[part] = _still_contenders(
                    network, regions[part], contenders[part], cutoffs
                )
        undecided = np.asarray(contenders.any(1))
        if undecided.any():
            parts, source = regions[undecided].split()
            stack.append((parts, contenders[undecided][source]))
        yield Step(regions[~undecided].context_count, regions[:0], np.empty((0, 2)))


def margins_of(logits: NDArray[np.floating], positions: Ints) -> Margins:
    right, logits = right_tokens(positions), logits[:, None].astype(np.float64)
    highest = (np.where(chosen, logits, -np.inf).max(2) for chosen in (right, ~right))
    return np.asarray(next(highest) - next(highest))


def right_tokens(positions: Ints) -> Flags:
    """[n, 2, 20] for each claim."""
    return np.stack([token_labels().safe[positions], token_labels().best[positions]], 1)


def _still_contenders(
    network: Network, regions: Regions, contenders: Flags, cutoffs: Margins
) -> Flags:
    """[n, 20] which of `contenders` may come closer to the top than the cutoffs allow."""
    right, cutoffs = right_tokens(regions.positions), cutoffs[regions.positions]
    needed = np.where(right, -np.inf, cutoffs[..., None]).max(1)  # [n, 20]
    contenders = contenders & (needed > -np.inf)
    # One right token leads throughout a region. A best move is safe, so it serves both claims.
    leaders = np.where(cutoffs[:, BEST, None] > -np.inf, right[:, BEST], right[:, SAFE])
    stream = network.final_stream(regions)
    logits = (stream.centre @ network.unembed.T).numpy()
    leader = np.where(leaders, np.nan_to_num(logits), -np.inf).argmax(1)
    # A quick look first: most tokens are so far below that each logit's own range settles it.
    max_offset = stream.max_offset(network.unembed - network.unembed.mean(0)).numpy()
    with np.errstate(invalid="ignore"):
        lowest = np.take_along_axis(logits - max_offset, leader[:, None], 1)
        contenders &= ~(lowest - (logits + max_offset) >= needed)
    all_rows, all_tokens = np.nonzero(contenders)
    for start in range(0, len(all_rows), _CONTENDERS_A_BOUND):
        rows, tokens = (
            each[start : start + _CONTENDERS_A_BOUND] for each in (all_rows, all_tokens)
        )
        lead = network.unembed[leader[rows]] - network.unembed[tokens]
        needs = torch.from_numpy(needed[rows, tokens])
        contenders[rows, tokens] = ~stream.at_least(lead, needs, torch.from_numpy(rows)).numpy()
    return np.asarray(contenders)


def weak_contexts(network: Network, regions: Regions, below: float) -> Tokens:
    """[n, 16] a context whose margin for best is below this, from each region that holds one."""
    cutoffs = np.tile([-np.inf, below], (len(all_positions()), 1))
    found = [np.empty((0, CONTEXT_LENGTH), np.uint8)]
    for step in search(network, regions, cutoffs):
        is_weak = step.margins[:, BEST] < cutoffs[step.contexts.positions, BEST]
        weak = step.contexts[is_weak][np.argsort(step.margins[is_weak, BEST], kind="stable")]
        found.append(weak[np.unique(weak.positions, return_index=True)[1]].padded())
        cutoffs[weak.positions] = -np.inf
    return np.concatenate(found)
