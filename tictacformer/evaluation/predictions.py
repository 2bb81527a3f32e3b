"""Asking a model for its next move: in one game, or in a great many at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from tictacformer.data.tokenizer import Tokens, encode, last_places, token_of
from tictacformer.errors import InputError, check_number
from tictacformer.games.fading import FadingGame
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE, VOCAB_SIZE, WINDOW
from tictacformer.model.shortcut import logits_at
from tictacformer.model.transformer import Hook, Transformer, no_hook

Floats = NDArray[np.float32]
# Windows [n, 16] -> the logits for the next token [n, 20]. Tests measure hand-made ones too.
Predictor = Callable[[Tokens], Floats]


@dataclass(frozen=True)
class Prediction:
    """What a model thinks comes next in one game."""

    game: FadingGame
    logits: Floats  # [20]
    temperature: float

    def __post_init__(self) -> None:
        check_number("temperature", self.temperature, 0, MAX_TEMPERATURE)

    @property
    def token_probabilities(self) -> NDArray[np.float64]:
        """[20] before anything illegal is set aside."""
        return softmax(self.logits, self.temperature)

    @property
    def top_token(self) -> int:
        return int(self.logits.argmax())

    @property
    def temperature_effect(self) -> float:
        """The share of probability that moves between the default temperature and the highest."""
        cool, hot = (softmax(self.logits, t) for t in (DEFAULT_TEMPERATURE, MAX_TEMPERATURE))
        return float(np.abs(cool - hot).sum() / 2)

    @property
    def legal_tokens(self) -> list[int]:
        return [token_of(self.game.to_move, square) for square in self.game.legal_moves]

    @property
    def illegal_probability(self) -> float:
        return float(np.delete(self.token_probabilities, self.legal_tokens).sum())

    @property
    def move_probabilities(self) -> dict[int, float]:
        """The chance of each legal square once the illegal tokens are set aside."""
        if self.game.is_over:
            return {}
        chances = softmax(self.logits[self.legal_tokens], self.temperature)
        return dict(zip(self.game.legal_moves, chances.tolist(), strict=True))

    @property
    def top_move(self) -> int | None:
        """The likeliest legal square, or None once the game is over."""
        chances = self.move_probabilities
        return max(chances, key=chances.__getitem__, default=None)

    def sample(self, rng: np.random.Generator) -> int:
        """A legal square, drawn by the model's probabilities."""
        chances = self.move_probabilities
        if not chances:
            raise InputError("The game is over, so there is no move to choose.")
        return int(rng.choice(list(chances), p=list(chances.values())))


def predict(
    model: Transformer,
    game: FadingGame,
    temperature: float = DEFAULT_TEMPERATURE,
    hook: Hook = no_hook,
) -> Prediction:
    with torch.no_grad():
        logits = model(torch.tensor([encode(game)], device=model.device), hook)
    return Prediction(game, logits[0, -1].cpu().numpy(), temperature)


def softmax(logits: Floats, temperature: float) -> NDArray[np.float64]:
    """Probabilities from logits / temperature. At 0, the top logit takes all."""
    if temperature == 0:
        return np.asarray(np.arange(len(logits)) == logits.argmax(), np.float64)
    with np.errstate(over="ignore"):
        weights = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    return np.asarray(weights / weights.sum())


def predictor(model: Transformer, hook: Hook = no_hook) -> Predictor:
    """The model as a function from windows to logits, in batches that stay small in memory."""

    @torch.no_grad()
    def next_logits(windows: Tokens) -> Floats:
        tokens = torch.from_numpy(windows).to(model.device)
        places = torch.from_numpy(last_places(windows)).to(model.device)
        logits = torch.empty(len(windows), VOCAB_SIZE, device=model.device)
        if hook is no_hook and model.config.depth == 1:
            for start in range(0, len(windows), 4096):
                batch = slice(start, start + 4096)
                logits[batch] = logits_at(model, tokens[batch], places[batch])
        else:
            # Windows of one length go together, so that no time is spent on padding.
            for place in range(WINDOW):
                same_length = (places == place).nonzero()[:, 0]
                for start in range(0, len(same_length), 512):
                    rows = same_length[start : start + 512]
                    logits[rows] = model(tokens[rows, : place + 1].long(), hook)[:, -1]
        return logits.cpu().numpy()

    return next_logits
