"""One forward pass over a prompt, with the tensors that the picture draws, and muted heads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tictacformer.evaluation.predictions import Floats, softmax
from tictacformer.language.generation import LanguageModel
from tictacformer.model.transformer import Hook
from tictacformer.torch_helpers import evaluating

Head = tuple[int, int]  # its block, and its number there

_KEPT = ("embed", "pattern", "resid_mid", "mlp_post", "resid_post", "logits")
_LONGEST_LABEL = 20  # A few of GPT-2's tokens are rows of 64 dashes.


@dataclass(frozen=True)
class TextTrace:
    language_model: LanguageModel
    tokens: tuple[int, ...]
    tensors: dict[str, Floats]  # by the hook's names, without the batch dimension

    @property
    def words(self) -> list[str]:
        return [token_label(self.language_model, token) for token in self.tokens]

    def attention(self, head: Head) -> Floats:
        """[seq] The weights with which the last token attends to each token."""
        weights: Floats = self.tensors[f"blocks.{head[0]}.pattern"][head[1], -1]
        return weights

    def likeliest(self, temperature: float, count: int, pos: int = -1) -> list[tuple[str, float]]:
        """The top next tokens after the token at `pos`, with their probabilities."""
        logits = self.tensors["logits"][pos]
        probabilities, top = softmax(logits, temperature), torch.tensor(logits).topk(count).indices
        return [
            (token_label(self.language_model, t), probabilities[t].item()) for t in top.tolist()
        ]


def trace_text(
    language_model: LanguageModel, tokens: Sequence[int], muted: Collection[Head] = ()
) -> TextTrace:
    model, mute, tensors = language_model.model, mute_heads([muted]), {}

    def keep(name: str, tensor: Tensor) -> Tensor:
        if name.rpartition(".")[2] in _KEPT:
            tensors[name] = tensor[0].float().cpu().numpy()
        return mute(name, tensor)

    with evaluating(model):
        model(torch.tensor([tokens], device=model.device), keep)
    return TextTrace(language_model, tuple(tokens), tensors)


def mute_heads(heads_by_row: Sequence[Collection[Head]]) -> Hook:
    """A hook that sets some heads' outputs to zero (zero ablation), for each row of a batch."""

    def hook(name: str, tensor: Tensor) -> Tensor:
        if name.endswith(".z"):  # [batch, head, seq, d]
            tensor = tensor.clone()
            for row, heads in enumerate(heads_by_row):
                tensor[row, [head for block, head in heads if name == f"blocks.{block}.z"]] = 0
        return tensor

    return hook


def token_label(language_model: LanguageModel, token: int) -> str:
    """A token's text, with its spaces and line breaks made visible.

    A token that is only part of a character, as of an emoji, has no text, and shows its number.
    """
    text = language_model.decode([token])
    if not text or "\ufffd" in text:
        return f"#{token}"
    text = text.replace(" ", "·").replace("\n", "↵")
    text = text if text.isprintable() else ascii(text)[1:-1]
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
