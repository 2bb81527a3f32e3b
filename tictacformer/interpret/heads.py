"""Where each attention head looks, on average."""

from dataclasses import dataclass

import numpy as np

from tictacformer.evaluation.predictions import Floats
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.interventions import block_tensor
from tictacformer.interpret.sample import lab_sample, last_activations
from tictacformer.model.config import WINDOW
from tictacformer.model.transformer import Transformer


@dataclass(frozen=True)
class HeadProfile:
    """The last token's mean attention in games that fill the window. Age 0 is the last move."""

    by_age: Floats  # [16], adds up to 1

    @property
    def theirs(self) -> float:
        """On the marks of the side that just moved."""
        return float(self.by_age[: FadingGame.MARKS_KEPT : 2].sum())

    @property
    def mine(self) -> float:
        """On the marks of the side to move."""
        return float(self.by_age[1 : FadingGame.MARKS_KEPT : 2].sum())

    @property
    def faded(self) -> float:
        """On the ten moves that have left the board."""
        return float(self.by_age[FadingGame.MARKS_KEPT :].sum())


def attention_profile(model: Transformer, block: int = 0) -> list[HeadProfile]:
    """One profile for each head of the block."""
    name = block_tensor(model, block, "pattern")
    patterns = last_activations(model, [name])[name][lab_sample().games.lengths >= WINDOW]
    return [HeadProfile(by_place[::-1]) for by_place in patterns.mean(0, np.float64).astype("f4")]
