"""Whether training may take the shortcut of model/shortcut.py in place of the model's `forward`.

It may only while the two are found to be equal, so whatever you change in the model is trained.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.data.generator import generate_games
from tictacformer.data.histories import mixed_histories
from tictacformer.data.tokenizer import Tokens, last_pos
from tictacformer.evaluation.predictions import Floats, Predictor
from tictacformer.model.config import VOCAB_SIZE
from tictacformer.model.shortcut import logits_at
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.model_files import model_file_of
from tictacformer.torch_helpers import device_of, evaluating

SHORTCUT_BATCH = 2_000  # contexts in a step
_HOOK_KINDS = ("forward_hooks", "forward_pre_hooks", "backward_hooks", "backward_pre_hooks")


def why_no_shortcut(model: nn.Module, rng: np.random.Generator) -> str | None:
    """None if, on random contexts, it gives the logits and gradients of `forward` in training."""
    if not isinstance(model, Transformer):
        return "it is a module of your own"
    if file := model_file_of(model):
        return f"its code is in {file.path.name}"
    if model.config.depth > 1 or model.config.position_kind == "rotary":
        return "the shortcut knows only one block, and no rotary positions"
    if _has_hooks(model):
        return "it has a PyTorch hook"
    try:
        # In float64 the two agree to many digits, so that even a slight edit shows.
        exact = copy.deepcopy(model).double().train()
        contexts, pos = (tensor.to(device_of(model)) for tensor in _trial_examples(rng))
        mix = torch.from_numpy(rng.normal(size=(len(pos), VOCAB_SIZE))).to(pos.device)
        weights = [weight for weight in exact.parameters() if weight.requires_grad]
        results = []
        for logits in (exact(contexts)[range(len(pos)), pos], logits_at(exact, contexts, pos)):
            gradients = torch.autograd.grad((logits * mix).sum(), weights, materialize_grads=True)
            results.append(torch.cat([tensor.flatten() for tensor in (logits, *gradients)]))
        if torch.allclose(results[0], results[1], rtol=1e-6, atol=1e-7):
            return None
    except Exception:  # An edit can break the shortcut in any way. If `forward` is broken too,
        pass  # the first step will raise that.
    return "the shortcut does not give its logits and gradients"


def shortcut_predictor(model: nn.Module) -> Predictor:
    """For choosing examples. Whatever is reported comes from `predictor`."""

    def next_logits(contexts: Tokens) -> Floats:
        arrays = (torch.from_numpy(array) for array in (contexts, last_pos(contexts)))
        batches = zip(*(torch.split(array, SHORTCUT_BATCH) for array in arrays), strict=True)
        with evaluating(model):
            return torch.cat([logits_at(model, *batch) for batch in batches]).float().numpy()

    return next_logits


def _has_hooks(model: nn.Module) -> bool:
    """A hook that only watches changes no logit, but expects to be called at every step."""
    return any(
        getattr(nn.modules.module, f"_global_{kind}")
        or any(getattr(module, f"_{kind}") for module in model.modules())
        for kind in _HOOK_KINDS
    )


def _trial_examples(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Both kinds that training meets: the middle of a game, and the end of a history."""
    games = generate_games(32, rng)
    middles = games.examples(rng.choice(games.turns, 32))
    ends = mixed_histories(rng.choice(all_positions().unfinished, 64), rng).last_contexts()
    return (
        torch.from_numpy(np.concatenate([middles.contexts, ends])).long(),
        torch.from_numpy(np.concatenate([middles.pos, last_pos(ends)])),
    )
