"""The whole proof: search every group of contexts, and confirm each finding through `forward`."""

import os
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn
from tqdm import tqdm

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError, check_flag, check_path
from tictacformer.evaluation.predictions import TIE, predict, predictor
from tictacformer.games import format_game
from tictacformer.model.transformer import Transformer
from tictacformer.proof.network import Network
from tictacformer.proof.record import Proof, Weakest, weights_hash
from tictacformer.proof.regions import CONTEXT_COUNT, GROUPS, Regions
from tictacformer.proof.search import CLAIMS, margins_of, right_tokens, search
from tictacformer.proof.standard import check_standard, not_standard
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.checkpoint import ModelName, as_model
from tictacformer.torch_helpers import torch_defaults

PRECISION = 1e-6  # of a least margin; with none, contexts that tie could never be pruned
ROUNDING_FACTOR = 10  # the allowance for rounding, over the most that was seen
MAX_DISAGREEMENT = 1e-3  # of the largest logit; rounding gives a few millionths


@torch_defaults()
def prove(
    model: nn.Module | ModelName,
    *,
    resume_in: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Proof:
    """Decide whether the top token is safe, and whether it is best, after every legal game.

    With a folder as `resume_in`, the work so far is kept there until the proof ends, and a later
    call with the same weights goes on from it.
    """
    check_flag("progress", progress)
    model = provable(model)
    sha256 = weights_hash(model)
    network = Network(model)
    proof = Proof(sha256, rounding_allowance(model, network), families=0, windows=0, weakest={})
    kept = None
    if resume_in is not None:
        kept = check_path("resume_in", resume_in) / f"proving-{sha256[:16]}.json"
        proof = _resumed(proof, kept)

    left, hidden = GROUPS[proof.families :], None if progress else True
    for group in tqdm(left, "proving", unit="group", disable=hidden, leave=False):
        if proof.refutes("safe"):
            break
        proof = replace(extend(proof, model, network, group.regions()), families=proof.families + 1)
        if kept and not _keep(proof, kept):
            kept = None
    if kept:
        kept.unlink(missing_ok=True)
    assert proof.refutes("safe") or proof.windows == CONTEXT_COUNT
    return proof


def provable(model: nn.Module | ModelName) -> Transformer:
    return check_standard(as_model(model))


def extend(proof: Proof, model: Transformer, network: Network, regions: Regions) -> Proof:
    """The proof, once it covers these regions too or has found an unsafe move."""
    cutoffs = np.empty((len(all_positions()), len(CLAIMS)))
    cutoffs[:] = _cutoffs(proof)
    for step in search(network, regions, cutoffs):
        proof = replace(proof, windows=proof.windows + step.covered)
        for index in np.flatnonzero((step.margins < cutoffs[0]).any(0)).tolist():
            row = int(step.margins[:, index].argmin())
            found = _confirmed(model, step.contexts, row, index, step.margins[row, index], proof)
            proof = replace(proof, weakest={**proof.weakest, CLAIMS[index]: found})
            cutoffs[:] = _cutoffs(proof)
        if proof.refutes("safe"):
            break
    return proof


def rounding_allowance(model: Transformer, network: Network) -> float:
    """How far float32 may move a margin, judged by a few contexts of every group."""
    rng, gap, largest = np.random.default_rng(0), 0.0, 0.0
    for group in GROUPS:
        regions = group.regions()
        contexts = regions[rng.permutation(len(regions))[:32]].one_of_each(rng)
        exact = network.logits(contexts).numpy()
        gap = np.maximum(gap, np.abs(predictor(model)(contexts.padded()) - exact).max())
        largest = max(largest, np.abs(exact).max())
    if not gap <= MAX_DISAGREEMENT * largest:
        raise not_standard(f"its logits are up to {gap:.2g} from the standard ones")
    return max(TIE, ROUNDING_FACTOR * float(gap))


def _cutoffs(proof: Proof) -> list[float]:
    """For each claim, the least margin so far, or −∞ once the claim is refuted."""
    found = (proof.weakest.get(claim) for claim in CLAIMS)
    return [np.inf if w is None else -np.inf if w.wrong else w.margin - PRECISION for w in found]


def _confirmed(
    model: Transformer, contexts: Regions, row: int, claim: int, margin: float, proof: Proof
) -> Weakest:
    """Play the context's game, by the rules and through the model's own `forward`."""
    game = contexts.game(row)
    logits, position = predict(model, game).logits, np.array([all_positions().number_of(game)])
    if not abs(margins_of(logits[None], position)[0, claim] - margin) <= proof.rounding:
        raise not_standard(f"after {format_game(game)} its logits are not the standard ones")
    right = right_tokens(position)[0, claim]
    token = TOKEN_NAMES[np.where(right, -np.inf, logits).argmax()]
    return Weakest(float(margin), format_game(game), token, wrong=not right[logits.argmax()])


def _resumed(new: Proof, path: Path) -> Proof:
    with suppress(InputError):  # With no file, or a damaged one, we only start again.
        kept = Proof.read(path)
        covered = sum(group.regions().context_count for group in GROUPS[: kept.families])
        if (kept.sha256, kept.windows) == (new.sha256, covered):
            return replace(kept, rounding=new.rounding)
    return new


def _keep(proof: Proof, path: Path) -> bool:
    try:
        proof.write(path)
    except InputError as error:
        warnings.warn(f"The proof goes on, but cannot be resumed. {error}", stacklevel=3)
        return False
    return True
