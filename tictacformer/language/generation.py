"""A transformer with its tokenizer, and how the two continue a text one token at a time."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from tictacformer.errors import MAX_SEED, InputError, check_number, check_whole, quote
from tictacformer.evaluation.predictions import softmax
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE
from tictacformer.model.transformer import Hook, Transformer, no_hook
from tictacformer.torch_helpers import evaluating

MAX_NEW_TOKENS = 100_000


@dataclass(frozen=True, eq=False)
class LanguageModel:
    model: Transformer
    tokenizer: Tokenizer
    start_token: int = 0  # what the model reads when the prompt is empty
    end_tokens: tuple[int, ...] = ()  # generation stops at any of these
    alphabet: str | None = None  # only a character model has one

    def encode(self, text: str) -> list[int]:
        """The tokens of a prompt. There is always at least one."""
        if not isinstance(text, str):
            raise InputError(f"A prompt is text, not {quote(text)}.")
        if self.alphabet and (unknown := "".join(sorted(set(text) - set(self.alphabet)))):
            raise InputError(
                f"This model knows only the characters of its training text, which had none of "
                f"{quote(unknown)}. Leave those out of the prompt."
            )
        try:
            text.encode()
            encoded = self.tokenizer.encode(text, add_special_tokens=False)
        except Exception as error:  # `tokenizers` raises no narrower class.
            raise InputError(
                f"The tokenizer cannot read {quote(text)}: {error}. Change the prompt."
            ) from error
        for token, (start, end) in zip(encoded.tokens, encoded.offsets, strict=True):
            if token == getattr(self.tokenizer.model, "unk_token", None) != text[start:end]:
                raise InputError(f"This model has no token {quote(text[start:end])}. Leave it out.")
        return list(encoded.ids) or [self.start_token]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), skip_special_tokens=False))

    def next_logits(self, tokens: Tensor, hook: Hook = no_hook) -> Tensor:
        """Tokens [batch, seq] -> the logits of the token that follows each row [batch, vocab]."""

        def last_only(name: str, tensor: Tensor) -> Tensor:
            # The unembedding is a third of GPT-2's work, and only its last row is needed.
            return hook(name, tensor[:, -1:] if name == "ln_final" else tensor)

        with evaluating(self.model):
            logits: Tensor = self.model(tokens.to(self.model.device), last_only)
        return logits[:, -1].float().cpu()

    def generate(
        self,
        prompt: str,
        tokens: int,
        temperature: float = DEFAULT_TEMPERATURE,
        seed: int | None = None,
        hook: Hook = no_hook,
    ) -> Iterator[str]:
        """The text that follows `prompt`, piece by piece, for up to `tokens` tokens."""
        check_sampling(tokens, temperature, seed)
        context, longest = self.encode(prompt), self.model.config.context_length
        if len(context) > longest:
            warnings.warn(
                f"The prompt has {len(context):,} tokens, and the model reads only the last "
                f"{longest:,}.",
                stacklevel=2,
            )

        def sampled() -> Iterator[int]:
            rng = np.random.default_rng(seed)
            for _ in range(tokens):
                logits = self.next_logits(torch.tensor([context[-longest:]]), hook)[0]
                if not logits.isfinite().all():
                    raise InputError("This model's logits are NaN or infinite. Use other weights.")
                token = int(rng.choice(len(logits), p=softmax(logits.numpy(), temperature)))
                if token in self.end_tokens:
                    return
                context.append(token)
                yield token

        # This method is no generator itself, so that bad arguments raise at the call.
        return self._pieces(context.copy(), sampled())

    def _pieces(self, before: list[int], tokens: Iterator[int]) -> Iterator[str]:
        """Each token's text. An emoji takes several tokens, and is held back until it is whole."""
        held, text = [], ""
        for token in tokens:
            held.append(token)
            # Some tokenizers put a space between tokens, so decode after those that came before.
            text = self.decode(before + held)[len(self.decode(before)) :]
            if text.endswith("\ufffd"):
                yield ""
            else:
                yield text
                before, held = held, []
        if held:
            yield text


def check_sampling(tokens: int, temperature: float, seed: int | None) -> None:
    check_whole("tokens", tokens, 0, MAX_NEW_TOKENS)
    check_number("temperature", temperature, 0, MAX_TEMPERATURE)
    if seed is not None:
        check_whole("seed", seed, 0, MAX_SEED)
