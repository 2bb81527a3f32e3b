"""A model's move, kept with everything that it was chosen by."""

from dataclasses import dataclass
from functools import lru_cache

from tictacformer.evaluation.predictions import Prediction
from tictacformer.games import FadingGame
from tictacformer.games.notation import move_name
from tictacformer.interpret.explanation import Explanation, explain
from tictacformer.model.transformer import Transformer

# A page is drawn again on every click. The catalogue's models never change, so they can be keys.
cached_explain = lru_cache(maxsize=256)(explain)


@dataclass(frozen=True)
class Decision:
    """It stays as it was made, whatever happens to the settings or the checkpoint afterwards."""

    name: str  # the model's
    model: Transformer
    prediction: Prediction  # with the game before the move, the logits and the temperature
    move: int

    @property
    def game(self) -> FadingGame:
        """As it stood before the move."""
        return self.prediction.game

    @property
    def move_name(self) -> str:
        return move_name(len(self.game.moves), self.move)

    @property
    def probability(self) -> float:
        return self.prediction.move_probabilities[self.move]

    @property
    def explanation(self) -> Explanation:
        return cached_explain(self.model, self.game, self.move)
