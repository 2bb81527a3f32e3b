"""The two losses. Logits and targets are [examples, vocab], and each example gets one number."""

import torch
from torch import Tensor

LOSS_TEMPERATURE = 0.25  # at which training asks for nearly all the probability on best moves


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """−log of each token's probability, weighted by `target`, whose rows sum to 1."""
    return -(_log_probabilities(logits) * target.T.contiguous()).sum(0)


def nll(logits: Tensor, right: Tensor) -> Tensor:
    """The negative log-likelihood: −log of the total probability on the `right` tokens.

    With one right token this is the cross-entropy. With several, any of them will do.
    """
    return -((_log_probabilities(logits).exp() * right.T.contiguous()).sum(0) + 1e-20).log()


def one_hot(tokens: Tensor, vocab_size: int) -> Tensor:
    """[examples] -> [examples, vocab]: a target that puts all its weight on the given token."""
    return (torch.arange(vocab_size, device=tokens.device)[:, None] == tokens).T


def _log_probabilities(logits: Tensor) -> Tensor:
    """[vocab, examples]: a CPU takes a softmax fastest with the examples along the last axis."""
    return logits.T.log_softmax(0)
