"""Asking a model for its next move: in one game, or in a great many at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from tictacformer.data.tokenizer import Tokens, encode_batch, last_pos, token_of
from tictacformer.errors import InputError, check_number, quote
from tictacformer.games import FadingGame, as_game
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE, VOCAB_SIZE
from tictacformer.model.modules import check_hook
from tictacformer.model.transformer import Hook, no_hook
from tictacformer.storage.checkpoint import ModelName, as_model
from tictacformer.torch_helpers import device_of, evaluating, logits_of

TOKENS_AT_ONCE = 4_096  # few enough that a forward pass stays in the processor's cache
TIE = 0.001  # Logits this close are a tie: another processor may round them the other way.

Floats = NDArray[np.float32]
# Contexts [n, 16] -> the logits for the next token [n, 20]. Tests measure hand-made ones too.
Predictor = Callable[[Tokens], Floats]


@dataclass(frozen=True)
class Prediction:
    """What a model thinks comes next in one game."""

    game: FadingGame
    logits: Floats  # [20]
    temperature: float

    def __post_init__(self) -> None:
        temperature = check_number("temperature", self.temperature, 0, MAX_TEMPERATURE)
        object.__setattr__(self, "temperature", temperature)

    @property
    def token_probabilities(self) -> NDArray[np.float64]:
        """[20] before anything illegal is set aside."""
        return softmax(self.logits, self.temperature)

    @property
    def top_token(self) -> int:
        return int(self.logits.argmax())

    @property
    def legal_tokens(self) -> list[int]:
        return [token_of(self.game.to_move, square) for square in self.game.legal_moves]

    @property
    def illegal_probability(self) -> float:
        return float(np.delete(self.token_probabilities, self.legal_tokens).sum())

    @property
    def move_probabilities(self) -> dict[int, float]:
        """The probability of each legal square once the illegal tokens are set aside."""
        if self.game.is_over:
            return {}
        probabilities = softmax(self.logits[self.legal_tokens], self.temperature)
        return dict(zip(self.game.legal_moves, probabilities.tolist(), strict=True))

    @property
    def top_move(self) -> int | None:
        """The likeliest legal square, or None once the game is over. See `top_moves` for ties."""
        probabilities = self.move_probabilities
        return max(probabilities, key=probabilities.__getitem__, default=None)

    @property
    def top_moves(self) -> tuple[int, ...]:
        """The legal squares that tie for the top legal logit; usually there is only one."""
        if self.game.is_over:
            return ()
        return tuple(compress(self.game.legal_moves, is_top(self.logits[self.legal_tokens])))

    def sample(self, rng: np.random.Generator) -> int:
        """A legal square, drawn by the model's probabilities."""
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"sample takes a numpy.random.default_rng(), not {quote(rng)}.")
        probabilities = self.move_probabilities
        if not probabilities:
            raise InputError("The game is over, so there is no move to choose.")
        return int(rng.choice(list(probabilities), p=list(probabilities.values())))


def predict(
    model: nn.Module | ModelName,
    game: FadingGame | str | Sequence[int],
    temperature: float = DEFAULT_TEMPERATURE,
    hook: Hook = no_hook,
) -> Prediction:
    game = as_game(game)
    return Prediction(game, predictor(model, hook)(encode_batch([game]))[0], temperature)


def is_top(logits: Floats) -> NDArray[np.bool_]:
    """Which logits along the last axis tie with the highest. Where one is NaN, they all do."""
    return np.asarray(~(logits < logits.max(-1, keepdims=True) - TIE))


def softmax(logits: Floats, temperature: float) -> NDArray[np.float64]:
    """Probabilities from logits / temperature. At 0, the top logit takes all."""
    if temperature == 0:
        return np.asarray(np.arange(len(logits)) == logits.argmax(), np.float64)
    with np.errstate(over="ignore"):
        weights = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    return np.asarray(weights / weights.sum())


def predictor(
    model: nn.Module | ModelName, hook: Hook = no_hook, *, tokens_at_once: int = TOKENS_AT_ONCE
) -> Predictor:
    """The model's own `forward`, in eval mode, as a function from contexts to the next logits.

    No context is padded, so a model sees just what it would in a game.
    """
    network = as_model(model)
    check_hook(hook)
    hooks = () if hook is no_hook else (hook,)

    def next_logits(contexts: Tokens) -> Floats:
        lengths, device = last_pos(contexts) + 1, device_of(network)
        logits = np.empty((len(contexts), VOCAB_SIZE), np.float32)
        at_once = tokens_at_once * (1 if device.type == "cpu" else 32)
        with evaluating(network):
            for length in np.unique(lengths).tolist():
                rows = np.flatnonzero(lengths == length)
                tokens = torch.from_numpy(contexts[rows, :length]).to(device)
                last = [
                    logits_of(network, batch.long(), *hooks)[:, -1].clone()
                    for batch in torch.split(tokens, at_once // length)
                ]
                logits[rows] = torch.cat(last).float().cpu().numpy()
        return logits

    return next_logits
