"""A transformer with its tokenizer, and how the two continue a text one token at a time."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream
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
    end_token: int | None = None  # generation stops here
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

        def pieces() -> Iterator[str]:
            rng = np.random.default_rng(seed)
            # An emoji can take several tokens. The stream holds its bytes back until it is whole.
            stream = DecodeStream(context[-longest:], skip_special_tokens=False)
            for _ in range(tokens):
                logits = self.next_logits(torch.tensor([context[-longest:]]), hook)[0]
                if not logits.isfinite().all():
                    raise InputError("This model's logits are NaN or infinite. Use other weights.")
                token = int(rng.choice(len(logits), p=softmax(logits.numpy(), temperature)))
                if token == self.end_token:
                    return
                context.append(token)
                yield stream.step(self.tokenizer, token) or ""

        return pieces()  # not a generator itself, so that bad arguments raise at the call


def check_sampling(tokens: int, temperature: float, seed: int | None) -> None:
    check_whole("tokens", tokens, 0, MAX_NEW_TOKENS)
    check_number("temperature", temperature, 0, MAX_TEMPERATURE)
    if seed is not None:
        check_whole("seed", seed, 0, MAX_SEED)
