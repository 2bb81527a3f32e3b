"""What training makes smaller. Logits and labels are [examples, 20]."""

import torch
from torch import Tensor

LOSS_TEMPERATURE = (
    0.25  # the temperature at which the best moves must take nearly all the probability
)
# At temperature 1 we ask for these logits, so that a warmer model errs as a weaker player would.
BEST, SAFE, UNSAFE, ILLEGAL = 0.0, -1.5, -3.3, -16.0
GRADING = 0.3  # the weight of that request
LEGALITY = 0.15  # the weight of keeping to legal moves at temperature 1


def nll(logits: Tensor, right: Tensor) -> Tensor:
    """[examples] The negative log-likelihood: −log of the total probability on `right` tokens."""
    return -((_log_probabilities(logits).exp() * right.T.contiguous()).sum(0) + 1e-20).log()


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """[examples] −log of each token's probability, weighted by `target`, whose rows sum to 1."""
    return -(_log_probabilities(logits) * target.T.contiguous()).sum(0)


def graded_loss(
    logits: Tensor, best: Tensor, legal: Tensor, grades: Tensor
) -> tuple[Tensor, Tensor]:
    """Cold, the model is to play a best move. Warm, it is to rank the others, and stay legal."""
    cold = nll(logits / LOSS_TEMPERATURE, best)
    warm = GRADING * cross_entropy(logits, grades) + LEGALITY * nll(logits, legal)
    return (cold + warm).mean(), cold


def best_move_loss(logits: Tensor, best: Tensor) -> tuple[Tensor, Tensor]:
    """The loss of edition 1. Any best move will do, and an even share is slightly better."""
    surprises = nll(logits, best)
    unevenness = cross_entropy(logits, best / best.sum(1, keepdim=True))
    return (surprises + 0.02 * unevenness).mean(), surprises


def graded_target(best: Tensor, safe: Tensor, legal: Tensor) -> Tensor:
    """The probabilities that rank the tokens: best, then safe, then unsafe, then illegal."""
    grades = torch.full(best.shape, ILLEGAL, device=best.device)
    for tokens, grade in ((legal, UNSAFE), (safe, SAFE), (best, BEST)):
        grades.masked_fill_(tokens, grade)
    return grades.softmax(-1)


def _log_probabilities(logits: Tensor) -> Tensor:
    """[20, examples]: a CPU takes a softmax fastest with the examples along the last axis."""
    return logits.T.log_softmax(0)
