"""Where a run's games come from, and which boards it may be trained on."""

import hashlib
import sys

import numpy as np

from tictacformer.data.games import Examples, Games
from tictacformer.data.generator import generate_games
from tictacformer.data.labels import held_out
from tictacformer.errors import InputError
from tictacformer.game_files.reader import read_games
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.training.config import TrainConfig

_MOVES_PER_GAME = 10  # roughly, from the generator


class GameSource:
    """An endless stream of generated games, or the games of one file."""

    def __init__(self, config: TrainConfig, *, progress: bool = False) -> None:
        # [boards] A board outside this gets no label, from the games or from replay.
        kept_out = held_out(config.holdout, config.seed, swapped_twins=config.edition > 1)
        self.allowed = all_positions().legal.any(1) & ~kept_out
        self.description: str | None = None
        self._file: tuple[Games, Ints] | None = None
        if config.data is not None:
            games = read_games(config.data, progress=progress)
            if progress:
                print(games, file=sys.stderr)
            self.allowed &= np.bincount(games.positions[games.turns], None, len(self.allowed)) > 0
            if not self.allowed.any():
                raise InputError(f"Every position of {config.data} is held out. Lower --holdout.")
            digest = hashlib.sha256(games.tokens.tobytes()).hexdigest()
            self.description = f"{len(games):,} games, sha256 {digest[:12]}"
            self._file = games, self._allowed_turns(games)

    def examples(self, count: int, rng: np.random.Generator) -> Examples:
        if self._file:
            games, turns = self._file
        else:
            games = generate_games(max(count // _MOVES_PER_GAME, 100), rng)
            turns = self._allowed_turns(games)
        return games.examples(rng.choice(turns, count))

    def _allowed_turns(self, games: Games) -> Ints:
        return games.turns[self.allowed[games.positions[games.turns]]]
