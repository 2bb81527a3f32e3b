"""One game's way through a model: every tensor, labelled by move."""

import io
from dataclasses import dataclass

import numpy as np
import torch

from tictacformer.data.tokenizer import TOKEN_NAMES, encode, encode_batch
from tictacformer.evaluation.predictions import Floats, Prediction
from tictacformer.games.fading import FadingGame
from tictacformer.model.transformer import Hook, Transformer, causal_mask, no_hook, padding_mask


@dataclass(frozen=True)
class Trace:
    model: Transformer
    game: FadingGame
    tokens: list[int]
    tensors: dict[str, Floats]  # by the forward pass's names, without the batch axis

    def __getitem__(self, name: str) -> Floats:
        return self.tensors[name]

    @property
    def labels(self) -> list[str]:
        return [TOKEN_NAMES[token] for token in self.tokens]

    def prediction(self, temperature: float) -> Prediction:
        return Prediction(self.game, self["logits"][-1], temperature)

    def attention(self, head: int | None = None, block: int = 0) -> Floats:
        """[seq] where the last token looks: in one head, or the mean of all."""
        by_head = self[f"blocks.{block}.pattern"][:, -1]
        return np.asarray(by_head.mean(0) if head is None else by_head[head])

    def by_square(self, per_place: Floats) -> tuple[dict[int, float], dict[int, float]]:
        """Add up one number for each place by square: for marks on the board, and faded moves."""
        present: dict[int, float] = {}
        faded: dict[int, float] = {}
        latest_first = zip(self.game.moves[::-1], per_place[::-1].tolist(), strict=False)
        for age, (square, value) in enumerate(latest_first):
            totals = present if age < self.game.MARKS_KEPT else faded
            totals[square] = totals.get(square, 0.0) + value
        return present, faded

    def score_terms(self, block: int, head: int, row: int, column: int) -> Floats:
        """[3, d] a query, a key and their products. The last row adds up to the score."""
        q, k = self[f"blocks.{block}.q"][head, row], self[f"blocks.{block}.k"][head, column]
        return np.stack([q, k, q * k])

    def logit_terms(self, token: int) -> Floats:
        """[3, width] the final stream, the token's unembedding and their products."""
        stream, row = self["ln_final"][-1], weights(self.model.unembed)[token]
        return np.stack([stream, row, stream * row])

    def masks(self) -> dict[str, Floats]:
        """The two masks apart, [16, 16] each, for this game padded as in a batch."""
        padded = torch.from_numpy(encode_batch([self.game]))
        hidden = {
            "causal": causal_mask(padded) & self.model.config.causal,
            "padding": padding_mask(padded)[0],
        }
        return {name: torch.where(mask, -torch.inf, 0.0).numpy() for name, mask in hidden.items()}

    def to_npz(self) -> bytes:
        """The tokens, every tensor and every weight, as a file for `numpy.load`."""
        learned = {f"weights.{n}": w.cpu().numpy() for n, w in self.model.state_dict().items()}
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, tokens=self.tokens, **self.tensors, **learned)
        return file.getvalue()


def trace(model: Transformer, game: FadingGame, hook: Hook = no_hook) -> Trace:
    tokens = encode(game)
    with torch.no_grad():
        cache = model.run_with_cache(torch.tensor([tokens], device=model.device), hook)
    return Trace(model, game, tokens, {name: t[0].cpu().numpy() for name, t in cache.items()})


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


def weights(layer: torch.nn.Linear | torch.nn.Embedding | torch.nn.LayerNorm) -> Floats:
    return layer.weight.detach().cpu().numpy()


def similarity(rows: Floats) -> Floats:
    """The cosine between every two rows."""
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
    return np.asarray(unit @ unit.T)


def projection(rows: Floats) -> tuple[Floats, float]:
    """The rows along their two directions of most variance, and the share of it that those hold."""
    centred = rows - rows.mean(0)
    _, spread, directions = np.linalg.svd(centred, full_matrices=False)
    return centred @ directions[:2].T, float(
        (spread[:2] ** 2).sum() / max((spread**2).sum(), 1e-12)
    )
