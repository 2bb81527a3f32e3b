"""How training gets its logits: from the model's own `forward`, or from a shortcut that equals it.

The shortcut is used only while it is seen to, so whatever you change in the model is trained.
"""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.data.generator import generate_games
from tictacformer.data.histories import mixed_histories
from tictacformer.data.tokenizer import Tokens, last_pos
from tictacformer.evaluation.predictions import Floats, Predictor
from tictacformer.model.config import CONTEXT_LENGTH, VOCAB_SIZE
from tictacformer.model.modules import answering, count_parameters, device_of, logits_of
from tictacformer.model.shortcut import logits_at
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import all_positions

SHORTCUT_BATCH = 2_000
_HOOK_KINDS = ("forward_hooks", "forward_pre_hooks", "backward_hooks", "backward_pre_hooks")


def own_forward(model: nn.Module, windows: Tensor, places: Tensor) -> Tensor:
    """Windows [n, 16] and k places in each [n, k] -> the logits at those places [n × k, 20]."""
    logits = logits_of(model, windows.long())
    # A product picks them out. The gradient of an index would be a scatter, which a GPU that is to
    # repeat itself does slowly.
    picks = places.view(len(windows), -1, 1) == torch.arange(CONTEXT_LENGTH, device=windows.device)
    return (picks.to(logits.dtype) @ logits).view(-1, VOCAB_SIZE)


def shortcut(model: nn.Module, windows: Tensor, places: Tensor) -> Tensor:
    assert isinstance(model, Transformer)
    return logits_at(model, windows, places)


def shortcut_predictor(model: nn.Module) -> Predictor:
    """For choosing examples. Whatever is reported comes from `predictor`."""

    def next_logits(windows: Tokens) -> Floats:
        arrays = (torch.from_numpy(array) for array in (windows, last_pos(windows)))
        batches = zip(*(torch.split(array, SHORTCUT_BATCH) for array in arrays), strict=True)
        with answering(model):
            return torch.cat([shortcut(model, *batch) for batch in batches]).numpy()

    return next_logits


def forward_batch(model: nn.Module) -> int:
    """As many windows as `forward` takes in about the time of a shortcut's step: a power of two."""
    return int(np.clip(2 ** round(math.log2(3.7e6 / max(count_parameters(model), 1))), 32, 512))


def why_no_shortcut(model: nn.Module, rng: np.random.Generator) -> str | None:
    """None if, on fresh windows, it gives the logits and gradients of `forward` in training."""
    if not isinstance(model, Transformer):
        return "it is a module of your own"
    if model.config.depth > 1 or model.config.position_kind == "rotary":
        return "the shortcut knows only one block, and no rotary positions"
    if _has_hooks(model):
        return "it has a PyTorch hook"
    try:
        # In float64 the two agree to many digits, so that even a slight edit shows.
        twin = copy.deepcopy(model).double().train()
        windows, places = (tensor.to(device_of(model)) for tensor in _trial_windows(rng))
        mix = torch.from_numpy(rng.normal(size=(len(windows), VOCAB_SIZE))).to(windows.device)
        weights = [weight for weight in twin.parameters() if weight.requires_grad]
        results = []
        for forward in (own_forward, shortcut):
            logits = forward(twin, windows, places)
            gradients = torch.autograd.grad((logits * mix).sum(), weights, materialize_grads=True)
            results.append(torch.cat([tensor.flatten() for tensor in (logits, *gradients)]))
        if torch.allclose(results[0], results[1], rtol=1e-6, atol=1e-7):
            return None
    except Exception:  # An edit can break the shortcut in any way. If `forward` is broken too,
        pass  # the first step will raise that.
    return "the shortcut does not give its logits and gradients"


def _has_hooks(model: nn.Module) -> bool:
    """A hook that only watches changes no logit, but expects to be called at every step."""
    return any(
        getattr(nn.modules.module, f"_global_{kind}")
        or any(getattr(module, f"_{kind}") for module in model.modules())
        for kind in _HOOK_KINDS
    )


def _trial_windows(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Both kinds that training meets: the middle of a game, and the end of a history."""
    games = generate_games(32, rng)
    middles = games.examples(rng.choice(games.turns, 32))
    ends = mixed_histories(rng.choice(all_positions().unfinished, 64), rng).last_contexts()
    return (
        torch.from_numpy(np.concatenate([middles.windows, ends])),
        torch.from_numpy(np.concatenate([middles.places, last_pos(ends)])),
    )
