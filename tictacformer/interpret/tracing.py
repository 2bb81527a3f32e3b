"""Every activation of one forward pass, by name, and gradients with respect to them."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from tictacformer.data.tokenizer import TOKEN_NAMES, encode, encode_batch
from tictacformer.errors import InputError, check_whole, quote
from tictacformer.evaluation.predictions import Floats, Prediction
from tictacformer.games import FadingGame, as_game
from tictacformer.games.notation import Moves
from tictacformer.model.alternatives import Sinusoids, activation
from tictacformer.model.config import ACTIVATIONS, CONTEXT_LENGTH, PAD, VOCAB_SIZE
from tictacformer.model.modules import check_hook
from tictacformer.model.transformer import Hook, Transformer, no_hook, padding_mask
from tictacformer.storage.checkpoint import ModelName, as_model
from tictacformer.torch_helpers import evaluating


class UnknownTensorError(InputError, KeyError):
    __str__ = Exception.__str__  # A KeyError would put the message in quotes.


class NamedTensors(dict[str, Floats]):
    """A dict that prints its names and shapes, rather than thousands of numbers."""

    def __missing__(self, name: str) -> Floats:
        raise UnknownTensorError(
            f"This model's forward pass has no tensor {quote(name)}. Choose from {', '.join(self)}."
        )

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {list(array.shape)}" for name, array in self.items())


@dataclass(frozen=True)
class Trace:
    model: Transformer
    game: FadingGame
    tokens: list[int]
    tensors: dict[str, Floats]  # by the forward pass's names, without the batch axis

    def __getitem__(self, name: str) -> Floats:
        return self.tensors[name]

    def __repr__(self) -> str:
        return f"Trace of {' '.join(self.labels)}\n{NamedTensors(self.tensors)}"

    @property
    def labels(self) -> list[str]:
        return [TOKEN_NAMES[token] for token in self.tokens]

    def prediction(self, temperature: float) -> Prediction:
        return Prediction(self.game, self["logits"][-1], temperature)

    def attention(self, head: int | None = None, block: int = 0) -> Floats:
        """[seq] where the last token looks: in one head, or the mean of all."""
        by_head = self[block_tensor(self.model, block, "pattern")][:, -1]
        if head is not None:
            head = check_whole("head", head, -len(by_head), len(by_head) - 1)
        return np.asarray(by_head.mean(0) if head is None else by_head[head])

    def by_square(self, per_token: Floats) -> tuple[dict[int, float], dict[int, float]]:
        """Add up one number for each token by square: for marks on the board, and faded moves."""
        present: dict[int, float] = {}
        faded: dict[int, float] = {}
        latest_first = zip(self.game.moves[::-1], per_token[::-1].tolist(), strict=False)
        for age, (square, value) in enumerate(latest_first):
            totals = present if age < self.game.MARKS_KEPT else faded
            totals[square] = totals.get(square, 0.0) + value
        return present, faded

    def masks(self) -> dict[str, Floats]:
        """The two masks apart, [16, 16] each, for this game padded as in a batch."""
        padded = torch.from_numpy(encode_batch([self.game])).long().to(self.model.device)
        # The model's own, in case they were edited. A context with no PAD shows the causal one.
        causal, both = (
            self.model.attention_mask(tokens)[0, 0].float().expand(CONTEXT_LENGTH, CONTEXT_LENGTH)
            for tokens in (torch.zeros_like(padded), padded)
        )
        padding = torch.where(padding_mask(padded, PAD)[0], both, 0.0)
        return {"causal": to_numpy(causal), "padding": to_numpy(padding)}

    def to_npz(self) -> bytes:
        """The tokens, every tensor and every weight, as a file for `numpy.load`."""
        learned = {f"weights.{n}": to_numpy(w) for n, w in self.model.state_dict().items()}
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, tokens=self.tokens, **self.tensors, **learned)
        return file.getvalue()


def as_transformer(model: nn.Module | ModelName) -> Transformer:
    """A `Transformer` as it is, or the one that a name or a path stands for."""
    network = as_model(model)
    if not isinstance(network, Transformer):
        raise InputError(
            f"The lab reads the named tensors of a Transformer, and a {type(network).__name__} has "
            "none. Make it a subclass, or measure it with `evaluate`."
        )
    return network


def trace(model: Transformer | ModelName, game: Moves, hook: Hook = no_hook) -> Trace:
    """Run the model on one game, and keep every named tensor."""
    model, game = as_transformer(model), as_game(game)
    tokens = encode(game)
    with evaluating(model):
        cache = model.run_with_cache(torch.tensor([tokens], device=model.device), hook)
    return Trace(model, game, tokens, _unbatched(cache))


def gradients(
    model: Transformer | ModelName,
    game: Moves,
    of: int | Callable[[Tensor], Tensor],
    hook: Hook = no_hook,
) -> NamedTensors:
    """How one number changes with each tensor of `trace`, under the same names and shapes.

    `of` is a token, for its logit at the last position, or a function from the logits [seq, 20] to
    one number, such as a loss. The weights and their `grad` stay as they are.
    """
    model, game = as_transformer(model), as_game(game)
    check_hook(hook)
    if not callable(of):
        of = check_whole("token", of, 0, VOCAB_SIZE - 1)
    zeros: dict[str, Tensor] = {}

    def add_zero(name: str, tensor: Tensor) -> Tensor:
        # Adding a zero of our own gives every tensor a gradient, even one that no weight feeds.
        tensor = hook(name, tensor)
        zeros[name] = torch.zeros_like(tensor, requires_grad=True)
        return tensor + zeros[name]

    with evaluating(model), torch.enable_grad():
        logits = model(torch.tensor([encode(game)], device=model.device), add_zero)[0]
        number = of(logits) if callable(of) else logits[-1, of]
        if not isinstance(number, Tensor) or number.numel() != 1 or not number.requires_grad:
            raise InputError(
                "A gradient is of one number. Return a single value, computed from the logits "
                "with torch, as `lambda logits: logits[-1, 3] - logits[-1, 5]` does."
            )
        found = torch.autograd.grad(number, list(zeros.values()), materialize_grads=True)
    return _unbatched(dict(zip(zeros, found, strict=True)))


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


def tensors_of(model: Transformer) -> NamedTensors:
    """The tensors that this model's forward pass really has, for a context of one token."""
    return NamedTensors(trace(model, FadingGame()).tensors)


def neuron_counts(model: Transformer) -> list[int]:
    """For each block, from its `mlp_post`: an edited MLP need not have the config's width."""
    tensors = tensors_of(model)
    names = (f"blocks.{block}.mlp_post" for block in range(model.config.depth))
    return [tensors[name].shape[-1] if name in tensors else 0 for name in names]


def is_query_by_key(name: str) -> bool:
    """Whether a tensor has a row for each query and a column for each key, as attention does."""
    return name.endswith(("mask", "scores", "pattern"))


def block_tensor(model: Transformer, block: int, name: str) -> str:
    """The full name of a block's tensor, such as "blocks.0.z"."""
    return f"blocks.{check_whole('block', block, 0, model.config.depth - 1)}.{name}"


def neuron_tensor(model: Transformer, block: int) -> str:
    """The name of the tensor that holds a block's neuron activations."""
    if not model.config.mlp:
        raise InputError("This model has no MLP, so it has no neurons.")
    return block_tensor(model, block, "mlp_post")


def stream_stages(model: Transformer) -> dict[str, str]:
    """The residual stream after each addition: a name for people -> the tensor's name."""
    stages = {"embedding": "blocks.0.resid_pre"}
    for block in range(model.config.depth):
        stages[in_block(model, block, "attention")] = f"blocks.{block}.resid_mid"
        if model.config.mlp:
            stages[in_block(model, block, "MLP")] = f"blocks.{block}.resid_post"
    return stages


def in_block(model: Transformer, block: int, part: str) -> str:
    """A part's name, which says its block only if there are several."""
    return part if model.config.depth == 1 else f"block {block} {part}"


def weights(layer: nn.Linear | nn.Embedding | nn.LayerNorm | Sinusoids) -> Floats:
    return to_numpy(layer.weight)


def similarity(rows: Floats) -> Floats:
    """The cosine between every two rows."""
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
    return np.asarray(unit @ unit.T)


def to_numpy(tensor: Tensor) -> Floats:
    """A copy on the CPU. Half precision becomes float32, since NumPy has no bfloat16."""
    dtype = torch.promote_types(tensor.dtype, torch.float32)
    return tensor.detach().to("cpu", dtype, copy=True).numpy()


def _unbatched(tensors: dict[str, Tensor]) -> NamedTensors:
    return NamedTensors({name: to_numpy(tensor[0]) for name, tensor in tensors.items()})


def _agree(by_hand: Floats, computed: Floats) -> bool:
    return np.shape(by_hand) == np.shape(computed) and np.allclose(
        by_hand, computed, rtol=1e-3, atol=1e-3
    )
