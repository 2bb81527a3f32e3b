"""The size of the residual stream, and of the gradient, at each block of a model."""

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import token_labels
from tictacformer.model.losses import nll
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import all_positions

SAMPLE = 512  # positions


def through_the_blocks(model: Transformer) -> dict[str, list[float]]:
    """Three measures, on a fixed sample of positions.

    `gradient`, for each block: the norm of the gradient of its weights, for the negative
    log-likelihood of the best moves. The other two are of the last token's residual stream, before
    the first block and after each. `size` is its root mean square. `signal` is its variance over
    the games, divided by its mean square: at 0, every game looks the same from there on.
    """
    positions = np.random.default_rng(0).choice(all_positions().unfinished, SAMPLE, replace=False)
    games = games_reaching(positions, 0)
    tokens = torch.from_numpy(games.last_contexts()).long()[:, : games.lengths.max() + 1]
    last = (torch.arange(SAMPLE), torch.from_numpy(games.lengths))
    streams: list[Tensor] = []

    def record(name: str, tensor: Tensor) -> Tensor:
        if name == "blocks.0.resid_pre" or name.endswith(".resid_post"):
            streams.append(tensor.detach()[last].double())
        return tensor

    best = torch.from_numpy(token_labels().best[positions])
    with torch.enable_grad():
        loss = nll(model(tokens, record)[last], best).mean()
    return {
        "gradient": [_gradient_norm(loss, list(block.parameters())) for block in model.blocks],
        "size": [float(stream.square().mean().sqrt()) for stream in streams],
        "signal": [float(s.var(0).mean() / s.square().mean().clamp(min=1e-30)) for s in streams],
    }


def _gradient_norm(loss: Tensor, weights: list[torch.nn.Parameter]) -> float:
    parts = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
    return float(torch.cat([part.flatten() for part in parts]).double().norm())
