"""What training makes smaller. Logits and labels are [examples, 20], and a loss is [examples]."""

from torch import Tensor

# The solver's loss reads the logits twice. This cold, it asks only that a best move comes top.
COLD = 0.2
SPREAD = 0.02  # the weight of sharing probability evenly among the best moves
# At temperature 1 it asks for these logits, so that a warmer model errs as a weaker player would.
BEST, SAFE, UNSAFE, ILLEGAL = 0.0, -2.0, -3.5, -12.0
GRADING = 1.0  # the weight of that second request


def surprise(logits: Tensor, right: Tensor) -> Tensor:
    """−log of the probability on the right tokens. With just one, this is the cross-entropy."""
    return -((_log_probabilities(logits).exp() * right.T).sum(0) + 1e-20).log()


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """The mean of −log probability, weighted by `target`, whose rows sum to 1."""
    return -(_log_probabilities(logits) * target.T).sum(0)


def graded_target(best: Tensor, safe: Tensor, legal: Tensor) -> Tensor:
    """The probabilities that rank the tokens: best, then safe, then unsafe, then illegal."""
    grades = ILLEGAL + (UNSAFE - ILLEGAL) * legal + (SAFE - UNSAFE) * safe + (BEST - SAFE) * best
    return grades.softmax(-1)


def _log_probabilities(logits: Tensor) -> Tensor:
    """[20, examples]: a CPU takes a softmax fastest with the examples along the last axis."""
    return logits.T.log_softmax(0)
