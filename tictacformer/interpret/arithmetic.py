"""The arithmetic behind single numbers of a forward pass, for the app to write out.

The model's code may have been edited, so each sum is checked against the tensor that it explains.
Where the two differ there is no sum, only None.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch

from tictacformer.evaluation.predictions import Floats
from tictacformer.interpret.tracing import Trace, weights
from tictacformer.model.alternatives import activation
from tictacformer.model.config import ACTIVATIONS


@dataclass(frozen=True)
class SoftmaxSteps:
    """One row of attention, from scores to weights. Each array is [seq]."""

    scores: Floats
    scaled: Floats  # with the mask added, and divided by √d
    powers: Floats  # e to the power of each, less the largest
    weights: Floats


def score_terms(seen: Trace, block: int, head: int, query: int, key: int) -> Floats | None:
    """[3, d] a query, a key and their products. The last row adds up to the score."""
    q, k = seen[f"blocks.{block}.q"][head, query], seen[f"blocks.{block}.k"][head, key]
    return _dot_product_terms(q, k, seen[f"blocks.{block}.scores"][head, query, key])


def logit_terms(seen: Trace, token: int) -> Floats | None:
    """[3, width] the final stream, the token's unembedding and their products."""
    stream, row = seen["ln_final"][-1], weights(seen.model.unembed)[token]
    return _dot_product_terms(stream, row, seen["logits"][-1, token])


def softmax_steps(seen: Trace, block: int, head: int, query: int) -> SoftmaxSteps | None:
    scores, scaled, weights = (
        seen[f"blocks.{block}.{name}"][head, query]
        for name in ("scores", "masked_scores", "pattern")
    )
    by_hand = (scores + seen["mask"][0, query]) * seen.model.config.head_width**-0.5
    powers = np.exp(scaled - scaled.max())
    if _agree(by_hand, scaled) and _agree(powers / powers.sum(), weights):
        return SoftmaxSteps(scores, scaled, powers, weights)
    return None


def activation_in(seen: Trace, block: int) -> str | None:
    """The one of `ACTIVATIONS` that turns this block's `mlp_pre` into its `mlp_post`, if any."""
    config = seen.model.config
    before, after = (seen.tensors.get(f"blocks.{block}.mlp_{end}") for end in ("pre", "post"))
    if before is None or after is None:
        return None
    for name in (config.activation, *ACTIVATIONS):
        if _agree(
            activation(replace(config, activation=name))(torch.from_numpy(before)).numpy(), after
        ):
            return name
    return None


def departures(seen: Trace) -> list[str]:
    """Where the tensors contradict the layout that the config describes, in a few words each."""
    config, tensors, found = seen.model.config, seen.tensors, []
    if not np.isfinite(seen["logits"]).all():
        return []
    sums = {"blocks.0.resid_pre": ["embed", *["pos_embed"] * ("pos_embed" in tensors)]}
    for at in (f"blocks.{block}." for block in range(config.depth)):
        if config.causal and at + "pattern" in tensors and np.triu(seen[at + "pattern"], 1).any():
            found.append(f"{at}pattern reads later moves")
        if config.norm != "after":
            sums[at + "resid_mid"] = [at + "attn_out", *[at + "resid_pre"] * config.residual]
            if config.mlp:
                sums[at + "resid_post"] = [at + "mlp_out", *[at + "resid_mid"] * config.residual]
    for total, terms in sums.items():
        named = tensors.keys() >= {total, *terms}
        if named and not _agree(np.sum([seen[term] for term in terms], axis=0), seen[total]):
            found.append(f"{total} is not {' + '.join(reversed(terms))}")
    return found


def _dot_product_terms(a: Floats, b: Floats, computed: Floats) -> Floats | None:
    return np.stack([a, b, a * b]) if _agree(a @ b, computed) else None


def _agree(by_hand: Floats, computed: Floats) -> bool:
    return np.shape(by_hand) == np.shape(computed) and np.allclose(
        by_hand, computed, rtol=1e-3, atol=1e-3
    )
